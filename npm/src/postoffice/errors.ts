import type { Code, ErrorFields } from '../wire.js';

/** A failed call. It never holds the token. A client made with `throws` throws it, as an `Error`; any other returns it. */
export interface PostOfficeError extends Partial<ErrorFields> {
  error: string;
  code: Code;
}

const CODES: Record<Code, true> = {
  HQ_NOT_CONFIGURED: true,
  HQ_UNAUTHORIZED: true,
  HQ_FORBIDDEN: true,
  HQ_NOT_FOUND: true,
  HQ_REJECTED: true,
  HQ_UNAVAILABLE: true,
};

export function isPostOfficeError(v: unknown): v is PostOfficeError {
  if (typeof v !== 'object' || v === null) return false;
  const { error, code } = v as Record<string, unknown>;
  return typeof error === 'string' && typeof code === 'string' && Object.hasOwn(CODES, code);
}

/** @internal Awaiting here, and not in a `then`, puts the caller into the error's stack. */
export async function throwingFailure<T>(call: Promise<T | PostOfficeError>): Promise<T> {
  const result = await call;
  if (!isPostOfficeError(result)) return result;
  throw asError(result);
}

/** @internal */
export function asError(failure: PostOfficeError): Error {
  const error = new Error(failure.hint ? `${failure.error}\n${failure.hint}` : failure.error);
  return Object.assign(error, { name: 'PostOfficeError' }, failure);
}

import type { Code, ErrorFields } from '../wire.js';

/** A failed call. It is returned, never thrown, and never holds the token. */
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

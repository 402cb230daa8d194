// Uploads and downloads. The core says what to request and what came of it, and never sees a file's bytes.

import { run } from '../driver.js';
import { describe } from '../thrown.js';
import type { HeldFile } from '../transport.js';
import type { Attachment } from '../wire.js';
import type { Connection } from './connection.js';
import type { PostOfficeError } from './errors.js';
import type { CallOptions } from './options.js';

/** Text is stored as UTF-8. */
export type FileContent = Uint8Array | ArrayBuffer | ArrayBufferView | Blob | string;

export interface UploadOptions extends CallOptions {
  /** Only text, never a path. Default: a `File`'s own name, or else `file`. */
  name?: string | undefined;
  /** A media type. Default: a `Blob`'s own, or else `application/octet-stream`. */
  type?: string | undefined;
}

const rejected = (error: string): PostOfficeError => ({ error, code: 'HQ_REJECTED', maybeApplied: false });

/** `instanceof` would miss a value from another realm, such as a test runner's. */
const kindOf = (value: unknown): string => Object.prototype.toString.call(value).slice('[object '.length, -1);

function bodyOf(content: FileContent): Uint8Array | Blob {
  if (typeof content === 'string') return new TextEncoder().encode(content);
  if (ArrayBuffer.isView(content)) return new Uint8Array(content.buffer, content.byteOffset, content.byteLength);
  if (kindOf(content) === 'ArrayBuffer') return new Uint8Array(content as ArrayBuffer);
  if (['Blob', 'File'].includes(kindOf(content))) return content as Blob;
  throw new TypeError('upload takes a Uint8Array, an ArrayBuffer, a Blob or text.');
}

/** @internal With the number of a run, the file is also attached to that. */
export async function upload(
  connection: Connection,
  content: FileContent,
  options?: UploadOptions,
  attachTo?: number,
): Promise<Attachment | PostOfficeError> {
  let body: Uint8Array | Blob;
  try {
    body = bodyOf(content);
  } catch (thrown) {
    return rejected(describe(thrown));
  }
  const own: Partial<File> = 'size' in body ? body : {};
  const [name, type] = [options?.name ?? own.name, options?.type ?? (own.type || undefined)];
  if ([name, type].some((text) => text !== undefined && typeof text !== 'string')) {
    return rejected("A file's `name` and `type` must be text.");
  }
  const size = Math.min('size' in body ? body.size : body.length, 2 ** 32 - 1);
  const task = { name: 'upload', route: connection.route, signal: options?.signal, file: { upload: body } };
  return run(null, task, (number) => connection.office.upload(number, size, name, type, attachTo));
}

/** @internal */
export function download(
  connection: Connection,
  id: string,
  options?: CallOptions,
): Promise<Uint8Array | PostOfficeError> {
  if (typeof id !== 'string') return Promise.resolve(rejected("download takes a file's id, as text."));
  const file: HeldFile = {};
  const task = {
    name: 'download',
    route: connection.route,
    signal: options?.signal,
    file,
    onValue: () => file.received,
  };
  return run(null, task, (number) => connection.office.download(number, id));
}

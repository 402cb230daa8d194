// How a request reaches the post office. A transport moves bytes and decides nothing.

import { aroundProxy } from './no-proxy.js';

export interface TransportRequest {
  url: string;
  /** The value of the `Authorization` header. */
  authorization: string;
  /** JSON text. */
  body: string;
  /** Stop reading past this size. */
  maxReplyBytes: number;
  /** Set for a file, in place of `body`: POST `upload`, or without that GET. */
  file?: { upload?: Uint8Array | Blob };
}

/** The bytes of an upload or a download, which the core never sees. */
export interface HeldFile {
  upload?: Uint8Array | Blob;
  received?: Uint8Array;
}

export interface TransportReply {
  status: number;
  /** Whether the `Sortroom-Protocol` header was there. */
  hasProtocol: boolean;
  /** Whether the `Sortroom-Socket` header was there. */
  offersSocket?: boolean | undefined;
  retryAfter: string | undefined;
  /** `undefined` if it was over `maxReplyBytes`. */
  body: Uint8Array | undefined;
}

export interface Exchange {
  reply: Promise<TransportReply>;
  cancel(): void;
}

/** Sends one request and reads the whole reply. It must follow no redirect. */
export type Transport = (request: TransportRequest) => Exchange;

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** @internal Marks the transport of `nodeHttp()`, which is in a bundle of its own. */
export const NODE_HTTP = Symbol.for('sortroom.nodeHttp');

let spareTransport: Transport | undefined;

/** @internal Names the transport for a runtime that has no global `fetch`. */
export function setSpareTransport(transport: Transport): void {
  spareTransport = transport;
}

/** Ends a request early. Node's fetch can lose track of the signal once the head has come, so the body is cancelled too. */
class Ending {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  reader: ReadableStreamDefaultReader | undefined;

  abort(): void {
    this.#controller.abort();
    this.reader?.cancel().catch(() => {});
  }
}

/** Without a `fetch`, the global one is looked up for each request, so that a test may replace it. */
export function fetchTransport(fetch?: Fetch): Transport {
  const post = async (request: TransportRequest, ending: Ending): Promise<TransportReply> => {
    const { file } = request;
    const init: RequestInit = {
      method: file && !file.upload ? 'GET' : 'POST',
      headers: { Authorization: request.authorization, ...(!file && { 'Content-Type': 'application/json' }) },
      body: file ? ((file.upload ?? null) as BodyInit | null) : request.body,
      redirect: 'manual',
      signal: ending.signal,
      ...aroundProxy(request.url),
    };
    const response = await (fetch ?? globalThis.fetch)(request.url, init);
    return readReply(response, request.maxReplyBytes, ending);
  };
  return (request) => {
    if (spareTransport && !fetch && !globalThis.fetch) return spareTransport(request);
    const ending = new Ending();
    return { reply: post(request, ending), cancel: () => ending.abort() };
  };
}

async function readReply(response: Response, maxBytes: number, ending: Ending): Promise<TransportReply> {
  const body = await readBody(response, maxBytes, ending);
  if (!body) ending.abort();
  return {
    // A browser hides the status of a redirect that it did not follow.
    status: response.type === 'opaqueredirect' ? 302 : response.status,
    hasProtocol: response.headers?.get('sortroom-protocol') != null,
    offersSocket: response.headers?.get('sortroom-socket') != null,
    retryAfter: response.headers?.get('retry-after') ?? undefined,
    body,
  };
}

async function readBody(response: Response, maxBytes: number, ending: Ending): Promise<Uint8Array | undefined> {
  // An empty reply has no stream, and neither has a test's stand-in for a Response.
  const reader = response.body?.getReader?.();
  if (!reader) return new TextEncoder().encode(await response.text());
  ending.reader = reader;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    size += next.value.length;
    if (size > maxBytes) return undefined;
    chunks.push(next.value);
  }
  if (chunks.length === 1) return chunks[0];
  const body = new Uint8Array(size);
  let offset = 0;
  for (const chunk of chunks) {
    body.set(chunk, offset);
    offset += chunk.length;
  }
  return body;
}

/** Whether a transport's error proves that no connection was made. A browser's never does. */
export function neverConnected(thrown: unknown): boolean {
  const { code, syscall, cause, errors } = Object(thrown) as Record<string, unknown>;
  if (syscall === 'connect' || syscall === 'getaddrinfo') return true;
  if (code === 'ECONNREFUSED' || code === 'UND_ERR_CONNECT_TIMEOUT') return true;
  if (typeof code === 'string' && /CERT|^UNABLE_TO_VERIFY/.test(code)) return true;
  if (Array.isArray(errors) && errors.length > 0) return errors.every(neverConnected);
  return cause !== undefined && cause !== thrown && neverConnected(cause);
}

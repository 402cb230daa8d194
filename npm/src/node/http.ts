// The entry point `sortroom/node-http`.

import http from 'node:http';
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { aroundProxy } from '../no-proxy.js';
import {
  type Exchange,
  fetchTransport,
  type Transport,
  type TransportReply,
  type TransportRequest,
} from '../transport.js';
import { Line } from './line.js';

/** Under the five seconds after which many servers close an idle connection, so that no request races that. */
const IDLE_MS = 4000;
const LINE_PROTOCOL = 'sortroom-line';
/** A program that makes only a few calls is better off without a further connection. */
const REPLIES_BEFORE_LINE = 32;

/** The connections to one URL. */
class Destination {
  readonly #host: string;
  readonly #options: http.RequestOptions;
  #line: Line | undefined;
  #failedOpenings = 0;
  #repliesWithoutLine = 0;

  constructor(url: URL) {
    const { protocol, hostname, port, path } = urlToHttpOptions(url);
    const agent = new (protocol === 'https:' ? https : http).Agent({ keepAlive: true, timeout: IDLE_MS });
    this.#host = url.host;
    this.#options = { protocol, hostname, port, path, agent };
  }

  send(request: TransportRequest): Exchange {
    return this.#line?.takesRequests ? this.#line.send(request) : this.#post(request);
  }

  #start(authorization: string, body: string, ...more: string[]): http.ClientRequest {
    // Headers as a flat list are written out as they are, which spares a good part of a request's cost.
    const headers = ['Host', this.#host, 'Authorization', authorization, 'Content-Type', 'application/json'];
    headers.push('Content-Length', String(Buffer.byteLength(body)), ...more);
    const { protocol, hostname, port, path, agent } = this.#options;
    return http.request({ protocol, hostname, port, path, agent, method: 'POST', headers }).end(body);
  }

  #post({ authorization, body, maxReplyBytes }: TransportRequest): Exchange {
    const request = this.#start(authorization, body);
    const reply = new Promise<TransportReply>((resolve, reject) => {
      request.on('error', reject).on('response', (response) => {
        const { statusCode: status = 0, headers } = response;
        const finish = (body: Uint8Array | undefined): void =>
          resolve({ status, hasProtocol: 'sortroom-protocol' in headers, retryAfter: headers['retry-after'], body });
        const chunks: Buffer[] = [];
        let size = 0;
        response.on('error', reject).on('end', () => finish(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)));
        response.on('data', (chunk: Buffer) => {
          size += chunk.length;
          if (size <= maxReplyBytes) return chunks.push(chunk);
          finish(undefined);
          return request.destroy();
        });
        if (LINE_PROTOCOL in headers && !this.#line?.takesRequests) this.#considerLine(authorization, maxReplyBytes);
      });
    });
    return { reply, cancel: () => request.destroy() };
  }

  /** No call waits for the line, so it fails in silence and keeps no program alive. */
  #considerLine(authorization: string, maxReplyBytes: number): void {
    // Each failure makes the next try rarer, since some proxies will never pass a line on.
    if (++this.#repliesWithoutLine < REPLIES_BEFORE_LINE * 4 ** this.#failedOpenings) return;
    this.#repliesWithoutLine = 0;
    this.#failedOpenings += 1;
    const request = this.#start(authorization, '[]', 'Connection', 'Upgrade', 'Upgrade', LINE_PROTOCOL);
    const giveUp = (): void => void request.destroy();
    request.on('socket', (socket) => socket.unref());
    request.on('error', giveUp).on('timeout', giveUp).on('response', giveUp);
    request.on('upgrade', (_, socket) => {
      request.off('timeout', giveUp);
      this.#line = new Line(socket, IDLE_MS, maxReplyBytes);
      this.#failedOpenings = 0;
      this.#repliesWithoutLine = 0;
    });
  }
}

const destinations = new Map<string, Destination>();

/**
 * A transport on `node:http`, which is faster than `fetch`. All clients of a process that use it share their
 * connections, and once they are busy their requests to our server travel on a single one.
 */
export function nodeHttp(): Transport {
  const byFetch = fetchTransport();
  return (request) => {
    // Bun's `node:http` is made of its `fetch`, and so takes the same proxy.
    if (process.versions.bun && aroundProxy(request.url)) return byFetch(request);
    if (!destinations.has(request.url)) destinations.set(request.url, new Destination(new URL(request.url)));
    return (destinations.get(request.url) as Destination).send(request);
  };
}

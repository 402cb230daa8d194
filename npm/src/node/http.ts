// The entry point `sortroom/node-http`.

import http from 'node:http';
import https from 'node:https';
import { pipeline } from 'node:stream';
import { urlToHttpOptions } from 'node:url';
import { aroundProxy } from '../no-proxy.js';
import {
  type Exchange,
  fetchTransport,
  NODE_HTTP,
  type Transport,
  type TransportReply,
  type TransportRequest,
} from '../transport.js';

/** Under the five seconds after which many servers close an idle connection, so that no request races that. */
const IDLE_MS = 4000;

/** The connections to one URL. */
class Destination {
  readonly #host: string;
  readonly #options: http.RequestOptions;

  constructor(url: URL) {
    const { protocol, hostname, port, path } = urlToHttpOptions(url);
    const agent = new (protocol === 'https:' ? https : http).Agent({ keepAlive: true, timeout: IDLE_MS });
    this.#host = url.host;
    this.#options = { protocol, hostname, port, path, agent };
  }

  #start(authorization: string, body: string): http.ClientRequest {
    // Headers as a flat list are written out as they are, which spares a good part of a request's cost.
    const headers = ['Host', this.#host, 'Authorization', authorization, 'Content-Type', 'application/json'];
    headers.push('Content-Length', String(Buffer.byteLength(body)));
    const { protocol, hostname, port, path, agent } = this.#options;
    return http.request({ protocol, hostname, port, path, agent, method: 'POST', headers }).end(body);
  }

  #startFile(url: string, authorization: string, upload: Uint8Array | Blob | undefined): http.ClientRequest {
    const method = upload ? 'POST' : 'GET';
    const request = http.request(url, { agent: this.#options.agent, method, headers: { authorization } });
    if (!upload || !('size' in upload)) return request.end(upload);
    // A failure also ends the request, which reports it.
    return pipeline(upload.stream() as unknown as AsyncIterable<Uint8Array>, request, () => {});
  }

  send({ url, authorization, body, maxReplyBytes, file }: TransportRequest): Exchange {
    const request = file ? this.#startFile(url, authorization, file.upload) : this.#start(authorization, body);
    const reply = new Promise<TransportReply>((resolve, reject) => {
      request.on('error', reject).on('response', (response) => {
        const { statusCode: status = 0, headers } = response;
        const finish = (body: Uint8Array | undefined): void =>
          resolve({
            status,
            hasProtocol: 'sortroom-protocol' in headers,
            offersSocket: 'sortroom-socket' in headers,
            retryAfter: headers['retry-after'],
            body,
          });
        const chunks: Buffer[] = [];
        let size = 0;
        response.on('error', reject).on('end', () => finish(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)));
        response.on('data', (chunk: Buffer) => {
          size += chunk.length;
          if (size <= maxReplyBytes) return chunks.push(chunk);
          finish(undefined);
          return request.destroy();
        });
      });
    });
    return { reply, cancel: () => request.destroy() };
  }
}

const destinations = new Map<string, Destination>();

/**
 * A transport on `node:http`, whose requests cost less than those of `fetch`. That matters only where there is no
 * socket: a client that is given this still uses one where it can.
 */
export function nodeHttp(): Transport {
  const byFetch = fetchTransport();
  const transport: Transport = (request) => {
    // Bun's `node:http` is made of its `fetch`, and so takes the same proxy.
    if (process.versions.bun && aroundProxy(request.url)) return byFetch(request);
    // Each file has a URL of its own.
    const url = request.file ? new URL(request.url).origin : request.url;
    if (!destinations.has(url)) destinations.set(url, new Destination(new URL(url)));
    return (destinations.get(url) as Destination).send(request);
  };
  return Object.assign(transport, { [NODE_HTTP]: true });
}

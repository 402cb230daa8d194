// The entry point `sortroom/node-http`.

import http from 'node:http';
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import type { Transport, TransportReply } from '../transport.js';

/** Under the five seconds after which many servers close an idle connection, so that no request races that. */
const IDLE_MS = 4000;

/** A transport on `node:http` with connections kept alive. It is faster than `fetch`. */
export function nodeHttp(): Transport {
  const plainAgent = new http.Agent({ keepAlive: true, timeout: IDLE_MS });
  const secureAgent = new https.Agent({ keepAlive: true, timeout: IDLE_MS });
  let target: { url: string; host: string; options: http.RequestOptions } | undefined;

  return ({ url, authorization, body, maxReplyBytes }) => {
    if (target?.url !== url) {
      const parsed = new URL(url);
      const { protocol, hostname, port, path } = urlToHttpOptions(parsed);
      const agent = protocol === 'https:' ? secureAgent : plainAgent;
      target = { url, host: parsed.host, options: { protocol, hostname, port, path, agent, method: 'POST' } };
    }
    const length = String(Buffer.byteLength(body));
    const headers = ['Host', target.host, 'Authorization', authorization, 'Content-Type', 'application/json'];
    // Headers as a flat list are written out as they are, which spares a good part of a request's cost.
    const request = http.request({ ...target.options, headers: [...headers, 'Content-Length', length] });
    const reply = new Promise<TransportReply>((resolve, reject) => {
      request.on('error', reject).on('response', (response) => {
        const finish = (body: Uint8Array | undefined): void =>
          resolve({
            status: response.statusCode ?? 0,
            hasProtocol: 'sortroom-protocol' in response.headers,
            retryAfter: response.headers['retry-after'],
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
    request.end(body);
    return { reply, cancel: () => request.destroy() };
  };
}

// Peers that misbehave on purpose.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** An HTTP server that records each request and lets `answer(call, response, index)` deal with it. */
export async function startPeer(t, answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const call = { method: request.method, path: request.url, headers: request.headers, body: await text(request) };
    answer(call, response, requests.push(call) - 1);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, requests, server };
}

/** Passes calls on to a real server, and cuts the connection in place of each reply that `loses(call)` picks. */
export function startLossyProxy(t, url, loses) {
  return startPeer(t, async (call, response) => {
    const { authorization } = call.headers;
    const reply = await fetch(url + call.path, { method: 'POST', headers: { authorization }, body: call.body });
    const body = await reply.text();
    if (loses(call)) response.destroy();
    else response.writeHead(reply.status, { 'sortroom-protocol': reply.headers.get('sortroom-protocol') }).end(body);
  });
}

/** Picks the first call that holds this text, and no other. */
export function firstWith(words) {
  let isSpent = false;
  return ({ body }) => {
    if (isSpent || !body.includes(words)) return false;
    isSpent = true;
    return true;
  };
}

/** A port of this machine on which nothing listens. */
export async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

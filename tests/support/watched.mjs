// A proxy that shows which way each call took.

import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { WebSocket, WebSocketServer } from 'ws';

/**
 * Passes POSTs and sockets on to `server`. It keeps the bodies of `posts`, and the messages that were `sent` and `heard`
 * on its `sockets`. Set `refuses` to turn upgrades down, and `hidesOffer` to pass for a server that has no socket.
 */
export async function startWatched(t, server, settings = {}) {
  const watched = { posts: [], replies: [], sent: [], heard: [], upgrades: 0, sockets: new Set(), ...settings };
  const front = createServer(async (asked, response) => {
    const { method, headers, url } = asked;
    const body = await text(asked).catch(() => '');
    if (method === 'POST') watched.posts.push(body);
    const passed = request(server.url + url, { method, headers, agent: false }, async (reply) => {
      const answer = await text(reply).catch(() => '');
      watched.replies.push(answer);
      if (watched.hidesOffer) delete reply.headers['sortroom-socket'];
      response.writeHead(reply.statusCode, reply.headers).end(answer);
    });
    passed.on('error', () => response.destroy()).end(body);
    response.on('close', () => passed.destroy());
  });
  const acceptor = new WebSocketServer({ noServer: true });
  front.on('upgrade', (asked, tcp, head) => {
    watched.upgrades += 1;
    tcp.on('error', () => {});
    if (watched.refuses) return tcp.end('HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n');
    const { host, origin } = asked.headers;
    const far = new WebSocket(server.url + asked.url, { origin, headers: { host } });
    far.on('error', () => tcp.destroy());
    return far.on('open', () => acceptor.handleUpgrade(asked, tcp, head, (near) => join(near, far)));
  });
  const join = (near, far) => {
    watched.sockets.add(near);
    for (const [from, to, log] of [
      [near, far, watched.sent],
      [far, near, watched.heard],
    ]) {
      from.on('message', (message) => near.isSilent || [log.push(String(message)), to.send(String(message))]);
      from.on('error', () => {}).on('close', () => [to.terminate(), watched.sockets.delete(near)]);
    }
  };
  await once(front.listen(0, '127.0.0.1'), 'listening');
  const cut = () => {
    for (const socket of watched.sockets) socket.terminate();
  };
  t.after(() => [cut(), front.closeAllConnections(), front.close()]);
  return Object.assign(watched, {
    url: `http://127.0.0.1:${front.address().port}`,
    cut,
    /** The frames that carried calls, other than a socket's greeting. */
    calls: () => watched.sent.flatMap((message) => message.split('\x1e')).filter((frame) => /^C[1-9]/.test(frame)),
  });
}

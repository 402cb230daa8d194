// A socket on the `ws` package, which the build bundles.

import type { ClientRequest } from 'node:http';
import type { Socket } from 'node:net';
import WebSocket from 'ws';
import { describe } from '../thrown.js';
import type { Open } from '../web-socket.js';

const AS_TEXT = { binary: false };

export const open: Open = (url, maxPayload, events) => {
  // Masks keep a cache on the way from taking frames for requests. No cache sees into TLS or the loopback.
  const needsNoMask = /^(wss:|ws:\/\/(127\.0\.0\.1|localhost|\[::1\])[:/])/.test(url);
  let tcp: Socket | undefined;
  const socket = new WebSocket(url, {
    maxPayload,
    perMessageDeflate: false,
    // The core checks it.
    skipUTF8Validation: true,
    ...(needsNoMask && { generateMask: (mask: Buffer) => void mask.fill(0) }),
    finishRequest: (request: ClientRequest) => request.on('socket', (given) => (tcp = given.unref())).end(),
  });
  socket.on('open', events.opened).on('message', events.received);
  socket.on('error', (error) => events.closed(describe(error)));
  socket.on('close', () => events.closed('the socket was closed'));
  return {
    send: (message) => socket.send(Buffer.from(message), AS_TEXT),
    close: () => socket.terminate(),
    keepProcess: (alive) => void (alive ? tcp?.ref() : tcp?.unref()),
  };
};

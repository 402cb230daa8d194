// HTTP by hand, for clients that are slower or ruder than a library allows.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { WebSocket } from 'ws';

/** A connection to the server. `heard` resolves, once it has closed, with all that was read from it. */
export async function dial(server) {
  const socket = connect(server.port, '127.0.0.1');
  await once(socket, 'connect');
  const chunks = [];
  socket.on('data', (chunk) => chunks.push(chunk)).on('error', () => {});
  const text = () => Buffer.concat(chunks).toString('latin1');
  const heard = new Promise((resolve) => socket.on('close', () => resolve(text())));
  return Object.assign(socket, { text, heard });
}

export function head(token, length, { path = '/agents/mcp', more = '' } = {}) {
  const framing = length === 'chunked' ? 'Transfer-Encoding: chunked' : `Content-Length: ${length}`;
  return `POST ${path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${token}\r\n${more}${framing}\r\n\r\n`;
}

export function request(token, call) {
  const body = JSON.stringify(call);
  return head(token, Buffer.byteLength(body)) + body;
}

/** The most memory that the server has had resident, in MB. Linux only. */
export function peakMegabytes(server) {
  return (readFileSync(`/proc/${server.process.pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)[1] * 1024) / 1e6;
}

/** A WebSocket that has been greeted, with `token` in slot 0. `ask` sends a frame and gives the next message. */
export async function dialSocket(server, token) {
  const socket = new WebSocket(`${server.url}/agents/socket`).on('error', () => {});
  await once(socket, 'open');
  const ask = async (frame) => {
    socket.send(frame);
    return String((await once(socket, 'message'))[0]);
  };
  assert.equal(await ask(`T0 ${token}\x1eC0 0 []`), 'R0 200 []');
  return { ask, freeze: () => socket.pause(), destroy: () => socket.terminate() };
}

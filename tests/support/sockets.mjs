// HTTP by hand, for clients that are slower or ruder than a library allows.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';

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

export function frame(id, token, call) {
  const [authorization, body] = [token ? `Bearer ${token}` : '', Buffer.isBuffer(call) ? call : JSON.stringify(call)];
  const head = Buffer.alloc(12);
  for (const [place, value] of [id, authorization.length, Buffer.byteLength(body)].entries()) {
    head.writeUInt32BE(value, 4 * place);
  }
  return Buffer.concat([head, Buffer.from(authorization), Buffer.from(body)]);
}

/** A connection that has become a line. `replies()` gives the whole ones so far, by id. */
export async function dialLine(server, token) {
  const socket = (await dial(server)).setNoDelay();
  socket.write(`${head(token, 2, { more: 'Connection: Upgrade\r\nUpgrade: sortroom-line\r\n' })}[]`);
  await once(socket, 'data');
  const greeting = socket.text();
  assert.match(greeting, /^HTTP\/1.1 101.*\r\n\r\n$/s);
  const replies = () => {
    const found = {};
    for (let bytes = Buffer.from(socket.text().slice(greeting.length), 'latin1'); bytes.length >= 12; ) {
      const end = 12 + bytes.readUInt32BE(8);
      if (end > bytes.length) break;
      const [status, pause, body] = [bytes.readUInt16BE(4), bytes.readUInt16BE(6), JSON.parse(bytes.subarray(12, end))];
      found[bytes.readUInt32BE(0)] = { status, pause, body };
      bytes = bytes.subarray(end);
    }
    return found;
  };
  return Object.assign(socket, { replies });
}

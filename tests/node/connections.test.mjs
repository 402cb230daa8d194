// Peers that are idle, slow, gone or too many.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { PostOffice } from 'sortroom';
import { eventually, ok, openThread, readAll, Server, times } from '../support/office.mjs';
import { dial, dialSocket, head, request } from '../support/sockets.mjs';

async function scene(t, ...args) {
  const server = await Server.start({ args });
  t.after(() => server.stop('SIGKILL'));
  const token = server.token('me');
  return { server, token, me: new PostOffice({ url: server.url, token }) };
}

/** Writes one more byte every so often, until the server hangs up. */
function trickle(socket, byte) {
  const timer = setInterval(() => socket.writable && socket.write(byte), 100);
  return socket.heard.finally(() => clearInterval(timer));
}

test('a connection that is silent, idle or slow to send is closed, but a waiting read is not', async (t) => {
  const { server, token } = await scene(t, '--idle-timeout', '2s');
  const open = async (text) => {
    const socket = await dial(server);
    socket.write(text);
    return socket;
  };
  const [silent, idle, slowHead, slowBody, waiting] = await Promise.all([
    open('').then((socket) => socket.heard),
    open(request(token, { verb: 'agents.list' })).then((socket) => socket.heard),
    open('POST /agents/mcp HTTP/1.1\r\nX-Slow: ').then((socket) => trickle(socket, 'x')),
    open(head(token, 100_000)).then((socket) => trickle(socket, ' ')),
    open(request(token, { verb: 'messages.read', wait_ms: 3000 })).then((socket) => socket.heard),
  ]);
  assert.deepEqual([silent, slowHead], ['', '']);
  assert.match(idle, /^HTTP\/1.1 200/);
  assert.match(slowBody, /^HTTP\/1.1 408.*request_incomplete/s);
  assert.match(waiting, /^HTTP\/1.1 200.*"messages":\[\]/s);
});

test('a reader that does not take its reply is cut off, and the mail stays', async (t) => {
  const { server, token, me } = await scene(t, '--idle-timeout', '2s');
  const thread = await openThread(me);
  const body = 'x'.repeat(250_000);
  await Promise.all(times(16, () => ok(me.messagesSend({ to: 'me', thread, summary: 's', body }))));
  const socket = (await dial(server)).pause();
  // 16 MB, which is more than the kernel will take off the server's hands.
  socket.write(
    request(
      token,
      times(4, () => ({ verb: 'messages.read', limit: 100 })),
    ),
  );
  // A paused socket learns that it was closed only by writing.
  const text = await trickle(socket, '\n');
  assert.ok(text.length < 16e6);
  assert.equal((await readAll(me)).length, 16);
});

for (const framing of ['declared', 'chunked']) {
  test(`a client that sends all of a ${framing} 32 MiB before it reads still gets its 413`, async (t) => {
    const { server, token } = await scene(t);
    const socket = (await dial(server)).pause();
    const size = 32 << 20;
    socket.write(framing === 'chunked' ? `${head(token, 'chunked')}${size.toString(16)}\r\n` : head(token, size));
    assert.ifError(await new Promise((resolve) => socket.write(Buffer.alloc(size, ' '), resolve)));
    assert.match(await socket.resume().heard, /^HTTP\/1.1 413.*connection: close.*limit of 4 MiB/s);
  });
}

test("a request's head may be 32 KiB", async (t) => {
  const { server, token } = await scene(t);
  const ask = async (size) => {
    const padded = (pad) => head(token, 2, { more: `Connection: close\r\nX-Pad: ${pad}\r\n` });
    const socket = await dial(server);
    socket.write(`${padded('x'.repeat(size - padded('').length))}[]`);
    return (await socket.heard).slice(9, 12);
  };
  assert.deepEqual([await ask(32 << 10), await ask((32 << 10) + 1)], ['200', '431']);
});

test('connections past the limit get 429, and abandoned waits give their places back', async (t) => {
  const { server, token, me } = await scene(t, '--max-connections', '3');
  const waiters = [];
  for (let count = 0; count < 3; count += 1) {
    const socket = await dial(server);
    socket.write(request(token, { verb: 'agents.list' }));
    assert.match(await eventually(socket.text), /^HTTP\/1.1 200/);
    socket.write(request(token, { verb: 'messages.read', wait_ms: 60_000 }));
    waiters.push(socket);
  }
  const { status, headers, body } = await server.post(token, { verb: 'agents.list' });
  assert.deepEqual([status, headers.get('retry-after'), headers.get('sortroom-protocol')], [429, '1', '1']);
  assert.match(body.detail, /limit of 3 connections/);

  for (const socket of waiters) socket.destroy();
  // Three places at once show that every wait has been withdrawn.
  await eventually(async () => {
    const sockets = await Promise.all(times(3, () => dial(server)));
    for (const socket of sockets) socket.write(request(token, []));
    const replies = await Promise.all(sockets.map((socket) => eventually(socket.text)));
    for (const socket of sockets) socket.destroy();
    await sleep(50);
    return replies.every((reply) => reply.startsWith('HTTP/1.1 200'));
  });
  await ok(me.messagesSend({ to: 'me', thread: await openThread(me), summary: 's' }));
  assert.equal((await readAll(me, { peek: true }))[0].status, 'sent');
});

const list = { verb: 'agents.list' };
const wait = { verb: 'messages.read', wait_ms: 60_000 };

async function dialAndSay(server, text) {
  const socket = await dial(server);
  socket.write(text);
  return socket;
}

const IDLE = {
  'has said nothing': (server) => dial(server),
  'has sent half a head': (server) => dialAndSay(server, 'POST /agents/mcp HTTP/1.1\r\nX-Slow: '),
  'is between requests': async (server, token) => {
    const socket = await dialAndSay(server, request(token, list));
    await eventually(socket.text);
    return socket;
  },
  'was refused, and stays': async (server, token) => {
    const socket = Object.assign(await dialAndSay(server, head(token, 32 << 20)), { allowHalfOpen: true });
    await eventually(socket.text);
    return socket;
  },
  'is a socket with nothing on it': dialSocket,
};

for (const [state, dialIdle] of Object.entries(IDLE)) {
  test(`a connection that ${state} gives way to a new one, and a waiting read does not`, async (t) => {
    const { server, token } = await scene(t, '--max-connections', '2');
    const waiting = await dialAndSay(server, request(token, wait));
    const idle = await dialIdle(server, token);
    t.after(() => idle.destroy());
    const send = { verb: 'messages.send', to: 'me', subject: 's', summary: 'Through' };
    assert.match(await eventually((await dialAndSay(server, request(token, send))).text), /^HTTP\/1.1 200/);
    await eventually(() => waiting.text().includes('Through'));
  });
}

test('the connection that has been idle for longest gives way first, to a wait on a socket too', async (t) => {
  const { server, token } = await scene(t, '--max-connections', '3');
  const dialIdle = () => IDLE['is between requests'](server, token);
  const [older, newer, socket] = [await dialIdle(), await dialIdle(), await dialSocket(server, token)];
  assert.match(await socket.ask(`C1 0 ${JSON.stringify({ ...wait, wait_ms: 1 })}`), /^R1 200 /);
  await older.heard;
  newer.write(request(token, list));
  await eventually(() => newer.text().match(/HTTP\/1.1 200/g).length === 2);
});

test('under a limit of 256 open files, waits that their client abandons crowd out no call', {
  skip: process.platform === 'win32',
}, async (t) => {
  const server = await Server.start({ wrapper: ['sh', '-c', 'ulimit -n 256 && exec "$@"', 'sh'] });
  t.after(() => server.stop('SIGKILL'));
  const token = server.token('me');
  // As a pool may do, this client replaces each connection that it gave up with one on which it says nothing.
  for (let round = 0; round < 6; round += 1) {
    const waits = await Promise.all(times(50, () => dialAndSay(server, request(token, wait))));
    const call = await dialAndSay(server, request(token, list));
    assert.match(await eventually(call.text), /^HTTP\/1.1 200/);
    assert.equal(waits.map((socket) => socket.text()).join(''), '');
    for (const socket of waits) socket.destroy();
    await Promise.all(times(50, () => dial(server)));
  }
});

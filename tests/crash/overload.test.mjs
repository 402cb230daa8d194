// Every limit, and far more than the server can take, with its memory capped. An allocation past the cap kills it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { PostOffice } from 'sortroom';
import { eventually, launch, ok, openThread, readAll, Server, sqliteFile, times } from '../support/office.mjs';
import { dial, head, peakMegabytes, request } from '../support/sockets.mjs';
import { runSql } from '../support/sqlite.mjs';

Server.wrapper = ['prlimit', `--data=${512 << 20}`];
await import('../node/protocol.test.mjs');

async function scene(t) {
  const server = await Server.start({ db: sqliteFile() });
  const token = server.token('me');
  const me = new PostOffice({ url: server.url, token, retries: 0 });
  const send = { verb: 'messages.send', to: 'me', thread: await openThread(me), summary: 's' };
  t.after(() => {
    t.diagnostic(`peak memory: ${Math.round(peakMegabytes(server))} MB`);
    return server.stop('SIGKILL');
  });
  return { server, token, me, send, post: (body) => server.post(token, body) };
}

const isOverloaded = (text) => /^HTTP\/1.1 429.*retry-after: 1.*"overloaded"/s.test(text);
const large = { body: 'x'.repeat(256 << 10) };
const readPage = { verb: 'messages.read', limit: 100, peek: true };

test('an agent may have a million unacked messages, and no more', async (t) => {
  const { server, me, send, post } = await scene(t);
  // The count is set, since sending so many would take minutes on a test build.
  runSql(server.db, 'REPLACE INTO counters (key, value) SELECT key, 999999 FROM agents; UPDATE counters SET stamp = 1');
  const { message } = (await post(send)).body;
  const { status, headers, body } = await post(send);
  assert.deepEqual([status, headers.get('retry-after'), body.error], [429, '1', 'mailbox_full']);
  await ok(me.messagesAck({ message: message.id }));
  assert.equal((await post(send)).status, 200);
});

test('leases in one read, and spans of time, are taken at their limits and refused just over', async (t) => {
  const { send, post } = await scene(t);
  const read = { verb: 'messages.read' };
  const year = 366 * 86_400_000;
  const limits = [
    [1000, (size) => ({ ...read, renew: times(size, String) })],
    [1000, (size) => ({ ...read, release: times(size, String) })],
    [year, (size) => ({ ...read, lease_ms: size })],
    [year, (size) => ({ ...send, intent: 'request', deadline_ms: size })],
  ];
  for (const [limit, call] of limits) {
    assert.equal((await post(call(limit))).status, 200);
    assert.match((await post(call(limit + 1))).body.detail, new RegExp(`${limit}`));
  }
});

test("a page ends at 4 MiB, a batch's reply after 16 MiB, and a send's copies at 32 MiB", async (t) => {
  const { server, send, post } = await scene(t);
  for (let count = 0; count < 16; count += 1) await post({ ...send, ...large });
  const { body } = await post(times(256, () => readPage));
  assert.equal(body[0].body.messages.length, 15);
  assert.deepEqual([body[4].status, body[5].status, body[5].body.error], [200, 429, 'batch_reply_full']);

  // Each copy is just over 160 KiB, so 204 fit.
  const to = times(205, (index) => `agent${index}`);
  for (const name of to) server.token(name);
  const wide = { ...send, request: 'x'.repeat(16 << 10), meta: 'x'.repeat((16 << 10) - 2) };
  wide.context_refs = times(32, () => '😀'.repeat(1024));
  assert.match((await post({ ...wide, to })).body.detail, /limit of 32 MiB/);
  assert.equal((await post({ ...wide, to: to.slice(1) })).body.messages.length, 204);
});

for (const path of ['/agents/mcp', '/mcp']) {
  test(`800 MB of unfinished uploads to ${path} are mostly refused, and small calls are still served`, async (t) => {
    const { server, token, send, post } = await scene(t);
    const most = Buffer.alloc((4 << 20) - 1, ' ');
    const sockets = await Promise.all(times(200, () => dial(server)));
    for (const socket of sockets) socket.write(head(token, 4 << 20, { path }));
    await Promise.all(sockets.map((socket) => new Promise((resolve) => socket.write(most, resolve))));
    await eventually(() => sockets.filter((socket) => isOverloaded(socket.text())).length >= 200 - 12);
    assert.equal((await post(send)).status, 200);
    for (const socket of sockets) socket.destroy();
    await eventually(async () => (await post(JSON.stringify(send).padEnd(4 << 20))).status === 200);
  });
}

test('while the database is held up, writes queue only so far, and each is stored or refused', async (t) => {
  const { server, me, send, post } = await scene(t);
  const holder = launch('sqlite3', [server.db]);
  holder.stdin.write(".timeout 5000\nBEGIN IMMEDIATE; SELECT 'held';\n");
  assert.equal(await holder.nextLine(), 'held');
  const batch = Buffer.from(JSON.stringify(times(15, () => ({ ...send, ...large }))));
  const posts = times(150, async () => {
    const { status, headers, body } = await post(batch);
    if (status === 429) holder.stdin.end();
    if (status === 200) return body.map((reply) => reply.body.message.id);
    assert.deepEqual([[429, 503].includes(status), headers.get('retry-after')], [true, '1']);
    return [];
  });
  const confirmed = (await Promise.all(posts)).flat();
  assert.equal(holder.stdin.writableEnded, true);
  assert.deepEqual((await readAll(me, { bodies: false })).map(({ id }) => id).sort(), confirmed.sort());
});

test('requests that swell when parsed, and waiting reads that are padded, stay within the cap', async (t) => {
  const { server, token, send, post } = await scene(t);
  const swelling = Buffer.from(JSON.stringify({ ...send, context_refs: times(1_300_000, () => '') }));
  for (const { status } of await Promise.all(times(24, () => post(swelling)))) assert.ok([400, 429].includes(status));

  const padded = Buffer.from(request(token, { verb: 'messages.read', wait_ms: 60_000, id: 'x'.repeat(4e6) }));
  const sockets = [];
  while (sockets.length < 150) {
    sockets.push(await dial(server));
    await new Promise((resolve) => sockets.at(-1).write(padded, resolve));
  }
  await eventually(() => sockets.filter((socket) => isOverloaded(socket.text())).length >= 150 - 13);
  assert.equal((await post(send)).status, 200);
  for (const socket of sockets) socket.destroy();
});

test('readers that ask for 3 GB and take none are refused or cut off, and others are then served', async (t) => {
  const { server, token, send, post } = await scene(t);
  for (let count = 0; count < 16; count += 1) await post({ ...send, ...large });
  const sockets = await Promise.all(times(200, () => dial(server)));
  const ask = request(token, [readPage, readPage, readPage, readPage]);
  for (const socket of sockets) socket.once('data', () => socket.pause()).write(ask);
  await eventually(() => sockets.every((socket) => socket.bytesRead > 0));
  assert.ok(sockets.filter((socket) => isOverloaded(socket.text())).length > 100);
  await eventually(async () => (await post(send)).status === 200);
  for (const socket of sockets) socket.destroy();
});

test('a burst of large replies to readers that do read is served in turns', async (t) => {
  const { server, token, send, post } = await scene(t);
  for (let count = 0; count < 16; count += 1) await post({ ...send, ...large });
  const patient = new PostOffice({ url: server.url, token, retries: 20 });
  const count = async () => (await ok(patient.messagesRead({ limit: 100, peek: true }))).messages.length;
  assert.deepEqual(new Set(await Promise.all(times(60, count))), new Set([15]));
});

test('the limit on open files is raised, and where it cannot be, connections are limited to fit', async () => {
  for (const [limits, raisedTo, status] of [
    ['64:4096', 4096, 200],
    ['64:200', 200, 429],
  ]) {
    const server = await Server.start({ wrapper: ['prlimit', `--nofile=${limits}`] });
    assert.match(readFileSync(`/proc/${server.process.pid}/limits`, 'utf8'), new RegExp(`open files +${raisedTo} `));
    const wait = request(server.token('me'), { verb: 'messages.read', wait_ms: 60_000 });
    const sockets = [];
    while (sockets.length < 100) {
      sockets.push(await dial(server));
      sockets.at(-1).write(wait);
    }
    assert.equal((await fetch(`${server.url}/healthz`)).status, status);
    for (const socket of sockets) socket.destroy();
    await server.stop('SIGKILL');
  }
});

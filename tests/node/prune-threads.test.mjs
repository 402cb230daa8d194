// `sortroom prune --threads`.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ok, openThread, readAll, refused, Server } from '../support/office.mjs';

test('--threads deletes old threads that have nothing left in them, and no other', async (t) => {
  const server = await Server.start();
  t.after(() => server.stop());
  const [boss, worker] = server.org().clients('boss', 'worker');
  const threads = {};
  for (const name of ['empty', 'acked', 'unacked', 'running', 'offered']) threads[name] = await openThread(boss, name);
  const send = (thread, more) => boss.messagesSend({ to: 'worker', thread, summary: 's', ...more });
  await ok(send(threads.acked));
  await ok(send(threads.running, { intent: 'request', deadline_ms: 600_000 }));
  await ok(boss.handoffRequest({ thread: threads.offered, to: 'worker' }));
  for (const { id } of await readAll(worker)) await ok(worker.messagesAck({ message: id }));
  await ok(send(threads.unacked));
  const { cursor } = await ok(boss.messagesRead({ view: 'threads', limit: 1 }));
  const prune = (...flags) => JSON.parse(server.operate('prune', '--json', '--older-than', ...flags)).threads;
  const subjects = async (office) => (await readAll(office, { view: 'threads' })).map(({ subject }) => subject);

  assert.equal(prune('1h', '--threads'), 0);
  assert.equal(prune('0s', '--threads', '--dry-run'), 2);
  assert.equal(prune('0s'), undefined);
  assert.deepEqual(await subjects(boss), Object.keys(threads));
  assert.equal(prune('0s', '--threads'), 2);

  for (const office of [boss, worker]) assert.deepEqual(await subjects(office), ['unacked', 'running', 'offered']);
  for (const thread of [threads.empty, threads.acked]) await refused(send(thread), 404, 'unknown_thread');
  assert.equal((await ok(boss.messagesRead({ view: 'threads', after: cursor }))).threads.length, 3);
  assert.equal((await ok(worker.handoffRespond({ thread: threads.offered, accept: true }))).thread.owner, 'worker');
});

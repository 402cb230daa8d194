// `sortroom prune` beside a running server.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { ok, openThread, readAll, Server, times } from '../support/office.mjs';

async function scene(t) {
  const server = await Server.start();
  t.after(() => server.stop());
  const [boss, worker, other] = server.org({ retries: 0 }).clients('boss', 'worker', 'other');
  const thread = await openThread(boss);
  const send = (fields) => ok(boss.messagesSend({ to: 'worker', thread, summary: 's', ...fields }));
  const ack = (office, { id }) => ok(office.messagesAck({ message: id }));
  const prune = (...flags) => server.operate('prune', '--older-than', ...flags);
  return { server, boss, worker, other, thread, send, ack, prune };
}

test('it deletes only what is acked or ended, and old enough', async (t) => {
  const { boss, worker, other, thread, send, ack, prune } = await scene(t);
  const run = { intent: 'request', deadline_ms: 600_000 };
  const copies = await send({ to: ['worker', 'other'], body: 'shared' });
  const [open, ended] = [await send(run), await send(run)];
  await ok(worker.messagesSend({ reply_to: ended.message.id, outcome: 'delivered', body: 'the answer' }));
  await ok(boss.handoffRequest({ thread, to: 'other' }));
  const { handoff } = await ok(boss.handoffRequest({ thread, to: 'other' }));
  const last = await send({ body: 'alone' });
  for (const { message } of [copies, open, last]) await ack(worker, message);
  const { cursor } = await ok(worker.messagesRead({ status: 'acked' }));
  const unacked = () => Promise.all([boss, worker, other].map((office) => readAll(office, { peek: true })));
  const threads = () => readAll(boss, { view: 'threads' });
  const before = [await unacked(), await threads()];

  assert.match(prune('1h'), /^Deleted 0 messages, 0 runs, 0 offers/);
  assert.match(prune('0s', '--dry-run'), /^Would delete 3 messages, 1 run, 1 offer/);
  assert.deepEqual(JSON.parse(prune('0s', '--json')), { messages: 3, runs: 1, handoffs: 1, idempotency_keys: 0 });

  assert.deepEqual([await unacked(), await threads()], before);
  const ids = async (input) => (await readAll(boss, input)).map(({ id }) => id);
  assert.deepEqual(await ids({ box: 'thread', thread, status: 'acked' }), [open.message.id]);
  assert.deepEqual([await ids({ view: 'runs' }), await ids({ view: 'handoffs' })], [[open.message.id], [handoff.id]]);
  const next = await send();
  assert.deepEqual((await ok(worker.messagesRead({ after: cursor }))).messages, [next.message]);
});

test('a send that is repeated after its messages were pruned gets its first reply', async (t) => {
  const { worker, send, ack, prune } = await scene(t);
  const sends = ['worker', ['worker'], '*'].map((to, index) => ({ to, body: 'b\0', idempotency_key: `k${index}` }));
  const first = await Promise.all(sends.map(send));
  for (const message of await readAll(worker)) await ack(worker, message);
  assert.match(prune('0s'), /^Deleted 3 messages/);
  assert.deepEqual(await Promise.all(sends.map(send)), first);
  assert.deepEqual(await readAll(worker), []);
});

test('no call fails while it runs', async (t) => {
  const { server, worker, send, ack } = await scene(t);
  const old = await Promise.all(times(3000, () => send()));
  await Promise.all(old.map(({ message }) => ack(worker, message)));
  let isPruning = true;
  const kept = [];
  const sender = async () => {
    while (isPruning) kept.push((await send()).message.id);
  };
  const flags = ['prune', '--older-than', '0s', '--db', server.db];
  const pruning = promisify(execFile)(server.command, flags).finally(() => {
    isPruning = false;
  });
  const [{ stdout }] = await Promise.all([pruning, ...times(8, sender)]);
  assert.match(stdout, /^Deleted 3000 messages/);
  assert.deepEqual((await readAll(worker)).map(({ id }) => id).sort(), kept.sort());
});

// Runs and leases, as the server keeps them.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { detachedStarted } from 'sortroom';
import { ok, readAll, refused, Server } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

async function scene(fields = {}) {
  const [boss, worker, stranger] = server.org().clients('boss', 'worker', 'stranger');
  const { runId } = await ok(boss.delegate({ to: 'worker', summary: 'Count the stars', ...fields }));
  const leases = async (input) => (await ok(worker.messagesRead(input))).messages;
  return { boss, worker, stranger, runId, leases };
}

const told = async (boss) => (await ok(boss.messagesRead({ wait_ms: 60_000 }))).messages;

test('a run ends once, acking its request and telling its delegator', async () => {
  const { boss, worker, runId } = await scene({ meta: { mine: 1 }, parentRunId: 'p' });
  assert.equal((await ok(boss.outcome(runId))).status, 'started');
  const waiting = boss.outcome(runId, { waitMs: 120_000 });
  const outcome = { detached: true, status: 'delivered', agent: 'worker', runId, text: 'Many' };
  assert.deepEqual(await worker.finish(runId, { text: 'Many' }), outcome);
  assert.deepEqual(await waiting, outcome);
  await refused(worker.finish(runId, { error: 'Again' }), 409, 'run_settled');
  await refused(boss.cancel(runId), 409, 'run_settled');
  assert.deepEqual(await readAll(worker), []);
  const seen = (await told(boss)).map(({ status, from, reply_to, outcome, body, meta }) => [
    status,
    from,
    reply_to,
    outcome,
    body,
    meta,
  ]);
  assert.deepEqual(seen, [['sent', 'worker', runId, 'delivered', 'Many', { mine: 1, parentRunId: 'p' }]]);
});

test('nobody else can end a run or ask after it', async () => {
  const { boss, worker, stranger, runId } = await scene();
  await refused(stranger.finish(runId, { text: 'Forged' }), 404, 'unknown_run');
  await refused(stranger.outcome(runId), 404, 'unknown_run');
  await refused(boss.finish(runId, { text: 'My own' }), 403, 'not_your_run');
  await refused(worker.cancel(runId), 403, 'not_your_run');
  await ok(worker.messagesAck({ message: runId }));
  await ok(worker.messagesSend({ reply_to: runId, intent: 'respond', summary: 'Still at it' }));
  assert.equal((await ok(boss.outcome(runId, { waitMs: 20 }))).status, 'started');
});

test('a lease keeps a run from other workers, acked or not, and hides it from nobody', async () => {
  const { worker, runId, leases } = await scene();
  await ok(worker.messagesAck({ message: runId }));
  const [first] = await leases({ lease_ms: 60_000 });
  assert.deepEqual([first.id, first.attempts], [runId, 1]);
  assert.deepEqual(await leases({ lease_ms: 60_000 }), []);
  assert.equal((await leases({ status: 'acked' })).length, 1);
  assert.deepEqual(
    (await leases({ renew: [first.lease, 'nonsense'] })).map(({ lease }) => lease),
    [first.lease],
  );

  const waiting = leases({ lease_ms: 60_000, wait_ms: 60_000 });
  await leases({ release: [first.lease] });
  const [second] = await waiting;
  assert.equal(second.attempts, 1, 'a release spends no attempt');
  assert.notEqual(second.lease, first.lease);
  assert.deepEqual(await leases({ renew: [first.lease] }), []);
  await refused(worker.messagesRead({ lease_ms: 1, after: 'x' }), 400, 'read_rejected');
});

test('a fifth lapsed lease fails the run', async () => {
  const { boss, runId, leases } = await scene();
  for (const attempt of [1, 2, 3, 4, 5])
    assert.equal((await leases({ lease_ms: 1, wait_ms: 60_000 }))[0].attempts, attempt);
  assert.match((await ok(boss.outcome(runId, { waitMs: 60_000 }))).error, /lapsed 5 times/);
});

test('a deadline fails the run with nobody asking', async () => {
  const { boss, worker, runId } = await scene({ deadlineMs: 30 });
  const [message] = await told(boss);
  assert.deepEqual([message.outcome, message.from, message.agent], ['failed', null, 'worker']);
  assert.match(message.body, /deadline/);
  await refused(worker.finish(runId, { text: 'Late' }), 409, 'run_settled');
});

test('a run that is cancelled before it was read wakes no worker', async () => {
  const { boss, worker, runId, leases } = await scene();
  assert.deepEqual(await boss.cancel(runId), { detached: true, status: 'cancelled', agent: 'worker', runId });
  assert.deepEqual([await leases({ lease_ms: 1000 }), await readAll(worker)], [[], []]);
  assert.deepEqual(
    (await told(boss)).map(({ tier, outcome }) => [tier, outcome]),
    [['deferred', 'cancelled']],
  );
});

test('a recipient that had read the request hears of its cancellation', async () => {
  const { boss, worker, runId } = await scene();
  await readAll(worker);
  await ok(boss.cancel(runId));
  assert.deepEqual(
    (await readAll(worker)).map(({ tier, reply_to }) => [tier, reply_to]),
    [['urgent', runId]],
  );
});

test('a replayed tool call gives the same run, in the same thread', async () => {
  const delivery = { threadId: 'chat', toolCallId: 'call' };
  const { boss, runId } = await scene({ delivery });
  assert.equal((await ok(boss.delegate({ to: 'worker', summary: 'Count the stars', delivery }))).runId, runId);
  assert.deepEqual(
    [(await readAll(boss, { view: 'runs' })).length, (await readAll(boss, { view: 'threads' })).length],
    [1, 1],
  );
  for (const wrong of [{ to: '*' }, { meta: 5, delivery }, { deadline: 5 }, { intent: 'inform' }]) {
    assert.equal((await boss.delegate({ to: 'worker', summary: 's', ...wrong })).code, 'HQ_REJECTED');
  }
});

test('a tool call id that comes again in another turn gives another run', async () => {
  const { boss } = await scene();
  const call = { to: 'worker', summary: 'Go', delivery: { threadId: 'chat', toolCallId: 'call_0' }, parentRunId: '1' };
  const calls = [
    call,
    { ...call, parentRunId: '2' },
    { ...call, summary: 'Go on' },
    { ...call, body: 'x'.repeat(100_000) },
    { ...call, to: 'stranger' },
    { ...call, delivery: { threadId: 'c'.repeat(2000), toolCallId: 'call_0' } },
  ];
  const runs = () => Promise.all(calls.map(async (fields) => (await ok(boss.delegate(fields))).runId));
  const first = await runs();
  assert.equal(new Set(first).size, calls.length);
  assert.deepEqual(await runs(), first);
});

test('a receipt says that work is queued until it is taken, and names an agent that is not online', async () => {
  const { boss, runId, leases } = await scene();
  const delegate = () => ok(boss.delegate({ to: 'worker', summary: 'Go' }));
  const early = await delegate();
  assert.deepEqual(early.offline, ['worker']);
  assert.match(early.note, /queued.*not online.*NOT part of this turn.*separate message.*do not state or guess/);
  assert.match((await ok(boss.outcome(runId))).note, /queued/);
  await leases({ lease_ms: 60_000 });
  assert.deepEqual(await boss.outcome(runId), { ...detachedStarted({ agent: 'worker', runId }), stage: 'working' });
  const late = await delegate();
  assert.equal('offline' in late, false);
  assert.match(late.note, /^This work is queued for the worker agent\. /);
});

test('a late renewal undoes a lapse, unless someone else has taken the run', async () => {
  const { boss, leases } = await scene();
  const [first] = await leases({ lease_ms: 1 });
  await sleep(100);
  assert.equal((await leases({ renew: [first.lease], lease_ms: 60_000 }))[0]?.attempts, 1);
  assert.deepEqual(await leases({ lease_ms: 60_000 }), []);
  await leases({ renew: [first.lease], lease_ms: 1 });
  assert.equal((await leases({ lease_ms: 60_000, wait_ms: 60_000 }))[0].attempts, 2);
  assert.deepEqual(await leases({ renew: [first.lease] }), []);
  assert.equal((await readAll(boss, { view: 'runs' }))[0].attempts, 2);
});

test('taking, renewing and releasing need postoffice.write', async () => {
  const org = server.org();
  const [boss, worker] = org.clients('boss', 'worker');
  const reader = org.client('worker', '--scope', 'read');
  await ok(boss.delegate({ to: 'worker', summary: 'Go' }));
  assert.equal((await reader.messagesRead({ lease_ms: 1 })).code, 'HQ_FORBIDDEN');
  const [{ lease, attempts }] = (await ok(worker.messagesRead({ lease_ms: 60_000 }))).messages;
  assert.equal(attempts, 1);
  for (const field of ['renew', 'release']) {
    assert.match((await reader.messagesRead({ [field]: [lease] })).error, /postoffice\.write/);
  }
});

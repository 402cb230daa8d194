// RetryLater, retries, delays and tiers, as a handler and a delegator see them.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { RetryLater } from 'sortroom';
import { readAll, Server, times } from '../support/office.mjs';
import { scene } from '../support/runs.mjs';

const server = await Server.start();
after(() => server.stop());
const raise = (error) => Promise.reject(error);

test('RetryLater gives the run back until then, and spends no attempt', async (t) => {
  const { work, ask } = scene(t, server);
  const calls = [];
  const handler = ({ attempts }) =>
    calls.push({ attempts, at: Date.now() }) < 12 ? raise(new RetryLater(calls.length === 1 ? 300.5 : 0)) : 'Done';
  work(handler, { concurrency: 2, leaseMs: 600_000 });
  assert.equal((await ask()).text, 'Done');
  assert.deepEqual(
    calls.map(({ attempts }) => attempts),
    times(12, () => 1),
  );
  assert.ok(calls[1].at - calls[0].at >= 300);
  for (const wrong of [undefined, '5', Number.NaN]) assert.throws(() => new RetryLater(wrong), TypeError);
});

test('a run that was put off is delayed, and its deadline still holds', async (t) => {
  const { work, start, ask, reaches } = scene(t, server);
  work(() => raise(new RetryLater(1e15)));
  await reaches(await start(), 'delayed');
  assert.match((await ask({ deadlineMs: 500 })).error, /deadline/);
});

test('retries try a throw again, apart from lapses, and the last error is the reason', async (t) => {
  const { work, ask, start, reaches, row } = scene(t, server);
  const calls = [];
  const handler = async ({ summary, retried = 0 }, { signal }) => {
    if (summary === 'Neighbour') return new Promise((resolve) => signal.addEventListener('abort', resolve));
    calls.push(Date.now());
    throw new Error(`Broke ${retried}`);
  };
  work(handler, { concurrency: 2 });
  await reaches(await start({ summary: 'Neighbour' }), 'working');
  assert.equal((await ask()).error, 'Broke 0');
  const { error, runId } = await ask({ retries: 2 });
  assert.deepEqual([error, calls.length, (await row(runId)).retried], ['Broke 2', 4, 2]);
  assert.ok(calls[2] - calls[1] >= 1000 && calls[3] - calls[2] >= 2000);
});

test('a retry starts failed children anew, and keeps those that were delivered', async (t) => {
  const { human, work, ask } = scene(t, server);
  const calls = [];
  const flaky = ({ summary }) => (calls.push(summary) < 4 && summary !== 'Sound' ? raise('Flaked') : summary);
  work(flaky, {}, human);
  work(async (_, run) => {
    const outcomes = [];
    for (const fields of [{ summary: 'Sound' }, { summary: 'Flaky' }, { summary: 'Keyed', key: 'k' }])
      outcomes.push(await run.ask({ to: 'human', ...fields }));
    return outcomes.map(({ text, error }) => text ?? assert.fail(error));
  });
  assert.equal((await ask({ retries: 1 })).text, '["Sound","Flaky","Keyed"]');
  assert.deepEqual(calls, ['Sound', 'Flaky', 'Keyed', 'Flaky', 'Keyed']);
});

test("a delayed run's deadline counts from when it is due, and it can be withdrawn until then", async (t) => {
  const { boss, work, ask, start, row } = scene(t, server);
  work(() => Date.now());
  const before = Date.now();
  assert.ok(Number((await ask({ delayMs: 300 })).text) >= before + 300);

  const id = await start({ delay_ms: 600_000, deadlineMs: 1000 });
  const { due_at, deadline_at } = await row(id).catch(async () => (await readAll(boss, { view: 'runs', id }))[0]);
  assert.deepEqual([(await boss.outcome(id)).stage, Date.parse(deadline_at) - Date.parse(due_at)], ['delayed', 1000]);
  await boss.withdraw(id);
  assert.equal((await boss.outcome(id)).status, 'cancelled');

  const send = async (delayMs) =>
    (await boss.messagesSend({ to: 'human', subject: 'S', summary: 'Hi', delayMs })).message;
  const delayed = await send(600_000);
  assert.equal((await boss.withdraw(delayed.id)).message.id, delayed.id);
  await assert.rejects(boss.withdraw((await send()).id), { reason: 'already_delivered' });
});

test('a worker takes runs by tier, and then oldest first', async (t) => {
  const { work, start, ending } = scene(t, server);
  const [tiers, ids, order] = [['deferred', 'normal', 'critical', 'normal', 'urgent'], [], []];
  for (const [n, tier] of tiers.entries()) ids.push(await start({ tier, summary: `${n}` }));
  work(({ summary }) => order.push(summary));
  await Promise.all(ids.map(ending));
  assert.equal(order.join(''), '24130');
});

// A PostgreSQL that is far away, where every round trip counts.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { atDistance } from '../support/distance.mjs';
import { batched, mixedBatch } from '../support/groups.mjs';
import { eventually, ok, openThread, readAll, Server, times } from '../support/office.mjs';
import { Postgres } from '../support/postgres.mjs';

const postgres = await Postgres.start();
after(() => postgres.stop());

async function scene(t, roundTripMs) {
  const db = postgres.database();
  const far = await atDistance(db, roundTripMs);
  // The operator's commands go the short way.
  const server = Object.assign(await Server.start({ db: far.url }), { db });
  t.after(() => server.stop('SIGKILL').then(far.close));
  return { server, roundTrips: far.roundTrips };
}

test('with PostgreSQL 20 ms away, a worker keeps 100 runs and delivers each on its first attempt', async (t) => {
  const { server } = await scene(t, 20);
  const [boss, worker] = server.org().clients('boss', 'worker');
  const thread = await openThread(boss);
  await Promise.all(times(100, (index) => ok(boss.delegate({ to: 'worker', thread, summary: `${index}` }))));
  const [stopping, attempts] = [new AbortController(), []];
  const handler = (message, { signal }) => attempts.push(message.attempts) && sleep(7000, 'Done', { signal });
  const working = worker.work(handler, { concurrency: 100, leaseMs: 3000, signal: stopping.signal });
  t.after(() => stopping.abort() ?? working);
  await eventually(async () => {
    assert.ok(attempts.length <= 100, 'a run was started again');
    return (await ok(boss.messagesRead({ view: 'runs', status: 'started', limit: 1 }))).runs.length === 0;
  }, 'every run ends');
  assert.deepEqual(attempts, Array(100).fill(1));
  const statuses = (await readAll(boss, { view: 'runs' })).map(({ status }) => status);
  assert.deepEqual(statuses, Array(100).fill('delivered'));
});

test('stats, and a send to everyone, cost the same few round trips among 100 agents as among 3', async (t) => {
  const { server, roundTrips } = await scene(t, 5);
  const costs = [];
  for (const agents of [3, 100]) {
    const org = server.org();
    const [first] = times(agents, (index) => org.client(`agent${index}`));
    // In a new thread, each recipient also has to join.
    const broadcast = (thread) => ok(first.messagesSend({ to: '*', thread, summary: 's' }));
    costs.push({
      broadcast: await roundTrips(broadcast, () => openThread(first)),
      stats: await roundTrips(() => ok(first.agentsList({ stats: true }))),
    });
  }
  t.diagnostic(JSON.stringify(costs));
  assert.deepEqual(costs[1], costs[0]);
  assert.ok(Object.values(costs[1]).every((count) => count >= 1 && count <= 6));
});

test('a group of any sends, reads, acks, leases and endings costs at most 4 round trips', async (t) => {
  const { server, roundTrips } = await scene(t, 5);
  const token = server.token('me');
  for (const size of [1, 10]) {
    const count = await roundTrips(
      (calls) => batched(server, token, calls),
      () => mixedBatch(server, token, size),
    );
    assert.ok(count >= 1 && count <= 4, `${count} round trips for ${size} of each`);
  }
});

// A server whose PostgreSQL is 5 ms away, behind a relay that holds each answer that long.

import assert from 'node:assert/strict';
import { PostOffice } from 'sortroom';
import { atDistance } from '../support/distance.mjs';
import { batched, mixedBatch } from '../support/groups.mjs';
import { ok, openThread, Server, times } from '../support/office.mjs';
import { SUMMARY } from './loads.mjs';
import { alternate, printFigure, printRatio, rate } from './measure.mjs';
import { startJobs, startPgBoss } from './pg-boss.mjs';

const ROUND_TRIP_MS = 5;
const IN_FLIGHT = 64;
const { postgres, boss, stop } = await startPgBoss(ROUND_TRIP_MS);
const db = postgres.database();
const far = await atDistance(db, ROUND_TRIP_MS);
// The operator's commands go the short way.
const server = Object.assign(await Server.start({ db: far.url }), { db });
const client = (name, org) => new PostOffice({ url: server.url, token: server.token(name, '--org', org) });

const token = server.token('me', '--org', 'mixed');
for (const size of [1, 10]) {
  const prepare = () => mixedBatch(server, token, size);
  const count = await far.roundTrips((calls) => batched(server, token, calls), prepare);
  printFigure(`A group of ${size * 6} sends, reads, acks, leases and endings`, count, 'round trips', { atMost: 4 });
}

const [first] = times(100, (index) => client(`agent${index}`, 'crowd'));
const thread = await openThread(first);
const timed = (call) => async () => {
  const start = performance.now();
  await ok(call());
  return performance.now() - start;
};
const spans = await alternate({
  'A send to "*"': timed(() => first.messagesSend({ to: '*', thread, summary: SUMMARY })),
  'agents.list with stats': timed(() => first.agentsList({ stats: true })),
});
for (const [work, ms] of Object.entries(spans)) printFigure(`${work}, among 100 agents`, ms, 'ms', { atMost: 100 });

const [delegator, worker, stopping] = [client('boss', 'team'), client('worker', 'team'), new AbortController()];
const request = { to: 'worker', thread: await openThread(delegator), summary: SUMMARY };
const working = worker.work(() => 'Done', { concurrency: IN_FLIGHT, signal: stopping.signal });
const job = await startJobs(boss, 'work', IN_FLIGHT);
const { ours, theirs } = await alternate({
  ours: () =>
    rate(IN_FLIGHT, async () => {
      const { runId } = await ok(delegator.delegate(request));
      assert.equal((await delegator.outcome(runId, { waitMs: 60_000 })).text, 'Done');
    }),
  theirs: () => rate(IN_FLIGHT, () => job({ summary: SUMMARY })),
});
printRatio('Delegate to outcome, 64 in flight, beside pg-boss', ours, theirs, '/s', { atLeast: 1 });

stopping.abort();
await working;
await server.stop();
await far.close();
await stop();

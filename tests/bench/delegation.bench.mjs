// From `delegate` to its outcome, beside a BullMQ job from `add` to its result, on a Redis that syncs.
// On both sides the sender and the worker share a process, and the work takes no time.

import assert from 'node:assert/strict';
import { Queue, QueueEvents, Worker } from 'bullmq';
import { PostOffice } from 'sortroom';
import { ok, openThread, Server } from '../support/office.mjs';
import { SUMMARY as summary } from './loads.mjs';
import { alternate, LOADS, printRatio, ROUND_MS, rate, startParty } from './measure.mjs';
import { startRedis } from './redis.mjs';

const [server, redis] = [await Server.start(), await startRedis()];
const [{ url }, token] = [server, server.token('boss')];
const office = new PostOffice({ url, token });
const thread = await openThread(office);

for (const [inFlight, how] of LOADS) {
  const [to, toPython, stopping] = [`node${inFlight}`, `python${inFlight}`, new AbortController()];
  const worker = new PostOffice({ url, token: server.token(to) });
  const working = worker.work(() => 'Done', { concurrency: inFlight, signal: stopping.signal });
  const python = startParty('delegation.py', url, token, thread, toPython, server.token(toPython), inFlight, ROUND_MS);

  const connection = { host: '127.0.0.1', port: redis.port };
  const [queue, events] = [new Queue(to, { connection }), new QueueEvents(to, { connection })];
  const theirWorker = new Worker(to, async () => 'Done', { connection, concurrency: inFlight });
  await events.waitUntilReady();
  queue.setMaxListeners(0);

  const { theirs, ...ours } = await alternate({
    Node: () =>
      rate(inFlight, async () => {
        const { runId } = await ok(office.delegate({ to, thread, summary }));
        assert.equal((await office.outcome(runId, { waitMs: 60_000 })).text, 'Done');
      }),
    'Python asyncio': () => python.ask(''),
    theirs: () =>
      rate(inFlight, async () => {
        const job = await queue.add('work', { summary });
        assert.equal(await job.waitUntilFinished(events), 'Done');
      }),
  });
  for (const [name, figure] of Object.entries(ours)) {
    const target = { atLeast: inFlight === 1 ? 2 : 5 };
    printRatio(`Delegate to outcome, ${name}, ${how}, beside BullMQ`, figure, theirs, '/s', target);
  }
  stopping.abort();
  await Promise.all([working, python.stop(), queue.close(), events.close(), theirWorker.close()]);
}

await Promise.all([server.stop(), redis.stop()]);

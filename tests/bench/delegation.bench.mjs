// From `delegate` to its outcome on the default SQLite server, beside a pg-boss job from send to completion.
// On both sides the sender and the worker share a process, and the work takes no time.

import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { launch, ok, openThread, Server } from '../support/office.mjs';
import { alternate, LOADS, printRatio, ROUND_MS, rate } from './measure.mjs';
import { startJobs, startPgBoss } from './pg-boss.mjs';

const summary = 'x'.repeat(200);
const [server, { boss, stop }] = [await Server.start(), await startPgBoss()];
console.log('Its worker fetches and completes in batches, and is woken in-process: no polling delay is counted.');
const [{ url }, token, stopping] = [server, server.token('boss'), new AbortController()];
const thread = await openThread(new PostOffice({ url, token }));
const workers = [];

function inNode(to, inFlight, options) {
  const [office, worker] = [token, server.token(to)].map((token) => new PostOffice({ url, token, ...options }));
  workers.push(worker.work(() => 'Done', { concurrency: inFlight, signal: stopping.signal }));
  return () =>
    rate(inFlight, async () => {
      const { runId } = await ok(office.delegate({ to, thread, summary }));
      assert.equal((await office.outcome(runId, { waitMs: 60_000 })).text, 'Done');
    });
}

for (const [inFlight, how] of LOADS) {
  const script = fileURLToPath(new URL('delegation.py', import.meta.url));
  const to = `python${inFlight}`;
  const python = launch('python', [script, url, token, thread, to, server.token(to), `${inFlight}`, `${ROUND_MS}`]);
  const job = await startJobs(boss, `work${inFlight}`, inFlight);
  const { theirs, ...ours } = await alternate({
    'Node, nodeHttp()': inNode(`fast${inFlight}`, inFlight, { transport: nodeHttp() }),
    'Node, default': inNode(`standard${inFlight}`, inFlight, {}),
    'Python, async': async () => {
      python.stdin.write('\n');
      return Number(await python.nextLine());
    },
    theirs: () => rate(inFlight, () => job({ summary })),
  });
  for (const [name, figure] of Object.entries(ours)) {
    printRatio(`Delegate to outcome, ${name}, ${how}, beside pg-boss`, figure, theirs, '/s', { atLeast: 2 });
  }
  await python.stop();
}

stopping.abort();
await Promise.all(workers);
await Promise.all([server.stop(), stop()]);

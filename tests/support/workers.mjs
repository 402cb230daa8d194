// One worker of each kind, in processes of their own, whose handlers work until a test lets them finish.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, launch, ok, readAll, temporaryFolder } from './office.mjs';

export const LEASE_MS = 3000;
const GATED = 'tests/crash/parties/gated';
const KINDS = {
  node: (...options) => [process.execPath, `${GATED}.mjs`, ...options],
  python: (...options) => ['python', `${GATED}.py`, 'blocking', ...options],
  asyncio: (...options) => ['python', `${GATED}.py`, 'async', ...options],
  command: (slots, ms) => ['sortroom', 'work', '--concurrency', slots, '--lease', `${ms}ms`, '--', 'sh', `${GATED}.sh`],
};

/** Each is an agent named after its kind. None runs until its `start()`. */
export function gatedWorkers(t, server, { concurrency = 2, leaseMs = LEASE_MS, env = {} } = {}) {
  const org = server.org();
  const boss = org.client('boss');
  return Object.entries(KINDS).map(([kind, command]) => {
    const folder = temporaryFolder();
    for (const name of ['started', 'beats']) writeFileSync(join(folder, name), '');
    const read = (name) => readFileSync(join(folder, name), 'utf8');
    const settings = {
      ...process.env,
      ...env,
      FOLDER: folder,
      SORTROOM_URL: server.url,
      SORTROOM_TOKEN: org.token(kind),
    };
    const worker = {
      kind,
      boss,
      rival: org.client(kind),
      start() {
        const [program, ...args] = command(concurrency, leaseMs);
        worker.process = launch(program, args, { env: settings, stdio: ['ignore', 'pipe', 'ignore'] });
        return worker.process;
      },
      ask: async (summary, fields) => (await ok(boss.delegate({ to: kind, summary, ...fields }))).runId,
      /** The summary of each run that a handler has begun. */
      started: () => read('started').split('\n').slice(0, -1),
      /** A count that rises while a handler works. */
      beats: () => read('beats').length,
      letFinish: () => writeFileSync(join(folder, 'open'), ''),
      runs: async () => (await readAll(boss, { view: 'runs' })).filter(({ to }) => to === kind),
    };
    t.after(() => worker.process?.stop());
    return worker;
  });
}

export const forAll = (workers, action) => Promise.all(workers.map(action));

/** Starts the workers, and returns once each is at work on a run. */
export async function busyWorkers(t, server, { deadlineMs, ...options } = {}) {
  const workers = gatedWorkers(t, server, options);
  for (const worker of workers) worker.start();
  await forAll(workers, async (worker) => {
    await eventually(
      async () => (await ok(worker.boss.agentsList())).agents.find(({ name }) => name === worker.kind).online,
    );
    worker.run = await worker.ask('Work', { deadlineMs });
    await eventually(() => worker.beats() > 0, `${worker.kind} began`);
  });
  return workers;
}

/** No rival can take their runs, and each is delivered by the one call of its handler. */
export function assertUnharmed(workers) {
  return forAll(workers, async ({ kind, boss, rival, run, letFinish, started, runs }) => {
    await eventually(async () => (await boss.agentsList()).agents);
    assert.deepEqual((await ok(rival.messagesRead({ lease_ms: 60_000, wait_ms: 500 }))).messages, [], kind);
    letFinish();
    assert.equal((await ok(boss.outcome(run, { waitMs: 60_000 }))).text, 'Done', kind);
    assert.deepEqual([kind, started(), (await runs())[0].attempts], [kind, ['Work'], 1]);
  });
}

export const outlastLease = () => sleep(LEASE_MS + 1000);

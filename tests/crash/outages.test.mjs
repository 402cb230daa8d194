// Healthy work is never failed: workers of every kind under outages, wrong clocks and runs that kill them.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Laptop } from '../support/command.mjs';
import { eventually, launch, ok, Server, temporaryFolder } from '../support/office.mjs';
import { assertUnharmed, busyWorkers, forAll, gatedWorkers, outlastLease } from '../support/workers.mjs';

const DAY_MS = 86_400_000;

async function startServer(t, options) {
  const server = await Server.start(options);
  t.after(() => server.stop('SIGKILL'));
  return server;
}

/** A wall clock for the processes that are given its `env`. Their monotonic clock is left alone. */
function wallClock(offset = '+0') {
  const file = join(temporaryFolder(), 'offset');
  const set = (to) => [writeFileSync(`${file}.new`, to), renameSync(`${file}.new`, file)];
  set(offset);
  const env = {
    LD_PRELOAD: execFileSync('faketime', ['-m', '-f', '+0', 'printenv', 'LD_PRELOAD'], { encoding: 'utf8' }).trim(),
    FAKETIME_TIMESTAMP_FILE: file,
    FAKETIME_NO_CACHE: '1',
    FAKETIME_DONT_FAKE_MONOTONIC: '1',
    FAKETIME_FORCE_MONOTONIC_FIX: '0',
  };
  return { set, env, wrapper: ['env', ...Object.entries(env).map((pair) => pair.join('='))] };
}

test('work goes on while the server is down for longer than a lease', async (t) => {
  const server = await startServer(t);
  const workers = await busyWorkers(t, server);
  await server.stop('SIGKILL');
  await outlastLease();
  await server.restart();
  await assertUnharmed(workers);
});

for (const [name, sleepers] of [
  ['the server is paused', () => []],
  ['the server and its workers sleep', (workers) => workers],
]) {
  test(`work goes on after ${name} for longer than a lease`, async (t) => {
    const server = await startServer(t);
    const workers = await busyWorkers(t, server);
    const paused = [server, ...sleepers(workers)];
    for (const { process } of paused) process.kill('SIGSTOP');
    await outlastLease();
    for (const { process } of paused) process.kill('SIGCONT');
    await assertUnharmed(workers);
  });
}

test('a deadline stops a handler while the server is down', async (t) => {
  const server = await startServer(t);
  const workers = await busyWorkers(t, server, { deadlineMs: 6000, leaseMs: 600_000 });
  await server.stop('SIGKILL');
  await forAll(workers, ({ kind, beats }) =>
    eventually(async () => beats() === (await sleep(1500).then(beats)), `${kind} stopped`),
  );
});

test('a worker whose clock is past the deadline works on through an outage', async (t) => {
  const server = await startServer(t);
  const workers = await busyWorkers(t, server, { env: wallClock('+2h').env });
  await server.stop('SIGKILL');
  await outlastLease();
  await server.restart();
  await assertUnharmed(workers);
});

test('a clock set forward stops no handler and ends no wait, but does bring deadlines', async (t) => {
  const clock = wallClock();
  const server = await startServer(t, { wrapper: clock.wrapper });
  const workers = await busyWorkers(t, server, { env: clock.env, deadlineMs: DAY_MS });
  const laptop = new Laptop(server, 'boss', 'idler');
  const boss = laptop.office('boss');
  const ask = async (deadlineMs) => (await ok(boss.delegate({ to: 'idler', summary: 'Go', deadlineMs }))).runId;
  const [soon, late] = [await ask(1_800_000), await ask(DAY_MS)];
  const waiting = laptop.run(['outcome', late, '--wait', '600', '--as', 'boss'], { env: clock.env });
  await sleep(1000);
  clock.set('+1h');
  assert.match((await ok(boss.outcome(soon, { waitMs: 60_000 }))).error, /deadline/);
  await outlastLease();
  await assertUnharmed(workers);
  await ok(laptop.office('idler').finish(late, { text: 'At last' }));
  assert.equal((await waiting).stdout, 'At last\n');
});

test('a clock set back neither keeps the lease of a dead worker nor lengthens a wait', async (t) => {
  const clock = wallClock();
  const server = await startServer(t, { wrapper: clock.wrapper });
  const laptop = new Laptop(server, 'boss', 'worker');
  const { runId } = await laptop.json('boss', 'delegate', 'worker', 'Go');
  const take = async () =>
    (await ok(laptop.office('worker').messagesRead({ lease_ms: 2000, wait_ms: 20_000 }))).messages;
  const waiting = laptop.run(['outcome', runId, '--wait', '3', '--as', 'boss'], { env: clock.env });
  await take();
  await sleep(1000);
  clock.set('-1h');
  assert.equal((await take())[0]?.attempts, 2);
  assert.match((await waiting).stdout, /not finished/);
});

test('a run that kills its worker fails alone', async (t) => {
  const workers = gatedWorkers(t, await startServer(t), { concurrency: 4, leaseMs: 1500 });
  await forAll(workers, async (worker) => {
    for (const summary of ['a', 'b', 'poison', 'c', 'd']) await worker.ask(summary);
    worker.letFinish();
    const allEnded = eventually(async () => (await worker.runs()).every(({ status }) => status !== 'started'));
    // Starting again only once every lease has lapsed gives the poison the same neighbours each time.
    while ((await Promise.race([allEnded, worker.start().exited])) !== true) await sleep(1700);
    assert.deepEqual(
      [worker.kind, ...(await worker.runs()).map(({ status }) => status)],
      [worker.kind, 'delivered', 'delivered', 'failed', 'delivered', 'delivered'],
    );
  });
});

test('a wait for an outcome outlasts a restart, and fails only if the server is down at its end', async (t) => {
  const server = await startServer(t);
  const laptop = new Laptop(server, 'boss', 'worker');
  const { runId } = await laptop.json('boss', 'delegate', 'worker', 'Go');
  const python = async (call) => {
    const code = `import asyncio, sortroom\nprint(flush=True)\nprint(${call}["text"])`;
    const child = launch('python', ['-c', code], { env: { ...process.env, ...laptop.env, SORTROOM_AGENT: 'boss' } });
    await child.nextLine();
    return { text: child.nextLine() };
  };
  const waits = [
    (await python(`sortroom.PostOffice().outcome("${runId}", wait_ms=120_000)`)).text,
    (await python(`asyncio.run(sortroom.AsyncPostOffice().outcome("${runId}", wait_ms=120_000))`)).text,
    laptop.run(['outcome', runId, '--wait', '120', '--as', 'boss']).then(({ stdout }) => stdout.trim()),
    laptop
      .office('boss')
      .outcome(runId, { waitMs: 120_000 })
      .then(({ text }) => text),
  ];
  await server.stop('SIGTERM');
  const began = performance.now();
  assert.equal((await laptop.office('boss').outcome(runId, { waitMs: 3000 })).code, 'HQ_UNAVAILABLE');
  assert.ok(performance.now() - began > 2900);
  await server.restart();
  await ok(laptop.office('worker').finish(runId, { text: 'Done' }));
  assert.deepEqual(await Promise.all(waits), ['Done', 'Done', 'Done', 'Done']);
});

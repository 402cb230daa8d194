// What a worker does about lapses, and how it tells of its end.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { PostOffice } from 'sortroom';
import { eventually, ok, readAll, Server } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

function scene(t) {
  const org = server.org();
  const [boss, rival] = org.clients('boss', 'worker');
  const calls = [];
  const take = async (lease_ms) => (await ok(rival.messagesRead({ lease_ms, limit: 1, wait_ms: 60_000 }))).messages[0];
  return {
    ...{ boss, rival, calls, take },
    ask: async (summary) => (await ok(boss.delegate({ to: 'worker', summary }))).runId,
    attempts: async () => (await readAll(boss, { view: 'runs' })).map(({ attempts }) => attempts),
    /** Each handler waits until its entry in `calls` is told to `finish`. */
    work({ fetch, ...options }) {
      const stop = new AbortController();
      const handler = (message, { signal }) => new Promise((finish) => calls.push({ ...message, signal, finish }));
      const worker = new PostOffice({ url: server.url, token: org.token('worker'), fetch });
      const ended = worker.work(handler, { onError() {}, ...options, signal: stop.signal });
      t.after(() => stop.abort() ?? ended);
    },
  };
}

/** Holds back the calls that `isHeld` picks, until `open()`. */
function gate(isHeld) {
  const held = { count: 0 };
  const opened = new Promise((open) => Object.assign(held, { open }));
  held.fetch = async (url, init) => {
    if (isHeld(JSON.parse(init.body)) && ++held.count) await opened;
    return fetch(url, init);
  };
  return held;
}

test('a handler that blocks the event loop past its lease keeps its run, and gets no second copy', async (t) => {
  const { boss, calls, ask, attempts, work } = scene(t);
  work({ leaseMs: 600, concurrency: 2 });
  const run = await ask('Block');
  await eventually(() => calls[0]);
  await sleep(100);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);
  await sleep(1000);
  assert.deepEqual([calls.length, calls[0].signal.aborted], [1, false]);
  calls[0].finish('Done');
  assert.equal((await ok(boss.outcome(run, { waitMs: 60_000 }))).text, 'Done');
  assert.deepEqual(await attempts(), [1]);
});

test('a worker that is handed a run that it is still working on goes on under the new lease', async (t) => {
  const { boss, rival, calls, take, ask, attempts, work } = scene(t);
  const renewals = gate((call) => call.renew);
  let takes = 0;
  const counting = (url, init) => {
    takes += Number('lease_ms' in JSON.parse(init.body));
    return renewals.fetch(url, init);
  };
  work({ leaseMs: 1500, concurrency: 2, fetch: counting });
  const run = await ask('Go');
  await eventually(() => calls[0]);
  await ok(rival.messagesRead({ release: [(await take(60_000)).lease] }));
  await eventually(() => takes === 3);
  renewals.open();
  await sleep(1000);
  assert.deepEqual([calls.length, calls[0].signal.aborted], [1, false]);
  calls[0].finish('Done');
  assert.equal((await ok(boss.outcome(run, { waitMs: 60_000 }))).text, 'Done');
  assert.deepEqual(await attempts(), [2]);
});

test('a worker stops a handler when it learns of another holder', async (t) => {
  const { calls, take, ask, work } = scene(t);
  const renewals = gate((call) => call.renew);
  work({ leaseMs: 600, fetch: renewals.fetch });
  await ask('Go');
  await eventually(() => calls[0]);
  await take(60_000);
  await sleep(300);
  assert.equal(calls[0].signal.aborted, false);
  renewals.open();
  await eventually(() => calls[0].signal.aborted);
});

/** The worker is busy with one run, and has given back another that has lapsed twice. */
async function makingRoom(t) {
  const parts = scene(t);
  const { rival, calls, take, ask, work } = parts;
  await ask('Suspect');
  await take(1);
  const { lease } = await take(60_000);
  await ask('Busy');
  const releases = gate((call) => call.release);
  releases.open();
  work({ concurrency: 4, fetch: releases.fetch });
  await eventually(() => calls[0]);
  await ok(rival.messagesRead({ renew: [lease], lease_ms: 1 }));
  await eventually(async () => releases.count === 1 && (await parts.attempts())[0] === 2);
  await ask('Fresh');
  return { ...parts, started: () => calls.map(({ summary, attempts }) => `${summary} ${attempts}`) };
}

test('a worker makes room for a run that has lapsed twice, and newer runs wait for it', async (t) => {
  const { calls, started } = await makingRoom(t);
  for (const sofar of [['Busy 1'], ['Busy 1', 'Suspect 3'], ['Busy 1', 'Suspect 3', 'Fresh 1']]) {
    await eventually(() => calls.length >= sofar.length);
    await sleep(300);
    assert.deepEqual(started(), sofar);
    calls.at(-1).finish('Done');
  }
});

test('while it makes room, a worker still takes a run that those under way may be waiting for', async (t) => {
  const { calls, started } = await makingRoom(t);
  await eventually(() => calls[1]);
  for (const call of calls) call.finish('Done');
  await eventually(() => calls[2]);
  assert.deepEqual(started(), ['Busy 1', 'Fresh 1', 'Suspect 3']);
});

test('a worker stops making room once another has the run', async (t) => {
  const { calls, take, started } = await makingRoom(t);
  assert.equal((await take(60_000)).summary, 'Suspect');
  await eventually(() => calls[1]);
  assert.deepEqual(started(), ['Busy 1', 'Fresh 1']);
});

test('the error that ends a loop also goes to onError, or else the console', async () => {
  const store = '{ getThread() {}, updateToolCall() {}, appendMessage() {} }';
  for (const loop of ['work(() => "", options)', `deliverOutcomes({ store: ${store}, ...options })`]) {
    const output = (options) => {
      const code = `const options = ${options}; await new (await import('sortroom')).PostOffice().${loop}`;
      const env = { ...process.env, SORTROOM_URL: server.url, SORTROOM_TOKEN: 'revoked' };
      return spawnSync(process.execPath, ['--input-type=module', '-e', code], { env, encoding: 'utf8' });
    };
    assert.match(output('{}').stderr, /^sortroom: .*did not accept the token/);
    const { stdout, stderr } = output('{ onError: console.log }');
    assert.match(stdout, /^[^\n]*did not accept the token[^\n]*\n$/);
    assert.equal(stderr, '');
  }
});

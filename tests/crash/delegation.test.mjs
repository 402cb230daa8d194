// The whole promise at once: whatever is killed, each delegation ends in one message.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, launch, readAll, Server, temporaryFolder, times } from '../support/office.mjs';

const RUNS = 200;

test('200 delegations give 200 outcome messages while workers, delegator and server are killed', async (t) => {
  const server = await Server.start();
  const org = server.org();
  const folder = temporaryFolder();
  const lines = (file) =>
    readFileSync(join(folder, file), 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  writeFileSync(join(folder, 'messages'), '');

  function party(name, command, file, ...args) {
    const env = { ...process.env, SORTROOM_URL: server.url, SORTROOM_TOKEN: org.token(name) };
    let child;
    const restart = () => {
      child = launch(command, [`tests/crash/parties/${file}`, ...args], { env });
    };
    restart();
    return { restart, stop: (signal) => child.stop(signal) };
  }
  const parties = [
    party('boss', process.execPath, 'delegator.mjs', folder, RUNS),
    party('worker', process.execPath, 'worker.mjs'),
    party('worker', 'python', 'worker.py'),
    server,
  ];
  t.after(() => Promise.all(parties.map((each) => each.stop('SIGKILL'))));

  // Each kill waits for a little progress, so that a slow machine sees as many kills as a fast one.
  let kills = 0;
  for (let seen = 0; seen < RUNS; seen = lines('messages').length) {
    await eventually(() => lines('messages').length >= Math.min(RUNS, seen + 3));
    await sleep(Math.random() * 100);
    const victim = parties[kills < parties.length ? kills : Math.floor(Math.random() * parties.length)];
    assert.deepEqual(await victim.stop('SIGKILL'), [null, 'SIGKILL'], 'it had not died by itself');
    await victim.restart();
    kills += 1;
  }
  const boss = org.client('boss');
  await eventually(async () => (await readAll(boss, { peek: true })).length === 0);

  const runs = await readAll(boss, { view: 'runs' });
  assert.deepEqual(
    runs.map(({ summary }) => summary),
    times(RUNS, String),
  );
  const [messages, rows] = [lines('messages'), lines('rows')];
  assert.equal(messages.length, RUNS);
  for (const run of runs) {
    const message = messages.find(({ runId }) => runId === run.id);
    assert.equal(message.threadId, `chat ${run.summary % 7}`);
    assert.match(message.content, run.status === 'delivered' ? new RegExp(`: ${run.summary}$`) : /lapsed 5 times/);
    assert.equal(rows.findLast(({ toolCallId }) => toolCallId === `call ${run.summary}`).output.status, run.status);
  }
  assert.deepEqual(new Set(runs.flatMap(({ text }) => text?.split(':')[0] ?? [])), new Set(['Node', 'Python']));
  t.diagnostic(`${kills} kills; ${runs.filter(({ attempts }) => attempts > 1).length} runs were taken more than once`);
});

// Keeps a post office running with scripted traffic, for `./dev demo --dashboard`. Ctrl-C stops it and deletes its data.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { PostOffice } from 'sortroom';

const MINUTE = 60_000;
const folder = mkdtempSync(join(tmpdir(), 'sortroom-demo-'));
const db = ['--db', join(folder, 'office.db')];
const server = spawn('sortroom', ['serve', '--listen', '127.0.0.1:0', ...db], { stdio: ['ignore', 'pipe', 'inherit'] });
process.on('exit', () => {
  server.kill('SIGKILL');
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit());

const [ready] = await once(createInterface({ input: server.stdout }), 'line');
const url = ready.replace('listening on ', '');
const issue = (...args) => execFileSync('sortroom', ['token', 'issue', ...args, ...db], { encoding: 'utf8' }).trim();
const token = issue('human', '--scope', 'read', '--scope', 'write', '--scope', 'observe');
const human = new PostOffice({ url, token, throws: true });
const admin = new PostOffice({
  url,
  token: issue('admin', '--scope', 'read', '--scope', 'write', '--scope', 'manage'),
  throws: true,
});

async function hire(name, description, ...groups) {
  const { token } = await admin.agentsCreate({ name, description, groups });
  return new PostOffice({ url, token, throws: true });
}
const planner = await hire('planner', 'Breaks goals into runs, and keeps the release on course.');
const coder = await hire('coder', 'Writes and mends the TypeScript services.', 'engineers');
const reviewer = await hire('reviewer', 'Reads every patch before it is merged.', 'engineers');
const tester = await hire('tester', 'Runs the suites, and tries migrations on copies.', 'engineers');
await hire('deployer', 'Rolls releases out to staging and production.', 'operations');
await admin.agentsRetire({ name: 'admin' });

const open = async (owner, subject) => (await owner.threadsOpen({ subject })).thread.id;
const send = async (from, message) => (await from.messagesSend(message)).message;
const startRun = (from, request) => send(from, { intent: 'request', deadline_ms: 120 * MINUTE, ...request });
const takeRuns = (worker) => worker.messagesRead({ lease_ms: 120 * MINUTE });
const upload = async (from, name, text) => [(await from.upload(text, { name, type: 'text/plain' })).id];

// A tree of runs that the person started. One branch waits for the person, and one for the deployer, which never turns up.
const release = await open(human, 'Release 2.4');
const ship = await startRun(human, { thread: release, to: 'planner', summary: 'Ship release 2.4' });
await takeRuns(planner);
const step = (to, summary, more) =>
  startRun(planner, { thread: release, parent: ship.id, awaited: true, to, summary, ...more });
const build = await step('coder', 'Build the packages');
await send(coder, {
  reply_to: build.id,
  outcome: 'delivered',
  body: 'Built **three** packages from `v2.4.0`.',
  attachments: await upload(
    coder,
    'checksums.txt',
    '9f2c1e  api-2.4.0.tgz\n41b7aa  web-2.4.0.tgz\n07d3c5  cli-2.4.0.tgz\n',
  ),
});
const suite = await step('tester', 'Run the full test suite');
await takeRuns(tester);
await startRun(tester, {
  thread: release,
  parent: suite.id,
  to: 'reviewer',
  summary: 'Look at the test that needed a second try',
});
await step('deployer', 'Roll out 2.4.0 to staging');
await step('human', 'Approve the release notes', {
  tier: 'urgent',
  body: '## 2.4.0\n\n- Checkout is **25× faster** under load\n- Search uses the new index\n- `GET /v1/cart` is deprecated',
  expected_output: 'Yes, or what to change',
});
await planner.call('runs.progress', {
  run: ship.id,
  text: 'The packages are built. Waiting for tests, staging and approval.',
});
await send(planner, { thread: release, to: '@engineers', summary: 'The branch is frozen until 2.4 is out.' });

const checkout = await open(planner, 'Checkout times out under load');
const fix = await startRun(planner, {
  thread: checkout,
  to: 'coder',
  summary: 'Find out why checkout slows down at 200 requests a second',
  expected_output: 'A patch, with timings from before and after',
  context_refs: ['src/checkout/cart.ts', 'logs/load-test.txt'],
});
await send(coder, {
  reply_to: fix.id,
  outcome: 'delivered',
  summary: 'Each cart item made its own price query. They now share one.',
  body: '| | Before | After |\n| --- | --: | --: |\n| Median | 930 ms | 41 ms |\n| 99th percentile | 4,810 ms | 190 ms |',
  attachments: await upload(coder, 'prices.patch', '-items.map(price)\n+prices(items)\n'),
});
await takeRuns(reviewer);
await planner.handoffRequest({
  thread: checkout,
  to: 'human',
  summary: 'The fix is ready. Will you take it from here?',
});

const search = await open(coder, 'Move search to the new index');
const migration = await startRun(coder, { thread: search, to: 'tester', summary: 'Try the migration on a copy' });
await send(tester, { reply_to: migration.id, outcome: 'failed', body: 'The copy ran out of disk at 81%.' });
await send(coder, {
  thread: search,
  to: 'human',
  intent: 'request',
  summary: 'May I have a **200 GB** volume for the next try?',
});
const keys = await open(planner, 'Rotate the signing keys');
await planner.handoffRequest({ thread: keys, to: 'deployer', deadline_ms: 5000 });
const nightly = await open(tester, 'Nightly test run');
await send(tester, {
  thread: nightly,
  to: 'human',
  tier: 'deferred',
  summary: "Last night's run passed: 4,212 tests in 38 min.",
});

console.log(`
The post office is running with example traffic.

  1. Open  ${url}/
  2. Paste ${token}

You are "human". My mail has a run to answer, an offer to decide and a question. The run "Ship release 2.4" has a tree,
and is yours to cancel. Search the threads for "disk", or write to @engineers, who answer any run.
Ctrl-C stops the demo and deletes its data.`);

const chatter = [
  [tester, { thread: nightly, to: 'planner', summary: 'Another shard has passed' }],
  [coder, { thread: search, to: 'planner', summary: 'Copied the next batch of documents' }],
  [tester, { thread: nightly, to: 'coder', summary: 'One test needed a second try' }],
  [planner, { thread: search, to: 'tester', summary: 'The new batch is ready to check' }],
];

async function keepReading(agent) {
  for (;;) {
    const { messages } = await agent.messagesRead({ wait_ms: 30_000 });
    await sleep(500 + Math.random() * 2500);
    await agent.ack(...messages.map(({ id }) => id));
    const given = messages.filter(({ id, from, deadline_ms }) => from === 'human' && deadline_ms && id !== ship.id);
    // The person may have cancelled it.
    for (const { id } of given) await agent.finish(id, { text: 'Done, as far as a demo can.' }).catch(() => {});
  }
}

async function keepTalking() {
  for (let turn = 0; ; turn += 1) {
    await send(...chatter[turn % chatter.length]);
    await tester
      .call('runs.progress', { run: suite.id, text: `${(turn % 40) + 1} of 40 shards have passed` })
      .catch(() => {});
    await sleep(Math.random() * (2200 + 1600 * Math.sin(turn / 6)));
  }
}

await Promise.all([keepTalking(), ...[planner, coder, reviewer, tester].map(keepReading)]);

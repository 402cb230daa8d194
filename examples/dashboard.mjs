// Keeps a post office running with scripted traffic, for `./dev demo --dashboard`. Ctrl-C stops it and deletes its data.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { isPostOfficeError, PostOffice } from 'sortroom';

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
const human = new PostOffice({ url, token });
const team = Object.fromEntries(
  ['planner', 'coder', 'reviewer', 'tester', 'deployer'].map((name) => [
    name,
    new PostOffice({ url, token: issue(name) }),
  ]),
);
const { planner, coder, reviewer, tester } = team;

async function must(call) {
  const result = await call;
  if (isPostOfficeError(result)) throw new Error(result.error);
  return result;
}

const open = async (owner, subject) => (await must(owner.threadsOpen({ subject }))).thread.id;
const send = async (from, message) => (await must(from.messagesSend(message))).message;
const startRun = (from, request) => send(from, { intent: 'request', deadline_ms: 30 * MINUTE, ...request });
const takeRuns = (worker) => must(worker.messagesRead({ lease_ms: 60 * MINUTE }));

// Work that ends well, work that fails, and work for the deployer, which never turns up.
const release = await open(planner, 'Release 2.4');
await startRun(planner, { thread: release, to: 'deployer', summary: 'Roll out 2.4.0 to staging' });
await send(planner, { thread: release, to: 'deployer', tier: 'urgent', summary: 'Production waits for staging' });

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
  body: 'p99 before  4,810 ms\np99 after     190 ms',
});
await startRun(human, { thread: checkout, to: 'reviewer', summary: 'Review the price query patch' });
await takeRuns(reviewer);
await must(
  planner.handoffRequest({ thread: checkout, to: 'human', summary: 'The fix is ready. Will you take it from here?' }),
);

const search = await open(coder, 'Move search to the new index');
const migration = await startRun(coder, { thread: search, to: 'tester', summary: 'Try the migration on a copy' });
await send(tester, { reply_to: migration.id, outcome: 'failed', body: 'The copy ran out of disk at 81%.' });
const keys = await open(planner, 'Rotate the signing keys');
await must(planner.handoffRequest({ thread: keys, to: 'deployer', deadline_ms: 5000 }));

console.log(`
The post office is running with example traffic.

  1. Open  ${url}/
  2. Paste ${token}

You are "human". The thread "Checkout times out under load" has an offer to answer and a run to cancel.
Ctrl-C stops the demo and deletes its data.`);

const nightly = await open(tester, 'Nightly test run');
const chatter = [
  [tester, { thread: nightly, to: 'planner', summary: 'Another shard has passed' }],
  [coder, { thread: search, to: 'planner', summary: 'Copied the next batch of documents' }],
  [tester, { thread: nightly, to: 'coder', summary: 'One test needed a second try' }],
  [planner, { thread: search, to: 'tester', summary: 'The new batch is ready to check' }],
];

async function keepAcking(agent) {
  for (;;) {
    const { messages } = await must(agent.messagesRead({ wait_ms: 30_000 }));
    await sleep(500 + Math.random() * 2500);
    await Promise.all(messages.map(({ id }) => must(agent.messagesAck({ message: id }))));
  }
}

async function keepTalking() {
  for (let turn = 0; ; turn += 1) {
    await send(...chatter[turn % chatter.length]);
    await sleep(Math.random() * (2200 + 1600 * Math.sin(turn / 6)));
  }
}

await Promise.all([keepTalking(), ...[planner, coder, reviewer, tester].map(keepAcking)]);

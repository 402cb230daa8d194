// The commands for runs that ask, wait and retry.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { field, Laptop } from '../support/command.mjs';
import { eventually, launch, ok, readAll, Server, temporaryFolder, times } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

/** The agent `worker` runs each request as a shell script, in a folder of its own. */
function team(t, { flags = [], env = {}, at = server } = {}) {
  const laptop = new Laptop(at, 'boss', 'worker', 'human');
  const cwd = temporaryFolder();
  const options = { cwd, env: { ...laptop.env, ...env }, stdio: ['ignore', 'pipe', 'ignore'] };
  function work() {
    const process = launch('sortroom', ['work', '--as', 'worker', ...flags, '--', 'sh'], options);
    t.after(() => process.stop('SIGTERM'));
    return process;
  }
  const runs = (name, filters) => readAll(laptop.office(name), { view: 'runs', ...filters });
  return {
    laptop,
    cwd,
    work,
    runs,
    worker: work(),
    start: async (...args) => (await laptop.json('boss', 'delegate', 'worker', ...args)).runId,
    outcome: (run) => laptop.json('boss', 'outcome', run, '--wait', '60'),
    question: () => eventually(async () => (await runs('human', { status: 'started' }))[0]),
  };
}

/** What a program writes to this file in its folder, once it has. */
const written = (cwd, name) => eventually(() => readFileSync(join(cwd, name), { encoding: 'utf8', flag: 'a+' }).trim());

test('ask prints the answer alone, fails as the run does, and leaves no mail', async (t) => {
  const { laptop } = team(t);
  assert.equal(await laptop.as('boss', 'ask', 'worker', 'echo 42'), '42\n');
  assert.equal(await laptop.as('boss', 'ask', 'worker', 'true'), '');
  const failing = ['ask', 'worker', 'echo No disk >&2; exit 3', '--as', 'boss'];
  const failed = await laptop.run(failing);
  assert.deepEqual([failed.status, failed.stdout], [1, '']);
  assert.match(failed.stderr, /stopped before it could answer.*No disk/);
  const asJson = await laptop.run([...failing, '--json']);
  assert.deepEqual([asJson.status, JSON.parse(asJson.stdout).status], [1, 'failed']);
  assert.equal((await laptop.run(['ask', 'nobody', 'Hello', '--as', 'boss'])).status, 6);
  assert.deepEqual(await laptop.statuses('boss'), []);
  assert.equal(await laptop.as('boss', 'hook'), '');
});

test('an answer that nobody was there to take stays in the mail', async (t) => {
  const { laptop } = team(t);
  const asking = launch('sortroom', ['ask', 'worker', 'echo 42', '--as', 'boss'], { env: laptop.env, stdio: 'pipe' });
  asking.stdout.destroy();
  await asking.exited;
  assert.match(await laptop.as('boss', 'mail'), /outcome=delivered.*42/s);
});

test('an outcome is announced until it has been fetched with --ack', async (t) => {
  const { laptop, start, outcome } = team(t);
  const run = await start('echo 42');
  await outcome(run);
  assert.match(await laptop.as('boss', 'mail'), /outcome=delivered/);
  for (const _ of [1, 2]) assert.equal(await laptop.as('boss', 'outcome', run, '--ack'), '42\n');
  assert.equal(await laptop.as('boss', 'hook'), '');
  assert.match(await laptop.as('boss', 'mail'), /inbox empty/);
});

test('ask outlasts a restart of the post office', async (t) => {
  const mortal = await Server.start();
  const { laptop, question } = team(t, { at: mortal });
  t.after(() => mortal.stop());
  const asking = laptop.as('boss', 'ask', 'human', 'Publish?');
  const { id } = await question();
  await mortal.stop('SIGKILL');
  await mortal.restart();
  await laptop.as('human', 'finish', id, 'yes');
  assert.equal(await asking, 'yes\n');
  assert.deepEqual(await laptop.statuses('boss'), []);
});

test('a program with one slot can ask its own agent, 32 deep and several at once', async (t) => {
  // The environment names another agent, and the children are still the worker's.
  const { laptop, cwd, runs } = team(t, { env: { SORTROOM_AGENT: 'human' } });
  writeFileSync(
    join(cwd, 'down'),
    '[ $1 = 0 ] && echo 0 || echo $(($(sortroom ask worker "sh down $(($1 - 1))") + 1))',
  );
  assert.equal(await laptop.as('boss', 'ask', 'worker', 'sh down 32'), '32\n');
  const chain = await runs('worker');
  assert.deepEqual(
    chain.map(({ parent }) => parent),
    [undefined, ...chain.slice(0, -1).map(({ id }) => id)],
  );
  const wide = '(for n in 1 2 3; do sortroom ask worker "echo $n" & done; wait) | sort | xargs';
  assert.equal(await laptop.as('boss', 'ask', 'worker', wide), '1 2 3\n');
  assert.deepEqual(await laptop.statuses('worker'), []);
});

test('a program that has waited takes a slot again before it goes on', async (t) => {
  const { laptop, cwd, start, outcome, question } = team(t);
  const log = () => readFileSync(join(cwd, 'log'), { encoding: 'utf8', flag: 'a+' });
  const waiter = await start('sortroom ask human Publish?; echo resumed >>log');
  const { id } = await question();
  await start('echo began >>log; until [ -e open ]; do sleep 0.05; done; echo ended >>log');
  await eventually(log);
  await laptop.as('human', 'finish', id, 'yes');
  await sleep(500);
  writeFileSync(join(cwd, 'open'), '');
  assert.equal((await outcome(waiter)).text, 'yes');
  assert.equal(log(), 'began\nended\nresumed\n');
});

test('a worker says so when --max-waiting is reached', async (t) => {
  const laptop = new Laptop(server, 'boss', 'worker', 'human');
  for (const _ of [1, 2]) await laptop.as('boss', 'delegate', 'worker', 'sortroom ask human Publish?');
  const worker = launch('sh', ['-c', 'exec sortroom work --as worker --max-waiting 1 -- sh 2>&1'], { env: laptop.env });
  t.after(() => worker.stop('SIGTERM'));
  assert.match(await worker.nextLine(), /keep their slots\. The worker goes on\.$/);
});

test('a program that is run again starts no child twice, by its key or by its content', async (t) => {
  const { laptop, worker, work, start, outcome, runs, question } = team(t, { flags: ['--lease', '1s'] });
  const script = `echo data >file; sortroom ask worker 'echo $$; exit' --attach file >>pids
    sortroom delegate worker 'echo aside' --child >/dev/null; sortroom ask human "Publish draft $$?" --key approval; sort -u pids | wc -l`;
  const run = await start(script, '--deadline', '2d');
  const asked = await question();
  await worker.stop('SIGKILL');
  work();
  await laptop.as('human', 'finish', asked.id, 'yes');
  assert.match((await outcome(run)).text, /^yes\n *1$/);
  const [parent, ...children] = await runs('worker');
  assert.deepEqual(
    children.map((child) => [child.parent, child.deadline_at]),
    times(3, () => [run, parent.deadline_at]),
  );
});

test('a program whose run has gone to another worker starts no child', async () => {
  const laptop = new Laptop(server, 'boss', 'worker');
  const { runId } = await laptop.json('boss', 'delegate', 'worker', 'Work');
  const take = async () => (await ok(laptop.office('worker').messagesRead({ lease_ms: 60_000 }))).messages[0].lease;
  const stale = await take();
  await ok(laptop.office('worker').messagesRead({ release: [stale] }));
  const child = (lease) =>
    laptop.run(['delegate', 'boss', 'Help', '--child', '--json', '--as', 'worker'], {
      env: { SORTROOM_RUN: runId, SORTROOM_LEASE: lease },
    });
  const held = await take();
  assert.equal(JSON.parse((await child(stale)).stdout).reason, 'lease_lost');
  assert.equal((await child(held)).status, 0);
});

test('a program that cannot start a child, since another worker has its run, does not fail that run', async (t) => {
  const { laptop, cwd, start, outcome } = team(t);
  const run = await start(
    'echo $SORTROOM_LEASE >lease; until [ -e open ]; do sleep 0.05; done; sortroom ask human Go?',
  );
  const office = laptop.office('worker');
  await ok(office.messagesRead({ release: [await written(cwd, 'lease')] }));
  await ok(office.messagesRead({ lease_ms: 60_000 }));
  writeFileSync(join(cwd, 'open'), '');
  await sleep(1000);
  await laptop.as('worker', 'finish', run, 'From the other');
  assert.equal((await outcome(run)).text, 'From the other');
});

test('a waiting program whose worker is handed its run again can still start children', async (t) => {
  const { laptop, cwd, start, outcome, question, runs } = team(t);
  const run = await start(`set -e; echo $SORTROOM_LEASE >lease; sortroom ask human Go?; sortroom ask worker 'echo 42'`);
  const { id } = await question();
  await ok(laptop.office('worker').messagesRead({ release: [await written(cwd, 'lease')] }));
  await eventually(async () => (await runs('boss'))[0].stage === 'waiting');
  await laptop.as('human', 'finish', id, 'yes');
  assert.equal((await outcome(run)).text, 'yes\n42');
  assert.equal((await runs('human')).length, 1);
});

test("a program's progress and files outlast an outage", async (t) => {
  const mortal = await Server.start();
  const { cwd, start, outcome } = team(t, { at: mortal });
  t.after(() => mortal.stop());
  const run = await start(`echo data >in; id=$(sortroom upload in | sed 's/.* id=//'); echo yes >ready
    until [ -e open ]; do sleep 0.05; done
    try() { sortroom "$@" >/dev/null || echo "$1 failed"; }
    try progress Half & try attach in & try download $id & try download $id -o out & try ask worker exit --attach in &
    wait; cat out`);
  await written(cwd, 'ready');
  await mortal.stop('SIGKILL');
  writeFileSync(join(cwd, 'open'), '');
  // Longer than a call's own retries.
  await sleep(2500);
  await mortal.restart();
  const { text, attachments } = await outcome(run);
  assert.deepEqual([text, attachments?.map(({ name }) => name)], ['data', ['in']]);
});

test('what needs a run says so when there is none', async () => {
  const laptop = new Laptop(server, 'boss', 'worker');
  for (const args of [
    ['delegate', 'worker', 'Work', '--child'],
    ['progress', 'Half done'],
    ['attach', 'package.json'],
  ]) {
    const { status, stderr } = await laptop.run([...args, '--as', 'boss'], { env: { SORTROOM_RUN: '' } });
    assert.deepEqual([status, /SORTROOM_RUN is not set/.test(stderr)], [7, true], stderr);
  }
  assert.deepEqual(await laptop.statuses('worker'), []);
});

test('status draws the tree with stages and progress, and cancelling its root ends all of it', async (t) => {
  const { laptop, cwd, start, question, runs } = team(t);
  writeFileSync(
    join(cwd, 'root'),
    `sortroom ask worker 'echo first'; sortroom progress 'Half\tway' --data '{"done":1}'
    sortroom ask worker 'sortroom ask human Publish?'`,
  );
  const run = await start('sh root');
  await question();
  const tree = [
    `^ {2}run=${run} .* stage=waiting "sh root" progress="Half way"`,
    ' {4}run=\\S+ to=worker status=delivered "echo first"',
    ' {4}run=\\S+ to=worker stage=waiting "sortroom ask human Publish\\?"',
    ' {6}run=\\S+ to=human stage=queued "Publish\\?"$',
  ];
  assert.match(await laptop.as('boss', 'status'), new RegExp(`${tree[0]}\n {4}… and children, which only`, 'm'));
  laptop.issue('boss', '--scope', 'postoffice.read', '--scope', 'postoffice.write', '--scope', 'postoffice.observe');
  for (const name of ['boss', 'worker'])
    assert.match(await laptop.as(name, 'status'), new RegExp(tree.join('\n'), 'm'));
  const { waiting_runs, descendants } = await laptop.json('boss', 'status');
  assert.deepEqual([waiting_runs[0].progress.data, descendants.length], [{ done: 1 }, 3]);
  assert.match(await laptop.as('boss', 'outcome', run), /not finished yet.*stage=waiting.*progress="Half way"/s);

  await laptop.as('boss', 'cancel', run);
  await eventually(async () => (await runs('worker', { status: 'started' })).length === 0);
  assert.equal((await runs('human'))[0].status, 'cancelled');
});

test('a program does not go on from a wait that ended because its own run was cancelled', async (t) => {
  const { laptop, cwd, start, question } = team(t);
  const run = await start('sortroom ask human Publish?; touch published');
  await question();
  await laptop.as('boss', 'cancel', run);
  await eventually(async () => !(await laptop.as('human', 'status')).includes('run='));
  await sleep(500);
  assert.equal(await laptop.as('boss', 'ask', 'worker', 'ls'), '', cwd);
});

test('status keeps a wide tree short, and its open runs in sight', async () => {
  const laptop = new Laptop(server, 'boss', 'worker', 'helper');
  const { runId: parent } = await laptop.json('boss', 'delegate', 'worker', 'Work');
  const [worker, helper] = ['worker', 'helper'].map((name) => laptop.office(name));
  const start = (summary) =>
    ok(worker.messagesSend({ to: 'helper', subject: 'Part', summary, intent: 'request', parent }));
  const ended = await Promise.all(times(120, (n) => start(`Part ${n}`)));
  await Promise.all(ended.map(({ message }) => ok(helper.finish(message.id, { text: 'Done' }))));
  await start('The slow one');
  const status = await laptop.as('worker', 'status');
  assert.match(status, /stage=queued "The slow one"\n.*… and at least \d+ more/s);
  assert.equal(status.match(/run=/g).length, 11, status);
});

test('exit status 75 gives the run back for 30 s and spends no attempt', async (t) => {
  const { laptop, start, runs } = team(t);
  const run = await start('exit 75');
  const row = await eventually(async () => (await runs('boss')).find(({ stage }) => stage === 'delayed'));
  assert.ok(Math.abs(Date.parse(row.due_at) - Date.parse(row.stage_since) - 30_000) < 1000, JSON.stringify(row));
  assert.deepEqual([row.id, row.attempts, row.retried ?? 0], [run, 0, 0]);
  assert.match(await laptop.as('boss', 'status'), new RegExp(`stage=delayed due=${row.due_at}`));
});

test('--retries tries a failing program again, and the last error is the reason', async (t) => {
  const { laptop } = team(t);
  const ask = (script) => laptop.run(['ask', 'worker', script, '--retries', '1', '--as', 'boss']);
  const [mended, broken] = await Promise.all([
    ask('[ -e tried ] && echo Mended || { touch tried; exit 1; }'),
    ask('echo . >>tries; echo "Try $(grep -c . tries)" >&2; exit 1'),
  ]);
  assert.equal(mended.stdout, 'Mended\n');
  assert.match(broken.stderr, /Try 2\n/);
});

test('--delay holds mail and runs back, where the sender sees them and can withdraw them', async (t) => {
  const { laptop, start, outcome } = team(t);
  const sent = await laptop.as('boss', 'send', 'human', 'Tomorrow', '--delay', '1d');
  const id = field(sent, 'message');
  assert.match(sent, /\ndue=\S+Z.*sortroom withdraw/);
  assert.match(await laptop.as('boss', 'status'), new RegExp(`not due yet:\n  message=${id} .*due=.*"Tomorrow"`));
  assert.match(await laptop.as('boss', 'withdraw', id), /^Withdrawn/);
  assert.doesNotMatch(await laptop.as('boss', 'status'), /not due yet/);

  const soon = field(await laptop.as('boss', 'send', 'human', 'Soon', '--delay', '200ms'), 'message');
  const mail = await laptop.as('human', 'mail', '--wait', '60');
  assert.deepEqual([field(mail, 'message'), mail.includes('Tomorrow')], [soon, false]);
  const late = await laptop.run(['withdraw', soon, '--as', 'boss']);
  assert.deepEqual([late.status, /sortroom send/.test(late.stderr)], [7, true], late.stderr);

  const run = await start('echo Never', '--delay', '1h');
  assert.match(await laptop.as('boss', 'status'), new RegExp(`run=${run} .*stage=delayed due=`));
  await laptop.as('boss', 'withdraw', run);
  assert.equal((await outcome(run)).status, 'cancelled');
});

test('a traceparent reaches the program and its children', async (t) => {
  const { laptop } = team(t);
  const traceparent = '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01';
  const script = `echo $TRACEPARENT; sortroom ask worker 'echo $TRACEPARENT'`;
  const printed = await laptop.as('boss', 'ask', 'worker', script, '--traceparent', traceparent);
  assert.equal(printed, `${traceparent}\n${traceparent}\n`);
});

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { after, test } from 'node:test';
import { field, Laptop } from '../support/command.mjs';
import { examples } from '../support/docs.mjs';
import { ok, readAll, Server, sqliteFile, times } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

test('the examples in the docs run', async () => {
  const laptop = new Laptop(server, 'builder', 'reviewer', 'counter');
  laptop.issue('lead', ...['read', 'write', 'observe', 'manage'].flatMap((scope) => ['--scope', scope]));
  const script = examples('docs/cli.md', 'sh').join('');
  const output = execFileSync('bash', ['--norc', '-euc', script], { env: laptop.env, encoding: 'utf8' });
  assert.match(output, /From builder.*Acked 1 message.*You own thread.*\n *4\nWords: +3\n.*Ship it/s);
});

test('looking changes nothing', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  const { message } = await laptop.json('a', 'send', 'b', 'Hello');
  const before = await readAll(laptop.office('b'), { peek: true });
  for (const look of [['mail'], ['history', message.thread], ['history', '--id', message.id]]) {
    assert.match(await laptop.as('b', ...look), /From a — 1 update:.*Hello/s);
    assert.match(JSON.stringify(await laptop.json('b', ...look)), /"status":"sent"/);
  }
  assert.match(await laptop.as('b', 'status'), /^You are b, with 1 unacked message\./);
  assert.match(await laptop.as('a', 'agents'), /^a \(you\): online.*\nb: online, 1 unacked/);
  assert.deepEqual(await readAll(laptop.office('b'), { peek: true }), before);
});

test('send passes on every field, and a repeat with its key sends nothing new', async () => {
  const laptop = new Laptop(server, 'a', 'b', 'c');
  const flags = '--tier urgent --intent request --ref x --ref y --meta {"n":1} --subject Plan --idempotency-key k';
  const send = () =>
    laptop.run(['--as', 'a', 'send', 'b, c', 'Hi', '--body', '-', ...flags.split(' ')], { input: '\ufeffé\r\nend' });
  assert.deepEqual(await send(), await send());
  const [row, ...others] = (await laptop.json('c', 'mail')).messages;
  assert.deepEqual(
    [row.body, row.tier, row.intent, row.context_refs, row.meta, others],
    ['é\r\nend', 'urgent', 'request', ['x', 'y'], { n: 1 }, []],
  );
  const { owned } = await laptop.json('a', 'status');
  assert.deepEqual([owned.length, owned[0].subject], [1, 'Plan']);
});

test('mail --wait ends when mail comes', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  const waiting = laptop.as('b', 'mail', '--wait', '10m');
  await laptop.sighting('b', 'a');
  await laptop.as('a', 'send', 'b', 'At last');
  assert.match(await waiting, /At last/);
  assert.equal(await laptop.as('a', 'mail', '--wait', '0.05'), '(inbox empty)\n');
});

test('offers and runs appear in status until they end', async () => {
  const laptop = new Laptop(server, 'a', 'b', 'c');
  const thread = field(await laptop.as('a', 'send', '*', 'Who takes this?'), 'thread');
  await laptop.as('a', 'handoff', 'request', thread, '--deadline', '2h');
  assert.match(await laptop.as('b', 'handoff', 'decline', thread), /a still owns/);
  const offered = async (name) => (await laptop.json(name, 'status')).offered.length;
  assert.deepEqual([await offered('b'), await offered('c')], [0, 1]);
  assert.equal((await laptop.json('c', 'handoff', 'accept', thread)).thread.owner, 'c');

  const runs = [];
  for (const task of ['one', 'two', 'three']) runs.push((await laptop.json('a', 'delegate', 'b', task)).runId);
  assert.equal((await laptop.json('a', 'status')).waiting_runs.length, 3);
  assert.equal((await laptop.json('a', 'outcome', runs[0])).status, 'started');
  await laptop.run(['finish', runs[0], '-', '--as', 'b'], { input: 'The answer' });
  await laptop.as('b', 'finish', runs[1], 'No disk', '--failed');
  await laptop.as('a', 'cancel', runs[2]);
  const outcomes = await Promise.all(runs.map((run) => laptop.as('a', 'outcome', run)));
  assert.match(outcomes.join(''), /^The answer\n.*could answer: No disk\n.*was stopped/);
  assert.deepEqual((await laptop.json('b', 'status')).assigned, []);
});

test('the exit status tells the error codes apart', async () => {
  const laptop = new Laptop(server, 'a');
  laptop.issue('reader', '--scope', 'postoffice.read');
  const stopped = await Server.start();
  await stopped.stop();
  const as = { SORTROOM_AGENT: 'a' };
  for (const [status, code, words, args, env, input] of [
    [3, 'NOT_CONFIGURED', /token issue nobody --save/, ['status', '--as', 'nobody']],
    [4, 'UNAUTHORIZED', /wrong, expired or revoked/, ['status'], { SORTROOM_TOKEN: 'wrong' }],
    [5, 'FORBIDDEN', /postoffice.write/, ['send', 'a', 'Hi', '--as', 'reader']],
    [6, 'NOT_FOUND', /nearest name is "reader".*\n.*sortroom agents/, ['send', 'raeder', 'Hi'], as],
    [7, 'REJECTED', /not blank/, ['send', 'reader', ' '], as],
    [7, 'REJECTED', /not UTF-8/, ['send', 'reader', 'Hi', '--body', '-'], as, Buffer.from([0x61, 0xff])],
    [7, 'REJECTED', /limit of 256 KiB/, ['send', 'reader', 'Hi', '--body', '-'], as, 'x'.repeat(9 << 20)],
    [8, 'UNAVAILABLE', /cannot be reached/, ['agents'], { ...as, SORTROOM_URL: stopped.url }],
  ]) {
    const result = await laptop.run([...args, '--json'], { env, input });
    assert.deepEqual([result.status, JSON.parse(result.stdout).code], [status, `HQ_${code}`]);
    assert.match(result.stderr, words);
  }
  assert.equal((await laptop.run(['mail', '--wait', 'soon'], { env: as })).status, 2);
  assert.match((await laptop.run(['status', '--as', ''], { env: as })).stderr, /--as needs a name/);
  assert.deepEqual((await laptop.json('a', 'status')).owned, []);
});

test("another agent's text sends the terminal no control sequence", async () => {
  const laptop = new Laptop(server, 'a', 'b');
  const text = 'seen\x1b[2J\x1b]0;title\x07\x9b1m\x7f\b\r\u202e\u2028  run=forged';
  const { runId } = await laptop.json('a', 'delegate', 'b', text, '--body', text);
  const { thread } = (await laptop.json('b', 'mail')).messages[0];
  const outputs = [];
  for (const look of [['mail'], ['status'], ['history', thread], ['history', '--id', runId], ['hook']]) {
    outputs.push(await laptop.as('b', ...look, '--json'), await laptop.as('b', ...look));
  }
  await laptop.as('b', 'finish', runId, text);
  outputs.push(await laptop.as('a', 'outcome', runId), (await laptop.run(['send', text, 'Hi', '--as', 'a'])).stderr);
  for (const output of outputs) assert.doesNotMatch(output.replaceAll('\n', ''), /[\p{Cc}\u202e]/u);
  assert.doesNotMatch(outputs[3], /^\s*run=forged/m);
  assert.equal((await laptop.json('a', 'outcome', runId)).text, text);
});

test('the hook shows new mail once, counts older mail, and is silent when all is handled', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  assert.equal(await laptop.as('b', 'hook'), '');
  const first = field(await laptop.as('a', 'send', 'b', 'First'), 'message');
  assert.match(await laptop.as('b', 'hook'), /^From a — 1 update:.*First/s);
  assert.deepEqual(await laptop.statuses('b'), ['read']);
  assert.equal(await laptop.as('b', 'hook'), 'Not yet acked: 1 older message. See `sortroom mail`.\n');

  const later = [];
  for (const word of ['Second', 'Third']) later.push(field(await laptop.as('a', 'send', 'b', word), 'message'));
  assert.match(await laptop.as('b', 'hook', '--budget', '1'), /Second\n.*1 more message did not fit.*1 older/s);
  assert.deepEqual(await laptop.statuses('b'), ['read', 'read', 'sent']);
  await laptop.as('b', 'ack', first, ...later);
  assert.equal(await laptop.as('b', 'hook'), '');
});

test('a post office that is down or silent costs the hook one line', async (t) => {
  const laptop = new Laptop(server, 'a');
  const stopped = await Server.start();
  await stopped.stop();
  const silent = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  await once(silent, 'listening');
  t.after(() => silent.close());
  for (const SORTROOM_URL of [stopped.url, `http://127.0.0.1:${silent.address().port}`]) {
    const { status, stdout, stderr } = await laptop.run(['hook', '--as', 'a'], { env: { SORTROOM_URL } });
    assert.deepEqual([status, stderr], [0, '']);
    assert.match(stdout, /^sortroom: mail was not checked\. .*\n$/);
  }
});

test('one ack takes many ids', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  const { thread, id } = (await laptop.json('a', 'send', 'b', 'Hi')).message;
  const office = laptop.office('a');
  const sent = await Promise.all(times(300, () => ok(office.messagesSend({ to: 'b', thread, summary: 'Hi' }))));
  assert.equal(await laptop.as('b', 'ack', id, ...sent.map(({ message }) => message.id)), 'Acked 301 messages.\n');
  assert.deepEqual(await laptop.statuses('b'), []);
});

test('inbox pushes, peeks, shows a ref and finds damage', async () => {
  const laptop = new Laptop(server);
  const inbox = (args, input) => laptop.run(['inbox', ...args], { input });
  const log = `${times(40, (line) => `line ${line}`).join('\n')}\n`;
  const pushed = await inbox(['push', 'n', '-', '--from', 'builder', '--kind', 'final', '--json'], log);
  const later = (await inbox(['push', 'n', 'Later'])).stdout;
  const digest = (await inbox(['peek', 'n'])).stdout;
  assert.match(digest, /^From builder — 1 update:\n {2}\[final\].*From human.*sortroom inbox show REF/s);
  assert.equal((await inbox(['show', JSON.parse(pushed.stdout).ref])).stdout, log);
  assert.match((await inbox(['show', `${laptop.env.HOME}/.sortroom/nodes/n/inbox.jsonl`])).stderr, /not a file under/);
  assert.deepEqual(await inbox(['check', 'n']), { status: 0, stdout: 'Entries: 2\nPending: 2\n', stderr: '' });

  const file = `${laptop.env.HOME}/.sortroom/nodes/n/inbox.jsonl`;
  appendFileSync(`${file}.canceled`, later);
  assert.equal(JSON.parse((await inbox(['peek', 'n', '--json'])).stdout).entries.length, 1);
  appendFileSync(file, 'torn\n');
  const checked = await inbox(['check', 'n', '--json']);
  assert.deepEqual([checked.status, JSON.parse(checked.stdout).damaged[0].line], [1, 3]);
});

test('inbox check does not call a misspelt node healthy', async () => {
  const laptop = new Laptop(server);
  await laptop.run(['inbox', 'push', 'planner', 'Hi']);
  const { status, stdout, stderr } = await laptop.run(['inbox', 'check', 'planer']);
  assert.deepEqual([status, stdout], [1, '']);
  assert.match(stderr, /no inbox for planer/);
});

test("--save renews a token, and keeps a copy of one that is another organisation's", async () => {
  const [laptop, db] = [new Laptop(server), sqliteFile()];
  const issue = (...flags) =>
    laptop.run(['token', 'issue', 'planner', '--save', ...flags], { env: { SORTROOM_DB: db } });
  const saved = () => readFileSync(`${laptop.env.HOME}/.sortroom/tokens/planner.token`, 'utf8');
  await laptop.run(['token', 'issue', 'first', '--db', db]);
  const saves = async (...flags) => assert.deepEqual(await issue(...flags), { status: 0, stdout: saved(), stderr: '' });
  async function setsAside(...flags) {
    const before = saved();
    const { status, stdout, stderr } = await issue(...flags);
    const aside = stderr.match(/It is now in (.*)\.\n/)[1];
    assert.deepEqual(
      [status, stdout, readFileSync(aside, 'utf8'), statSync(aside).mode & 0o077],
      [0, saved(), before, 0],
    );
  }

  await saves();
  await saves('--org', 'Default');
  await setsAside('--org', 'other');
  await setsAside('--db', sqliteFile());
  await setsAside();
  await laptop.run(['token', 'revoke', saved().trim(), '--db', db]);
  await saves();
});

test('bash completes commands and their options', () => {
  const complete = 'COMP_WORDS=(sortroom send --ti); COMP_CWORD=2; _sortroom sortroom --ti send; echo $COMPREPLY';
  assert.equal(
    `${execFileSync('bash', ['--norc', '-c', `source <(sortroom completions bash); ${complete}`])}`,
    '--tier\n',
  );
});

test('a hook with wrong arguments does not block the prompt', async () => {
  const status = async (...args) => (await new Laptop(server).run(args)).status;
  assert.deepEqual([await status('hook', '--as'), await status('--as', 'a', 'hook', '--bugdet', '9')], [1, 1]);
  assert.equal(await status('send', 'hook'), 2);
});

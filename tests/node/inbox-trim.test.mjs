// `sortroom inbox trim`, alone and among real writers and a running mailbox.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { beforeEach, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import * as mail from 'sortroom';
import { note } from '../support/mailbox.mjs';
import { launch, temporaryFolder, times } from '../support/office.mjs';

beforeEach(() => {
  process.env.SORTROOM_HOME = temporaryFolder();
});

const path = (name) => `${process.env.SORTROOM_HOME}/nodes/a/${name}`;
const trim = (...args) => spawnSync('sortroom', ['inbox', 'trim', ...args], { encoding: 'utf8' });
const FILES = /^(inbox\.jsonl(\.cursor|\.done)?|messages)$/;
const leftovers = () => fs.readdirSync(path('')).filter((name) => !FILES.test(name));

test('trim drops what is old and dealt with, and its spilled files', (t) => {
  const long = (label) => note(label, { data: { body: 'long\n'.repeat(20) } });
  const clock = t.mock.method(Date, 'now', () => Date.parse('2020-01-01'));
  const entries = mail.appendInboxBatch('a', [long('old'), note('old too'), long('cursor'), long('pending')]);
  clock.mock.restore();
  mail.writeCursor('a', entries[2].entry_id);
  fs.chmodSync(path('inbox.jsonl'), 0o660);

  assert.deepEqual(JSON.parse(trim('a', '--older-than', '100years', '--json').stdout), {
    entries: 0,
    spilled_files: 0,
  });
  assert.equal(trim('a', '--older-than', '90d').stdout, 'Entries dropped: 2\nSpilled files deleted: 1\n');
  assert.deepEqual([mail.readInboxSince('a'), mail.readCursor('a')], [entries.slice(2), entries[2].entry_id]);
  assert.deepEqual(
    [0, 2, 3].map((index) => fs.existsSync(entries[index].ref)),
    [false, true, true],
  );
  assert.deepEqual([fs.statSync(path('inbox.jsonl')).mode & 0o777, leftovers()], [0o660, []]);
});

test('trim refuses a bare m, a misspelt node and a lost cursor, and names the cause', () => {
  const entries = mail.appendInboxBatch('a', [note('one'), note('two')]);
  fs.writeFileSync(path('inbox.jsonl.cursor'), 'gone');
  for (const [node, age, status, cause] of [
    ['a', '3m', 2, /`min` for minutes or `months`/],
    ['b', '90d', 1, /no inbox for b/],
    ['a', '0s', 1, /cursor "gone"/],
  ]) {
    const refused = trim(node, '--older-than', age);
    assert.match(refused.stderr, cause);
    assert.equal(refused.status, status);
  }
  assert.deepEqual([mail.readInboxSince('a'), leftovers()], [entries, []]);
});

test('what a killed trim left behind holds up a writer once, and the next trim clears it away', () => {
  mail.writeCursor('a', mail.appendInboxBatch('a', [note('old'), note('cursor')])[1].entry_id);
  for (const suffix of ['trim', 'next']) fs.writeFileSync(path(`inbox.jsonl.${suffix}`), '');
  mail.appendInbox('a', note('new'));
  assert.deepEqual(leftovers(), ['inbox.jsonl.trim']);
  trim('a', '--older-than', '0s');
  assert.deepEqual([mail.readInboxSince('a').map(({ label }) => label), leftovers()], [['cursor', 'new'], []]);
});

// Each prints the id of every append that has returned, until the file `stop` is there.
const ENTRY = '{"from": "b", "tier": "normal", "kind": "message", "label": "é😀", "data": {"body": body}}';
const WRITERS = [
  [
    process.execPath,
    '-e',
    `const [mail, fs] = [require('sortroom'), require('node:fs')];
    for (let i = 0; !fs.existsSync(process.env.SORTROOM_HOME + '/stop'); i++) {
      const body = 'text\\n'.repeat(i % 15);
      const entries = i % 2 ? [mail.appendInbox('a', ${ENTRY})] : mail.appendInboxBatch('a', [${ENTRY}, ${ENTRY}]);
      for (const { entry_id } of entries) console.log(entry_id);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }`,
  ],
  [
    'python3',
    '-c',
    `import os, time, sortroom as mail
i = 0
while not os.path.exists(os.environ['SORTROOM_HOME'] + '/stop'):
    body, i = 'text\\n' * (i % 15), i + 1
    print(mail.append_inbox_batch('a', [${ENTRY}], sync=i % 2 == 0)[0]['entry_id'], flush=True)
    time.sleep(0.002)`,
  ],
];

test('trims that overlap and are killed lose and repeat no append from Node or Python, under a running mailbox', async () => {
  const writers = [...WRITERS, ...WRITERS].map(([command, ...args]) => launch(command, args));
  const appended = await Promise.all(writers.map((writer) => writer.nextLine()));
  const writing = writers.map(async ({ lines }) => {
    for await (const id of lines) appended.push(id);
  });
  const [mailbox, handled] = [new mail.Mailbox({ node: 'a', budget: 100_000 }), []];
  const consume = async (options) => {
    for await (const batch of mailbox.batches(options)) {
      assert.doesNotMatch(batch.digest, /unreadable|could not be read/);
      handled.push(...batch.entries.map((entry) => entry.entry_id));
      await batch.commit();
    }
  };
  const stop = new AbortController();
  const consuming = consume({ signal: stop.signal });

  const start = () => launch('sortroom', ['inbox', 'trim', 'a', '--older-than', '0s', '--json']);
  const trimming = async () => {
    for (let swaps = 0; swaps < 6; await sleep(20)) {
      const [victim, ...others] = times(3, start);
      await sleep(Math.random() * 30);
      await victim.stop();
      for (const other of others) swaps += Math.sign(JSON.parse(await other.nextLine()).entries);
    }
  };
  await Promise.race([trimming(), consuming]).finally(() => {
    fs.writeFileSync(`${process.env.SORTROOM_HOME}/stop`, '');
    stop.abort();
  });
  await Promise.all([...writing, consuming]);
  for (const { exited } of writers) assert.deepEqual(await exited, [0, null]);
  await consume({ timeoutMs: 0 });
  assert.deepEqual(handled.sort(), appended.sort());

  trim('a', '--older-than', '0s');
  assert.deepEqual([mail.inspectInbox('a'), leftovers()], [{ entries: 1, pending: 0, damaged: [] }, []]);
  assert.equal(fs.readdirSync(path('messages')).length, mail.readInboxSince('a')[0].ref ? 1 : 0);
});

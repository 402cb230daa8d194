// The mailbox on local mail alone.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { beforeEach, test } from 'node:test';
import * as mail from 'sortroom';
import { Mailbox } from 'sortroom';
import { drain, labels, note } from '../support/mailbox.mjs';
import { temporaryFolder, times } from '../support/office.mjs';

beforeEach(() => {
  process.env.SORTROOM_HOME = temporaryFolder();
});

const file = (suffix = '') => join(process.env.SORTROOM_HOME, 'nodes/a/inbox.jsonl') + suffix;
const say = (body, more) => mail.appendInbox('a', note(body, more));
const open = (options) => new Mailbox({ node: 'a', ...options });
const now = { timeoutMs: 0 };

test('a batch is out of sight until it is released, and gone once it is committed', async () => {
  const mailbox = open();
  const waiting = mailbox.next();
  const entry = say('one');
  const batch = await waiting;
  assert.deepEqual([batch.entries, batch.digest, batch.warnings], [[entry], mail.coalesce([entry]), []]);
  assert.equal(await mailbox.next(now), null);
  batch.release();
  const again = await mailbox.next();
  batch.release();
  assert.equal(await mailbox.next(now), null, 'a second release freed another batch');
  await Promise.all([again.commit(), again.commit()]);
  again.release();
  assert.deepEqual([await mailbox.next(now), mail.readCursor('a'), mailbox.error], [null, entry.entry_id, null]);
});

test('a commit covers only its own entries, in whatever order commits come', async () => {
  const mailbox = open({ budget: 1 });
  const entries = ['one', 'two', 'three'].map((body) => say(body));
  const [first, second] = [await mailbox.next(), await mailbox.next()];
  await second.commit();
  assert.deepEqual(
    [mail.readCursor('a'), fs.readFileSync(file('.done'), 'utf8')],
    [undefined, `${entries[1].entry_id}\n`],
  );
  assert.deepEqual(labels(await open().next()), ['three', 'one']);
  await first.commit();
  assert.deepEqual([mail.readCursor('a'), fs.readFileSync(file('.done'), 'utf8')], [entries[1].entry_id, '']);
});

test('a busy agent is interrupted, steered or left alone', async () => {
  for (const [more, delivery] of [
    [{ tier: 'critical' }, 'interrupt'],
    [{ tier: 'urgent' }, 'steer'],
    [{ kind: 'final' }, 'steer'],
    [{}, 'followUp'],
    [{ tier: 'deferred' }, 'followUp'],
  ]) {
    say('news', more);
    assert.equal((await open().next(now))?.delivery, more.tier === 'deferred' ? undefined : 'followUp');
    assert.equal((await open().next({ busy: async () => true })).delivery, delivery);
    const batch = await open().next({ busy: true });
    assert.equal(batch.delivery, delivery);
    await batch.commit();
  }
});

test('busy is asked when the batch is built, and one that throws loses nothing', async () => {
  const mailbox = open();
  let isBusy = false;
  const waiting = mailbox.next({ busy: () => isBusy });
  await open().next({ timeoutMs: 100 });
  isBusy = true;
  say('stop', { tier: 'critical' });
  const batch = await waiting;
  assert.equal(batch.delivery, 'interrupt');
  batch.release();
  await assert.rejects(mailbox.next({ busy: () => assert.fail('no idea') }), /`busy` failed: no idea/);
  assert.deepEqual(labels(await mailbox.next()), ['stop']);
});

test('a restart neither drops nor releases a deferred entry', async () => {
  say('later', { tier: 'deferred' });
  for (const mailbox of [open(), open()]) assert.equal(await mailbox.next({ timeoutMs: 120 }), null);
  say('now');
  assert.deepEqual(await drain(open()), [['now', 'later']]);
});

test('a critical after fifty messages comes first and once, and the others all follow', async () => {
  const bodies = times(50, (index) => `Note ${index + 10}`);
  mail.appendInboxBatch('a', [...bodies.map((body) => note(body)), note('Stop it', { tier: 'critical' })]);
  const batches = await drain(open({ budget: 270 }));
  assert.deepEqual([batches[0].length, batches.flat()], [10, ['Stop it', ...bodies]]);
});

test('steady traffic ends in batches, and a critical is in the very next one', async (t) => {
  const traffic = setInterval(() => say('more'), 5);
  t.after(() => clearInterval(traffic));
  const mailbox = open({ budget: 100 });
  await (await mailbox.next()).commit();
  say('stop', { tier: 'critical' });
  const batch = await mailbox.next({ busy: true });
  assert.deepEqual([labels(batch)[0], batch.delivery], ['stop', 'interrupt']);
});

test('500 updates are counted behind a critical, within the budget', async () => {
  const updates = times(500, (index) => note(`Step ${index + 1}`, { from: 'builder', kind: 'update' }));
  mail.appendInboxBatch('a', [...updates, note('Stop', { tier: 'critical' })]);
  const batch = await open().next();
  assert.ok(batch.digest.length <= 8000 && batch.digest.includes(file()));
  assert.match(batch.digest, /^From human — 1 update:.*Stop.*From builder — 500 updates:.*499 earlier.*Step 500$/s);
  await batch.commit();
  assert.deepEqual([batch.entries.length, mail.inspectInbox('a').pending], [501, 0]);
});

test('canceled entries never come, even to a mailbox that has seen them', async () => {
  const mailbox = open();
  const entry = say('never mind');
  (await mailbox.next()).release();
  mail.cancelPendingHumanMessages('a');
  assert.deepEqual([await mailbox.next(now), mail.readCursor('a')], [null, entry.entry_id]);
});

test('damage is a warning, half a line is not, and a forbidden ref stops no mail', async () => {
  say('before', { ref: 'a:reports/../../../secret', data: {} });
  fs.appendFileSync(file(), '{"entry_id":"cut');
  const mailbox = open();
  const first = await mailbox.next();
  assert.deepEqual([labels(first), first.warnings], [['before'], []]);
  assert.match(first.digest, /\(ref unreadable\)/);
  await first.commit();
  say('after');
  const second = await mailbox.next();
  assert.deepEqual([labels(second), second.warnings], [['after'], mail.inspectInbox('a').damaged]);
  assert.equal(second.warnings[0].line, 2);
});

test('an unknown cursor is an error that names it, and the mailbox follows its repair', async () => {
  const mailbox = open();
  say('one');
  await drain(mailbox);
  fs.writeFileSync(file('.cursor'), 'gone');
  await assert.rejects(mailbox.next(now), { code: 'INBOX_UNKNOWN_ENTRY', message: /"gone".*delete/ });
  fs.rmSync(file('.cursor'));
  assert.deepEqual(await drain(mailbox), [['one']]);
});

test('an abort or a close ends the wait and the iteration, and consumes nothing', async () => {
  const mailbox = open();
  assert.equal(await mailbox.next({ signal: AbortSignal.timeout(20) }), null);
  say('one');
  assert.equal(await mailbox.next({ signal: AbortSignal.abort() }), null);
  const seen = [];
  for await (const batch of mailbox) {
    seen.push(...labels(batch));
    await batch.commit();
    setTimeout(() => mailbox.close(), 20);
  }
  assert.deepEqual(seen, ['one']);
});

test('bad options are refused with their cause, and `home` replaces the usual folder', async () => {
  for (const [options, message] of [
    [{ node: '../../x' }, /node id/],
    [{ node: 7 }, /`node`/],
    [{ budget: 0 }, /`budget`/],
    [{ office: {} }, /`office`/],
  ]) {
    assert.throws(() => open(options), { code: 'INBOX_INVALID', message });
  }
  await assert.rejects(open().next({ timeoutMs: 'soon' }), { code: 'INBOX_INVALID', message: /time-out/ });
  const home = process.env.SORTROOM_HOME;
  say('there');
  process.env.SORTROOM_HOME = temporaryFolder();
  assert.deepEqual([await drain(open()), await drain(open({ home }))], [[], [['there']]]);
});

test('the examples in the manual run', () => {
  const page = fs.readFileSync(new URL('../../docs/mailbox.md', import.meta.url), 'utf8');
  const run = (language, ...command) => {
    say(`For ${language}`);
    const example = page.match(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, 's'))[1];
    const env = { ...process.env, SORTROOM_TOKEN: 'unused', SORTROOM_URL: 'not a url', SORTROOM_HOME };
    return execFileSync(command[0], [...command.slice(1), example.replace('planner', 'a')], { encoding: 'utf8', env });
  };
  const { SORTROOM_HOME } = process.env;
  assert.match(run('js', process.execPath, '--input-type=module', '-e'), /For js/);
  assert.match(run('python', 'python', '-c'), /^From human — 1 update:.*For python/s);
  assert.equal(mail.inspectInbox('a').pending, 0);
});

test('a loop that releases every batch lets timers run', async () => {
  const mailbox = open();
  say('again');
  await mailbox.next().then((batch) => batch.release());
  let hasFired = false;
  setImmediate(() => {
    hasFired = true;
  });
  for (let round = 0; round < 3; round += 1) (await mailbox.next()).release();
  assert.equal(hasFired, true);
  await assert.rejects(mailbox.next(100), /takes options/);
});

test('close ends a wait whose busy function never answers', async () => {
  const mailbox = open();
  say('one');
  assert.equal(await mailbox.next({ busy: () => new Promise(() => mailbox.close()) }), null);
});

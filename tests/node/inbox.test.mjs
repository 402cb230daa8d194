import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { isAbsolute, join, relative } from 'node:path';
import { beforeEach, test } from 'node:test';
import * as mail from 'sortroom';
import { temporaryFolder, times } from '../support/office.mjs';
import { seeded } from '../support/seeded.mjs';

let root;
let home;
beforeEach(() => {
  root = fs.realpathSync(temporaryFolder());
  home = process.env.SORTROOM_HOME = join(root, 'home');
});

const file = (suffix = '') => join(home, 'nodes/a/inbox.jsonl') + suffix;
const message = (body, more) => ({
  from: 'human',
  tier: 'normal',
  kind: 'message',
  label: body.slice(0, 20),
  data: { body },
  ...more,
});
const say = (body, more) => mail.appendInbox('a', message(body, more));
const vectors = JSON.parse(fs.readFileSync(new URL('../vectors/inbox.json', import.meta.url), 'utf8'));

test('digests and clips match the shared vectors', () => {
  for (const { entries, digest } of vectors.digests) assert.equal(mail.coalesce(entries), digest);
  for (const { body, ...clip } of vectors.clips) assert.deepEqual(mail.clipBody(body), clip);
});

test('coalesce keeps fields apart, whatever text they start and end with', () => {
  const random = seeded('fields');
  const pieces = ['', 'a', ' ', '\n', '\0', 'é', '郵', '😀', '\ud83d', '\ude00', '\ufeff', 'x'.repeat(70)];
  const text = () => times(random.below(4), () => random.pick(pieces)).join('');
  const entries = times(500, () => message(`.${text()}`, { from: random.pick([null, `.${text()}`]), label: text() }));
  const stored = mail.appendInboxBatch('a', entries, { sync: false });
  assert.equal(mail.coalesce(entries), mail.digestSince('a'));
  assert.equal(mail.coalesce(stored), mail.digestSince('a'));
});

test('entries are read after a cursor and within a range', () => {
  assert.deepEqual([mail.readInboxSince('a'), mail.readCursor('a'), fs.existsSync(home)], [[], undefined, false]);
  const first = say('one', { mine: { kept: [1] } });
  const rest = mail.appendInboxBatch('a', [message('two'), message('three')], { sync: false });
  assert.deepEqual(first.mine, { kept: [1] });
  assert.deepEqual(mail.readInboxSince('a'), [first, ...rest]);
  mail.writeCursor('a', first.entry_id);
  assert.equal(fs.readFileSync(file('.cursor'), 'utf8'), first.entry_id);
  assert.deepEqual(mail.readInboxSince('a', mail.readCursor('a')), rest);
  assert.deepEqual(mail.readInboxRange('a', undefined, rest[0].entry_id), [first, rest[0]]);
  assert.equal(mail.digestSince('a', first.entry_id), mail.coalesce(rest));
  const canceled = rest.map((entry) => entry.entry_id);
  assert.deepEqual(mail.cancelPendingHumanMessages('a'), canceled);
  assert.deepEqual(mail.readCanceledEntryIds('a'), new Set(canceled));
  assert.deepEqual(mail.inspectInbox('a'), { entries: 3, pending: 0, damaged: [] });
});

test('a file of many chunks is read whole', () => {
  const entries = mail.appendInboxBatch(
    'a',
    Array.from({ length: 3000 }, (_, index) => message(`é😀 ${index}`)),
  );
  assert.deepEqual(mail.readInboxSince('a'), entries);
});

test('finalizing gives an id and a time, and stores nothing', () => {
  const entry = mail.finalizeInboxEntry(message('x', { operation_id: 'op' }));
  assert.deepEqual(entry, {
    ...message('x'),
    operation_id: 'op',
    entry_id: entry.entry_id,
    ts: new Date(entry.ts).toISOString(),
  });
  assert.notEqual(entry.entry_id, mail.finalizeInboxEntry(entry).entry_id);
  assert.equal(fs.existsSync(home), false);
});

test('a last line cut at any byte is silent until someone appends, and is then reported', () => {
  const before = say('before');
  const start = fs.statSync(file()).size;
  say('é😀', { data: { nested: before } });
  const whole = fs.readFileSync(file());
  for (let cut = start + 1; cut < whole.length - 1; cut++) {
    fs.writeFileSync(file(), whole.subarray(0, cut));
    assert.deepEqual(mail.inspectInbox('a'), { entries: 1, pending: 1, damaged: [] });
    const after = mail.appendInboxBatch('a', [message('after')], { sync: false });
    assert.deepEqual(mail.readInboxSince('a'), [before, ...after]);
    assert.deepEqual(
      mail.inspectInbox('a').damaged.map(({ line }) => line),
      [2],
    );
  }
});

test('a lone surrogate is read as U+FFFD and never written', () => {
  const entry = say('x', { label: 'cut \ud83d' });
  assert.doesNotMatch(fs.readFileSync(file(), 'utf8'), /ud83d/);
  fs.writeFileSync(file(), JSON.stringify({ ...entry, label: 'cut \ud83d' }));
  assert.deepEqual([entry.label, mail.readInboxSince('a')[0].label], ['cut \ufffd', 'cut \ufffd']);
});

test('files saved by a Windows editor give the same entries', () => {
  const entries = [say('één'), say('two')];
  const saved = `\ufeff${fs.readFileSync(file(), 'utf8').replaceAll('\n', '\r\n\r\n')}`;
  for (const encoding of ['utf8', 'utf16le']) {
    fs.writeFileSync(file(), saved, encoding);
    fs.writeFileSync(file('.cursor'), `\ufeff${entries[0].entry_id}\r\n`, encoding);
    assert.deepEqual(mail.readInboxSince('a'), entries);
    assert.deepEqual(mail.inspectInbox('a'), { entries: 2, pending: 1, damaged: [] });
  }
});

test('an unknown cursor is an error that names it and the way out', () => {
  say('one');
  fs.writeFileSync(file('.cursor'), 'ghost');
  const expected = { name: 'InboxError', code: 'INBOX_UNKNOWN_ENTRY', message: /"ghost".*delete .*\.cursor/ };
  assert.throws(() => mail.readCursor('a'), expected);
  assert.throws(() => mail.readInboxSince('a', 'ghost'), expected);
  assert.throws(() => mail.writeCursor('a', 'ghost'), { code: 'INBOX_UNKNOWN_ENTRY' });
});

test('a long body is spilled to a private file with an absolute path, even from a relative home', () => {
  process.env.SORTROOM_HOME = relative('.', home);
  const body = 'line\n'.repeat(500);
  const { ref, data } = say(body);
  assert.ok(isAbsolute(ref));
  assert.deepEqual(
    [fs.readFileSync(ref, 'utf8'), mail.readRef(ref), data.body],
    [body, body, mail.clipBody(body).text],
  );
  assert.ok(mail.digestSince('a').includes(`(ref: ${ref})\n    line\n`));
  for (const path of [home, join(home, 'nodes/a'), file(), ref]) assert.equal(fs.statSync(path).mode & 0o077, 0);
});

test('reports of one kind in one second are all kept', () => {
  const bodies = ['one', 'two', 'three', 'four'];
  const pushed = bodies.map((body) => mail.pushReport('b', { kind: 'final', body, to: ['a', 'c'] }));
  assert.deepEqual(
    mail.readInboxSince('c').map(({ ref }) => mail.readRef(ref)),
    bodies,
  );
  assert.match(fs.readFileSync(pushed[0].path, 'utf8'), /^---\nnode: b\nkind: final\nts: \S+\n---\none$/);
  assert.ok(mail.digestSince('a').includes(`  [final] two at ${pushed[1].path}:\n\ntwo\n`));
});

test('nothing outside the node folders is read or written, and later mail still flows', () => {
  assert.throws(() => mail.appendInbox('../../x', message('x')), { code: 'INBOX_INVALID' });
  assert.throws(() => mail.pushReport('b', { kind: 'final', body: 'x', to: ['a', '..'] }), { code: 'INBOX_INVALID' });
  assert.deepEqual(fs.readdirSync(root), []);
  const reports = join(home, 'nodes/a/reports');
  const token = join(home, 'tokens/a.token');
  for (const folder of [reports, join(home, 'tokens')]) fs.mkdirSync(folder, { recursive: true });
  for (const path of [token, join(home, 'secret')]) fs.writeFileSync(path, 'hunter2');
  fs.symlinkSync(token, join(reports, 'link.md'));
  execFileSync('mkfifo', [join(reports, 'pipe.md')]);
  const names = ['../../../secret', '../inbox.jsonl', 'link.md', 'pipe.md', 'gone.md', '\0', ''];
  const refs = [token, ...names.map((name) => `a:reports/${name}`)];
  for (const ref of refs) {
    say('', { label: 'look', ref });
    assert.throws(() => mail.readRef(ref), mail.InboxError);
  }
  say('still here');
  const unreadable = '  [message] look  (ref unreadable)\n'.repeat(refs.length);
  assert.equal(mail.digestSince('a'), `From human — 9 updates:\n${unreadable}  [message]\n    still here`);
});

test('a death is reported once, and only for the open wait', () => {
  const report = (controller) => mail.appendControllerDeathNotice('a', controller);
  assert.equal(report('boss'), null);
  mail.armWait('a', 'boss');
  mail.settleWait('a');
  assert.equal(report('boss'), null);
  mail.armWait('a', 'boss');
  mail.armWait('a', 'other');
  assert.equal(report('boss'), null);
  const notice = report('other');
  assert.deepEqual([notice.from, report('other'), mail.readInboxSince('a')], [null, null, [notice]]);
});

test('wrong arguments and a broken disk give errors that say so', () => {
  for (const wrong of [
    () => mail.readInboxSince(7),
    () => mail.readInboxRange('a', undefined, undefined),
    () => mail.appendInbox('a', undefined),
    () => mail.appendInboxBatch('a', message('x')),
    () => say('x', { data: { big: 1n } }),
    () => mail.clipBody(null),
  ]) {
    assert.throws(wrong, { code: 'INBOX_INVALID' });
  }
  fs.writeFileSync(home, 'not a folder');
  assert.throws(() => say('x'), { code: 'INBOX_DISK', message: /inbox\.jsonl: ENOTDIR/ });
});

test('the browser build renders digests and says that it has no files', async () => {
  const browser = await import('../../npm/dist/browser.js');
  const entry = browser.finalizeInboxEntry(message('', { label: 'Log', ref: 'b:reports/x.md' }));
  assert.match(browser.coalesce([entry]), /\[message\] Log {2}\(ref: b:reports\/x\.md\)/);
  assert.deepEqual(browser.clipBody('x \n'), { text: 'x', clipped: false });
  for (const needsFiles of [() => browser.appendInbox('a', entry), () => browser.digestSince('a')]) {
    assert.throws(needsFiles, { code: 'INBOX_NO_FILES', message: /browser/ });
  }
});

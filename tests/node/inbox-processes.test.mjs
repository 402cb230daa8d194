// Real Node and Python processes on one inbox.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createInterface } from 'node:readline';
import { beforeEach, test } from 'node:test';
import * as mail from 'sortroom';
import { temporaryFolder } from '../support/office.mjs';

beforeEach(() => {
  process.env.SORTROOM_HOME = temporaryFolder();
});

const LAUNCH = {
  node: (code) => [
    process.execPath,
    '--input-type=module',
    '--eval',
    `import * as mail from 'sortroom'; import fs from 'node:fs';
     const print = (line) => fs.writeSync(1, line + '\\n');
     mail.clipBody(''); print('ready'); fs.readFileSync(0); ${code}`,
  ],
  python: (code) => ['python3', '-uc', `import sys, sortroom as mail\nprint('ready')\nsys.stdin.read()\n${code}`],
};

/** Starts processes in each language by turns, and lets them all go at once. Each has the lines that it printed. */
async function race(count, code) {
  const racers = Array.from({ length: count }, (_, index) => {
    const language = index % 2 ? 'python' : 'node';
    const [command, ...args] = LAUNCH[language](code[language]);
    const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });
    return { child, output: createInterface(child.stdout), closed: once(child, 'close'), lines: [] };
  });
  await Promise.all(racers.map(({ output, closed }) => Promise.race([once(output, 'line'), closed])));
  for (const { child, output, lines } of racers) {
    output.on('line', (line) => lines.push(line));
    child.stdin.end();
  }
  return racers;
}

const ENTRY = `{"from": "b", "tier": "normal", "kind": "message", "label": "é😀", "data": {"body": body}}`;
const writers = (count) => ({
  node: `for (let i = 0; i < ${count}; i++) {
    const body = 'text\\n'.repeat(i % 15);
    const { entry_id } = mail.appendInbox('a', ${ENTRY});
    print(entry_id);
    mail.writeCursor('a', entry_id);
    mail.readCursor('a');
  }`,
  python: `for i in range(${count}):
    body = 'text\\n' * (i % 15)
    entry_id = mail.append_inbox('a', ${ENTRY})['entry_id']
    sys.stdout.write(entry_id + '\\n')
    mail.write_cursor('a', entry_id)
    mail.read_cursor('a')`,
});

test('Node and Python append and move the cursor at once, and render the same digest', async () => {
  const racers = await race(6, writers(60));
  for (const { closed } of racers) assert.deepEqual(await closed, [0, null]);
  const stored = mail.readInboxSince('a').map((entry) => entry.entry_id);
  assert.deepEqual(stored.toSorted(), racers.flatMap(({ lines }) => lines).sort());
  assert.deepEqual([stored.length, mail.inspectInbox('a').damaged], [360, []]);

  for (const body of ['Short ✓', 'Long\n'.repeat(20)]) mail.pushReport('c', { kind: 'final', body, to: ['a'] });
  for (const render of ["m.digest_since('a')", "m.coalesce(m.read_inbox_since('a'))"]) {
    const code = `import sys, sortroom as m; sys.stdout.buffer.write(${render}.encode())`;
    assert.deepEqual(execFileSync('python3', ['-c', code]), Buffer.from(mail.digestSince('a')));
  }
});

test('writers that are killed lose no append that returned', async () => {
  const racers = await race(4, writers(1e6));
  for (const [index, { child, output, lines }] of racers.entries()) {
    output.on('line', () => lines.length > 10 + 7 * index && child.kill('SIGKILL'));
  }
  for (const { closed } of racers) assert.deepEqual(await closed, [null, 'SIGKILL']);
  const stored = new Set(mail.readInboxSince('a').map((entry) => entry.entry_id));
  for (const id of [mail.readCursor('a'), ...racers.flatMap(({ lines }) => lines)]) assert.ok(stored.has(id));
  assert.doesNotMatch(mail.digestSince('a'), /unreadable/);
});

test('eight processes report one death, one is killed, and there is one notice', async () => {
  mail.armWait('a', 'boss');
  const racers = await race(8, {
    node: `const notice = mail.appendControllerDeathNotice('a', 'boss'); if (notice) print(notice.entry_id);`,
    python: `if notice := mail.append_controller_death_notice('a', 'boss'): print(notice['entry_id'])`,
  });
  setTimeout(() => racers[0].child.kill('SIGKILL'), 2);
  await racers[0].closed;
  for (const { closed } of racers.slice(1)) assert.deepEqual(await closed, [0, null]);
  const notices = mail.readInboxSince('a').map((entry) => entry.entry_id);
  const claimed = racers.flatMap(({ lines }) => lines);
  assert.equal(notices.length, 1);
  assert.deepEqual(claimed, notices.slice(0, claimed.length));
});

test('a write that the file-size limit cuts short is an error, and harms no other entry', () => {
  const code = `import sortroom as m
try:
    while True: print(m.append_inbox('a', {'from': None, 'tier': 'normal', 'kind': 'update', 'label': 'x' * 150})['entry_id'])
except m.InboxError as error: print(error)`;
  const lines = execFileSync('sh', ['-c', 'ulimit -f 2; exec python3 -Bc "$0"', code], { encoding: 'utf8' })
    .trim()
    .split('\n');
  assert.match(lines.pop(), /only \d+ of \d+ bytes were written/);
  const after = mail.appendInbox('a', { from: null, tier: 'normal', kind: 'update', label: 'after' });
  assert.deepEqual(
    mail.readInboxSince('a').map((entry) => entry.entry_id),
    [...lines, after.entry_id],
  );
  assert.equal(mail.inspectInbox('a').damaged.length, 1);
});

test('the examples in the manual run', () => {
  const page = fs.readFileSync(new URL('../../docs/inbox.md', import.meta.url), 'utf8');
  const run = (language, command, ...args) =>
    execFileSync(command, args, { input: page.split(`\`\`\`${language}\n`)[1].split('```')[0], encoding: 'utf8' });
  assert.equal(
    run('js', process.execPath, '--input-type=module'),
    'From human — 1 update:\n  [message]\n    Ship it.\n',
  );
  assert.match(run('python', 'python3'), /^From builder — 1 update:\n {2}\[final\] .*\n\nBuild is green\n$/);
});

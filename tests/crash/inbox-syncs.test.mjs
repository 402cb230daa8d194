// The core's tests show that its order of steps survives a power cut. This shows that each shell really takes them.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { temporaryFolder } from '../support/office.mjs';

const ENTRY = `{"from": "b", "tier": "normal", "kind": "message", "label": "x", "data": {"body": "${'x'.repeat(2000)}"}}`;
const PROGRAMS = {
  Node: [
    process.execPath,
    '-e',
    `const m = require('sortroom'); m.writeCursor('a', m.appendInbox('a', ${ENTRY}).entry_id)`,
  ],
  Python: ['python', '-c', `import sortroom as m; m.write_cursor('a', m.append_inbox('a', ${ENTRY})['entry_id'])`],
};

for (const [language, program] of Object.entries(PROGRAMS)) {
  test(`${language} syncs a spill before its entry, and the entry before the cursor`, () => {
    const home = temporaryFolder();
    const log = join(home, 'trace');
    execFileSync('strace', ['-y', '-o', log, '-e', 'trace=write,fsync,fdatasync,/^rename', ...program], {
      env: { ...process.env, SORTROOM_HOME: home },
    });
    const calls = readFileSync(log, 'utf8').matchAll(/^(write|rename|\w*sync).*?\/nodes\/(a[^>"]*)/gm);
    const steps = [...calls].map(([, call, path]) => `${call} ${path.replace(/[\da-f-]{36}/, 'ID')}`);
    assert.deepEqual(steps, [
      'fsync a',
      'write a/messages/ID.md',
      'fdatasync a/messages/ID.md',
      'fsync a/messages',
      'fsync a',
      'write a/inbox.jsonl',
      'fdatasync a/inbox.jsonl',
      'fdatasync a/inbox.jsonl',
      'write a/inbox.jsonl.cursor.ID.tmp',
      'fdatasync a/inbox.jsonl.cursor.ID.tmp',
      'rename a/inbox.jsonl.cursor.ID.tmp',
      'fsync a',
    ]);
  });
}

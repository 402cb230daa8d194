// The inboxes that both languages are timed on.

import fs from 'node:fs';
import { join } from 'node:path';
import { appendInboxBatch } from 'sortroom';

const SENDERS = ['builder', 'reviewer', 'planner', 'human', null];
const BATCH = 1000;

/** About 330 bytes a line. One body in four has two lines, and one in ten is not ASCII. */
function entry(index) {
  const label = `Step ${index} of the migration is ${index % 10 ? 'done' : 'déjà vu ✓'}`;
  const body = `${label}.${index % 4 ? ' ' : '\n'}All 412 tests pass, and the branch is ready for review.`;
  return { from: SENDERS[index % SENDERS.length], tier: 'normal', kind: 'message', label, data: { body } };
}

/** Fills a node until `isFull(entries, bytes)`, and gives the cursor after which five entries are new. */
export function fill(node, isFull) {
  const file = join(process.env.SORTROOM_HOME, 'nodes', node, 'inbox.jsonl');
  for (let count = 0; ; ) {
    const inputs = Array.from({ length: BATCH }, () => entry(count++));
    const entries = appendInboxBatch(node, inputs, { sync: false });
    if (isFull(count, fs.statSync(file).size)) {
      // Or the kernel would be writing this file back while appends are timed.
      const handle = fs.openSync(file, 'r+');
      fs.fsyncSync(handle);
      fs.closeSync(handle);
      return entries.at(-6).entry_id;
    }
  }
}

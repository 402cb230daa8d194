// Prints Node's timings as JSON: for each piece of work, the median milliseconds of each way to do it.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { appendInbox, coalesce, digestSince, readInboxSince } from 'sortroom';

const cursors = JSON.parse(process.argv[2]);
const home = process.env.SORTROOM_HOME;

function plainRead(node, cursor) {
  const lines = fs.readFileSync(join(home, 'nodes', node, 'inbox.jsonl'), 'utf8').split('\n');
  const entries = lines.filter(Boolean).map((line) => JSON.parse(line));
  return cursor ? entries.slice(entries.findIndex((entry) => entry.entry_id === cursor) + 1) : entries;
}

/** The digest of ordinary entries in plain JavaScript, with none of the checks for hostile ones. */
function plainCoalesce(entries) {
  const groups = new Map();
  for (const { from, kind, data } of entries) {
    const sender = from ?? 'system';
    if (!groups.has(sender)) groups.set(sender, []);
    const body = data.body.split('\n').slice(0, 12).join('\n').slice(0, 1000).trimEnd();
    groups.get(sender).push(`  [${kind}]\n    ${body.replaceAll('\n', '\n    ')}`);
  }
  return [...groups]
    .map(([from, lines]) => `From ${from} — ${lines.length} updates:\n${lines.join('\n')}`)
    .join('\n\n');
}

const plainDigest = (node) => plainCoalesce(plainRead(node));

/** The ways take turns, so that a change in the machine's load falls on all of them. */
function time(ways, rounds, calls = 1) {
  const samples = Object.keys(ways).map(() => []);
  for (let round = -1; round < rounds; round++) {
    for (const [index, way] of Object.values(ways).entries()) {
      const start = performance.now();
      for (let call = 0; call < calls; call++) way();
      if (round >= 0) samples[index].push((performance.now() - start) / calls);
    }
  }
  return Object.fromEntries(
    Object.keys(ways).map((name, at) => [name, samples[at].sort((a, b) => a - b)[rounds >> 1]]),
  );
}

const poll = (node) => () => readInboxSince(node, cursors[node]);
const versus = (ours, plain, given) => ({ ours: () => ours(given), plain: () => plain(given) });

// First, while the peak is still that of an idle process.
const idleKb = process.resourceUsage().maxRSS;
assert.equal(poll('huge')().length, 5);
const pollMb = (process.resourceUsage().maxRSS - idleKb) / 1024;

assert.deepEqual(poll('small')(), plainRead('small', cursors.small));
assert.equal(digestSince('small'), plainDigest('small'));

const input = { from: 'builder', tier: 'normal', kind: 'message', label: 'Done', data: { body: 'Done. '.repeat(16) } };
const line = Buffer.from(`${JSON.stringify(appendInbox('node', input))}\n`);
const bare = fs.openSync(join(home, 'bare-node'), 'a');
const bareAppend = () => {
  fs.writeSync(bare, line);
  fs.fdatasyncSync(bare);
};

console.log(
  JSON.stringify({
    pollMb,
    append: time({ ours: () => appendInbox('node', input), plain: bareAppend }, 41, 100),
    poll: time({ small: poll('small'), large: poll('large'), million: poll('million') }, 21, 300),
    plainPoll: time({ plain: () => plainRead('large', cursors.large) }, 3),
    digestSmall: time(versus(digestSince, plainDigest, 'small'), 21, 10),
    digestLarge: time(versus(digestSince, plainDigest, 'large'), 5),
    coalesce: time(versus(coalesce, plainCoalesce, plainRead('small')), 21, 50),
    readAll: time(versus(readInboxSince, plainRead, 'large'), 5),
  }),
);

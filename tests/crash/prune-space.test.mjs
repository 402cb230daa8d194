// What `prune` does to the size of a SQLite database.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { statSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { batched } from '../support/groups.mjs';
import { Server, sqliteFile, times } from '../support/office.mjs';
import { oldDatabase } from '../support/old-database.mjs';

const MESSAGES = 6000;

/** Prunes beside a server, and gives the file's size before, at its largest and once the server has stopped. */
async function sizesAroundPrune(server, deleted) {
  const size = () => statSync(server.db).size;
  await server.stop();
  const before = size();
  await server.restart();
  let [largest, isPruning] = [before, true];
  const flags = ['prune', '--older-than', '0s', '--json', '--db', server.db];
  const pruning = promisify(execFile)('sortroom', flags).finally(() => {
    isPruning = false;
  });
  const watching = async () => {
    for (; isPruning; await sleep(5)) largest = Math.max(largest, size());
  };
  const [{ stdout }] = await Promise.all([pruning, watching()]);
  assert.equal(JSON.parse(stdout).messages, deleted);
  await server.stop();
  assert.ok(Math.max(largest, size()) <= before, `it grew from ${before} to ${Math.max(largest, size())} bytes`);
  return { before, after: size() };
}

// A key that is under a day old must still answer a repeat, so some of its space stays in use.
for (const [mail, keyOf, share] of [
  ['has no idempotency keys', () => undefined, 0.25],
  ['is under a day old, with its keys', () => crypto.randomUUID(), 1],
]) {
  test(`prune gives space back and never grows the file, where the mail ${mail}`, async (t) => {
    const server = await Server.start({ db: sqliteFile() });
    t.after(() => server.stop('SIGKILL'));
    const token = server.token('me');
    const run = (calls) => batched(server, token, calls);
    const [{ thread }] = await run([{ verb: 'threads.open', subject: 's' }]);
    const send = { verb: 'messages.send', to: 'me', thread: thread.id, summary: 'x'.repeat(200) };
    const sends = times(MESSAGES, () => ({ ...send, idempotency_key: keyOf() }));
    const sent = await run(sends);
    await run(sent.map(({ message }) => ({ verb: 'messages.ack', message: message.id })));

    const { before, after } = await sizesAroundPrune(server, MESSAGES);
    assert.ok(after < before * share, `it went from ${before} to ${after} bytes`);
    await server.restart();
    if (sends[0].idempotency_key) assert.deepEqual(await run([sends[0]]), [sent[0]]);
  });
}

test('prune gives space back in a database that was migrated from 0.1.0', async (t) => {
  const server = await Server.start({ db: oldDatabase({ messages: 3 * MESSAGES }).db });
  t.after(() => server.stop('SIGKILL'));
  const { messages } = JSON.parse(server.operate('prune', '--older-than', '0s', '--json', '--dry-run'));
  assert.ok(messages >= MESSAGES);
  const { before, after } = await sizesAroundPrune(server, messages);
  assert.ok(after < before, `it stayed at ${before} bytes`);
});

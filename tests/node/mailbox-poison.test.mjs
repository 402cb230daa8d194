// Mail that its consumer fails on, and lines that were typed by hand.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, beforeEach, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import * as mail from 'sortroom';
import { Mailbox, PostOffice } from 'sortroom';
import { Laptop } from '../support/command.mjs';
import { labels, note } from '../support/mailbox.mjs';
import { launch, ok, openThread, readAll, Server, times } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

let laptop;
beforeEach(() => {
  laptop = new Laptop(server);
  process.env.SORTROOM_HOME = `${laptop.env.HOME}/.sortroom`;
});

const open = (options) => new Mailbox({ node: 'a', ...options });
const now = { timeoutMs: 0 };

test('leaving the loop releases the batch in hand, and going on does not', async () => {
  const mailbox = open({ budget: 1 });
  mail.appendInboxBatch('a', [note('kept'), note('in hand')]);
  await assert.rejects(async () => {
    for await (const batch of mailbox) assert.deepEqual(labels(batch), ['kept']);
  });
  for await (const batch of mailbox.batches(now)) if (batch) break;
  const batch = await mailbox.next(now);
  assert.deepEqual([labels(batch), batch.tries, await mailbox.next(now)], [['in hand'], 3, null]);
});

test('a message that kills its consumer each time keeps none of the 200 behind it from being handled', async () => {
  const org = server.org();
  const [token, sender] = [org.token('a'), org.client('peer')];
  const thread = await openThread(sender);
  const send = (summary) => ok(sender.messagesSend({ to: 'a', thread, summary }));
  await send('Poison');
  await Promise.all(times(200, (index) => send(`Fine ${index}`)));
  const consumer = `import { Mailbox, PostOffice } from 'sortroom';
    const office = new PostOffice({ url: '${server.url}', token: '${token}' });
    for await (const batch of new Mailbox({ node: 'a', office }).batches({ timeoutMs: 0 })) {
      if (batch.entries.some((entry) => entry.label === 'Poison')) process.kill(process.pid, 'SIGKILL');
      await batch.commit();
    }`;
  const office = new PostOffice({ url: server.url, token });
  const unacked = async () => (await readAll(office, { peek: true })).map((message) => message.summary);
  for (let starts = 0; starts < 12 && (await unacked()).length > 1; starts += 1) {
    await launch(process.execPath, ['--input-type=module', '-e', consumer]).exited;
  }
  assert.deepEqual(await unacked(), ['Poison']);

  const { pending, failing } = mail.inspectInbox('a');
  assert.deepEqual([pending, failing.map(({ label }) => label)], [1, ['Poison']]);
  const [{ entry_id, tries }] = failing;
  assert.deepEqual(await laptop.run(['inbox', 'check', 'a']), {
    status: 0,
    stdout: `Entries: 201\nPending: 1\nEntry ${entry_id} is still pending after ${tries} tries: "Poison"\n`,
    stderr: '',
  });
});

test('the wait after a lone failure starts at the release, and no change of the clock ends it', async (t) => {
  const mailbox = open();
  mail.appendInbox('a', note('Poison'));
  for (let tries = 1; tries < 4; tries += 1) (await mailbox.next(now)).release();
  const batch = await mailbox.next(now);
  await sleep(1100);
  const began = performance.now();
  batch.release();
  await sleep(0);
  const wallClock = Date.now;
  t.mock.method(Date, 'now', () => wallClock() + 3_600_000);
  assert.deepEqual([batch.tries, (await mailbox.next()).tries], [4, 5]);
  assert.ok(performance.now() - began > 990);
});

test('a line typed by hand is read in any letter case, and every digest tells of one that is damaged', async () => {
  mail.appendInbox('a', note('First'));
  const typed = '{"entry_id": "1", "from": "me", "tier": "Urgent", "kind": "MESSAGE", "label": "Typed"}';
  fs.appendFileSync(`${process.env.SORTROOM_HOME}/nodes/a/inbox.jsonl`, `${typed}\n{"entry_id": "2", oops}\n`);
  const { tier, kind } = mail.readInboxSince('a')[1];
  assert.deepEqual([tier, kind], ['urgent', 'message']);
  const peeked = (await laptop.run(['inbox', 'peek', 'a'])).stdout.trimEnd();
  for (const digest of [mail.digestSince('a'), peeked, (await open().next(now)).digest]) {
    assert.match(digest, /\[message\] Typed.*\n\n1 line of the inbox could not be read.* sortroom inbox check a$/s);
  }
});

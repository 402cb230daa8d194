// How soon waiting readers hear of mail, what waiting costs, and how long a backlog takes.

import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { appendInbox, appendInboxBatch, Mailbox } from 'sortroom';
import { note } from '../support/mailbox.mjs';
import { launch, ok, openThread, Server, temporaryFolder, times } from '../support/office.mjs';
import { median, printFigure, printRatio } from './measure.mjs';

const CRITICALS = 60;
const IDLE_SECONDS = 5;
process.env.SORTROOM_HOME = temporaryFolder();
const server = await Server.start();
const here = (name) => fileURLToPath(new URL(`mailbox/${name}`, import.meta.url));

function start(name, command, ...script) {
  const org = server.org();
  const node = name.replace(/\W+/g, '-');
  const child = launch(command, [...script, server.url, org.token('reader'), org.token('sender'), node]);
  const ask = async (line) => {
    child.stdin.write(`${line}\n`);
    return JSON.parse(await child.nextLine());
  };
  return { name, node, child, ask };
}

const readers = [
  start('Node', process.execPath, here('reader.mjs')),
  start('Python', 'python', here('reader.py'), 'blocking'),
  start('Python, async', 'python', here('reader.py'), 'async'),
];

for (const { name, node, child, ask } of readers) {
  // A wake-up is timed from the start of the send that causes it.
  const { sends, wakes } = await ask('wake');
  printRatio(`${name}: a send wakes a waiting read, beside one send`, median(wakes), median(sends), 'ms', {
    atMost: 3,
  });

  const urgent = await ask(`urgent ${CRITICALS}`);
  printFigure(`${name}: from an urgent send to a waiting mailbox's batch`, median(urgent), 'ms', { atMost: 5 });

  // From just before the append in this process until the other process has said that it has the batch.
  await ask(`critical ${CRITICALS}`);
  const spans = [];
  for (let round = 0; round < CRITICALS; round += 1) {
    await sleep(20 + Math.random() * 40);
    const began = performance.now();
    appendInbox(node, note('Stop', { tier: 'critical' }));
    await child.nextLine();
    spans.push(performance.now() - began);
  }
  printFigure(`${name}: a local critical reaches a waiting mailbox, median`, median(spans), 'ms');
  printFigure(`${name}: the same, slowest of ${CRITICALS}`, Math.max(...spans), 'ms', { atMost: 60 });
}

// Each process counts its own time, so they can all idle together.
const shares = await Promise.all(readers.map(({ ask }) => ask(`idle ${IDLE_SECONDS}`)));
for (const [index, { name }] of readers.entries()) {
  printFigure(`${name}: an idle mailbox with a post office`, shares[index] * 100, '% of a core', { atMost: 1 });
}

await Promise.all(readers.map(({ child }) => child.stop()));

const SUMMARY = 'x'.repeat(200);
const backlogs = {
  async 'the post office'(node, count) {
    const [office, sender] = server.org().clients('reader', 'sender');
    const thread = await openThread(sender);
    for (let sent = 0; sent < count; sent += 100) {
      await Promise.all(times(100, () => ok(sender.messagesSend({ to: 'reader', thread, summary: SUMMARY }))));
    }
    return new Mailbox({ node, office });
  },
  'a local inbox'(node, count) {
    appendInboxBatch(node, Array(count).fill(note(SUMMARY)));
    return new Mailbox({ node });
  },
};

for (const [source, fill] of Object.entries(backlogs)) {
  const seconds = [];
  for (const count of [10_000, 25_000]) {
    const mailbox = await fill(`${count} in ${source}`, count);
    const began = performance.now();
    for (let left = count; left > 0; ) {
      const batch = await mailbox.next();
      await batch.commit();
      left -= batch.entries.length;
    }
    seconds.push((performance.now() - began) / 1000);
  }
  printRatio(`Node: draining 25,000 from ${source}, beside 10,000`, seconds[1], seconds[0], 's', { atMost: 3 });
}

await server.stop();

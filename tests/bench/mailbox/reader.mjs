// The Node side of mailbox.bench.mjs: reads `ROUND NUMBER` lines, and prints JSON for each.

import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Mailbox, PostOffice } from 'sortroom';
import { ok, openThread } from '../../support/office.mjs';

const [url, readerToken, senderToken, node] = process.argv.slice(2);
const [office, sender] = [readerToken, senderToken].map((token) => new PostOffice({ url, token }));
const thread = await openThread(sender);
const mailbox = new Mailbox({ node, office });
const send = (to, tier) => ok(sender.messagesSend({ to, tier, thread, summary: 'x'.repeat(200) }));

const rounds = {
  async wake() {
    const [sends, wakes] = [[], []];
    for (let round = 0; round < 300; round += 1) {
      await sleep(3);
      let began = performance.now();
      await send('sender');
      sends.push(performance.now() - began);

      const waiting = ok(office.messagesRead({ wait_ms: 10_000 }));
      await sleep(3);
      began = performance.now();
      const sending = send('reader');
      const { messages } = await waiting;
      wakes.push(performance.now() - began);
      await Promise.all([sending, ok(office.messagesAck({ message: messages[0].id }))]);
    }
    console.log(JSON.stringify({ sends, wakes }));
  },

  async urgent(count) {
    const spans = [];
    while (spans.length < count) {
      const waiting = mailbox.next();
      await sleep(20);
      const [began, sending] = [performance.now(), send('reader', 'urgent')];
      const batch = await waiting;
      spans.push(performance.now() - began);
      await Promise.all([sending, batch.commit()]);
    }
    console.log(JSON.stringify(spans));
  },

  async critical(count) {
    console.log('null');
    for (let round = 0; round < count; round += 1) {
      const batch = await mailbox.next();
      console.log('null');
      await batch.commit();
    }
  },

  async idle(seconds) {
    const before = process.cpuUsage();
    await mailbox.next({ timeoutMs: seconds * 1000 });
    const { user, system } = process.cpuUsage(before);
    console.log((user + system) / 1e6 / seconds);
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [round, number] = line.split(' ');
  await rounds[round](Number(number));
}

// Some of the agents of deliveries.bench.mjs. It answers each line of its input with one of its own.

import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { PostOffice } from 'sortroom';
import { ok, openThread } from '../../support/office.mjs';
import { SUMMARY as summary } from '../loads.mjs';

const { way, url, tokens, port, roundMs, own } = JSON.parse(process.argv[2]);
const names = tokens.map((_, agent) => (way === 'ours' ? 'agent' : way) + agent);
const anyOther = (agent) => (agent + 1 + Math.floor(Math.random() * (names.length - 1))) % names.length;
let unacked = 0;
let onReceived = () => {};
let onDrained = () => {};

function acked(count) {
  unacked -= count;
  if (unacked === 0) onDrained();
}

// On both sides, a reader goes on without waiting for its ack to be confirmed.
async function joinOurs(agent) {
  const office = new PostOffice({ url, token: tokens[agent] });
  const thread = await openThread(office);
  (async () => {
    for await (const { id } of office.incoming()) {
      onReceived();
      office.ack(id).then((reply) => acked(reply.acked));
    }
  })();
  return (to) => ok(office.messagesSend({ to: names[to], thread, summary }));
}

function joinRedis() {
  const shared = new Redis({ port, host: '127.0.0.1', enableAutoPipelining: true });
  async function read(agents) {
    const blocked = new Redis({ port, host: '127.0.0.1' });
    const streams = [...agents.map((agent) => names[agent]), ...agents.map(() => '>')];
    for (;;) {
      const found = await blocked.xreadgroup('GROUP', 'readers', 'reader', 'BLOCK', 0, 'STREAMS', ...streams);
      onReceived();
      for (const [stream, entries] of found) shared.xack(stream, 'readers', ...entries.map(([id]) => id)).then(acked);
    }
  }
  for (const agents of way === 'together' ? [own] : own.map((agent) => [agent])) read(agents);
  return own.map((agent) => (to) => shared.xadd(names[to], '*', 'from', names[agent], 'summary', summary));
}

const senders = way === 'ours' ? await Promise.all(own.map(joinOurs)) : joinRedis();

const commands = {
  ready: () => sleep(200, true),
  /** Gives how many were sent to each agent. */
  async send() {
    const [sent, end] = [names.map(() => 0), performance.now() + roundMs];
    async function keepSending(send, index) {
      while (performance.now() < end) {
        const to = anyOther(own[index]);
        await send(to);
        sent[to] += 1;
      }
    }
    await Promise.all(senders.map(keepSending));
    return sent;
  },
  /** Waits until this many more of each agent's messages have been acked. */
  async drain(due) {
    for (const agent of own) unacked += due[agent];
    if (unacked !== 0) await new Promise((resolve) => (onDrained = resolve));
    return true;
  },
  async latency() {
    const spans = [];
    for (let index = 0; spans.length * 20 < roundMs; index = anyOther(index)) {
      await sleep(20);
      const received = new Promise((resolve) => (onReceived = () => resolve(performance.now())));
      const start = performance.now();
      await senders[index](anyOther(index));
      spans.push((await received) - start);
      unacked += 1;
    }
    onReceived = () => {};
    return spans;
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [command, argument] = JSON.parse(line);
  console.log(JSON.stringify(await commands[command](argument)));
}

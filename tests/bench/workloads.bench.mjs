// Mail that is read and acked as well as sent, and sends that are large, not Latin, or from many agents.

import { AckPolicy } from 'nats';
import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { ok, openThread, Server, times } from '../support/office.mjs';
import { startNats, startRedis } from './brokers.mjs';
import { deliveries, LARGE_BODY, MESSAGES_A_PAIR, ourPairs, PAIRS, SUMMARY } from './loads.mjs';
import { alternate, printRatio, rate } from './measure.mjs';

const [server, redis, nats] = [await Server.start(), await startRedis(), await startNats()];
const client = (name) => new PostOffice({ url: server.url, token: server.token(name), transport: nodeHttp() });
const encode = (text) => new TextEncoder().encode(text);
let published = 0;
const publish = (subject, payload) => nats.stream.publish(subject, payload, { msgID: `${published++}` });

async function natsPair(index) {
  const [name, subject, payload] = [`reader${index}`, `mail.reader${index}`, encode(SUMMARY)];
  await nats.manager.consumers.add('mail', {
    durable_name: name,
    filter_subject: subject,
    ack_policy: AckPolicy.Explicit,
  });
  const consumer = await nats.stream.consumers.get('mail', name);
  async function readAll() {
    const acks = [];
    for await (const message of await consumer.fetch({ max_messages: MESSAGES_A_PAIR })) acks.push(message.ackAck());
    await Promise.all(acks);
  }
  return { send: () => publish(subject, payload), readAll };
}

const pairs = { ours: await ourPairs(server), nats: await Promise.all(times(PAIRS, natsPair)) };
const delivered = await alternate({ ours: () => deliveries(pairs.ours), nats: () => deliveries(pairs.nats) });
printRatio('Send, read and ack, 16 senders and 16 readers, beside NATS', delivered.ours, delivered.nats, '/s', {
  atLeast: 2,
});

const office = client('sender');
const thread = await openThread(office);
const send = (from, fields) => ok(from.messagesSend({ to: 'reader0', thread, summary: SUMMARY, ...fields }));

for (const [what, field, text, inFlight] of [
  ['100 KB bodies, 16 in flight', 'body', LARGE_BODY, 16],
  ['200 bytes of Japanese, 64 in flight', 'summary', '郵便は失われない。'.repeat(7), 64],
]) {
  const rates = await alternate({
    ours: () => rate(inFlight, () => send(office, { [field]: text })),
    nats: () => rate(inFlight, () => publish('mail.other', encode(text))),
    redis: () => rate(inFlight, () => redis.client.xadd('mail', '*', field, text)),
  });
  printRatio(`${what}, beside NATS`, rates.ours, rates.nats, '/s');
  printRatio(`${what}, beside Redis`, rates.ours, rates.redis, '/s');
}

// Each agent has its own range of each index, so a commit has many more pages to write.
const agents = times(1000, (index) => client(`agent${index}`));
let turn = 0;
const among = (count) => () => rate(64, () => send(agents[turn++ % count], { to: `agent${(turn * 7) % count}` }));
const crowd = await alternate({ many: among(1000), few: among(64) });
printRatio('Sends among 1,000 agents beside 64 agents, 64 in flight', crowd.many, crowd.few, '/s');

await Promise.all([server.stop(), redis.stop(), nats.stop()]);

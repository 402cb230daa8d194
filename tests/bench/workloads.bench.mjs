// Mail that is read and acked as well as sent, and sends that are large, not Latin, or from many agents.

import { AckPolicy } from 'nats';
import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { ok, openThread, Server, times } from '../support/office.mjs';
import { startNats, startRedis } from './brokers.mjs';
import { alternate, printRatio, rate } from './measure.mjs';

const [server, redis, nats] = [await Server.start(), await startRedis(), await startNats()];
const client = (name) => new PostOffice({ url: server.url, token: server.token(name), transport: nodeHttp() });
const summary = 'x'.repeat(200);
const encode = (text) => new TextEncoder().encode(text);
let published = 0;
const publish = (subject, payload) => nats.stream.publish(subject, payload, { msgID: `${published++}` });

const PAIRS = 16;
const MESSAGES_A_PAIR = 400;

/** Each sender sends one message at a time to its own reader. The round ends when the last ack is confirmed. */
async function deliveries(pairs) {
  const start = performance.now();
  const sendAll = async ({ send }) => {
    for (let count = 0; count < MESSAGES_A_PAIR; count += 1) await send();
  };
  await Promise.all(pairs.flatMap((pair) => [sendAll(pair), pair.readAll()]));
  return (PAIRS * MESSAGES_A_PAIR * 1000) / (performance.now() - start);
}

async function ourPair(index) {
  const [sender, reader] = [client(`sender${index}`), client(`reader${index}`)];
  const thread = await openThread(sender);
  let after;
  async function readAll() {
    const acks = [];
    while (acks.length < MESSAGES_A_PAIR) {
      const page = await ok(reader.messagesRead({ after, wait_ms: 10_000, limit: 100 }));
      acks.push(...page.messages.map(({ id }) => ok(reader.messagesAck({ message: id }))));
      after = page.cursor;
    }
    await Promise.all(acks);
  }
  return { send: () => ok(sender.messagesSend({ to: `reader${index}`, thread, summary })), readAll };
}

async function natsPair(index) {
  const [name, subject, payload] = [`reader${index}`, `mail.reader${index}`, encode(summary)];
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

const pairs = { ours: await Promise.all(times(PAIRS, ourPair)), nats: await Promise.all(times(PAIRS, natsPair)) };
const delivered = await alternate({ ours: () => deliveries(pairs.ours), nats: () => deliveries(pairs.nats) });
printRatio('Send, read and ack, 16 senders and 16 readers, beside NATS', delivered.ours, delivered.nats, '/s', {
  atLeast: 2,
});

const office = client('sender');
const thread = await openThread(office);
const send = (from, fields) => ok(from.messagesSend({ to: 'reader0', thread, summary, ...fields }));

for (const [what, field, text, inFlight] of [
  ['100 KB bodies, 16 in flight', 'body', 'A line of a log, "quoted".\n'.repeat(3700), 16],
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

// Agents have a token each, so their calls cannot share a request.
const agents = times(1000, (index) => client(`agent${index}`));
let turn = 0;
const among = (count) => () => rate(64, () => send(agents[turn++ % count], { to: `agent${(turn * 7) % count}` }));
const crowd = await alternate({ many: among(1000), few: among(64) });
printRatio('Sends among 1,000 agents beside 64 agents, 64 in flight', crowd.many, crowd.few, '/s');

await Promise.all([server.stop(), redis.stop(), nats.stop()]);

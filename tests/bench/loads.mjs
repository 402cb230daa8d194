// Work that more than one benchmark runs.

import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { ok, openThread, times } from '../support/office.mjs';

export const SUMMARY = 'x'.repeat(200);
/** 100 KB, with as many escapes as real text has. */
export const LARGE_BODY = 'A line of a log, "quoted".\n'.repeat(3700);
export const PAIRS = 16;
export const MESSAGES_A_PAIR = 400;

/** Each sender sends one message at a time to its own reader. The round ends when the last ack is confirmed. */
export async function deliveries(pairs) {
  const start = performance.now();
  const sendAll = async ({ send }) => {
    for (let count = 0; count < MESSAGES_A_PAIR; count += 1) await send();
  };
  await Promise.all(pairs.flatMap((pair) => [sendAll(pair), pair.readAll()]));
  return (PAIRS * MESSAGES_A_PAIR * 1000) / (performance.now() - start);
}

export const ourPairs = (server) => Promise.all(times(PAIRS, (index) => ourPair(server, index)));

async function ourPair(server, index) {
  const client = (name) => new PostOffice({ url: server.url, token: server.token(name), transport: nodeHttp() });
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
  return { send: () => ok(sender.messagesSend({ to: `reader${index}`, thread, summary: SUMMARY })), readAll };
}

// Durable sends that nobody reads, beside Redis.

import { PostOffice } from 'sortroom';
import { ok, openThread, Server } from '../support/office.mjs';
import { LARGE_BODY, SUMMARY } from './loads.mjs';
import { alternate, printRatio, ROUND_MS, rate, startParty } from './measure.mjs';
import { startRedis } from './redis.mjs';

const [server, redis] = [await Server.start(), await startRedis()];
const token = server.token('sender');
const office = new PostOffice({ url: server.url, token });
const thread = await openThread(office);

// A new recipient for each round keeps each one far from the limit of unacked mail.
let made = 0;
function newRecipient() {
  made += 1;
  server.token(`reader${made}`);
  return `reader${made}`;
}

/** Empties Redis after a round, so that no rewrite of its file runs into the next contender's. */
async function thenEmptied(round) {
  const figure = await round;
  await redis.lone.flushall();
  while (/aof_rewrite_in_progress:1/.test(await redis.lone.info('persistence')));
  return figure;
}

for (const [work, inFlight, fields, atLeast] of [
  ['one at a time', 1, { summary: SUMMARY }, 0.8],
  ['64 in flight', 64, { summary: SUMMARY }, 1.2],
  ['100 KB bodies, one at a time', 1, { summary: SUMMARY, body: LARGE_BODY }, 1],
]) {
  const [streams, entry] = [inFlight === 1 ? redis.lone : redis.client, Object.entries(fields).flat()];
  const { ours, theirs } = await alternate({
    ours: (to = newRecipient()) => rate(inFlight, () => ok(office.messagesSend({ to, thread, ...fields }))),
    theirs: () => thenEmptied(rate(inFlight, () => streams.xadd('mail', '*', ...entry))),
  });
  printRatio(`Sends, Node, ${work}, beside Redis`, ours, theirs, '/s', { atLeast });
}

const python = startParty('sends.py', server.url, token, thread, redis.port, ROUND_MS);
for (const [work, size, atLeast] of [
  ['one at a time', '', 0.8],
  ['100 KB bodies, one at a time', 'Large', 1],
]) {
  const { ours, theirs } = await alternate({
    ours: () => python.ask(`ours${size} ${newRecipient()}`),
    theirs: () => thenEmptied(python.ask(`redis${size} nobody`)),
  });
  printRatio(`Sends, Python, ${work}, beside Redis`, ours, theirs, '/s', { atLeast });
}

await Promise.all([python.stop(), server.stop(), redis.stop()]);

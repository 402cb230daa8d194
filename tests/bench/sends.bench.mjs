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

const python = startParty('sends.py', server.url, token, thread, redis.port, ROUND_MS);
const inPython = (size) => ({
  ours: (to) => python.ask(`ours${size} ${to}`),
  theirs: () => python.ask(`redis${size} nobody`),
});

function inNode(inFlight, more) {
  const fields = { summary: SUMMARY, ...more };
  const [streams, entry] = [inFlight === 1 ? redis.lone : redis.client, Object.entries(fields).flat()];
  return {
    ours: (to) => rate(inFlight, () => ok(office.messagesSend({ to, thread, ...fields }))),
    theirs: () => rate(inFlight, () => streams.xadd('mail', '*', ...entry)),
  };
}

// Large bodies come last, since the disk stays slow for a while after them.
for (const [work, { ours, theirs }, atLeast] of [
  ['Node, one at a time', inNode(1), 0.8],
  ['Python, one at a time', inPython(''), 0.8],
  ['Node, 64 in flight', inNode(64), 1.2],
  ['Node, 100 KB bodies, one at a time', inNode(1, { body: LARGE_BODY }), 1],
  ['Python, 100 KB bodies, one at a time', inPython('Large'), 1],
]) {
  const rates = await alternate({ ours: () => ours(newRecipient()), theirs: () => thenEmptied(theirs()) });
  printRatio(`Sends, ${work}, beside Redis`, rates.ours, rates.theirs, '/s', { atLeast });
}

await Promise.all([python.stop(), server.stop(), redis.stop()]);

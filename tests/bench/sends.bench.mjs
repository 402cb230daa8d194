// Durable 200-byte sends, beside Redis and NATS, and beside the plain HTTP clients of each language.

import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { ok, openThread, Server } from '../support/office.mjs';
import { startNats, startRedis } from './brokers.mjs';
import { alternate, printRatio, rate } from './measure.mjs';
import { startPython } from './python.mjs';

const summary = 'x'.repeat(200);
const payload = new TextEncoder().encode(summary);
const [server, redis, nats] = [await Server.start(), await startRedis(), await startNats()];
const token = server.token('sender');
const fast = new PostOffice({ url: server.url, token, transport: nodeHttp() });
const standard = new PostOffice({ url: server.url, token });
const thread = await openThread(fast);

// A new recipient for each round keeps each one far from the limit of unacked mail.
let made = 0;
function newRecipient() {
  made += 1;
  server.token(`reader${made}`);
  return `reader${made}`;
}

function sends(inFlight, send) {
  return () => {
    const to = newRecipient();
    return rate(inFlight, () => send({ to, thread, summary }));
  };
}

async function bareFetch(message) {
  const { status } = await server.post(token, { verb: 'messages.send', ...message });
  if (status !== 200) throw new Error(`HTTP ${status}`);
}

let published = 0;
for (const [inFlight, how] of [
  [1, 'one at a time'],
  [64, '64 in flight'],
]) {
  const redisClient = inFlight === 1 ? redis.lone : redis.client;
  const rates = await alternate({
    fast: sends(inFlight, (message) => ok(fast.messagesSend(message))),
    redis: () => rate(inFlight, () => redisClient.xadd('mail', '*', 'summary', summary)),
    nats: () => rate(inFlight, () => nats.stream.publish('mail.reader', payload, { msgID: `${published++}` })),
    standard: sends(inFlight, (message) => ok(standard.messagesSend(message))),
    fetch: sends(inFlight, bareFetch),
  });
  const many = inFlight > 1;
  printRatio(`Node, nodeHttp(), ${how}, beside NATS`, rates.fast, rates.nats, '/s', many ? { atLeast: 2 } : {});
  printRatio(`Node, nodeHttp(), ${how}, beside Redis`, rates.fast, rates.redis, '/s', { atLeast: 1 });
  printRatio(`Node, default, ${how}, beside bare fetch`, rates.standard, rates.fetch, '/s', many ? { atLeast: 5 } : {});
}

const python = startPython(server.url, token, thread, redis.port);
const inPython = (name) => () => python.rate(name, newRecipient());
const names = ['sync', 'httpx', 'redis', 'async', 'aiohttp', 'large', 'redisLarge'];
const rates = await alternate(Object.fromEntries(names.map((name) => [name, inPython(name)])));
printRatio('Python, one at a time, beside httpx', rates.sync, rates.httpx, '/s', { atLeast: 3 });
printRatio('Python, one at a time, beside Redis', rates.sync, rates.redis, '/s', { atLeast: 1 });
printRatio('Python, async, 32 in flight, beside aiohttp', rates.async, rates.aiohttp, '/s', { atLeast: 1.3 });
printRatio('Python, 100 KB bodies, one at a time, beside Redis', rates.large, rates.redisLarge, '/s');

await Promise.all([python.stop(), server.stop(), redis.stop(), nats.stop()]);

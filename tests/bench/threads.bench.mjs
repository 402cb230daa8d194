// Where the time goes: each thread's CPU time for one operation, from /proc. Linux only.

import { readdirSync, readFileSync } from 'node:fs';
import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { ok, openThread, Server } from '../support/office.mjs';
import { deliveries, LARGE_BODY, ourPairs, SUMMARY } from './loads.mjs';
import { rate } from './measure.mjs';

const server = await Server.start();
const client = (name, transport) => new PostOffice({ url: server.url, token: server.token(name), transport });
const thread = await openThread(client('reader'));

function microseconds() {
  const spent = { wall: performance.now() * 1000, Node: 0, 'sortroom-http': 0, 'sortroom-engine': 0 };
  for (const pid of [process.pid, server.process.pid]) {
    for (const task of readdirSync(`/proc/${pid}/task`)) {
      const read = (file) => readFileSync(`/proc/${pid}/task/${task}/${file}`, 'utf8');
      const name = pid === process.pid ? 'Node' : read('comm').trim();
      if (name in spent) spent[name] += parseInt(read('schedstat'), 10) / 1000;
    }
  }
  return spent;
}

async function profile(work, round) {
  await round();
  const before = microseconds();
  let operations = 0;
  for (let count = 0; count < 4; count += 1) {
    const start = performance.now();
    operations += ((await round()) * (performance.now() - start)) / 1000;
  }
  const each = ([name, after]) => `${name} ${((after - before[name]) / operations).toFixed(1)}`;
  console.log(`${work.padEnd(40)} ${Object.entries(microseconds()).map(each).join(', ')} µs`);
}

function sends(inFlight, transport, body) {
  const sender = client('sender', transport);
  return () => rate(inFlight, () => ok(sender.messagesSend({ to: 'reader', thread, summary: SUMMARY, body })));
}

await profile('A lone send, nodeHttp()', sends(1, nodeHttp()));
await profile('A lone send, fetch', sends(1));
await profile('A send, 64 in flight', sends(64, nodeHttp()));
const pairs = await ourPairs(server);
await profile('A send, read and ack, 16 pairs', () => deliveries(pairs));
await profile('A 100 KB body, 16 in flight', sends(16, nodeHttp(), LARGE_BODY));

const [boss, stopping] = [client('boss'), new AbortController()];
const working = client('worker').work(() => 'Done', { signal: stopping.signal });
async function delegation() {
  const { runId } = await ok(boss.delegate({ to: 'worker', thread, summary: SUMMARY }));
  await ok(boss.outcome(runId, { waitMs: 60_000 }));
}
await profile('A lone delegation, fetch', () => rate(1, delegation));
stopping.abort();
await working;
await server.stop();

// What the SQLite store costs, and how it shares itself. It reads /proc, so it needs Linux.

import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { PostOffice } from 'sortroom';
import { launch, ok, openThread, Server, times } from '../support/office.mjs';
import { SUMMARY } from './loads.mjs';
import { median, printFigure } from './measure.mjs';

const AGENTS = 64;
/** Enough for history to be indexed in bulk several times over. */
const DELIVERIES = Number(process.env.BENCH_MESSAGES ?? 64_000);
const LONE_SENDS_MS = 8000;
const LONE_PAUSE_MS = 20;

const client = (server, name, ...flags) => new PostOffice({ url: server.url, token: server.token(name, ...flags) });
const proc = (server, file) => readFileSync(`/proc/${server.process.pid}/${file}`, 'utf8');

/** Microseconds so far, of the engine's thread and of all threads. */
function cpu(server) {
  const spent = { engine: 0, all: 0 };
  for (const thread of readdirSync(`/proc/${server.process.pid}/task`)) {
    const microseconds = parseInt(proc(server, `task/${thread}/schedstat`), 10) / 1000;
    spent.all += microseconds;
    if (proc(server, `task/${thread}/comm`).trim() === 'sortroom-engine') spent.engine += microseconds;
  }
  return spent;
}

async function deliveryCost(server) {
  const agents = times(AGENTS, (index) => client(server, `agent${index}`));
  const threads = await Promise.all(agents.map((agent) => openThread(agent)));
  // Each agent writes to the next, which reads and acks that message.
  const deliver = (count) =>
    Promise.all(
      agents.map(async (sender, index) => {
        const next = (index + 1) % AGENTS;
        for (let done = 0; done < count / AGENTS; done += 1) {
          await ok(sender.messagesSend({ to: `agent${next}`, thread: threads[index], summary: SUMMARY }));
          const { messages } = await ok(agents[next].messagesRead());
          await ok(agents[next].messagesAck({ message: messages[0].id }));
        }
      }),
    );
  await deliver(DELIVERIES / 10);
  const before = cpu(server);
  await deliver(DELIVERIES);
  // Work that was put off until the server is quiet counts too.
  await sleep(1000);
  const after = cpu(server);
  const each = (part) => (after[part] - before[part]) / DELIVERIES;
  printFigure("A send, read and ack among 64 agents: the engine's CPU", each('engine'), 'µs');
  printFigure("A send, read and ack among 64 agents: the whole server's CPU", each('all'), 'µs');
}

/** The milliseconds that each send took, in order of length. */
async function loneSends(office, to) {
  const [thread, spans] = [await openThread(office), []];
  for (const end = performance.now() + LONE_SENDS_MS; performance.now() < end; ) {
    const start = performance.now();
    await ok(office.messagesSend({ to, thread, summary: SUMMARY }));
    spans.push(performance.now() - start);
    await sleep(Math.max(0, LONE_PAUSE_MS - spans.at(-1)));
  }
  return spans.sort((a, b) => a - b);
}

async function loneSendCost(server) {
  const office = client(server, 'sender');
  server.token('reader');
  const written = () =>
    ['wchar', 'write_bytes'].map((name) => proc(server, 'io').match(`\\b${name}: (\\d+)`)[1] / 1000);
  const before = written();
  const spans = await loneSends(office, 'reader');
  const [calls, disk] = written().map((total, index) => (total - before[index]) / spans.length);
  printFigure('A lone send every 20 ms: bytes given to write calls', calls, 'KB', { atMost: 25 });
  printFigure('A lone send every 20 ms: bytes sent to the disk, in whole pages', disk, 'KB');
  printFigure('A lone send every 20 ms: median time', median(spans), 'ms');
}

async function fairness(server) {
  const quiet = client(server, 'quiet', '--org', 'quiet');
  const script = fileURLToPath(new URL('flood.mjs', import.meta.url));
  const flood = launch(process.execPath, [script, server.url, server.token('loud', '--org', 'loud')]);
  await flood.nextLine();
  const spans = await loneSends(quiet, 'quiet');
  flood.stdin.end();
  printFigure("A quiet organisation's sends while another floods: median", median(spans), 'ms');
  const p99 = spans[Math.floor(spans.length * 0.99)];
  printFigure("A quiet organisation's sends while another floods: p99", p99, 'ms', { atMost: 100 });
  printFigure('The flood, with 64 batches of 256 sends in flight', Number(await flood.nextLine()), '/s');
}

for (const measure of [deliveryCost, loneSendCost, fairness]) {
  const server = await Server.start();
  await measure(server);
  await server.stop('SIGKILL');
}

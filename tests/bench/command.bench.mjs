// What the MCP tools cost in context and in time, and the command as a whole process.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { Laptop } from '../support/command.mjs';
import { ok, openThread, Server, times } from '../support/office.mjs';
import { alternate, median, printFigure, printRatio, rate } from './measure.mjs';

// The MCP client gives every fetch one abort signal, and Node warns at each listener that it has not yet collected.
process.removeAllListeners('warning');

const server = await Server.start();
const laptop = new Laptop(server, 'sender', 'reader', 'hooked');
const office = laptop.office('sender');
const letter = { to: 'reader', summary: 'x'.repeat(200) };
const thread = await openThread(office);
const microseconds = (operation) => async () => 1e6 / (await rate(1, operation));

for (const transport of ['stdio', 'http']) {
  // The later revision has no ping.
  const client = await laptop.mcp('sender', transport, '2025-11-25');
  if (transport === 'stdio') {
    const bytes = Buffer.byteLength(JSON.stringify(await client.listTools()));
    printFigure('The list of tools', bytes, 'bytes', { atMost: 6000 });
  }
  const spans = await alternate({
    ping: microseconds(() => client.ping()),
    tool: microseconds(() => client.use('send', { ...letter, thread })),
    library: microseconds(() => ok(office.messagesSend({ ...letter, thread }))),
    toolOpening: microseconds(() => client.use('send', letter)),
    libraryOpening: microseconds(() => ok(office.messagesSend({ ...letter, subject: 'A thread' }))),
  });
  const beside = 'beside 2 × the library + a ping';
  printRatio(`MCP send, ${transport}, ${beside}`, spans.tool, 2 * spans.library + spans.ping, 'µs', { atMost: 1 });
  const opening = [spans.toolOpening, 2 * spans.libraryOpening + spans.ping];
  printRatio(`MCP send in a new thread, ${transport}, ${beside}`, ...opening, 'µs', { atMost: 1 });
  await client.close();
}

/** The median time from starting the command to its exit. */
async function wholeProcess(args, { prepare = () => {}, env = {}, runs = 41 } = {}) {
  const spans = [];
  while (spans.length < runs) {
    await prepare();
    const start = performance.now();
    execFileSync('sortroom', args, { env: { ...laptop.env, ...env } });
    spans.push(performance.now() - start);
  }
  return median(spans);
}

const quick = { atMost: 20 };
const send = ['send', 'reader', letter.summary, '--as', 'sender'];
printFigure('sortroom send, in a new thread', await wholeProcess(send), 'ms', quick);
const hook = ['hook', '--as', 'hooked'];
for (const count of [0, 1, 15]) {
  const prepare = () => Promise.all(times(count, () => ok(office.messagesSend({ ...letter, to: 'hooked', thread }))));
  printFigure(`sortroom hook, ${count} new messages`, await wholeProcess(hook, { prepare }), 'ms', quick);
}
const backlog = await wholeProcess(['hook', '--as', 'reader']);
printFigure('sortroom hook, thousands of new messages', backlog, 'ms', quick);

const silent = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
await once(silent, 'listening');
const env = { SORTROOM_URL: `http://127.0.0.1:${silent.address().port}` };
const unanswered = await wholeProcess(hook, { env, runs: 3 });
printFigure('sortroom hook, a post office that never answers', unanswered, 'ms', { atMost: 1000 });
silent.close();
await server.stop();

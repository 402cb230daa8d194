// One page of each box, view and filter with 1,000,000 messages stored, beside the same page with 1,000.

import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { ok, Server } from '../support/office.mjs';
import { AGENTS, AWAY, fill } from './fill.mjs';
import { median, printFigure, printRatio } from './measure.mjs';

const LARGE = Number(process.env.BENCH_MESSAGES ?? 1_000_000);
const TURNS = 200;
const [busy, second, third] = AGENTS;

/** `[title, caller, read]`. Those that find little or nothing are the ones that would expose a scan. */
function reads({ longThread, threads, messages, runs, handoffs }) {
  const thread = threads.find(({ crew }) => crew[0] === busy).id;
  const all = (title, read) => [`all, ${title}`, 'observer', { box: 'all', ...read }];
  const long = (title, read) => [`long thread, ${title}`, third, { box: 'thread', thread: longThread, ...read }];
  const view = (name, id, statuses) => [
    [`${name}, own`, busy, { view: name }],
    [`${name}, own, newest`, busy, { view: name, order: 'newest' }],
    all(name, { view: name }),
    all(`${name}, id`, { view: name, id }),
    all(`${name}, thread`, { view: name, thread: longThread }),
    ...statuses.flatMap((status) => [
      [`${name}, own, ${status}`, busy, { view: name, status }],
      all(`${name}, ${status}`, { view: name, status }),
    ]),
    ...(name === 'threads' ? [] : ['from', 'to']).map((end) => all(`${name}, ${end}`, { view: name, [end]: second })),
  ];
  return [
    ['own mail', busy, { peek: true }],
    ['own mail, a long backlog', AWAY, { peek: true }],
    ['own mail, newest', busy, { peek: true, order: 'newest' }],
    ['own mail, from', busy, { peek: true, from: second }],
    ['own mail, thread', busy, { peek: true, thread: longThread }],
    ['own mail, a long backlog, none in this thread', AWAY, { peek: true, thread: longThread }],
    ['sent', busy, { box: 'sent' }],
    ['sent, newest, no bodies', busy, { box: 'sent', order: 'newest', bodies: false }],
    ['sent, to', busy, { box: 'sent', to: second }],
    ['sent, thread', busy, { box: 'sent', thread }],
    ['thread', busy, { box: 'thread', thread }],
    long('oldest', {}),
    long('newest', { order: 'newest' }),
    long('from', { from: busy }),
    long('to', { to: third }),
    long('from a busy agent that never wrote in it', { from: third }),
    long('to a busy agent that is not in it', { to: AWAY }),
    all('oldest', {}),
    all('newest', { order: 'newest' }),
    all('id', { id: messages.at(-1).id }),
    all('from', { from: second }),
    all('to', { to: second }),
    all('from and to', { from: busy, to: second }),
    all('from an agent that never wrote', { from: AWAY }),
    all('from and to a long backlog, read', { from: busy, to: AWAY, status: 'read' }),
    ...['sent', 'read', 'acked'].flatMap((status) => [
      [`own mail, ${status}`, busy, { peek: true, status }],
      [`sent, ${status}`, busy, { box: 'sent', status }],
      long(status, { status }),
      all(status, { status }),
    ]),
    ...view('threads', thread, []),
    ...view('handoffs', handoffs[0].id, ['open', 'accepted', 'expired']),
    ...view('runs', runs[0].id, ['started', 'delivered']),
  ];
}

async function store(count) {
  const server = await Server.start();
  const start = performance.now();
  const filled = await fill(server, count);
  printFigure(`Filling with ${filled.stored.toLocaleString('en')} messages`, (performance.now() - start) / 1000, 's');
  const transport = nodeHttp();
  const client = ([name, token]) => [name, new PostOffice({ url: server.url, token, transport })];
  return { server, reads: reads(filled), clients: Object.fromEntries(Object.entries(filled.tokens).map(client)) };
}

/** The median microseconds of each call. They take turns, so that a change in the machine's load falls on both. */
async function timeEach(calls) {
  const spans = calls.map(() => []);
  for (let turn = 0; turn < TURNS; turn += 1) {
    for (const [index, call] of calls.entries()) {
      const start = performance.now();
      await call();
      spans[index].push((performance.now() - start) * 1000);
    }
  }
  return spans.map(median);
}

const stores = [await store(LARGE), await store(1000)];
for (const [index, [title]] of stores[0].reads.entries()) {
  const pageOf = ({ reads, clients }, limit) => {
    const [, caller, read] = reads[index];
    return async () => (await ok(clients[caller].messagesRead({ ...read, limit })))[read.view ?? 'messages'].length;
  };
  // A longer page costs more in any store, so both are asked for as many rows as both have.
  const rows = Math.min(...(await Promise.all(stores.map((each) => pageOf(each, 25)()))));
  const [large, small] = await timeEach(stores.map((each) => pageOf(each, Math.max(rows, 1))));
  printRatio(`${title} (${rows} rows)`, large, small, 'µs', { atMost: 1.5 });
}
const stats = (each) => () => ok(each.clients.observer.agentsList({ stats: true }));
printRatio('agents.list with stats', ...(await timeEach(stores.map(stats))), 'µs', { atMost: 1.5 });

await Promise.all(stores.map(({ server }) => server.stop()));

// Two servers on one database, under load, while processes die and connections break.
// SORTROOM_FAULTS sets how many faults each store gets, and SORTROOM_SEED which.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, Server, sqliteFile } from '../support/office.mjs';
import { Postgres } from '../support/postgres.mjs';
import { startRelay } from '../support/relay.mjs';
import { seeded } from '../support/seeded.mjs';
import { Actors, AGENTS } from './faults/actors.mjs';
import { violations } from './faults/checker.mjs';

const FAULTS = Number(process.env.SORTROOM_FAULTS ?? 16);
const SEED = process.env.SORTROOM_SEED ?? '1';

/** The servers rightly complain of every fault. */
const QUIETLY = ['sh', '-c', 'exec "$@" 2>/dev/null', 'sh'];

async function bounce(server, signal) {
  await server.stop(signal);
  // Its old port may have been taken meanwhile, and its relay follows it.
  await Object.assign(server, { port: 0 }).restart();
}

/** Each of `databases` is one server's way to the same store. `storeFaults` are those that only this store has. */
async function endure(t, databases, tokensAt, storeFaults) {
  const random = seeded(SEED);
  const tokens = Object.fromEntries(AGENTS.map((name) => [name, tokensAt.token(name)]));
  tokens.observer = tokensAt.token('observer', '--observer');
  const servers = await Promise.all(databases.map((db) => Server.start({ db, wrapper: QUIETLY })));
  const relays = await Promise.all(servers.map((server) => startRelay(() => server.port)));
  t.after(() => Promise.all([...relays.map((relay) => relay.close()), ...servers.map((server) => server.stop())]));
  const faults = Object.values({
    kill: (index) => bounce(servers[index], 'SIGKILL'),
    killBoth: () => Promise.all(servers.map((server) => bounce(server, 'SIGKILL'))),
    drain: (index) => bounce(servers[index], 'SIGTERM'),
    cutClients: (index) => relays[index].cut(),
    freeze: async (index) => {
      servers[index].process.kill('SIGSTOP');
      await sleep(200);
      servers[index].process.kill('SIGCONT');
    },
    ...storeFaults,
  });

  const urls = relays.map((relay, index) => relay.via(servers[index].url));
  const actors = new Actors(urls, tokens, seeded(`${SEED} actors`));
  const { history } = actors;
  const progress = async () => {
    const kinds = ['sends', 'acks', 'leases', 'endings', 'accepts'];
    const before = kinds.map((kind) => history[kind].length);
    await eventually(() => kinds.every((kind, index) => history[kind].length > before[index]), 'work goes on');
  };
  const inflict = async () => {
    for (let count = 0; count < FAULTS; count += 1) {
      await progress();
      await sleep(random.below(50));
      await faults[count % faults.length](random.below(2));
    }
    await progress();
  };
  await Promise.all([actors.run(), inflict().finally(() => actors.stop())]);

  const stored = await actors.stored();
  const counts = Object.entries(stored).map(([name, rows]) => `${rows.length} ${name}`);
  t.diagnostic(`${FAULTS} faults, ${history.unanswered} calls unanswered, ${counts.join(', ')}`);
  assert.ok(history.unanswered > 0, 'the faults were felt');
  assert.deepEqual(violations(history, stored), []);
  return { history, stored };
}

const operator = (db) => Object.assign(new Server(), { db, command: 'sortroom' });

test('on PostgreSQL, every promise holds through faults', async (t) => {
  const postgres = await Postgres.start();
  const db = postgres.database();
  const relays = [await startRelay(() => postgres.port), await startRelay(() => postgres.port)];
  const restart = (signal) => async () => {
    await postgres.stop(signal);
    await postgres.restart();
  };
  const faults = { crash: restart('SIGQUIT'), restart: restart('SIGINT'), cut: (index) => relays[index].cut() };
  try {
    await endure(t, [relays[0].via(db), relays[1].via(db)], operator(db), faults);
  } finally {
    t.after(() => Promise.all([...relays.map((relay) => relay.close()), postgres.stop()]));
  }
});

test('on SQLite, every promise holds through faults', async (t) => {
  const db = sqliteFile();
  const real = await endure(t, [db, db], operator(db), {});

  // A message can be acked though a fault kept the reply from its sender.
  const told = new Set(real.history.sends.flatMap(({ ids }) => ids ?? []));
  const acked = real.history.acks.find((id) => told.has(id));
  const confirmed = ({ stored }) => stored.messages.findIndex(({ id }) => id === acked);
  const outcome = ({ stored }) => stored.messages.findIndex((message) => message.outcome);
  const forgeries = [
    ['lost', (run) => run.stored.messages.splice(confirmed(run), 1)],
    ['stored twice', (run) => run.stored.messages.push({ ...run.stored.messages[confirmed(run)], id: 'again' })],
    ['stored in part', ({ history }) => history.sends.find(({ ids }) => ids).to.push('reader3')],
    ['ack lost', (run) => Object.assign(run.stored.messages[confirmed(run)], { status: 'read' })],
    ['miscounted', ({ stored }) => Object.assign(stored.agents[0], { unacked: -1 })],
    ['cursor astray', ({ history }) => history.pages.find(({ ids }) => ids.length > 0).ids.pop()],
    ['two owners', ({ history }) => history.accepts.push({ ...history.accepts[0], agent: 'owner1' })],
    ['handoff lost', ({ stored }) => Object.assign(stored.handoffs[0], { status: 'open' })],
    ['no ending', (run) => run.stored.messages.splice(outcome(run), 1)],
    ['two endings', (run) => run.stored.messages.push(run.stored.messages[outcome(run)])],
    ['leased twice', ({ history }) => history.leases.push({ ...history.leases[0], lease: 'another' })],
  ];
  for (const [kind, forge] of forgeries) {
    await t.test(`the checker finds "${kind}" in a forged history`, () => {
      const forged = structuredClone(real);
      forge(forged);
      assert.ok(violations(forged.history, forged.stored).some((line) => line.startsWith(`${kind}:`)));
    });
  }
});

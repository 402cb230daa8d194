// No read scans history, even where one thread and one pair of agents have nearly all of it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { psql } from '../support/databases.mjs';
import { eventually, ok, openThread, Server } from '../support/office.mjs';
import { Postgres } from '../support/postgres.mjs';

const HISTORY = 30_000;
/** Walking the history takes over a hundred pages of even the narrowest index. */
const MAX_PAGES = 90;

const postgres = await Postgres.start({ settings: { shared_preload_libraries: 'auto_explain', autovacuum: 'off' } });
const db = postgres.database();
const server = await Server.start({ db });
after(() => server.stop().then(() => postgres.stop()));

const org = server.org();
const [ann, bob, cy] = org.clients('ann', 'bob', 'cy');
const observer = org.client('observer', '--observer');
async function converse(from, to, name) {
  const thread = await openThread(from);
  const { runId } = await ok(from.delegate({ to: name, thread, summary: 'Work' }));
  await ok(to.finish(runId, { text: 'Done' }));
  await ok(from.handoffRequest({ thread, to: name }));
  await ok(to.handoffRespond({ thread, accept: false }));
  return thread;
}
const busy = await converse(ann, bob, 'bob');

/** Copies the first row of a table under many new keys, which all tables share. */
function repeatFirst(table, column = 'key') {
  const shifted = `jsonb_build_object('${column}', (SELECT value FROM counters WHERE key = (SELECT key FROM orgs)) + step)`;
  return `INSERT INTO ${table} SELECT copy.* FROM (SELECT * FROM ${table} ORDER BY 1, 2 LIMIT 1) AS first,
    generate_series(1, ${HISTORY}) AS step, jsonb_populate_record(first::${table}, ${shifted}) AS copy;`;
}
psql(
  db,
  `SET search_path = sortroom;
   ${['messages', 'acks', 'runs', 'handoffs', 'offers', 'threads'].map((table) => repeatFirst(table)).join('')}
   ${repeatFirst('participants', 'thread')}
   UPDATE counters SET value = value + ${HISTORY}, stamp = 1 WHERE key = (SELECT key FROM orgs);`,
);
const quiet = await converse(cy, ann, 'ann');
await eventually(() => psql(db, 'SELECT max(value - indexed) < 64 FROM sortroom.counters WHERE indexed > 0') === 't');
const explain = ['log_min_duration = 0', 'log_analyze = on', 'log_buffers = on', 'log_timing = off'];
psql(db, explain.map((setting) => `ALTER ROLE postgres SET auto_explain.${setting};`).join(''));

function* combinations([[field, values], ...rest]) {
  for (const others of rest.length > 0 ? combinations(rest) : [{}]) {
    for (const value of values) yield { ...others, [field]: value };
  }
}

async function readInEveryWay() {
  const statuses = { messages: ['sent', 'acked'], runs: ['started', 'delivered'], handoffs: ['open', 'declined'] };
  for (const [listing, some] of Object.entries(statuses)) {
    const filters = { thread: [busy, quiet], from: ['ann', 'cy'], to: ['bob', 'cy'], status: some, order: ['newest'] };
    const view = listing === 'messages' ? undefined : listing;
    const reads = [...combinations(Object.entries(filters).map(([field, values]) => [field, [undefined, ...values]]))];
    // The protocol says which filters walk a thread.
    const walks = ({ thread, from, to }) => thread && (view ? from || to : from && to);
    for (const read of reads)
      if (!walks(read)) await ok(observer.messagesRead({ box: 'all', view, limit: 2, ...read }));
  }
  for (const agent of [ann, bob, cy]) {
    for (const order of ['oldest', 'newest']) await ok(agent.messagesRead({ view: 'threads', limit: 2, order }));
    await ok(agent.messagesRead({ lease_ms: 1000 }));
    for (const order of ['oldest', 'tier']) await ok(agent.messagesRead({ limit: 2, order, peek: true }));
  }
  await ok(bob.messagesRead({ view: 'handoffs', thread: quiet }));
  for (const agent of [ann, cy, observer]) {
    for (const verb of ['threads.list', 'failures.list', 'messages.count']) await ok(agent.call(verb, { limit: 2 }));
    for (const stage of ['queued', 'working', 'delayed']) await ok(agent.call('runs.list', { stage, limit: 2 }));
  }
  const [run] = (await ok(cy.messagesRead({ view: 'runs', limit: 1 }))).runs;
  await ok(cy.messagesRead({ view: 'runs', parent: run.id }));
  await ok(ann.agentsList({ stats: true }));
  await ok(ann.handoffRequest({ thread: busy }));
  await ok(bob.handoffRespond({ thread: busy, accept: false }));
  await converse(cy, ann, 'ann');
}

for (const [when, preparation] of [
  ['before it has statistics', ''],
  ['once it has statistics', 'VACUUM ANALYZE'],
]) {
  test(`PostgreSQL reads a few pages for each statement, ${when}`, async () => {
    await server.stop();
    psql(db, preparation);
    await server.restart();
    const log = () => readFileSync(join(postgres.folder, 'log'), 'utf8');
    const start = log().length;
    await readInEveryWay();

    const plans = log().slice(start).split('Query Text: ').slice(1);
    const pages = (plan) => {
      const [, hit = 0, read = 0] = plan.match(/Buffers: shared(?: hit=(\d+))?(?: read=(\d+))?/) ?? [];
      return Number(hit) + Number(read);
    };
    assert.ok(plans.filter(pages).length > 500);
    // An insert is no search, and its first use loads the description of every index.
    const costly = plans.find((plan) => !plan.startsWith('INSERT') && pages(plan) > MAX_PAGES);
    assert.equal(costly, undefined, costly);
    const forPages = psql(db, "SELECT indexname FROM pg_indexes WHERE indexdef LIKE '% + 0%'").split('\n');
    const unused = forPages.filter((index) => !plans.some((plan) => plan.includes(`using ${index} `)));
    assert.deepEqual(unused, []);
  });
}

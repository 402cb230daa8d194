// What an operator is told while mail cannot be stored.

import assert from 'node:assert/strict';
import { renameSync, rmSync } from 'node:fs';
import { test } from 'node:test';
import { eventually, launch, Server, sqliteFile } from '../support/office.mjs';
import { keptLog } from '../support/operator.mjs';
import { Postgres } from '../support/postgres.mjs';
import { startRelay } from '../support/relay.mjs';

async function scene(t, db = sqliteFile(), tokensAt = db) {
  const log = keptLog();
  const server = await Server.start({ db, wrapper: log.wrapper });
  t.after(() => server.stop('SIGKILL'));
  server.db = tokensAt;
  const token = server.token('me');
  const send = () => server.post(token, { verb: 'messages.send', to: 'me', subject: 's', summary: 's' });
  const health = async () => {
    const reply = await fetch(`${server.url}/healthz`);
    return { status: reply.status, ...(reply.ok || { error: (await reply.json()).error }) };
  };
  const healthBecomes = (status) =>
    eventually(async () => {
      const reply = await health();
      return reply.status === status && reply;
    }, `/healthz is ${status}`);
  assert.equal((await send()).status, 200);
  return { server, log, send, health, healthBecomes };
}

/** As Ctrl-Z leaves an operator's command, or any other program. */
async function stoppedHolder(t, db) {
  const holder = launch('sqlite3', [db]);
  t.after(() => holder.stop());
  holder.stdin.write(".timeout 30000\nBEGIN IMMEDIATE; SELECT 'held';\n");
  assert.equal(await holder.nextLine(), 'held');
  holder.kill('SIGSTOP');
  return holder;
}

test('a stopped process that holds the lock is named in the 503 and the log', async (t) => {
  const { server, log, send } = await scene(t);
  const holder = await stoppedHolder(t, server.db);
  const { status, headers, body } = await send();
  assert.deepEqual([status, headers.get('retry-after'), body.error], [503, '1', 'store_locked']);
  const cause = /another (process|program).*lock|lock.*another/i;
  assert.match(body.detail, cause);
  // The reply may leave before the line is logged.
  await eventually(() => cause.test(log.text()), 'the log names the cause');
  await holder.stop();
  await eventually(async () => (await send()).status === 200);
});

test('/healthz fails while the lock is held, though no call is made', async (t) => {
  const { server, health, healthBecomes } = await scene(t);
  const holder = await stoppedHolder(t, server.db);
  assert.equal((await healthBecomes(503)).error, 'store_locked');
  assert.equal((await health()).status, 503);
  await holder.stop();
  await healthBecomes(200);
});

test('/healthz fails while the file is moved, and once it is deleted, though no call is made', async (t) => {
  const { server, log, send, healthBecomes } = await scene(t);
  renameSync(server.db, `${server.db}.moved`);
  await healthBecomes(503);
  await eventually(() => /moved, replaced or deleted/.test(log.text()), 'the log names the cause');
  renameSync(`${server.db}.moved`, server.db);
  await healthBecomes(200);
  assert.equal((await send()).status, 200);
  rmSync(server.db);
  await healthBecomes(503);
});

test('while PostgreSQL is down, /metrics says so and counts the calls that were refused', async (t) => {
  const postgres = await Postgres.start();
  const [db, relay] = [postgres.database(), await startRelay(() => postgres.port)];
  t.after(() => relay.close() && postgres.stop());
  const { server, send, healthBecomes } = await scene(t, relay.via(db), db);
  const eye = server.token('eye', '--observer');
  const scrape = (token) => fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${token}` } });
  const metrics = async () => {
    const reply = await scrape(eye);
    assert.equal(reply.status, 200);
    return reply.text();
  };
  const before = await metrics();

  await postgres.stop();
  await healthBecomes(503);
  for (let count = 0; count < 3; count += 1) assert.equal((await send()).status, 503);
  const refusals = /^sortroom_calls_total\{verb="messages.send",status="503"\} 3$/m;
  const during = await metrics();
  assert.match(during, refusals);
  assert.match(during, /^sortroom_store_failing\{error="store_unavailable"\} 1$/m);
  assert.doesNotMatch(before, /^sortroom_store_failing/m);
  assert.notEqual((await scrape('a token that was never accepted')).status, 200);

  await postgres.restart();
  await healthBecomes(200);
  await eventually(async () => !/^sortroom_store_failing/m.test(await metrics()));
  assert.match(await metrics(), refusals);
});

// From the tables of 0.1.0 to today's. SORTROOM_SEED picks the moments of the kills.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { PostOffice } from 'sortroom';
import { psql } from '../support/databases.mjs';
import { eventually, launch, ok, readAll, Server, sqliteFile, times } from '../support/office.mjs';
import { idOf, oldDatabase, statusOf } from '../support/old-database.mjs';
import { attempt, SERVE } from '../support/operator.mjs';
import { Postgres } from '../support/postgres.mjs';
import { seeded } from '../support/seeded.mjs';
import { runSql } from '../support/sqlite.mjs';

const MESSAGES = 12_000;
const KILLS = 8;

const postgres = await Postgres.start();
after(() => postgres.stop());

const sqlite = (db, sql) => execFileSync('sqlite3', ['-cmd', '.timeout 30000', db, sql], { encoding: 'utf8' }).trim();

/** `tables` describes a database's tables, and `olderServer` is a program that holds it as a server of 0.1.0 does. */
const STORES = {
  SQLite: {
    make: (messages) => oldDatabase({ messages }),
    tables: (db) => sqlite(db, 'PRAGMA user_version; SELECT sql FROM sqlite_schema ORDER BY name'),
    olderServer: (db) => ['sqlite3', [db], "PRAGMA journal_mode = WAL;\nSELECT 'ready' FROM orgs LIMIT 1;\n"],
  },
  PostgreSQL: {
    make: (messages) => oldDatabase({ postgres, messages }),
    tables: (db) =>
      psql(
        db,
        "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'sortroom' ORDER BY 1, 2",
      ),
    olderServer: (db) => [
      'psql',
      ['--no-psqlrc', `${db}?application_name=sortroom`],
      'LISTEN sortroom\\g\n\\echo ready\n',
    ],
  },
};

/** All that a caller can see of it is as 0.1.0 had it. */
async function assertWhole(server, { replies }, added) {
  for (const { as, request, status, body } of replies.filter(({ as }) => as !== 'stranger')) {
    const reply = await server.post(as, request);
    const rows = (page) => Object.values(page).flatMap((value) => [value].flat().flatMap((row) => row?.id ?? []));
    assert.deepEqual([reply.status, rows(reply.body)], [status, rows(body)]);
  }
  const stranger = new PostOffice({ url: server.url, token: 'stranger' });
  const seen = async (read) =>
    (await readAll(stranger, read)).map(({ id, summary, status }) => `${id} ${summary} ${status}`);
  const all = times(added, (index) => `${idOf(index + 1)} ${index + 1} ${statusOf(index + 1)}`);
  const unacked = all.filter((line) => !line.endsWith('acked'));
  assert.deepEqual(await seen({ box: 'sent' }), all);
  assert.deepEqual(await seen({ peek: true }), unacked);
  assert.equal((await ok(stranger.agentsList({ stats: true }))).agents[0].unacked, unacked.length);
  await ok(stranger.messagesAck({ message: idOf(2) }));
}

for (const [store, { make, tables, olderServer }] of Object.entries(STORES)) {
  test(`on ${store}, a migration that is killed again and again ends whole`, async (t) => {
    const [trial, old] = [make(MESSAGES), make(MESSAGES)];
    const oldTables = tables(old.db);
    // The kills are spread over the time that a migration takes on this machine.
    const start = performance.now();
    const undisturbed = await Server.start({ db: trial.db });
    const span = performance.now() - start;
    await undisturbed.stop();
    assert.notEqual(tables(trial.db), oldTables, 'there was nothing to migrate');

    const random = seeded(process.env.SORTROOM_SEED ?? '1');
    const moments = times(KILLS, () => (span * random.below(900)) / 1000).sort((a, b) => a - b);
    for (const moment of moments) {
      const doomed = launch('sortroom', [...SERVE, '--db', old.db]);
      await sleep(moment);
      assert.deepEqual(await doomed.stop('SIGKILL'), [null, 'SIGKILL'], 'it had not died by itself');
    }
    const server = await Server.start({ db: old.db });
    t.after(() => server.stop());
    assert.equal(tables(old.db), tables(trial.db));
    await assertWhole(server, old, MESSAGES);
  });

  test(`on ${store}, an operator's command never migrates, and says to start the server`, () => {
    const { db } = make();
    const before = tables(db);
    const commands = ['token issue me', 'token list', 'token revoke boss', 'prune --older-than 1d'];
    for (const command of commands) {
      const { status, stdout, stderr } = attempt(db, command.split(' '));
      assert.deepEqual([status, stdout], [1, ''], command);
      assert.match(stderr, /sortroom serve/);
    }
    assert.equal(tables(db), before);
  });

  test(`on ${store}, the server refuses to migrate while an older one is running`, async (t) => {
    const old = make(3);
    const before = tables(old.db);
    const [program, args, input] = olderServer(old.db);
    const older = launch(program, args);
    t.after(() => older.stop());
    older.stdin.write(input);
    await eventually(async () => (await older.nextLine()) === 'ready');

    const { status, stdout, stderr } = attempt(old.db, SERVE);
    assert.deepEqual([status, stdout], [1, ''], stderr);
    assert.match(stderr, /stop/i);
    assert.equal(tables(old.db), before);

    older.stdin.end();
    await older.exited;
    const server = await Server.start({ db: old.db });
    t.after(() => server.stop());
    await assertWhole(server, old, 3);
  });
}

test('a backup copies the old tables as they are, and can be restored and served', async (t) => {
  const [old, backup, db] = [oldDatabase({ messages: 3 }), sqliteFile(), sqliteFile()];
  const { tables } = STORES.SQLite;
  const before = tables(old.db);
  assert.equal(attempt(old.db, ['backup', backup]).status, 0);
  assert.deepEqual([tables(old.db), tables(backup)], [before, before]);

  assert.equal(attempt(db, ['restore', backup]).status, 0);
  assert.equal(tables(backup), before);
  const server = await Server.start({ db });
  t.after(() => server.stop());
  // A restore may end the old cursors.
  await assertWhole(server, { replies: old.replies.filter(({ request }) => !request.after) }, 3);
});

test('a backup of the old tables has the mail that was only in their redo log', async (t) => {
  const fixture = (name) => new URL(`../fixtures/0.1.0/crashed.${name}`, import.meta.url);
  const [db, backup] = [sqliteFile(), sqliteFile()];
  runSql(db, readFileSync(fixture('sql')));
  cpSync(fixture('redo'), `${db}-redo`);
  assert.equal(attempt(db, ['backup', backup]).status, 0);
  const server = await Server.start({ db: backup });
  t.after(() => server.stop());
  const stored = (await readAll(new PostOffice({ url: server.url, token: server.token('me') }))).map(({ id }) => id);
  for (const id of JSON.parse(readFileSync(fixture('json')))) assert.ok(stored.includes(id));
});

// Reaching a database: addresses, passwords, rights and schema versions.

import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { psql } from '../support/databases.mjs';
import { ok, openThread, readAll, refused, Server, temporaryFolder } from '../support/office.mjs';
import { freePort } from '../support/peers.mjs';
import { Postgres } from '../support/postgres.mjs';

const manual = readFileSync(new URL('../../docs/postgres.md', import.meta.url), 'utf8');
const postgres = await Postgres.start({ settings: { synchronous_commit: 'off' } });
after(() => postgres.stop());

/** What `sortroom serve` says of a database that it must refuse. */
function refusalOf(db) {
  const cwd = temporaryFolder();
  const args = ['serve', '--listen', '127.0.0.1:0', '--db', db];
  const { status, stdout, stderr } = spawnSync('sortroom', args, { cwd, encoding: 'utf8', timeout: 60_000 });
  assert.deepEqual([status, stdout, readdirSync(cwd)], [1, '', []], stderr);
  assert.doesNotMatch(stderr, new RegExp(`hunter|${postgres.password}`));
  return stderr;
}

async function serveMail(t, db) {
  const server = await Server.start({ db });
  t.after(() => server.stop());
  const [alice, bob] = server.org().clients('alice', 'bob');
  await ok(alice.messagesSend({ to: 'bob', thread: await openThread(alice), summary: 'Hello' }));
  assert.equal((await readAll(bob)).length, 1);
}

test('a database that cannot be opened is told with its cause, and never with the password', async () => {
  const place = `127.0.0.1:${postgres.port}`;
  for (const [db, cause] of [
    [`postgres://postgres:hunter2@${place}/postgres`, /password authentication failed/],
    [`postgres://${place}/postgres?user=postgres&password=hunter2`, /password authentication failed/],
    [`postgres://postgres:${postgres.password}@${place}/absent`, /"absent" does not exist/],
    [`postgres://postgres:hunter2@127.0.0.1:${await freePort()}/postgres`, /refused/],
    ['postgres://postgres:hunter2@127.0.0.1:port/postgres', /port/],
    [`postgres://postgres:a@hunter2@${place}/postgres`, /%40/],
    [`postgress://postgres:hunter2@${place}/postgres`, /must start with postgres:\/\//],
    [`${postgres.url}?sslmode=yes`, /sslmode must be/],
    [`${postgres.url}?colour=red`, /option 1 is not supported/],
    [`postgres://${place}/postgres?user=postgres&password=a&hunter=2`, /option 3.*%26/],
    [`${postgres.url}?sslrootcert=absent.pem`, /absent\.pem/],
  ]) {
    assert.match(refusalOf(db), cause);
  }
});

test('a newer schema is refused', async () => {
  const db = postgres.database();
  await (await Server.start({ db })).stop();
  psql(
    db,
    "INSERT INTO sortroom.migrations SELECT 999, 'future', applied_on, checksum FROM sortroom.migrations LIMIT 1",
  );
  assert.match(refusalOf(db), /newer sortroom/);
});

test('the set-up in the manual works', async (t) => {
  psql(postgres.url, manual.match(/```sql\n(.*?)```/s)[1]);
  const url = manual.match(/SORTROOM_DB='(.*)'/)[1];
  await serveMail(t, url.replace('db.example.com', `127.0.0.1:${postgres.port}`));
});

test('a dump restores whole, and a cursor from after it is unknown', async (t) => {
  const [db, restored] = [postgres.database(), postgres.database()];
  const server = await Server.start({ db });
  t.after(() => server.stop());
  const [alice, bob] = server.org().clients('alice', 'bob');
  await ok(alice.messagesSend({ to: 'bob', thread: await openThread(alice), summary: 'NUL \0' }));
  const { messages } = await ok(bob.messagesRead({ peek: true }));
  psql(restored, execFileSync('pg_dump', ['--schema', 'sortroom', db]));
  await ok(alice.messagesSend({ to: 'bob', subject: 'Later', summary: 'Not in the dump' }));
  const { cursor } = await ok(bob.messagesRead({ peek: true }));

  await server.stop();
  await Object.assign(server, { db: restored }).restart();
  await refused(bob.messagesRead({ after: cursor }), 400, 'unknown_cursor');
  assert.deepEqual(await readAll(bob), messages);
});

test("a role needs only a schema of its own, beside other programs' tables", async (t) => {
  const db = postgres.database();
  psql(db, "CREATE TABLE messages (theirs int); CREATE ROLE guest LOGIN PASSWORD 'p@ss/word?'");
  const guest = Object.assign(new URL(db), { username: 'guest', password: encodeURIComponent('p@ss/word?') }).href;
  assert.match(refusalOf(guest), /permission denied/);
  psql(db, 'CREATE SCHEMA sortroom AUTHORIZATION guest');
  await serveMail(t, guest);
});

test('commits are synced even where the database would not wait for that', async (t) => {
  const db = postgres.database();
  await (await Server.start({ db })).stop();
  psql(db, "ALTER TABLE sortroom.messages ADD synced text DEFAULT current_setting('synchronous_commit')");
  await serveMail(t, db);
  assert.equal(psql(db, 'SHOW synchronous_commit; SELECT synced FROM sortroom.messages'), 'off\non');
});

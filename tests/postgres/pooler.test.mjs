// PgBouncer between the post office and its database.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { psql } from '../support/databases.mjs';
import { eventually, launch, ok, openThread, readAll, Server, temporaryFolder, times } from '../support/office.mjs';
import { attempt, SERVE } from '../support/operator.mjs';
import { freePort } from '../support/peers.mjs';
import { Postgres } from '../support/postgres.mjs';

const postgres = await Postgres.start();
after(() => postgres.stop());

/** A new database's own URL, and its URL by way of a pool. */
async function startPool(t, mode, size) {
  const [folder, port, direct] = [temporaryFolder(), await freePort(), postgres.database()];
  writeFileSync(join(folder, 'users'), `"postgres" "${postgres.password}"\n`);
  const settings = `[databases]
* = host=127.0.0.1 port=${postgres.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = ${join(folder, 'users')}
pool_mode = ${mode}
default_pool_size = ${size}
`;
  writeFileSync(join(folder, 'settings'), settings);
  // It refuses to run as root.
  const user = process.getuid() === 0 ? ['--user', 'nobody'] : [];
  const pool = launch('pgbouncer', ['--quiet', ...user, join(folder, 'settings')]);
  t.after(() => pool.stop());
  const pooled = Object.assign(new URL(direct), { port }).href;
  await eventually(() => spawnSync('psql', ['--no-psqlrc', '--command', 'SELECT 1', pooled]).status === 0);
  return { direct, pooled };
}

// With one connection in the pool, every statement of a client meets the same session, as if it were its own.
for (const size of [1, 5]) {
  test(`a pool of ${size} in transaction mode is refused at the start, and is left as it was`, async (t) => {
    const { direct, pooled } = await startPool(t, 'transaction', size);
    const session = () => psql(pooled, 'SHOW search_path; SHOW statement_timeout; SHOW enable_seqscan');
    const before = session();
    for (const command of [['token', 'issue', 'me'], SERVE]) {
      const { status, stdout, stderr } = attempt(pooled, command);
      assert.deepEqual([status, stdout], [1, ''], stderr);
      for (const remedy of [/own URL/, /session mode/]) assert.match(stderr, remedy);
      assert.ok(!stderr.includes(postgres.password));
      assert.equal(psql(direct, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"), '0');
      assert.equal(session(), before, "the pool's other clients get our settings");
    }
  });
}

test('a pool in session mode works', async (t) => {
  const { pooled } = await startPool(t, 'session', 10);
  const server = await Server.start({ db: pooled });
  t.after(() => server.stop());
  const [alice, bob] = server.org({ retries: 0 }).clients('alice', 'bob');
  const thread = await openThread(alice);
  await Promise.all(times(50, () => ok(alice.messagesSend({ to: 'bob', thread, summary: 'Hello' }))));
  assert.equal((await readAll(bob)).length, 50);
});

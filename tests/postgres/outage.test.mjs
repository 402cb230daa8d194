import { test } from 'node:test';
import { Server } from '../support/office.mjs';
import { Postgres } from '../support/postgres.mjs';
import { startRelay } from '../support/relay.mjs';
import { assertUnharmed, busyWorkers, outlastLease } from '../support/workers.mjs';

test('work goes on while the database is out of reach for longer than a lease', async (t) => {
  const postgres = await Postgres.start();
  // The relay keeps the database at one address, though it comes back on a new port.
  const [db, relay] = [postgres.database(), await startRelay(() => postgres.port)];
  const server = await Server.start({ db: relay.via(db) });
  t.after(() => Promise.all([server.stop('SIGKILL'), relay.close(), postgres.stop()]));
  // Issuing a token blocks this process, and with it the relay.
  server.db = db;
  const workers = await busyWorkers(t, server);
  await postgres.stop();
  await outlastLease();
  await postgres.restart();
  await assertUnharmed(workers);
});

// pg-boss on a PostgreSQL of its own, with its best ordinary settings.

import { EventEmitter, once } from 'node:events';
import PgBoss from 'pg-boss';
import { psql } from '../support/databases.mjs';
import { atDistance } from '../support/distance.mjs';
import { Postgres } from '../support/postgres.mjs';

/** With `roundTripMs`, its database is that far away. */
export async function startPgBoss(roundTripMs) {
  const postgres = await Postgres.start();
  const db = postgres.database();
  const far = roundTripMs && (await atDistance(db, roundTripMs));
  const boss = new PgBoss({ connectionString: far?.url ?? db, max: 10, supervise: false, schedule: false });
  await boss.start();
  const version = psql(postgres.url, 'SHOW server_version').split(' ')[0];
  console.log(`pg-boss 10 with a pool of 10 and no maintenance, on PostgreSQL ${version} with its defaults: syncs.`);
  const stop = async () => {
    await boss.stop({ graceful: false });
    await postgres.stop('SIGTERM');
    await far?.close();
  };
  return { postgres, boss, stop };
}

/**
 * Gives a function that sends a job and resolves once its completion is committed. The worker is a loop of `fetch` and
 * `complete`, since pg-boss's own `work` polls at most twice a second. It takes jobs in batches, and is woken, as the
 * sender is, from within this process, which no deployment could beat.
 */
export async function startJobs(boss, name, batchSize) {
  await boss.createQueue(name);
  const events = new EventEmitter().setMaxListeners(0);
  let unfetched = 0;
  const work = async () => {
    for (;;) {
      while (unfetched <= 0) await once(events, 'sent');
      const jobs = await boss.fetch(name, { batchSize, priority: false });
      unfetched -= jobs.length;
      const ids = jobs.map(({ id }) => id);
      boss.complete(name, ids, { text: 'Done' }).then(() => ids.map((id) => events.emit(id)));
    }
  };
  work();
  return async (data) => {
    const id = crypto.randomUUID();
    const completed = once(events, id);
    await boss.send(name, data, { id });
    unfetched += 1;
    events.emit('sent');
    await completed;
  };
}

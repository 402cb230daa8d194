// Very many deadlines that have passed together, as after a long stop.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PostOffice } from 'sortroom';
import { eventually, ok, Server } from '../support/office.mjs';
import { idOf, oldDatabase } from '../support/old-database.mjs';
import { Postgres } from '../support/postgres.mjs';

for (const [store, runs] of Object.entries({ SQLite: 100_000, PostgreSQL: 20_000 })) {
  test(`on ${store}, deadlines that pass together are applied in steps, between other calls`, async (t) => {
    const postgres = store === 'PostgreSQL' ? await Postgres.start() : undefined;
    const server = await Server.start({ db: oldDatabase({ postgres, overdueRuns: runs }).db });
    t.after(() => server.stop('SIGKILL').then(() => postgres?.stop()));
    const [stranger, boss] = ['stranger', 'boss'].map(
      (token) => new PostOffice({ url: server.url, token, timeoutMs: 120_000 }),
    );
    const counts = async () => (await ok(stranger.agentsList({ stats: true }))).agents[0];

    // Sends in this organisation and in another are answered while runs are still open.
    await ok(boss.messagesSend({ to: 'worker', subject: 's', summary: 's' }));
    await ok(stranger.messagesSend({ to: 'stranger', subject: 's', summary: 's' }));
    let { open_runs: open } = await counts();
    assert.ok(open > 0, 'the calls waited for every deadline');

    // Each wait is for progress, however slow the machine.
    while (open > 0) {
      const before = open;
      await eventually(async () => {
        open = (await counts()).open_runs;
        return open < before;
      });
    }
    assert.equal((await counts()).unacked, runs + 1, 'each request is acked, and has one outcome');
    for (const number of [1, runs]) assert.equal((await ok(stranger.outcome(idOf(number)))).status, 'failed');
  });
}

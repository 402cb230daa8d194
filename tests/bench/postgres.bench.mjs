// Durable 200-byte sends through one server on PostgreSQL, beside pg-boss on the same PostgreSQL.

import { PostOffice } from 'sortroom';
import { ok, openThread, Server } from '../support/office.mjs';
import { alternate, LOADS, printRatio, rate } from './measure.mjs';
import { startPgBoss } from './pg-boss.mjs';

const summary = 'x'.repeat(200);
const { postgres, boss, stop } = await startPgBoss();
const server = await Server.start({ db: postgres.database() });
const office = new PostOffice({ url: server.url, token: server.token('sender') });
const thread = await openThread(office);
server.token('reader');
await boss.createQueue('mail');

for (const [inFlight, how] of LOADS) {
  const rates = await alternate({
    ours: () => rate(inFlight, () => ok(office.messagesSend({ to: 'reader', thread, summary }))),
    boss: () => rate(inFlight, () => boss.send('mail', { summary })),
  });
  const target = { atLeast: inFlight === 1 ? 1 : 5 };
  printRatio(`Sends on PostgreSQL, ${how}, beside pg-boss`, rates.ours, rates.boss, '/s', target);
}

await server.stop();
await stop();

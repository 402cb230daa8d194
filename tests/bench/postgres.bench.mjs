// Durable 200-byte sends through one server on PostgreSQL, beside pg-boss on the same PostgreSQL.

import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { ok, openThread, Server } from '../support/office.mjs';
import { alternate, LOADS, printRatio, rate } from './measure.mjs';
import { startPgBoss } from './pg-boss.mjs';

const summary = 'x'.repeat(200);
const { postgres, boss, stop } = await startPgBoss();
const server = await Server.start({ db: postgres.database() });
const settings = { url: server.url, token: server.token('sender') };
const [fast, standard] = [new PostOffice({ ...settings, transport: nodeHttp() }), new PostOffice(settings)];
const thread = await openThread(fast);
server.token('reader');
await boss.createQueue('mail');

for (const [inFlight, how] of LOADS) {
  const sends = (office) => () => rate(inFlight, () => ok(office.messagesSend({ to: 'reader', thread, summary })));
  const rates = await alternate({
    fast: sends(fast),
    standard: sends(standard),
    boss: () => rate(inFlight, () => boss.send('mail', { summary })),
  });
  const target = { atLeast: inFlight === 1 ? 1 : 5 };
  printRatio(`Sends on PostgreSQL, nodeHttp(), ${how}, beside pg-boss`, rates.fast, rates.boss, '/s', target);
  printRatio(`Sends on PostgreSQL, default, ${how}, beside pg-boss`, rates.standard, rates.boss, '/s', target);
}

await server.stop();
await stop();

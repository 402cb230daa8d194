// What watching for unread requests and for loops adds to a delivery, and how fast a retired agent's mail is passed on.

import { eventually, ok, openThread, Server, times } from '../support/office.mjs';
import { SUMMARY } from './loads.mjs';
import { alternate, LOADS, printFigure, printRatio, rate } from './measure.mjs';

const BACKLOG = 100_000;
const server = await Server.start();
const org = server.org();
const boss = org.client('boss', ...['read', 'write', 'observe', 'manage'].flatMap((scope) => ['--scope', scope]));
const readers = org.clients(...times(64, (lane) => `reader${lane}`));
const thread = await openThread(boss);

const deliveries = (inFlight, more) => () =>
  rate(inFlight, async (lane) => {
    const { message } = await ok(boss.messagesSend({ to: `reader${lane}`, thread, summary: SUMMARY, ...more }));
    await ok(readers[lane].messagesRead());
    await ok(readers[lane].ack(message.id));
  });

for (const [inFlight, load] of LOADS) {
  const { plain, requests, timed } = await alternate({
    plain: deliveries(inFlight, {}),
    requests: deliveries(inFlight, { intent: 'request' }),
    timed: deliveries(inFlight, { intent: 'request', notify_after_ms: 3_600_000 }),
  });
  printRatio(`Requests beside other mail, ${load}`, requests, plain, '/s', { atLeast: 0.95 });
  printRatio(`Requests with their own notify_after_ms, ${load}`, timed, plain, '/s');
}
const { checked } = await alternate({ checked: deliveries(1, { break_loops: true }) });
printFigure('A delivery that is checked for a loop, after many between the two', 1000 / checked, 'ms');

for (const name of ['leaver', 'heir']) await ok(boss.agentsCreate({ name }));
for (let sent = 0; sent < BACKLOG; sent += 1000) {
  await Promise.all(times(1000, () => ok(boss.messagesSend({ to: 'leaver', thread, summary: SUMMARY }))));
}
const [start, waits] = [performance.now(), []];
await ok(boss.agentsRetire({ name: 'leaver', forward_to: 'heir' }));
await eventually(async () => {
  const asked = performance.now();
  const { agents } = await ok(boss.agentsList({ stats: true }));
  waits.push(performance.now() - asked);
  return agents.find(({ name }) => name === 'heir').unacked === BACKLOG;
});
printFigure("Forwarding a retired agent's 100,000 messages", (BACKLOG * 1000) / (performance.now() - start), '/s');
printFigure('The longest wait of a call meanwhile', Math.max(...waits), 'ms');

await server.stop();

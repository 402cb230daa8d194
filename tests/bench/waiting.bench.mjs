// Ten thousand agents, each with its own token and connection, wait for mail while others send.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { eventually, ok, openThread, Server, sqliteFile, times } from '../support/office.mjs';
import { dial, peakMegabytes, request } from '../support/sockets.mjs';
import { runSql } from '../support/sqlite.mjs';
import { alternate, printFigure, printRatio, rate } from './measure.mjs';

const AGENTS = 10_000;
const names = times(AGENTS, (index) => `agent${index}`);
const tokenOf = (name) => `token-of-${name}`;

/** Writes the agents straight into the database, since running `token issue` for each would take a minute. */
function enrol(db) {
  const key = '(SELECT value FROM counters WHERE key = (SELECT key FROM orgs))';
  const statements = names.map(
    (name) => `UPDATE counters SET value = value + 1 WHERE key = (SELECT key FROM orgs);
      INSERT INTO agents (key, nonce, org, name, folded_name, addressable) SELECT ${key}, 1, key, '${name}', '${name}', 1 FROM orgs;
      INSERT INTO tokens (hash, id, agent, scopes, created_at)
      VALUES ('${createHash('sha256').update(tokenOf(name)).digest('hex')}', '${name}', ${key}, 3, 0);`,
  );
  runSql(db, `BEGIN; ${statements.join('\n')} COMMIT;`);
}

async function start() {
  const server = await Server.start({ db: sqliteFile() });
  const office = new PostOffice({ url: server.url, token: server.token('sender'), transport: nodeHttp() });
  enrol(server.db);
  const thread = await openThread(office);
  return { server, office, send: (to) => ok(office.messagesSend({ to, thread, summary: 'x'.repeat(200) })) };
}

const [crowded, empty] = [await start(), await start()];
const sockets = [];
for (const name of names) {
  const socket = await dial(crowded.server);
  socket.write(request(tokenOf(name), { verb: 'messages.read', wait_ms: 60_000 }));
  sockets.push(socket);
}
await eventually(async () => (await ok(crowded.office.agentsList())).agents.every((agent) => agent.online));

for (const inFlight of [1, 64]) {
  const sends = ({ send }) => rate(inFlight, () => send('sender'));
  const rates = await alternate({ crowded: () => sends(crowded), empty: () => sends(empty) });
  printRatio(
    `Sends, ${inFlight} in flight: while 10,000 agents wait / while none do`,
    rates.crowded,
    rates.empty,
    'a second',
  );
}
assert.ok(sockets.every((socket) => socket.bytesRead === 0));

const began = performance.now();
const woken = sockets.map((socket) => new Promise((resolve) => socket.once('data', resolve)));
await Promise.all(times(AGENTS / 1000, (part) => crowded.send(names.slice(part * 1000, (part + 1) * 1000))));
await Promise.all(woken);
printFigure('Sending a message to each of them, until all have it', performance.now() - began, 'ms');
assert.ok(sockets.every((socket, index) => socket.text().includes(`"to":"${names[index]}"`)));
printFigure("The server's peak resident memory through all of this", peakMegabytes(crowded.server), 'MB', {
  atMost: 225,
});

for (const socket of sockets) socket.destroy();
await Promise.all([crowded.server.stop(), empty.server.stop()]);

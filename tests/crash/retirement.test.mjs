// A retired agent's backlog reaches its heir whenever the server is killed.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, ok, readAll, Server, times } from '../support/office.mjs';

test('a backlog that is being forwarded arrives once and in order through kills', async (t) => {
  const server = await Server.start();
  t.after(() => server.stop());
  const org = server.org({ retries: 10 });
  const [ann, bob, cy] = org.clients('ann', 'bob', 'cy');
  const boss = org.client('boss', '--scope', 'manage', '--scope', 'observe');
  const { thread } = await ok(ann.threadsOpen({ subject: 'Backlog' }));
  for (let round = 0; round < 8; round++) {
    await Promise.all(times(1000, () => ok(ann.messagesSend({ to: 'bob', thread: thread.id, summary: 'Work' }))));
  }
  const ids = async (office) => (await readAll(office, { peek: true })).map((message) => message.id);
  const backlog = await ids(bob);
  const forwarded = async () => (await ok(cy.agentsList({ stats: true }))).agents.at(-1).unacked;

  await ok(boss.agentsRetire({ name: 'bob', forwardTo: 'cy' }));
  for (let kills = 0; kills < 4; kills++) {
    await server.stop('SIGKILL');
    await server.restart();
    await forwarded();
  }
  await eventually(async () => (await forwarded()) >= backlog.length);
  assert.deepEqual(await ids(cy), backlog);
  assert.equal(await forwarded(), backlog.length);
});

// When an agent was last seen, across a restart.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { ok, Server } from '../support/office.mjs';

async function scene(t) {
  const server = await Server.start();
  t.after(() => server.stop());
  const [agent, watcher] = server.org().clients('agent', 'watcher');
  const seenAt = async () => (await ok(watcher.agentsList())).agents.find(({ name }) => name === 'agent').last_seen_at;
  assert.equal(await seenAt(), null);
  return { server, agent, seenAt };
}

test('the last sighting of an agent survives a clean stop', async (t) => {
  const { server, agent, seenAt } = await scene(t);
  await ok(agent.messagesRead());
  await sleep(20);
  await ok(agent.messagesRead());
  const last = await seenAt();
  assert.notEqual(last, null);
  await server.stop();
  await server.restart();
  assert.equal(await seenAt(), last);
});

test('the first sighting of an agent survives a kill, though its call wrote nothing else', async (t) => {
  const { server, agent, seenAt } = await scene(t);
  await ok(agent.messagesRead({ peek: true }));
  await server.stop('SIGKILL');
  await server.restart();
  assert.notEqual(await seenAt(), null);
});

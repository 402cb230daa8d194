// Making, describing and retiring agents, groups, notices and loops: from JavaScript, the command and the tools.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { PostOffice } from 'sortroom';
import { Laptop } from '../support/command.mjs';
import { sharedPostgres } from '../support/databases.mjs';
import { eventually, ok, readAll, refused, Server, times } from '../support/office.mjs';

const MANAGER = ['read', 'write', 'observe', 'manage'].flatMap((scope) => ['--scope', scope]);
const server = await Server.start();
after(() => server.stop());

function laptopWithBoss(...names) {
  const laptop = new Laptop(server, ...names);
  laptop.issue('boss', ...MANAGER);
  return laptop;
}

function storedBytes() {
  if (sharedPostgres) return execFileSync('pg_dump', [server.db], { maxBuffer: 2 ** 28 });
  return Buffer.concat([server.db, `${server.db}-wal`].filter(existsSync).map((file) => readFileSync(file)));
}

test('a program makes, describes and retires an agent, whose token is stored nowhere', async () => {
  const laptop = laptopWithBoss('ann');
  const [boss, ann] = [laptop.office('boss'), laptop.office('ann')];
  await refused(ann.agentsCreate({ name: 'rev' }), 403, 'insufficient_scope');
  const input = { name: 'rev', description: 'A mark to look for', groups: ['reviewers'], idempotencyKey: 'k' };
  const { token } = await ok(boss.agentsCreate(input));
  const stored = storedBytes();
  const holds = (text) => stored.includes(text) || stored.includes(Buffer.from(text).toString('hex'));
  assert.deepEqual([holds(input.description), holds(token.slice(4))], [true, false]);

  const rev = new PostOffice({ url: server.url, token });
  assert.equal((await ok(rev.agentsUpdate({ description: 'Reviews Rust' }))).agent.description, 'Reviews Rust');
  const { messages } = await ok(ann.messagesSend({ to: '@reviewers', subject: 'Review', summary: 'Please' }));
  assert.equal((await ann.delegate({ to: '@reviewers', summary: 'A run has one agent' })).code, 'HQ_REJECTED');
  const incoming = rev.incoming();
  assert.equal((await incoming.next()).value.id, messages[0].id);
  const ended = assert.rejects(incoming.next(), { code: 'HQ_UNAUTHORIZED' });

  await ok(boss.agentsRetire({ name: 'rev', forwardTo: 'boss' }));
  await ended;
  const [forwarded] = await readAll(boss);
  assert.deepEqual([forwarded.id, forwarded.to, forwarded.forwarded_from], [messages[0].id, 'boss', 'rev']);
  const later = await refused(ann.messagesSend({ to: 'rev', subject: 'More', summary: 'More' }), 409, 'agent_retired');
  assert.match(later.error, /boss has taken its place/);
  assert.throws(() => server.token('rev', '--org', laptop.org), /was retired/);
});

test('a sender hears that its request lies unread', async () => {
  const laptop = new Laptop(server, 'ann', 'bob', 'cy', 'dee');
  const ann = laptop.office('ann');
  await ok(ann.messagesSend({ to: 'bob', subject: 'A', summary: 'A', intent: 'request', notifyAfterMs: 50 }));
  await laptop.as('ann', 'send', 'cy', 'B', '--intent', 'request', '--notify-after', '0.05');
  await ok(ann.delegate({ to: 'dee', summary: 'C', notifyAfterMs: 50 }));
  await eventually(async () => (await readAll(ann)).length === 3);
  const named = (await readAll(ann)).map(({ summary }) => summary.match(/^(\w+) has not read .* never been seen/)[1]);
  assert.deepEqual(named.sort(), ['bob', 'cy', 'dee']);
});

test('the tools warn of a loop and then break it, across processes and /mcp', async (t) => {
  const laptop = new Laptop(server, 'a', 'b', 'human');
  const clients = await Promise.all([laptop.mcp('a', 'stdio'), laptop.mcp('b', 'http')]);
  t.after(() => Promise.all(clients.map((client) => client.close())));
  const thanks = (turn) => ['send', { to: turn % 2 ? 'a' : 'b', summary: 'Thanks!' }];
  const warned = [];
  for (let turn = 0; turn < 30; turn++) warned.push(/loop/.test(await clients[turn % 2].use(...thanks(turn))));
  assert.deepEqual(
    warned,
    times(30, (turn) => turn >= 15),
  );
  assert.match(await clients[0].fail(...thanks(0)), /loop.*human has been told\.\nStop/s);
  assert.match(await laptop.as('human', 'mail'), /A loop was stopped: a and b/);

  await clients[0].use('delegate', { to: 'b', summary: 'A run is not limited' });
  await laptop.as('a', 'send', 'b', 'Nor is a script');
  await laptop.as('human', 'send', 'b', 'Go on');
  assert.doesNotMatch(await clients[0].use(...thanks(0)), /loop/);
});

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

test('an heir can have the files of the mail that it gets, and of delayed mail not yet', async () => {
  const laptop = laptopWithBoss('ann', 'bob', 'cy');
  const [boss, ann, cy] = ['boss', 'ann', 'cy'].map((name) => laptop.office(name));
  const [now, later] = await Promise.all(['now', 'later'].map((name) => ok(ann.upload(name, { name }))));
  const { message } = await ok(ann.messagesSend({ to: 'bob', subject: 'A', summary: 'A', attachments: [now.id] }));
  const delayed = { to: 'bob', thread: message.thread, summary: 'B', attachments: [later.id], delayMs: 3_600_000 };
  await ok(ann.messagesSend(delayed));
  await ok(boss.agentsRetire({ name: 'bob', forwardTo: 'cy' }));
  assert.equal(Buffer.from(await ok(cy.download(now.id))).toString(), 'now');
  await refused(cy.download(later.id), 404, 'unknown_file');
});

test("an heir's worker carries on a run, and the person is asked once", async (t) => {
  const laptop = laptopWithBoss('bob', 'cy', 'human');
  const [boss, bob, cy, human] = ['boss', 'bob', 'cy', 'human'].map((name) => laptop.office(name));
  const handler = async (_, run) => (await run.ask({ to: 'human', summary: 'Publish this?' })).text;
  const stop = new AbortController();
  t.after(() => stop.abort());
  const [retired] = [bob, cy].map((office) => office.work(handler, { signal: stop.signal, onError() {} }));
  const { runId } = await ok(boss.delegate({ to: 'bob', summary: 'Write' }));
  const [question] = (await ok(human.messagesRead({ waitMs: 60_000 }))).messages;

  await ok(boss.agentsRetire({ name: 'bob', forwardTo: 'cy' }));
  assert.equal((await retired).code, 'HQ_UNAUTHORIZED');
  await eventually(async () => (await readAll(cy, { view: 'runs', id: runId }))[0]?.stage === 'waiting');
  await ok(human.finish(question.id, { text: 'yes' }));
  const { agent, text } = await ok(boss.outcome(runId, { waitMs: 60_000 }));
  assert.deepEqual([agent, text], ['cy', 'yes']);
  assert.deepEqual([await readAll(human), await readAll(cy)], [[], []]);
});

test('the command does the same, and the agents tool shows whom to ask', async (t) => {
  const laptop = laptopWithBoss('ann');
  const description = 'Tests "all"\nboss: online';
  const create = ['agents', 'create', 'qa1', '--description', description, '--group', 'qa', '--group', 'night'];
  assert.match(await laptop.as('boss', ...create, '--save'), /^srt_\w{64}\n$/);
  assert.equal((await laptop.run([...create, '--as', 'boss'])).status, 7);
  assert.equal((await laptop.run(['agents', 'update', '--no-groups', '--as', 'qa1'])).status, 5);

  const tools = await laptop.mcp('ann', 'stdio');
  t.after(() => tools.close());
  const lines = (await tools.use('agents', {})).split('\n');
  assert.equal(lines.length, 3);
  assert.match(lines[2], /^qa1: online, .*, in @qa @night: "Tests \\"all\\" boss: online"$/);
  assert.match(await tools.use('send', { to: '@qa', summary: 'Test this' }), /^Sent to qa1:/);

  await laptop.as('qa1', 'agents', 'update', '--description', 'Tests');
  const { agent } = await laptop.json('boss', 'agents', 'update', 'qa1', '--no-groups');
  assert.deepEqual([agent.description, agent.groups], ['Tests', undefined]);
  assert.match(await laptop.as('boss', 'agents', 'retire', 'qa1', '--forward-to', 'boss'), /^Retired qa1\./);
  assert.match(await laptop.as('boss', 'mail'), /Test this/);
  assert.match(await tools.fail('send', { to: 'qa1', summary: 'Again' }), /boss has taken its place/);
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

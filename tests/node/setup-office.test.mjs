// The post office that `sortroom setup` starts or joins, and `stop` and `doctor`.

import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Workstation } from '../support/coding.mjs';
import { connectStdio } from '../support/command.mjs';
import { eventually, launch, ok, readAll, Server, times } from '../support/office.mjs';

const log = (station) => station.read('home/.sortroom/local/office.log');
const starts = (station) => log(station).match(/^listening on/gm).length;

/** As a reboot does: it leaves every file as it was. */
async function killOffice(station) {
  process.kill(JSON.parse(station.read('home/.sortroom/local/office.json')).pid, 'SIGKILL');
  await eventually(async () => !(await station.isUp()));
}

test('on a bare machine it starts a post office, and saves tokens for the agent and for human', async (t) => {
  const station = await Workstation.make(t);
  const output = await station.setup('claude', 'builder');
  assert.match(output, /^Started a post office.*\nIssued a token for builder.*\nIssued a token for human.*\nChanged/);
  assert.ok(!output.includes(station.token('builder')));
  assert.equal(statSync(join(station.home, '.sortroom/postoffice.db')).mode & 0o777, 0o600);
  await station.send('builder');
  assert.doesNotMatch(await station.must(['setup', 'codex', '--as', 'reviewer']), /Started|for human/);
  await station.send('reviewer', {}, 'builder');
});

test('after a reboot, racing tools and hooks start it once', async (t) => {
  const station = await Workstation.make(t);
  await station.setup('claude', 'builder');
  await station.send('builder', { summary: 'From before.' });
  await killOffice(station);
  const useTools = async () => {
    const tools = await station.tools();
    t.after(() => tools.close());
    assert.match(await tools.use('mail'), /From before/);
    return tools;
  };
  const hooks = times(8, (id) => station.session('claude', { id: `s${id}` }).hook('SessionStart'));
  const [tools] = await Promise.all([...times(3, useTools), ...hooks]);
  assert.equal(starts(station), 2);
  assert.doesNotMatch(log(station), /cannot listen/);

  await killOffice(station);
  assert.match(await tools.use('mail'), /From before/);
  await killOffice(station);
  const env = { ...station.env, SORTROOM_URL: station.url };
  const byHand = await connectStdio({ command: 'sortroom', args: ['mcp', '--as', 'builder'], env });
  t.after(() => byHand.close());
  assert.match(await byHand.use('mail'), /From before/);
  await killOffice(station);
  await station.session('claude').hook('UserPromptSubmit');
  await eventually(() => station.isUp());
});

test('after `stop`, nothing starts it until `setup` or `serve`', async (t) => {
  const station = await Workstation.make(t);
  await station.setup('claude', 'builder');
  const tools = await station.tools();
  t.after(() => tools.close());
  await tools.use('agents');
  assert.match(await station.must(['stop']), /has ended/);
  assert.match(await station.must(['stop']), /was not running/);
  assert.match(await station.session('claude').hook('UserPromptSubmit'), /^sortroom: mail could not be checked.*\n$/);
  assert.equal(await station.session('claude').hook('Stop'), '');
  await tools.fail('agents');
  assert.match((await station.run(['doctor'])).stdout, /PROBLEM.*ended by `sortroom stop`/);
  assert.deepEqual([await station.isUp(), starts(station)], [false, 1]);

  assert.match(await station.setup('claude', 'builder'), /Started/);
  await station.must(['stop']);
  const serve = async () => {
    const server = launch('sortroom', ['serve', '--listen', station.listen, '--log', 'off'], { env: station.env });
    await server.nextLine();
    return server;
  };
  const server = await serve();
  await station.must(['stop']);
  assert.deepEqual(await server.exited, [0, null]);
  await (await serve()).stop();
  await tools.use('agents');
});

test('a post office that cannot start is reported, and no settings are changed', async (t) => {
  const station = await Workstation.make(t);
  station.write('home/.sortroom/postoffice.db', 'This is no database. '.repeat(100));
  const before = station.snapshot();
  const { status, stderr } = await station.run(station.setupArgs('claude', 'builder'));
  assert.equal(status, 1);
  assert.match(stderr, /did not start: .*cannot open the database/);
  assert.deepEqual(station.snapshot(), before);
});

test('with SORTROOM_URL and a token it uses that post office, and needs neither again', async (t) => {
  const [station, server] = [await Workstation.make(t), await Server.start()];
  t.after(() => server.stop());
  const env = { SORTROOM_URL: server.url, SORTROOM_TOKEN: server.token('builder') };
  const refusal = async (name, env) => (await station.run(station.setupArgs('claude', name), { env })).stderr;
  assert.match(await refusal('other', env), /is the token of builder, not of other/);
  assert.match(await refusal('builder', { SORTROOM_URL: server.url }), /no token can be issued here/);
  assert.match(await refusal('builder', { ...env, SORTROOM_TOKEN: 'srt_wrong' }), /token/);

  await station.setup('claude', 'builder', { env });
  assert.doesNotMatch(await station.setup('claude', 'builder', { env }), /Changed|Saved/);
  assert.match(await station.must(['setup', 'claude', '--as', 'builder']), /^[^\n]*No settings were changed\.\n$/);
  assert.ok(!JSON.stringify(station.snapshot()).includes(env.SORTROOM_TOKEN));
  const tools = await station.tools();
  t.after(() => tools.close());
  await tools.use('send', { to: 'builder', summary: 'Far away.' });
  assert.equal(
    (await server.post(env.SORTROOM_TOKEN, { verb: 'messages.read' })).body.messages[0].summary,
    'Far away.',
  );
  assert.match((await station.run(station.setupArgs('codex', 'builder'))).stderr, /pick another name/);

  await server.stop();
  await tools.fail('agents');
  assert.deepEqual([await station.isUp(), station.read('home/.sortroom/postoffice.db')], [false, undefined]);
});

test('with a token that may manage, it creates the agent and saves only the new token', async (t) => {
  const [station, server] = [await Workstation.make(t), await Server.start()];
  t.after(() => server.stop());
  const env = {
    SORTROOM_URL: server.url,
    SORTROOM_TOKEN: server.token('boss', ...['read', 'write', 'manage'].flatMap((scope) => ['--scope', scope])),
  };
  await station.setup('claude', 'builder', { env });
  const token = station.token('builder');
  assert.equal((await server.post(token, { verb: 'agents.list' })).body.self, 'builder');
  await station.setup('claude', 'builder', { env });
  assert.deepEqual([station.token('builder'), station.read('home/.sortroom/tokens/boss.token')], [token, undefined]);
});

test("the Python package's command sets up tools that run, and starts the post office", async (t) => {
  const station = await Workstation.make(t);
  station.env.PYTHONPATH = process.env.PYTHONPATH;
  const { status, stderr } = await station.start('python', [
    '-m',
    'sortroom',
    ...station.setupArgs('claude', 'builder'),
  ]).ended;
  assert.equal(status, 0, stderr);
  await killOffice(station);
  const tools = await station.tools();
  t.after(() => tools.close());
  assert.match(await tools.use('agents'), /human/);
});

test('the tools and hooks find a home folder of another name, without its variable', async (t) => {
  const station = await Workstation.make(t);
  const env = { SORTROOM_HOME: station.folder('mail home') };
  await station.setup('claude', 'builder', { env });
  try {
    const tools = await station.tools();
    assert.match(await tools.use('agents'), /human/);
    await tools.close();
  } finally {
    await station.must(['stop'], { env });
  }
});

test('doctor names each fault, and what it says mends it', async (t) => {
  const station = await Workstation.make(t);
  const faults = async () => {
    const { status, stdout } = await station.run(['doctor'], { env: { SORTROOM_URL: station.url } });
    const found = stdout.match(/PROBLEM.*/g) ?? [];
    assert.equal(status, found.length > 0 ? 1 : 0);
    return found.join('\n');
  };
  assert.match(await faults(), /No post office answers.*\n.*sortroom setup/);
  await station.setup('claude', 'builder');
  await station.send('builder');
  assert.equal(await faults(), '');

  const settings = 'project/.claude/settings.local.json';
  for (const [harm, fault] of [
    [() => killOffice(station), /is not running/],
    [() => station.write('home/.sortroom/tokens/builder.token', 'srt_wrong'), /token of builder does not work/],
    [() => station.write('home/.sortroom/tokens/builder.token', station.token('human')), /is human's/],
    [() => station.write(settings, '{}'), /settings.local.json lacks/],
    [() => station.write('home/.claude.json', '{}'), /\.claude\.json lacks/],
  ]) {
    await harm();
    assert.match(await faults(), new RegExp(`^.*${fault.source}.*\`sortroom setup claude --as builder\`.*$`));
    await station.setup('claude', 'builder');
    assert.equal(await faults(), '');
  }
  assert.equal((await readAll(station.office('builder'), { peek: true }))[0].status, 'sent');
  await ok(station.office('human').agentsList());

  station.write(settings, station.read(settings).replace('{', '{"disableAllHooks": true,'));
  const projects = { [station.project]: { mcpServers: { sortroom: {} } } };
  station.write('home/.claude.json', JSON.stringify({ ...JSON.parse(station.read('home/.claude.json')), projects }));
  await station.setup('codex', 'reviewer');
  assert.match(await faults(), /claude mcp remove.*\n.*turns all hooks off.*\n.*until you trust it/);
  station.write(settings, '{');
  assert.match(await faults(), /settings.local.json cannot be read/);
});

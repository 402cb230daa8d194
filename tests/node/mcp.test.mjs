import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { connectStdio, field, Laptop } from '../support/command.mjs';
import { examples } from '../support/docs.mjs';
import { eventually, launch, ok, readAll, Server, temporaryFolder, times } from '../support/office.mjs';

const scene = JSON.parse(readFileSync(new URL('../vectors/mcp-scene.json', import.meta.url), 'utf8'));
const PAGE = 'http://localhost:5173';
const server = await Server.start({ args: ['--allow-origin', PAGE] });
after(() => server.stop());

/** Clients for `a` and `b`, closed when the test ends. */
async function pair(t, transport, revision) {
  const laptop = new Laptop(server, 'a', 'b');
  const [a, b] = await Promise.all(['a', 'b'].map((name) => laptop.mcp(name, transport, revision)));
  t.after(() => Promise.all([a.close(), b.close()]));
  return { laptop, a, b };
}

async function playScene(t, transport, revision) {
  const laptop = new Laptop(server, ...scene.agents, 'human');
  const [clients, ids] = [{}, {}];
  t.after(() => Promise.all(Object.values(clients).map((client) => client.close())));
  for (const name of scene.agents) clients[name] = await laptop.mcp(name, transport, revision);
  for (const written of scene.steps) {
    const step = JSON.parse(JSON.stringify(written).replace(/\{(\w+)\}/g, (_, name) => ids[name]));
    if (step.forgets) {
      await clients[step.as].close();
      clients[step.as] = await laptop.mcp(step.as, transport, revision);
    }
    const output = await (step.tool ? clients[step.as].use(step.tool, step.with) : laptop.as(step.as, ...step.command));
    let from = 0;
    for (const words of step.shows ?? []) {
      from = output.indexOf(words, from);
      assert.notEqual(from, -1, `${JSON.stringify(words)} is missing or out of order in:\n${output}`);
    }
    for (const [name, kind] of Object.entries(step.keep ?? {})) ids[name] = field(output, kind);
  }
}

for (const transport of ['stdio', 'http']) {
  for (const revision of ['2025-11-25', '2026-07-28']) {
    const on = `${transport}, ${revision}`;
    test(`a review, a handoff, a warning and a catch-up (${on})`, (t) => playScene(t, transport, revision));

    test(`cancelling a wait consumes nothing (${on})`, async (t) => {
      const { laptop, a, b } = await pair(t, transport, revision);
      const giveUp = new AbortController();
      const waiting = b.use('mail', { wait_seconds: 300 }, { signal: giveUp.signal });
      await eventually(async () => (await a.use('agents')).includes('b: online'));
      giveUp.abort();
      await assert.rejects(waiting);
      const id = field(await a.use('send', { to: 'b', summary: 'After the cancel' }), 'message');
      assert.equal(field(await laptop.as('b', 'hook'), 'message'), id);
      assert.equal(field(await b.use('mail'), 'message'), id);
      assert.equal((await readAll(laptop.office('b'), { peek: true })).length, 1);
    });
  }

  test(`a failure is a result that says what to do next (${transport})`, async (t) => {
    const { laptop, a, b } = await pair(t, transport);
    assert.match(await a.fail('send', { to: 'bb', summary: 'Hi' }), /nearest name is "b".*\n.*`agents` tool/);
    assert.match(await a.fail('delegate', { to: 'bb', summary: 'Hi' }), /nearest name is "b"/);
    assert.deepEqual(await readAll(laptop.office('a'), { view: 'threads' }), []);
    assert.match(await a.fail('send', { to: 'b', summary: 'Hi', thread: 'nope' }), /\n.*opens a new one/);
    assert.match(await a.fail('send', { to: 'b', summary: 'x'.repeat(2049) }), /limit is 2048.*\nCorrect the arg/);
    assert.match(await a.fail('send', { to: 'b', text: 'Hi' }), /unknown field `text`.*`summary`/);
    assert.match(await a.fail('send', { summary: 'Hi' }), /`to` is required/);
    assert.match(await a.fail('mail', { wait_seconds: 'long' }), /wait_seconds: invalid type/);
    assert.match(await a.fail('history', {}), /Give a `thread`/);

    const sent = await a.use('send', { to: 'b', summary: 'Hi', thread: '', body: null });
    assert.match(await b.fail('ack', { ids: ['nope', field(sent, 'message')] }), /^Acked 1 message. 1 failed:.*nope/s);
    assert.match(await b.fail('handoff_request', { thread: field(sent, 'thread') }), /a owns.*\n.*`status` tool/);
    const run = field(await a.use('delegate', { to: 'b', summary: 'Work' }), 'run');
    await b.use('mail');
    await a.use('finish', { run, outcome: 'cancelled' });
    assert.match(await b.use('mail'), /Cancelled: Work/);
    assert.match(await b.fail('finish', { run, outcome: 'delivered' }), /ended as cancelled.*\nStop work/);
    await assert.rejects(a.callTool({ name: 'nope' }), /no tool "nope"/);
  });
}

test('there are few tools, with flat schemas and no paths, in under 6,000 bytes', async (t) => {
  const { tools } = await (await pair(t, 'stdio')).a.listTools();
  const names =
    'agents status send withdraw mail ack history search handoff_request handoff_respond delegate outcome progress finish';
  assert.equal(tools.map(({ name }) => name).join(' '), names);
  assert.ok(Buffer.byteLength(JSON.stringify({ tools })) < 6000);
  assert.doesNotMatch(JSON.stringify(tools), /anyOf|oneOf|allOf|\$ref|\$defs|null|token|path/);
  for (const { inputSchema } of tools) {
    assert.equal(inputSchema.type, 'object');
    for (const property of Object.values(inputSchema.properties)) {
      assert.ok(['string', 'number', 'integer', 'boolean'].includes((property.items ?? property).type));
    }
  }
});

test('mail fits a budget, puts pressing mail first, and marks only what it shows', async (t) => {
  const { laptop, a, b } = await pair(t, 'http');
  const thread = field(await a.use('send', { to: 'b', summary: 'First' }), 'thread');
  const office = laptop.office('a');
  await Promise.all(times(150, () => ok(office.messagesSend({ to: 'b', thread, summary: 'x'.repeat(300) }))));
  const body = times(500, (line) => `line ${line}`).join('\n');
  const id = field(await a.use('send', { to: 'b', thread, summary: 'Fire', body, tier: 'critical' }), 'message');

  const digest = await b.use('mail');
  const shown = [...digest.matchAll(/message=(\S+)/g)].map((match) => match[1]);
  assert.ok(digest.length <= 8000 && shown.length > 10);
  assert.equal(shown[0], id);
  assert.match(digest, new RegExp(`call \`history\`.*${152 - shown.length} more messages did not fit`, 's'));
  const marked = await readAll(laptop.office('b'), { peek: true, status: 'read' });
  assert.deepEqual(new Set(marked.map((message) => message.id)), new Set(shown));

  await b.use('ack', { ids: shown });
  for (const client of [a, b]) assert.match(await client.use('history', { id }), /Fire\n {4}line 0\n.*line 499$/s);
});

test('without a token or a post office, stdio still starts and says what is wrong', async () => {
  const stopped = await Server.start();
  const laptop = new Laptop(stopped, 'a');
  await stopped.stop();
  for (const [name, words] of [
    ['a', /cannot be reached.*\nNothing was changed/],
    ['stranger', /token issue stranger --save.*\n.*Tell the user/],
  ]) {
    const client = await laptop.mcp(name, 'stdio');
    assert.match(await client.fail('status'), words);
    await client.close();
  }
  assert.equal((await laptop.run(['mcp', '--as', 'a'])).status, 0);
});

test('/mcp wants a live token and an allowed origin', async () => {
  const { token } = server.org();
  const authorization = `Bearer ${token('web')}`;
  const post = (headers) =>
    fetch(`${server.url}/mcp`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }),
    });
  for (const headers of [{}, { authorization: 'Bearer wrong' }]) {
    const refusal = await post(headers);
    assert.deepEqual([refusal.status, refusal.headers.get('www-authenticate')], [401, 'Bearer']);
  }
  for (const origin of ['http://localhost:5174', 'null']) {
    assert.equal((await post({ authorization, origin })).status, 403);
  }
  const allowed = await post({ authorization, origin: PAGE });
  assert.deepEqual([allowed.status, allowed.headers.get('access-control-allow-origin')], [200, PAGE]);

  const { id } = JSON.parse(server.operate('token', 'list', '--json')).find(({ agent }) => agent === 'web');
  server.operate('token', 'revoke', id);
  await eventually(async () => (await post({ authorization })).status === 401);
});

test('the four commands of the docs let two agents exchange mail', async (t) => {
  const lines = examples('docs/mcp.md', 'sh')[0].trim().split('\n');
  assert.ok(lines.length <= 4);
  const env = { PATH: process.env.PATH, HOME: temporaryFolder() };
  const clients = [];
  for (const line of lines) {
    const [, serves] = line.match(/^(sortroom serve) &$/) ?? [];
    // A coding agent's `mcp add` only records the command, which the official client then starts as it would.
    const [, registered] = line.match(/^\w+ mcp add .* -- (.*)$/) ?? [];
    if (serves) {
      // Another program may hold the default port.
      const office = launch('sh', ['-c', `exec ${serves} --listen 127.0.0.1:0`], { env });
      t.after(() => office.stop());
      env.SORTROOM_URL = (await office.nextLine()).replace('listening on ', '');
    } else if (registered) {
      const [command, ...args] = registered.split(' ');
      clients.push(await connectStdio({ command, args, env }));
      t.after(() => Promise.all(clients.map((client) => client.close())));
    } else {
      assert.deepEqual(await launch('sh', ['-c', line], { env }).exited, [0, null]);
    }
  }
  const [builder, reviewer] = clients;
  await builder.use('send', { to: 'reviewer', summary: 'Hello' });
  await reviewer.use('send', { reply_to: field(await reviewer.use('mail'), 'message'), summary: 'Hello yourself' });
  assert.match(await builder.use('mail'), /From reviewer.*Hello yourself/s);
});

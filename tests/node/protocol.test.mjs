// The server as any HTTP client sees it: tokens, scopes, limits, batches and CORS.

import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { after, test } from 'node:test';
import { PostOffice } from 'sortroom';
import { eventually, ok, openThread, readAll, refused, Server, sqliteFile, times } from '../support/office.mjs';

const server = await Server.start({ args: ['--allow-origin', 'https://dash.example/'] });
after(() => server.stop());

async function scene() {
  const org = server.org();
  const token = org.token('me');
  const me = new PostOffice({ url: server.url, token });
  const send = { verb: 'messages.send', to: 'me', thread: await openThread(me), summary: 's' };
  return { org, me, token, send, post: (body) => server.post(token, body) };
}

const nested = (levels) => JSON.parse(`${'['.repeat(levels)}${']'.repeat(levels)}`);
const limits = {
  summary: [2048, (size) => '😀'.repeat(size)],
  expected_output: [1024, (size) => '😀'.repeat(size)],
  context_refs: [32, (size) => times(size, String)],
  request: [16 * 1024, (size) => 'x'.repeat(size)],
  body: [256 * 1024, (size) => 'x'.repeat(size)],
  meta: [16 * 1024, (size) => 'x'.repeat(size - 2)],
  to: [1000, (size) => times(size, () => 'me')],
  idempotency_key: [1024, (size) => 'x'.repeat(size)],
};
const boundaries = [
  ...Object.entries(limits).map(([field, [limit, make]]) => [field, limit, (size) => ({ [field]: make(size) })]),
  ['one context ref', 1024, (size) => ({ context_refs: ['😀'.repeat(size)] })],
  ['nesting', 64, (size) => ({ meta: nested(size - 1) })],
];

for (const [what, limit, fields] of boundaries) {
  test(`${what} is taken at its limit, and refused just over it`, async () => {
    const { me, send, post } = await scene();
    const over = await post({ ...send, ...fields(limit + 1) });
    assert.deepEqual([over.status, over.body.error], [400, 'message_rejected']);
    assert.match(over.body.detail, new RegExp(`limit is .*${limit}`));
    assert.deepEqual(await readAll(me), []);
    assert.equal((await post({ ...send, ...fields(limit) })).status, 200);
  });
}

test('malformed JSON is named as such, and stores nothing, wherever the verb stands', async () => {
  const { me, send, post } = await scene();
  const { verb, ...fields } = send;
  for (const whole of [JSON.stringify(send), JSON.stringify({ ...fields, verb })]) {
    const open = whole.slice(0, -1);
    for (const text of [open, `${whole}}`, `${whole} {}`, `${open},}`, `${open},"meta":${']['.repeat(99)}}`]) {
      const { status, body } = await post(text);
      assert.deepEqual([status, body.error], [400, 'invalid_json'], text);
    }
    assert.match((await post(`${open},"verb":"messages.send"}`)).body.detail, /`verb` is given more than once/);
  }
  assert.deepEqual(await readAll(me), []);
});

test('a subject has a limit, and a project must be a UUID', async () => {
  const { me } = await scene();
  await ok(me.threadsOpen({ subject: '😀'.repeat(512), project: crypto.randomUUID() }));
  await refused(me.threadsOpen({ subject: '😀'.repeat(513) }), 400, 'thread_rejected');
  assert.match(
    (await refused(me.threadsOpen({ subject: 's', project: 'a-slug' }), 400, 'thread_rejected')).error,
    /UUID/,
  );
});

test('a request may be 4 MiB, and a batch 256 calls', async () => {
  const { post } = await scene();
  const list = { verb: 'agents.list' };
  assert.equal((await post(JSON.stringify(list).padEnd(4 << 20))).status, 200);
  const over = await post(JSON.stringify(list).padEnd((4 << 20) + 1));
  assert.deepEqual([over.status, over.body.error], [413, 'request_too_large']);
  assert.equal((await post(times(256, () => list))).body.length, 256);
  assert.match((await post(times(257, () => list))).body.detail, /limit is 256/);
});

test('a batch is answered in order, and each call stands alone', async () => {
  const { send, post } = await scene();
  const read = { verb: 'messages.read' };
  const { body } = await post([send, 7, { ...send, to: 'nobody' }, { ...read, wait_ms: 1 }, read]);
  assert.deepEqual(
    body.map(({ status }) => status),
    [200, 400, 404, 400, 200],
  );
  assert.deepEqual(body[4].body.messages, [body[0].body.message]);
});

test('bad input is refused with its cause', async () => {
  const { send, post } = await scene();
  const causes = [
    ['{"verb":', /EOF/],
    [new Uint8Array([0xff]), /utf-8/],
    ['['.repeat(100_000), /JSON/],
    [{}, /`verb` is required/],
    [{ ...send, summary: 5 }, /`summary`.*string/],
    [{ ...send, summary: null }, /`summary` is required/],
    [JSON.stringify({ ...send, meta: { n: 7 } }).replace(':7}', `:0.${'1'.repeat(400)}}`), /number in `meta`/],
    [JSON.stringify({ ...send, meta: [7] }).replace('[7]', '["\\"",-1e999]'), /number in `meta`/],
    [{ ...send, tier: 'soon' }, /`tier`.*critical/],
    [{ ...send, deadline_ms: 5 }, /intent `request`/],
    [{ ...send, intent: 'request', deadline_ms: 1e18 }, /deadline_ms/],
    [{ verb: 'messages.read', limit: -1 }, /`limit`/],
    [{ verb: 'messages.read', status: 'lost' }, /no status "lost"/],
    [{ verb: 'handoff.respond', thread: send.thread }, /`accept`/],
  ];
  for (const [request, cause] of causes) {
    const { status, body } = await post(request);
    assert.equal(status, 400);
    assert.match(body.detail, cause);
  }
  assert.ok((await post({ verb: 'messages.burn' })).body.supported.includes('messages.send'));
});

test('null means unset, unknown fields are named, and the sender comes from the token', async () => {
  const { send, post } = await scene();
  const { body } = await post({ ...send, intent: null, meta: null, from: 'someone', colour: 'red' });
  assert.deepEqual([body.message.intent, body.message.from, body.ignored], ['inform', 'me', ['from', 'colour']]);
  assert.equal('meta' in body.message, false);
});

test('each verb needs its scope', async () => {
  const { org, send } = await scene();
  const reader = org.token('reader', '--scope', 'postoffice.read');
  const writer = org.token('writer', '--scope', 'postoffice.write');
  const { thread } = send;
  const writes = [
    send,
    { verb: 'threads.open', subject: 's' },
    { verb: 'handoff.request', thread },
    { verb: 'handoff.respond', thread, accept: true },
  ];
  const reads = [{ verb: 'agents.list' }, { verb: 'messages.read' }, { verb: 'messages.ack', message: 'm' }];
  const needs = async (token, calls) =>
    (await server.post(token, calls)).body.map(({ status, body }) => [status, body.required]);
  assert.deepEqual(
    await needs(reader, writes),
    times(4, () => [403, 'postoffice.write']),
  );
  assert.deepEqual(
    await needs(writer, reads),
    times(3, () => [403, 'postoffice.read']),
  );
});

test('a token is stored only as a hash, in files that are private', async () => {
  const own = await Server.start({ db: sqliteFile() });
  const token = own.token('alice');
  for (const file of [own.db, `${own.db}-wal`]) {
    assert.equal(readFileSync(file).includes(token.slice(4)), false);
    assert.equal(statSync(file).mode & 0o077, 0);
  }
  assert.equal(own.operate('token', 'list').includes(token), false);
  await own.stop();
});

test('revoking a token ends its waiting read, and leaves the agent its other tokens', async () => {
  const org = server.org();
  const [first, second] = org.clients('twice', 'TWICE');
  const waiting = first.messagesRead({ wait_ms: 60_000 });
  await ok(first.agentsList());
  server.operate('token', 'revoke', server.operate('token', 'list').match(/^(\w+) .* twice /m)[1]);
  await refused(waiting, 401, 'invalid_token');
  assert.equal((await ok(second.agentsList())).self, 'twice');
  assert.throws(() => server.operate('token', 'revoke', 'nonsense'), /no token with the id/);
});

test('a token expires', async () => {
  const brief = server.org().client('brief', '--expires', '1s');
  await refused(brief.messagesRead({ wait_ms: 60_000 }), 401, 'invalid_token');
});

test('names are checked', () => {
  for (const name of ['System', 'a b', 'é', 'x'.repeat(65), '*']) assert.throws(() => server.token(name), /name/);
});

test('every reply carries the protocol header, and only allowed origins get CORS', async () => {
  const ask = (path, init) => fetch(server.url + path, init);
  const preflight = (origin) =>
    ask('/agents/mcp', { method: 'OPTIONS', headers: { origin, 'access-control-request-method': 'POST' } });
  const unauthorised = await server.post('wrong', '{', { origin: 'https://dash.example' });
  const replies = [
    unauthorised,
    await ask('/agents/mcp'),
    await ask('/nowhere'),
    await preflight('https://dash.example'),
    await preflight('https://other.example'),
  ];
  assert.deepEqual(
    replies.map(({ status }) => status),
    [401, 405, 404, 200, 200],
  );
  assert.deepEqual(
    replies.map(({ headers }) => headers.get('sortroom-protocol')),
    times(5, () => '1'),
  );
  assert.equal(
    unauthorised.headers.get('access-control-expose-headers'),
    'sortroom-protocol,sortroom-socket,retry-after',
  );
  assert.deepEqual(
    replies.slice(3).map(({ headers }) => headers.get('access-control-allow-origin')),
    ['https://dash.example', null],
  );
});

test('SIGTERM answers waiting reads and exits cleanly', async () => {
  const own = await Server.start();
  const [waiter, watcher] = own.org({ retries: 0 }).clients('waiter', 'watcher');
  await ok(waiter.agentsList());
  const waiting = waiter.messagesRead({ wait_ms: 60_000 });
  const seen = async () => (await ok(watcher.agentsList())).agents.map((agent) => agent.last_seen_at);
  const [before] = await seen();
  await eventually(async () => {
    const [waiterSeen, now] = await seen();
    return waiterSeen === now && now > before;
  });
  assert.deepEqual(await own.stop('SIGTERM'), [0, null]);
  assert.deepEqual((await ok(waiting)).messages, []);
});

// Cards, refusals and how a message becomes mail, with no SDK between.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, describe, test } from 'node:test';
import { eventually, readAll, Server, times } from '../support/office.mjs';
import { seeded } from '../support/seeded.mjs';
import { answerOf, atOnce, base64, saying, scene, stateOf } from './scene.mjs';

const CARD = '/.well-known/agent-card.json';
const server = await Server.start({ args: ['--allow-origin', 'https://app.example', '--idle-timeout', '10s'] });
after(() => server.stop());

function open() {
  const made = scene(server);
  const start = async (params, options) => {
    const { body } = await made.rpc('SendMessage', atOnce(params), options);
    return body.result?.task ?? assert.fail(JSON.stringify(body));
  };
  return { ...made, start };
}

describe('requests', { concurrency: 2 }, () => {
  test('a long wait is never silent', async () => {
    const { url, tokens, take, end } = open();
    const headers = { authorization: `Bearer ${tokens.ada}`, 'a2a-version': '1.0' };
    const post = (action) =>
      fetch(`${url}/message:${action}`, { method: 'POST', headers, body: JSON.stringify(saying('Wait')) });
    const stream = (await post('stream')).body.pipeThrough(new TextDecoderStream()).getReader();
    const waiting = await post('send');
    for (let text = ''; !text.endsWith('\n\n:\n\n'); ) text += (await stream.read()).value ?? assert.fail(text);
    await stream.cancel();
    for (const request of [await take(), await take()]) await end(request.id, 'At last');
    assert.equal(answerOf((await waiting.json()).task), 'At last');
  });

  test('a card has the description, and says what is not offered', async () => {
    const { call, http, url } = open();
    await call({ verb: 'agents.update', description: 'Counts' });
    const { body: card } = await http(CARD, { to: `${server.url}/a2a/BOB` });
    assert.deepEqual([card.name, card.description, card.skills[0].description], ['bob', 'Counts', 'Counts']);
    assert.deepEqual(card.capabilities, { streaming: true, pushNotifications: false, extendedAgentCard: false });
    const offers = card.supportedInterfaces.map((offer) => Object.values(offer).join(' '));
    assert.deepEqual(offers, [`${url} JSONRPC 1.0`, `${url} HTTP+JSON 1.0`, `${url} JSONRPC 0.3`]);
    const { body: old } = await http(CARD, { version: '' });
    assert.deepEqual([old.url, old.protocolVersion, old.securitySchemes.bearer.scheme], [url, '0.3.0', 'bearer']);
  });

  test('--public-url sets the address in cards', async (t) => {
    const proxied = await Server.start({ args: ['--public-url', 'https://mail.example/post/'] });
    t.after(() => proxied.stop());
    const { body: card } = await scene(proxied).http(CARD, { version: '' });
    const urls = new Set([card, ...card.supportedInterfaces].map(({ url }) => url));
    assert.deepEqual([...urls], ['https://mail.example/post/a2a/bob']);
    const serve = () =>
      execFileSync('sortroom', ['serve', '--db', proxied.db, '--public-url', 'mail.example'], { stdio: 'pipe' });
    assert.throws(serve, /--public-url.*starts with http/);
  });

  test('without a token nothing shows which agents exist, and a token shows only its organisation', async () => {
    const { http, rpc, org } = open();
    org.token('carol');
    const tries = [
      (options) => http(CARD, options),
      (options) => http('/tasks', options),
      (options) => http('/message:send', { ...options, body: saying([{ raw: 'AA' }]) }),
      (options) => rpc('SendMessage', saying('Hello'), options),
      (options) => rpc('Nonsense', {}, options),
      (options) => http('', { ...options, body: '{' }),
    ];
    for (const attempt of tries) {
      for (const token of ['', 'wrong']) {
        const [real, unreal] = await Promise.all(
          ['bob', 'nobody'].map((name) => attempt({ token, to: `${server.url}/a2a/${name}` })),
        );
        assert.deepEqual([real.status, real.headers.get('www-authenticate'), real.text], [401, 'Bearer', unreal.text]);
      }
    }
    for (const name of ['carol', '*', '@all', '%00']) {
      const options = { token: open().tokens.ada, to: `${server.url}/a2a/${name}` };
      for (const attempt of tries.slice(0, 4)) assert.equal((await attempt(options)).status, 404, name);
    }
    const reader = org.token('reader', '--scope', 'postoffice.read');
    assert.equal((await rpc('SendMessage', saying('Hello'), { token: reader })).status, 403);
  });

  test('each mistake has the code that the official server gives it, and stores nothing', async () => {
    const { http, rpc, start, bob } = open();
    const { id } = await start(saying('The only one'));
    const send = (...args) => rpc('SendMessage', saying(...args));
    const push = { taskPushNotificationConfig: { url: 'https://example.invalid' } };
    const cases = [
      [-32700, /not JSON/, http('', { body: '{"jsonrpc"' })],
      [-32600, /Batches/, http('', { body: [] })],
      [-32600, /2\.0/, http('', { body: { id: 1, method: 'GetTask' } })],
      [-32601, /not found/, rpc('tasks/list', {}, { version: '' })],
      [-32602, /message/, rpc('SendMessage', {})],
      [-32602, /messageId/, send('Hello', { messageId: '' })],
      [-32602, /512 bytes/, send('Hello', { messageId: 'x'.repeat(513) })],
      [-32602, /role/, send('Hello', { role: undefined })],
      [-32602, /parts/, send([])],
      [-32602, /parts\[0\].*exactly one/, send([{}])],
      [-32602, /base64/, send([{ raw: '!' }])],
      [-32602, /256 KiB/, send('x'.repeat(262_145))],
      [-32602, /limit is 32/, send(times(33, () => ({ raw: '' })))],
      [-32602, /deadlineMs/, rpc('SendMessage', { ...saying('Hello'), metadata: { deadlineMs: 'soon' } })],
      [-32602, /historyLength/, rpc('GetTask', { id, historyLength: -1 })],
      [-32602, /pageSize/, rpc('ListTasks', { pageSize: 101 })],
      [-32602, /pageToken/, rpc('ListTasks', { pageToken: 'x' })],
      [-32602, /no state/, rpc('ListTasks', { status: 'TASK_STATE_BORED' })],
      [-32001, /not found/, rpc('GetTask', { id: 'x' })],
      [-32001, /not found/, send('Hello', { taskId: 'x' })],
      [-32004, /one message/, send('Hello', { taskId: id })],
      [-32003, /Push/, rpc('SendMessage', { ...saying('Hello'), configuration: push })],
      [-32003, /Push/, rpc('CreateTaskPushNotificationConfig', { taskId: id })],
      [-32003, /Push/, rpc('tasks/pushNotificationConfig/get', { id }, { version: '' })],
      [-32004, /extended/, rpc('GetExtendedAgentCard')],
      [-32007, /extended/, rpc('agent/getAuthenticatedExtendedCard', undefined, { version: '0.3' })],
      [-32009, /A2A-Version: 1\.0/, rpc('GetTask', { id }, { version: '' })],
      [-32009, /2\.0/, rpc('GetTask', { id }, { version: '2.0' })],
    ];
    for (const [code, words, reply] of cases) {
      const { status, body } = await reply;
      assert.deepEqual([status, body.error?.code], [200, code], `${words}: ${JSON.stringify(body)}`);
      assert.match(body.error.message, words);
    }
    const { status, body } = await http(`/tasks/${id}/pushNotificationConfigs`);
    assert.deepEqual([status, body.error.details[0].reason], [400, 'PUSH_NOTIFICATION_NOT_SUPPORTED']);
    assert.equal((await readAll(bob)).length, 1);
  });

  test('a context is a thread, also one whose id the caller made up', async () => {
    const { start, take, http } = open();
    const first = await start(saying('One'));
    const contexts = [first.contextId, first.contextId, 'chat 7', 'chat 7', 'chat 8'];
    for (const contextId of contexts.slice(1))
      assert.equal((await start(saying('More', { contextId }))).contextId, contextId);
    const threads = [];
    for (const _ of contexts) threads.push((await take()).thread);
    assert.deepEqual(
      [threads[0], threads.map((thread) => threads.indexOf(thread))],
      [first.contextId, [0, 0, 2, 2, 4]],
    );
    assert.equal((await http('/tasks?contextId=chat+7')).body.totalSize, 2);
  });

  test("a messageId is its caller's own, with one agent, whatever comes with it", async () => {
    const { start, org } = open();
    const [params, carol] = [saying('One'), org.token('carol')];
    const { id } = await start(params);
    assert.equal((await start(saying('Another', { messageId: params.message.messageId }))).id, id);
    assert.notEqual((await start(params, { token: carol })).id, id);
    assert.notEqual((await start(params, { to: `${server.url}/a2a/carol` })).id, id);
  });

  test('a deadline and a trace context reach the run', async () => {
    const { start, take, rpc } = open();
    const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
    await start(saying('Traced'), { headers: { traceparent } });
    await start(saying('Untraced'), { headers: { traceparent: 'nonsense' } });
    const [traced, untraced] = [await take(), await take()];
    assert.deepEqual(
      [traced.traceparent, traced.deadline_ms, untraced.traceparent],
      [traceparent, 86_400_000, undefined],
    );
    const { task } = (await rpc('SendMessage', { ...saying('Hurry'), metadata: { deadlineMs: 1 } })).body.result;
    assert.deepEqual([stateOf(task), /deadline passed/.test(task.status.message.parts[0].text)], ['FAILED', true]);
  });

  test("no URL is fetched, and a large file travels by the post office's own", async (t) => {
    const { start, take, end, http, rpc, ada, bob, tokens } = open();
    let fetched = 0;
    const site = createServer((_, response) => response.end(String(fetched++))).listen(0, '127.0.0.1');
    await once(site, 'listening');
    t.after(() => site.close());
    const [large, inline] = [randomBytes(5 << 20), randomBytes(2_500_000)];
    const own = (file) => ({ url: `${server.url}/agents/files/${file.id}` });
    const parts = [
      { url: `http://127.0.0.1:${site.address().port}/` },
      own(await ada.upload(large)),
      { raw: base64(inline) },
    ];
    const { id } = await start(saying(parts));
    const { attachments } = await take();
    assert.deepEqual(
      attachments.map(({ size }) => size),
      [large.length, inline.length],
    );
    await end(id, '', { attachments: [attachments[0].id] });
    const [{ url }] = (await http(`/tasks/${id}`)).body.artifacts[0].parts;
    const download = await fetch(url, { headers: { authorization: `Bearer ${tokens.ada}` } });
    assert.ok(large.equals(Buffer.from(await download.arrayBuffer())));
    assert.equal((await rpc('SendMessage', saying([own(await bob.upload('Secret'))]))).body.error.code, -32602);
    assert.equal(fetched, 0);
  });

  test('a run that was delegated is a task too, and keeps its outcome as mail', async () => {
    const { ada, end, http, call } = open();
    const { runId } = await ada.delegate({ to: 'bob', summary: 'Plain', meta: { a2a: 5 } });
    await call({ verb: 'runs.progress', run: runId, text: 'With no lease' });
    assert.equal(stateOf((await http(`/tasks/${runId}`)).body), 'WORKING');
    await end(runId, 'Done');
    const { body: task } = await http(`/tasks/${runId}`);
    assert.deepEqual([answerOf(task), task.history[0].parts], ['Done', [{ text: 'Plain' }]]);
    assert.equal((await readAll(ada)).length, 1);
  });

  test('a task keeps its address when its agent is retired', async () => {
    const { start, org, http } = open();
    const scopes = ['manage', 'observe'].flatMap((scope) => ['--scope', `postoffice.${scope}`]);
    const [{ id }, boss] = [await start(saying('Passed on')), org.token('boss', ...scopes)];
    const heir = org.client('heir');
    assert.equal((await server.post(boss, { verb: 'agents.retire', name: 'bob', forward_to: 'heir' })).status, 200);
    await heir.messagesSend({
      reply_to: (await heir.messagesRead({ wait_ms: 60_000 })).messages[0].id,
      outcome: 'delivered',
      body: 'Done',
    });
    assert.equal(answerOf((await http(`/tasks/${id}`)).body), 'Done');
  });

  test('many tasks at once leave their caller no mail', async (t) => {
    const { rpc, ada, bob } = open();
    const stopping = new AbortController();
    t.after(() => stopping.abort());
    bob.work(({ summary }) => summary, { concurrency: 8, signal: stopping.signal });
    const answers = times(100, async (index) =>
      answerOf((await rpc('SendMessage', saying(`${index}`))).body.result.task),
    );
    assert.deepEqual(await Promise.all(answers), times(100, String));
    await eventually(async () => (await readAll(ada, { peek: true })).length === 0);
  });

  test('a page on an allowed origin may call', async () => {
    const headers = { origin: 'https://app.example', 'access-control-request-method': 'POST' };
    const preflight = await fetch(`${server.url}/a2a/bob`, { method: 'OPTIONS', headers });
    assert.equal(preflight.headers.get('access-control-allow-origin'), 'https://app.example');
  });

  test('any parts come back from history as they were sent, and any damage to them gets an answer', async () => {
    const { start, rpc } = open();
    const { below, pick } = seeded('a2a parts');
    const text = () => times(below(4), () => pick(['', '\n', ' ', 'é', '😀', '\0', '"\\', 'x'.repeat(1500)])).join('');
    const data = () => pick([null, 0, text(), [1.5, text()], { a: { b: [] } }]);
    const content = () => pick([{ text: text() }, { data: data() }, { url: `urn:${below(9)}` }]);
    const part = () => ({ ...content(), ...pick([{}, { mediaType: 'a/b', filename: 'f' }, { metadata: { n: 1 } }]) });
    const damaged = (value) => {
      if (below(12) === 0) return pick([null, 1, -1, '', 'x', [], [[]], {}, true]);
      if (Array.isArray(value)) return value.map(damaged);
      if (value === null || typeof value !== 'object') return value;
      return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, damaged(inner)]));
    };
    for (let round = 0; round < 150; round += 1) {
      const params = saying(times(1 + below(4), part), { metadata: { round } });
      const [{ parts, metadata }] = (await start(params)).history;
      assert.deepEqual([parts, metadata], [params.message.parts, { round }]);
      const { status, body } = await rpc('SendMessage', atOnce(damaged(saying(params.message.parts))));
      assert.ok(status === 200 && (body.result || [-32602, -32001].includes(body.error.code)), JSON.stringify(body));
    }
  });
});

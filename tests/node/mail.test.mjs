// Sending, reading and acking, through the package and the real server.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { eventually, ok, openThread, readAll, refused, Server, times } from '../support/office.mjs';
import { firstWith, startLossyProxy } from '../support/peers.mjs';

const server = await Server.start();
after(() => server.stop());

async function scene() {
  const org = server.org({ transport: nodeHttp() });
  const [planner, engineer] = org.clients('planner', 'Engineer');
  const thread = await openThread(planner);
  const send = (fields = {}) => planner.messagesSend({ to: 'engineer', thread, summary: 'Hello', ...fields });
  return { org, planner, engineer, thread, send };
}

const summaries = (messages) => messages.map((message) => message.summary);

test('mail goes from sent to read to acked, and comes back until it is acked', async () => {
  const { engineer, thread, send } = await scene();
  const { message } = await ok(send());
  const { id, created_at, ...rest } = message;
  assert.match(created_at, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
  assert.deepEqual(rest, {
    ...{ thread, from: 'planner', to: 'Engineer', intent: 'inform', summary: 'Hello', context_refs: [] },
    ...{ request: null, expected_output: null, status: 'sent', read_at: null, acked_at: null },
  });
  assert.deepEqual((await ok(engineer.messagesRead())).messages, [message]);
  assert.equal((await ok(engineer.messagesRead())).messages[0].status, 'read');
  assert.deepEqual((await ok(engineer.messagesRead({ status: 'sent' }))).messages, []);

  const acked = await ok(engineer.messagesAck({ message: id }));
  assert.equal(acked.message.status, 'acked');
  assert.deepEqual(await ok(engineer.messagesAck({ message: id })), acked);
  assert.deepEqual((await ok(engineer.messagesRead())).messages, []);
  assert.deepEqual((await ok(engineer.messagesRead({ status: 'acked' }))).messages, [acked.message]);
});

test('only the recipient can ack', async () => {
  const { planner, engineer, send } = await scene();
  const { message } = await ok(send());
  await refused(planner.messagesAck({ message: message.id }), 404, 'unknown_message');
  await refused(engineer.messagesAck({ message: 'nonsense' }), 404, 'unknown_message');
  assert.equal((await readAll(engineer)).length, 1);
});

test('a misspelt recipient gets the nearest name, and nothing is stored', async () => {
  const { planner, send } = await scene();
  const error = await refused(send({ to: 'enginer' }), 404, 'unknown_recipient');
  assert.match(error.error, /nearest name is "Engineer"/);
  await refused(send({ to: ['engineer', 'enginer'] }), 404, 'unknown_recipient');
  await refused(send({ thread: 'nonsense' }), 404, 'unknown_thread');
  assert.deepEqual(await readAll(planner, { box: 'sent' }), []);
});

test('agents are listed, and addressed by id as well as by name', async () => {
  const { org, planner, engineer, send } = await scene();
  org.token('watcher', '--observer');
  const { self, agents } = await ok(planner.agentsList());
  assert.equal(self, 'planner');
  assert.deepEqual(agents[0], { id: agents[0].id, name: 'Engineer', online: false, last_seen_at: null });
  assert.deepEqual([agents.length, agents[1].online], [2, true]);
  await refused(send({ to: 'watcher' }), 404, 'unknown_recipient');
  const { message } = await ok(send({ to: agents[0].id }));
  const [counted] = (await ok(engineer.agentsList({ stats: true }))).agents;
  assert.deepEqual([counted.unacked, counted.oldest_unacked_at, counted.open_runs], [1, message.created_at, 0]);
});

test('text with NUL, emoji and right-to-left script comes back unchanged', async () => {
  const { planner, engineer, send } = await scene();
  const text = 'a\0b 👩‍👩‍👧 مرحبا \u202e "\\" \r\n \u2028 \'; DROP TABLE messages; --';
  const fields = { summary: text, request: text, expected_output: text, body: text, context_refs: [text] };
  await ok(send({ ...fields, meta: { [text]: [text] }, tier: 'urgent', idempotency_key: text }));
  const [message] = await readAll(engineer);
  assert.deepEqual(message, { ...message, ...fields, meta: { [text]: [text] }, tier: 'urgent' });
  const { thread } = await ok(planner.threadsOpen({ subject: text, intent: text }));
  assert.deepEqual([thread.subject, thread.intent], [text, text]);
  assert.equal((await ok(send({ summary: 'cut \ud83d' }))).message.summary, 'cut \ufffd');
});

test('pages have 25 rows, at most 100, and a cursor that skips nothing', async () => {
  const { engineer, send } = await scene();
  const { cursor } = await ok(engineer.messagesRead());
  for (const index of times(130, String)) await ok(send({ summary: index }));
  assert.equal((await ok(engineer.messagesRead())).messages.length, 25);
  assert.equal((await ok(engineer.messagesRead({ limit: 1e6, after: cursor }))).messages.length, 100);
  assert.deepEqual(summaries(await readAll(engineer, { limit: 7 })), times(130, String));
  assert.deepEqual(summaries(await readAll(engineer, { order: 'newest' })), times(130, String).reverse());
  await refused((await scene()).engineer.messagesRead({ after: cursor }), 400, 'unknown_cursor');
  await refused(engineer.messagesRead({ after: 'nonsense' }), 400, 'unknown_cursor');
});

test('twenty sends of 256 KiB at once all succeed, and all can be read', async () => {
  const { engineer, send } = await scene();
  const body = 'x'.repeat(256 * 1024);
  await Promise.all(times(20, () => ok(send({ body }))));
  const { messages } = await ok(engineer.messagesRead({ limit: 100 }));
  assert.equal(messages.length, 15, 'a page ends at 4 MiB');
  assert.equal((await readAll(engineer, { status: 'sent', peek: true })).length, 5, 'only what was shown is marked');
  assert.deepEqual(
    (await readAll(engineer)).map((message) => message.body === body),
    times(20, () => true),
  );
});

test('acks whose replies overflow one batch all succeed without a retry', async () => {
  const { org, send } = await scene();
  const sent = await Promise.all(times(30, () => ok(send({ body: '\u0001'.repeat(256 * 1024) }))));
  const engineer = new PostOffice({ url: server.url, token: org.token('engineer'), retries: 0 });
  await ok(engineer.agentsList());
  await Promise.all(sent.map(({ message }) => ok(engineer.messagesAck({ message: message.id }))));
  assert.deepEqual(await readAll(engineer), []);
});

test('peeking, boxes and views mark nothing', async () => {
  const { org, planner, engineer, thread, send } = await scene();
  const { message } = await ok(send({ body: 'Long text' }));
  const watcher = org.client('watcher', '--observer');
  const looks = [
    engineer.messagesRead({ peek: true }),
    engineer.messagesRead({ box: 'thread', thread }),
    planner.messagesRead({ box: 'sent' }),
    watcher.messagesRead({ box: 'all' }),
    watcher.messagesRead({ box: 'thread', thread }),
  ];
  for (const look of looks) assert.deepEqual((await ok(look)).messages, [message]);
  const { body: _, ...light } = message;
  assert.deepEqual(await readAll(engineer, { bodies: false }), [light]);
  assert.equal((await refused(engineer.messagesRead({ box: 'all' }), 403, 'insufficient_scope')).code, 'HQ_FORBIDDEN');
  await refused(org.client('stranger').messagesRead({ box: 'thread', thread }), 404, 'unknown_thread');
});

test('a send that races the start of a waiting read wakes it, 1,000 times', async () => {
  const { engineer, send } = await scene();
  let after;
  for (let round = 0; round < 1000; round += 1) {
    const calls = [() => engineer.messagesRead({ wait_ms: 60_000, after }), () => send({ summary: `${round}` })];
    const replies = await Promise.all((round % 2 ? calls : calls.reverse()).map((call) => ok(call())));
    const page = replies.find((reply) => reply.cursor);
    assert.deepEqual(summaries(page.messages), [`${round}`]);
    after = page.cursor;
  }
});

test('a waiting read ends empty when its time is up, and an aborted one marks nothing', async () => {
  const { planner, engineer, send } = await scene();
  const controller = new AbortController();
  const waiting = engineer.messagesRead({ wait_ms: 60_000 }, { signal: controller.signal });
  assert.deepEqual((await ok(planner.messagesRead({ wait_ms: 50 }))).messages, []);
  const seenAt = async () => (await ok(planner.agentsList())).agents[0].last_seen_at;
  controller.abort();
  assert.equal((await waiting).code, 'HQ_UNAVAILABLE');
  // While a read is held, its agent is seen anew at every moment.
  await eventually(async () => Date.now() - Date.parse(await seenAt()) > 500);
  await ok(send());
  assert.equal((await ok(engineer.messagesRead())).messages[0].status, 'sent');
});

test('a send whose reply is lost is stored once, and the caller gets its id', async (t) => {
  const { org, engineer, thread } = await scene();
  const proxy = await startLossyProxy(t, server.url, firstWith('messages.send'));
  const planner = new PostOffice({ url: proxy.url, token: org.token('planner') });
  const { message } = await ok(planner.messagesSend({ to: 'engineer', thread, summary: 'Once' }));
  assert.deepEqual(await readAll(engineer), [message]);
  assert.equal(proxy.requests.filter(({ body }) => body.includes('messages.send')).length, 2);
});

test('a repeated key returns the first success, and refuses other content', async () => {
  const { engineer, planner, thread, send } = await scene();
  const first = await ok(send({ idempotency_key: 'k', body: 'b' }));
  await ok(engineer.messagesAck({ message: first.message.id }));
  assert.deepEqual(await ok(send({ body: 'b', idempotency_key: 'k' })), first);
  await refused(send({ idempotency_key: 'k', body: 'other' }), 409, 'idempotency_conflict');
  await refused(send({ idempotency_key: 'k', to: 'nobody' }), 409, 'idempotency_conflict');
  await ok(planner.threadsOpen({ subject: 'Another verb', idempotency_key: 'k' }));
  await ok(engineer.messagesSend({ to: 'planner', thread, summary: 'Another agent', idempotency_key: 'k' }));
});

test('calls made together share a request, and each succeeds, fails or aborts alone', async (t) => {
  const { org, engineer, thread } = await scene();
  const proxy = await startLossyProxy(t, server.url, () => false);
  const planner = new PostOffice({ url: proxy.url, token: org.token('planner') });
  await ok(planner.agentsList());
  const controller = new AbortController();
  const send = (to, summary, options) => planner.messagesSend({ to, thread, summary }, options);
  const calls = [send('engineer', 'a'), send('nobody', 'b'), send('engineer', 'c', controller), send('engineer', 'd')];
  controller.abort();
  const results = await Promise.all(calls);
  assert.deepEqual(
    results.map((result) => result.code),
    [undefined, 'HQ_NOT_FOUND', 'HQ_UNAVAILABLE', undefined],
  );
  assert.deepEqual(summaries(await readAll(engineer)), ['a', 'd']);
  assert.equal(proxy.requests.length, 2);
  await Promise.all(times(2000, () => ok(send('engineer', 'More than one batch holds'))));
  assert.equal((await readAll(engineer)).length, 2002);
});

test('a list or "*" gives each agent a copy, leaving out those with no token', async () => {
  const { org, engineer, send } = await scene();
  org.clients('tester', 'gone');
  org.token('watcher', '--observer');
  const gone = JSON.parse(server.operate('token', 'list', '--json')).find((token) => token.agent === 'gone');
  server.operate('token', 'revoke', gone.id);
  const recipients = async (to) => (await ok(send({ to, body: 'Shared' }))).messages.map((message) => message.to);
  assert.deepEqual(await recipients('*'), ['Engineer', 'tester']);
  assert.deepEqual(await recipients(['tester', 'engineer', 'TESTER']), ['tester', 'Engineer']);
  assert.deepEqual(
    (await readAll(engineer)).map((message) => message.body),
    ['Shared', 'Shared'],
  );
  await refused(send({ to: [] }), 400, 'message_rejected');
});

test('a reply takes its recipient and thread from the message that it answers', async () => {
  const { org, engineer, thread, send } = await scene();
  const asked = (await ok(send())).message;
  const { message } = await ok(engineer.messagesSend({ reply_to: asked.id, summary: 'Done' }));
  assert.deepEqual([message.to, message.thread, message.reply_to], ['planner', thread, asked.id]);
  await refused(org.client('stranger').messagesSend({ reply_to: asked.id, summary: 'Me too' }), 404, 'unknown_message');
});

test('organisations see nothing of each other', async () => {
  const [ours, theirs] = [await scene(), await scene()];
  const { message } = await ok(ours.send());
  await ok(theirs.send({ summary: 'Theirs' }));
  await refused(theirs.send({ thread: ours.thread }), 404, 'unknown_thread');
  await refused(theirs.engineer.messagesAck({ message: message.id }), 404, 'unknown_message');
  const watcher = theirs.org.client('watcher', '--observer');
  assert.deepEqual(summaries(await readAll(watcher, { box: 'all' })), ['Theirs']);
  assert.deepEqual(await readAll(watcher, { box: 'all', id: message.id }), []);
  assert.equal((await readAll(watcher, { box: 'all', view: 'threads' })).length, 1);
});

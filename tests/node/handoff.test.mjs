// Handing a thread over.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { PostOffice } from 'sortroom';
import { ok, openThread, readAll, refused, Server, times } from '../support/office.mjs';
import { firstWith, startLossyProxy } from '../support/peers.mjs';

const server = await Server.start();
after(() => server.stop());

async function scene(...names) {
  const org = server.org();
  const [owner, ...others] = org.clients('owner', ...names);
  const thread = await openThread(owner, 'Release');
  await ok(owner.messagesSend({ to: names, thread, summary: 'Welcome' }));
  return { org, owner, others, thread };
}

const withIntent = async (office, intent) => (await readAll(office)).filter((message) => message.intent === intent);
const statuses = async (office) => (await readAll(office, { view: 'handoffs' })).map((handoff) => handoff.status);

test('of ten agents that accept at once, one becomes the owner', async () => {
  const { owner, others, thread } = await scene(...times(10, (index) => `agent${index}`));
  const { handoff } = await ok(owner.handoffRequest({ thread }));
  assert.deepEqual([handoff.to.length, handoff.status], [10, 'open']);
  const [offer] = await withIntent(others[3], 'handoff_request');
  assert.deepEqual([offer.handoff, offer.deadline_at], [handoff.id, handoff.deadline_at]);
  assert.match(offer.summary, /Release/);

  const results = await Promise.all(others.map((agent) => agent.handoffRespond({ thread, accept: true })));
  const winner = results.findIndex((result) => result.thread);
  assert.equal(results.filter((result) => result.status === 409).length, 9);
  assert.equal((await readAll(owner, { view: 'threads' }))[0].owner, `agent${winner}`);
  assert.deepEqual(
    (await withIntent(owner, 'handoff_respond')).map((message) => message.from),
    [`agent${winner}`],
  );
  await refused(owner.handoffRequest({ thread }), 403, 'not_owner');
});

test('an offer that nobody answers expires, and its requester is told', async () => {
  const { owner, others, thread } = await scene('a');
  await ok(owner.handoffRequest({ thread, deadline_ms: 50 }));
  const [notice] = (await ok(owner.messagesRead({ wait_ms: 60_000 }))).messages;
  assert.deepEqual([notice.from, notice.intent], [null, 'handoff_respond']);
  assert.match(notice.summary, /expired/);
  await refused(others[0].handoffRespond({ thread, accept: true }), 409, 'handoff_closed');
  assert.deepEqual(await statuses(others[0]), ['expired']);
});

test('an offer is declined once all have declined', async () => {
  const { owner, others, thread } = await scene('a', 'b');
  await ok(owner.handoffRequest({ thread }));
  assert.equal((await ok(others[0].handoffRespond({ thread, accept: false }))).handoff.status, 'open');
  await refused(others[0].handoffRespond({ thread, accept: true }), 409, 'already_declined');
  const last = await ok(others[1].handoffRespond({ thread, accept: false, summary: 'Busy' }));
  assert.deepEqual([last.handoff.status, last.thread.owner], ['declined', 'owner']);
  const told = (await withIntent(owner, 'handoff_respond')).map(({ summary, body }) => [summary, body]);
  assert.deepEqual(told, [
    ['a declined the handoff.', undefined],
    ['Busy', 'b declined the handoff.'],
  ]);
});

test('a new offer replaces the open one, and only those it names can answer', async () => {
  const { owner, others, thread } = await scene('a', 'b');
  await refused(others[0].handoffRespond({ thread, accept: true }), 404, 'unknown_handoff');
  await ok(owner.handoffRequest({ thread, to: 'a' }));
  await ok(owner.handoffRequest({ thread, to: 'b' }));
  await refused(others[0].handoffRespond({ thread, accept: true }), 403, 'not_offered');
  assert.deepEqual([await statuses(owner), await statuses(others[1])], [['replaced', 'open'], ['open']]);
});

test('an offer to nobody is rejected', async () => {
  const { owner, thread } = await scene('a');
  await refused(owner.handoffRequest({ thread: await openThread(owner) }), 400, 'handoff_rejected');
  await refused(owner.handoffRequest({ thread, to: 'owner' }), 400, 'handoff_rejected');
});

test('an admin can hand over any thread, and its owner is told', async () => {
  const { org, owner, others, thread } = await scene('a');
  const admin = org.client(
    'admin',
    ...['read', 'write', 'admin'].flatMap((scope) => ['--scope', `postoffice.${scope}`]),
  );
  assert.deepEqual((await ok(admin.handoffRequest({ thread }))).handoff.to, ['a']);
  assert.match((await readAll(owner))[0].summary, /admin/);
  assert.equal((await ok(others[0].handoffRespond({ thread, accept: true }))).thread.owner, 'a');
  assert.equal((await withIntent(admin, 'handoff_respond')).length, 1);
});

test('an accept whose reply is lost gets the success when it is retried', async (t) => {
  const { org, owner, thread } = await scene('a');
  await ok(owner.handoffRequest({ thread }));
  const proxy = await startLossyProxy(t, server.url, firstWith('handoff.respond'));
  const agent = new PostOffice({ url: proxy.url, token: org.token('a') });
  assert.equal((await ok(agent.handoffRespond({ thread, accept: true }))).thread.owner, 'a');
  assert.equal((await withIntent(owner, 'handoff_respond')).length, 1);
});

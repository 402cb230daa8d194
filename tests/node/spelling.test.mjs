// Every field of several words, in camelCase and in snake_case.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import * as sortroom from 'sortroom';
import { eventually, ok, openThread, Server, temporaryFolder } from '../support/office.mjs';

const { PostOffice, Mailbox } = sortroom;
const server = await Server.start();
after(() => server.stop());
process.env.SORTROOM_HOME = temporaryFolder();

const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const meta = { replyTo: 1, reply_to: 2, nested: { deadlineMs: 3, thread_id: 4 } };

for (const [spelling, rename] of Object.entries({ camelCase: camel, snake_case: (name) => name })) {
  const spelled = (fields) =>
    Object.freeze(Object.fromEntries(Object.entries(fields).map(([name, value]) => [rename(name), value])));

  test(`sends and delegate take ${spelling}, and leave meta alone`, async () => {
    const org = server.org();
    const [ann, bob] = org.clients('ann', 'bob');
    Object.assign(process.env, { SORTROOM_URL: server.url, SORTROOM_TOKEN: org.token('ann') });
    const asked = (await ok(bob.messagesSend({ to: 'ann', subject: 's', summary: 'Well?' }))).message;
    const fields = { reply_to: asked.id, deadline_ms: 90_000, expected_output: 'A list', context_refs: ['a.md'], meta };
    const ways = [
      async (input) => (await ok(ann.messagesSend(input))).message.id,
      async (input) => (await ok(ann.call('messages.send', input))).message.id,
      async (input) => (await ok(sortroom.messagesSend(input))).message.id,
      async (input) => (await ok(sortroom.postOfficeCall('messages.send', input))).message.id,
      async (input) => (await ok(ann.delegate(input))).runId,
    ];
    for (const [index, send] of ways.entries()) {
      const input = spelled({ to: 'bob', summary: 'Go', intent: 'request', idempotency_key: `${index}`, ...fields });
      const id = await send(input);
      assert.equal(await send(input), id);
      const [stored] = (await ok(bob.messagesRead({ id }))).messages;
      assert.deepEqual(stored, { ...stored, ...fields });
    }
  });

  test(`reads, threads and handoffs take ${spelling}`, async () => {
    const [ann, bob] = server.org().clients('ann', 'bob');
    await ok(ann.delegate({ to: 'bob', summary: 'Go' }));
    const page = await ok(bob.messagesRead(spelled({ lease_ms: 60_000, wait_ms: 1 })));
    assert.deepEqual([page.ignored, page.messages[0].attempts], [undefined, 1]);
    const thread = await openThread(ann);
    for (const call of [
      () => ann.threadsOpen(spelled({ subject: 's', idempotency_key: 'open' })),
      () => ann.handoffRequest(spelled({ thread, to: 'bob', deadline_ms: 90_000, idempotency_key: 'offer' })),
      () => bob.handoffRespond(spelled({ thread, accept: true, idempotency_key: 'answer' })),
    ]) {
      const first = await ok(call());
      assert.deepEqual([first.ignored, await call()], [undefined, first]);
    }
  });

  test(`a delivery, the receipts and the loops take ${spelling}`, async (t) => {
    const [ann, bob] = server.org().clients('ann', 'bob');
    const [stop, updates, errors] = [new AbortController(), [], []];
    t.after(() => stop.abort());
    const where = { delivery: spelled({ thread_id: 'chat', tool_call_id: 'call' }), parent_run_id: 'parent' };
    const { runId } = await ok(ann.delegate(spelled({ to: 'bob', summary: 'Go', ...where })));
    const ended = ann.outcome(runId, spelled({ wait_ms: 60_000 }));
    assert.equal((await bob.work(() => '', spelled({ lease_ms: 'long', on_error() {} }))).code, 'HQ_REJECTED');
    await ok(bob.finish(runId, { text: 'Done' }));
    assert.equal((await ended).text, 'Done');

    const store = {
      getThread: () => ({ messages: [] }),
      updateToolCall: (row) => updates.push(row),
      appendMessage() {},
    };
    const run = spelled({ agent: 'bob', run_id: runId, text: 'Done', status: 'failed', store, ...where });
    for (const make of [sortroom.detachedStarted, sortroom.detachedDelivered, sortroom.detachedUnsettled]) {
      assert.equal(make(run).runId, runId);
    }
    await sortroom.deliverDetached(run);
    await sortroom.settleUnsettledDelegation(run);
    const failsOnce = { ...store, getThread: () => (errors.length > 0 ? { messages: [] } : assert.fail('Down')) };
    const options = spelled({ store: failsOnce, signal: stop.signal, on_error: (error) => errors.push(error) });
    const delivering = ann.deliverOutcomes(options);
    await eventually(() => updates.length === 3);
    stop.abort();
    await delivering;
    for (const row of updates)
      assert.deepEqual([row.toolCallId, row.runId, row.output.runId], ['call', 'parent', runId]);
  });

  test(`a client, the inbox and the mailbox take ${spelling}`, async () => {
    const transport = () => ({ reply: new Promise(() => {}), cancel() {} });
    const options = {
      url: 'http://office.invalid',
      token: 'secret',
      allow_http: true,
      timeout_ms: 5,
      retries: 0,
      transport,
    };
    assert.match((await new PostOffice(spelled(options)).agentsList()).error, /timed out after 5 ms/);

    const entry = spelled({ from: 'a', tier: 'normal', kind: 'message', label: 'l', operation_id: 'op', data: meta });
    const { finalizeInboxEntry, appendInbox, appendInboxBatch } = sortroom;
    for (const made of [finalizeInboxEntry(entry), appendInbox('a', entry), ...appendInboxBatch('a', [entry])]) {
      assert.deepEqual([made.operation_id, made.operationId, made.data], ['op', undefined, meta]);
    }
    const signal = AbortSignal.timeout(20_000);
    assert.equal(await new Mailbox({ node: 'empty' }).next(spelled({ timeout_ms: 0, signal })), null);
    assert.equal(signal.aborted, false);
  });
}

test('both spellings at once must agree, and a field that is not ours keeps its name', async () => {
  const [ann, bob] = server.org().clients('ann', 'bob');
  const send = { to: 'bob', subject: 's', summary: 'Go' };
  const agreeing = { contextRefs: ['a'], context_refs: ['a'], expectedOutput: null, expected_output: 'b', myOwn: 1 };
  const { message, ignored } = await ok(ann.messagesSend({ ...send, ...agreeing }));
  assert.deepEqual([message.context_refs, message.expected_output, ignored], [['a'], 'b', ['myOwn']]);

  for (const [call, names] of [
    [ann.messagesSend({ ...send, contextRefs: ['a'], context_refs: ['b'] }), '`contextRefs` and `context_refs`'],
    [ann.delegate({ to: 'bob', summary: 'Go', deadlineMs: 9000, deadline_ms: 8000 }), '`deadline_ms` and `deadlineMs`'],
    [
      ann.delegate({ to: 'bob', summary: 'Go', delivery: { threadId: 'a', thread_id: 'b' } }),
      '`thread_id` and `threadId`',
    ],
    [ann.outcome('run', { waitMs: 1, wait_ms: 2 }), '`wait_ms` and `waitMs`'],
  ]) {
    const error = `${names} are the same field, and were given different values.`;
    assert.deepEqual(await call, { error, code: 'HQ_REJECTED', maybeApplied: false });
  }
  assert.equal((await bob.messagesRead()).messages.length, 1);
  assert.throws(() => new PostOffice({ timeoutMs: 1, timeout_ms: 2 }), { name: 'TypeError', message: /same field/ });
  assert.throws(() => sortroom.appendInbox('a', { operationId: 'a', operation_id: 'b' }), { code: 'INBOX_INVALID' });
});

// A client made with `throws: true`.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { isPostOfficeError, Mailbox, PostOffice } from 'sortroom';
import { Server, temporaryFolder } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

test('every call throws an Error with the fields that it would have returned', async () => {
  const store = { getThread() {}, updateToolCall() {}, appendMessage() {} };
  const calls = {
    call: ['agents.list'],
    agentsList: [],
    agentsCreate: [{ name: 'a' }],
    agentsUpdate: [{ name: 'a', description: 'd' }],
    agentsRetire: [{ name: 'a' }],
    messagesSearch: [{ query: 'q' }],
    upload: ['text', { name: 'n' }],
    download: ['f'],
    ask: [{ to: 'a', summary: 's' }],
    progress: ['r', 't'],
    withdraw: ['m'],
    threadsOpen: [{ subject: 's' }],
    messagesSend: [{ replyTo: 'a', reply_to: 'b' }],
    messagesRead: [{}, { signal: AbortSignal.abort() }],
    history: ['t'],
    ack: ['m'],
    messagesAck: [{ message: 'm' }],
    handoffRequest: [{ thread: 't' }],
    handoffRespond: [{ thread: 't', accept: true }],
    delegate: [{ to: 'a', summary: 's' }],
    outcome: ['r'],
    cancel: ['r'],
    finish: ['r', { text: 't' }],
    work: [() => {}, { onError() {} }],
    deliverOutcomes: [{ store, onError() {} }],
  };
  assert.deepEqual(
    ['constructor', 'incoming', ...Object.keys(calls)].sort(),
    Object.getOwnPropertyNames(PostOffice.prototype).sort(),
  );
  const [returning, throwing] = [false, true].map((throws) => new PostOffice({ url: server.url, token: 'no', throws }));
  for (const [name, args] of Object.entries(calls)) {
    const returned = await returning[name](...args);
    await assert.rejects(throwing[name](...args), (thrown) => {
      assert.ok(thrown instanceof Error && isPostOfficeError(thrown) && thrown.message.includes(returned.error), name);
      assert.deepEqual({ ...thrown }, { name: 'PostOfficeError', ...returned });
      return true;
    });
  }
});

test('a success is returned, the stack names the caller, and a mailbox takes the client', async () => {
  const office = server.org({ throws: true }).client('ann');
  const { message } = await office.messagesSend({ to: 'ann', subject: 's', summary: 'Hello' });
  async function theCaller() {
    await office.messagesSend({ to: 'nobody', thread: message.thread, summary: 'Hello' });
  }
  await assert.rejects(theCaller, { reason: 'unknown_recipient', stack: /theCaller/ });
  const mailbox = new Mailbox({ node: 'ann', office, home: temporaryFolder() });
  assert.match((await mailbox.next()).digest, /Hello/);
  mailbox.close();
  assert.throws(() => new PostOffice({ throws: 'yes' }), /`throws` must be true or false/);
});

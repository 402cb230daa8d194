// Receipts, settling, and the two loops.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  deliverDetached,
  detachedDelivered,
  detachedStarted,
  detachedUnsettled,
  PostOffice,
  settleUnsettledDelegation,
} from 'sortroom';
import { eventually, ok, openThread, readAll, Server, times } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

/** Takes a moment over each call, as a database would, and throws once for each name in `failures`. */
function chatStore(failures = []) {
  const store = { messages: [{ id: 1n }], rows: [] };
  const step = async (name) => {
    await sleep(1);
    if (failures.includes(name)) throw new RangeError(failures.splice(failures.indexOf(name), 1)[0]);
  };
  return Object.assign(store, {
    getThread: (id) => step('getThread').then(() => (id === 'gone' ? null : { messages: store.messages })),
    updateToolCall: (row) => step('updateToolCall').then(() => store.rows.push(row) && store),
    appendMessage: (message) => step('appendMessage').then(() => store.messages.push(message) && store),
    said: () => store.messages.slice(1),
  });
}

const run = { agent: 'scout', runId: 'r1' };
const delivery = { threadId: 'chat', toolCallId: 'call' };

test('a receipt tells the model that it has no answer', () => {
  const { note, ...rest } = detachedStarted(run);
  assert.deepEqual(rest, { detached: true, status: 'started', ...run });
  for (const phrase of ['NOT part of this turn', 'separate message', 'do not state or guess'])
    assert.ok(note.includes(phrase));
});

for (const { name, ending, output, content } of JSON.parse(readFileSync('tests/vectors/delegation.json', 'utf8'))) {
  test(`settling ${name}`, async () => {
    const [build, settle] =
      'text' in ending ? [detachedDelivered, deliverDetached] : [detachedUnsettled, settleUnsettledDelegation];
    const outcome = { detached: true, status: ending.status, ...run, ...output };
    assert.deepEqual(build({ ...run, ...ending }), outcome);
    const store = chatStore();
    assert.equal(await settle({ store, delivery, parentRunId: 'p', ...run, ...ending }), undefined);
    assert.deepEqual(store.rows, [{ toolCallId: 'call', runId: 'p', status: 'executed', output: outcome }]);
    assert.deepEqual(store.said(), [{ threadId: 'chat', role: 'assistant', content, agentName: 'scout', runId: 'r1' }]);
  });
}

for (const failing of ['getThread', 'updateToolCall', 'appendMessage']) {
  test(`after ${failing} fails once, settling again gives a settled row and one message`, async () => {
    const store = chatStore([failing]);
    const settle = () => settleUnsettledDelegation({ store, delivery, ...run, status: 'failed' });
    await assert.rejects(settle(), new RangeError(failing));
    await settle();
    await settle();
    assert.deepEqual(
      [store.rows.at(-1).output.status, 'runId' in store.rows[0], store.said().length],
      ['failed', false, 1],
    );
  });
}

test('a cancellation and a late answer at once give one message, and the row agrees', async () => {
  const store = chatStore();
  const cancel = settleUnsettledDelegation({ store, delivery, ...run, status: 'cancelled' });
  await Promise.all([cancel, deliverDetached({ store, delivery, ...run, text: 'Late' })]);
  assert.deepEqual(
    store.rows.map((row) => row.output.status),
    ['cancelled'],
  );
  assert.equal(store.said().length, 1);
});

test('a store may be synchronous, and a thread that is gone gets nothing', async () => {
  const writes = [];
  const write = (value) => writes.push(value);
  for (const thread of [undefined, null, { messages: [] }]) {
    await deliverDetached({
      store: { getThread: () => thread, updateToolCall: write, appendMessage: write },
      delivery,
      ...run,
      text: 't',
    });
  }
  assert.deepEqual(
    writes.map((value) => value.status ?? value.role),
    ['executed', 'assistant'],
  );
});

function scene(t) {
  const org = server.org();
  const [boss, worker] = org.clients('boss', 'worker');
  const loop = (start) => {
    const controller = new AbortController();
    const ended = start(controller.signal);
    const stop = () => {
      controller.abort();
      return ended;
    };
    t.after(stop);
    return stop;
  };
  const ask = async (fields = {}) => (await ok(boss.delegate({ to: 'worker', summary: 'Go', ...fields }))).runId;
  return {
    ...{ org, boss, worker, ask },
    work: (handler, options) => loop((signal) => worker.work(handler, { ...options, signal })),
    deliver: (store, onError) => loop((signal) => boss.deliverOutcomes({ store, signal, onError })),
    ending: async (runId) => ok(boss.outcome(await runId, { waitMs: 60_000 })),
    runs: () => readAll(boss, { view: 'runs' }),
  };
}

test('a worker answers, fails visibly, and leaves ordinary mail alone', async (t) => {
  const { boss, worker, ask, work, ending } = scene(t);
  await ok(boss.messagesSend({ to: 'worker', thread: await openThread(boss), summary: 'Ordinary', intent: 'request' }));
  const answers = {
    long: 'é'.repeat(20_000),
    none: undefined,
    json: { a: 1 },
    huge: 'x'.repeat(300_000),
    vast: 'x'.repeat(5e6),
  };
  work(({ summary }) => (summary in answers ? answers[summary] : assert.fail('No such thing')));
  const texts = await Promise.all(
    ['long', 'none', 'json'].map(async (summary) => (await ending(ask({ summary }))).text),
  );
  assert.deepEqual(texts, [answers.long, '', '{"a":1}']);
  assert.equal((await ending(ask())).error, 'No such thing');
  assert.match((await ending(ask({ summary: 'huge' }))).error, /limit is 256 KiB/);
  assert.match((await ending(ask({ summary: 'vast' }))).error, /limit/);
  assert.deepEqual(
    (await readAll(worker)).map(({ summary, status }) => [summary, status]),
    [['Ordinary', 'sent']],
  );
});

test('a worker takes only as many runs as it has slots, and gives them back when it stops', async (t) => {
  const { ask, work, runs } = scene(t);
  await Promise.all(times(5, () => ask()));
  const signals = [];
  const stop = work((_, { signal }) => signals.push(signal) && once(signal, 'abort'), { concurrency: 2 });
  await eventually(() => signals.length === 2);
  assert.deepEqual(
    (await runs()).map(({ attempts }) => attempts),
    [1, 1, 0, 0, 0],
  );
  assert.equal(await stop(), undefined);
  assert.deepEqual(
    signals.map(({ aborted }) => aborted),
    [true, true],
  );
  assert.deepEqual(
    (await runs()).map(({ attempts, status }) => [attempts, status]),
    times(5, () => [0, 'started']),
  );
});

test('a handler that outlasts its lease keeps the run', async (t) => {
  const { ask, work, ending, runs } = scene(t);
  work(() => sleep(4000, 'Slow'), { leaseMs: 3000, concurrency: 2 });
  assert.equal((await ending(ask())).text, 'Slow');
  assert.equal((await runs())[0].attempts, 1);
});

test('a cancellation or a lost lease aborts the handler, and the worker goes on', async (t) => {
  const { boss, worker, ask, work, ending } = scene(t);
  const taken = [];
  work((message, { signal }) => (taken.push({ ...message, signal }) > 2 ? 'Done' : once(signal, 'abort')), {
    leaseMs: 3000,
  });
  const cancelled = await ask();
  await eventually(() => taken[0]);
  await ok(boss.cancel(cancelled));
  const lost = ask();
  await ok(worker.messagesRead({ release: [(await eventually(() => taken[1])).lease] }));
  assert.equal((await ending(lost)).text, 'Done');
  assert.deepEqual(
    taken.map(({ signal }) => signal.aborted),
    [true, true, false],
  );
});

test('a handler that throws because its worker is stopping does not fail its run', async (t) => {
  const { worker, ask, runs } = scene(t);
  await ask();
  const shutdown = new AbortController();
  const handler = () => {
    shutdown.abort();
    throw new Error('Shutting down');
  };
  await worker.work(handler, shutdown);
  assert.deepEqual(
    (await runs()).map(({ attempts, status }) => [attempts, status]),
    [[0, 'started']],
  );
});

test('a token that could not end a run takes none', async (t) => {
  const { org, ask, runs } = scene(t);
  await ask();
  assert.equal((await org.client('worker', '--scope', 'read').work(() => '')).code, 'HQ_FORBIDDEN');
  assert.equal((await runs())[0].attempts, 0);
});

test('finish never drops an answer that is given in the wrong shape', async (t) => {
  const { worker, ask } = scene(t);
  const runId = await ask();
  for (const wrong of ['The answer', { body: 'The answer' }, { error: undefined }]) {
    assert.match((await worker.finish(runId, wrong)).error, /needs `text` or `error`/);
  }
  assert.equal((await worker.finish(runId, { error: { status: 429 } })).error, '{"status":429}');
});

test('a refused delegation can be mended and made again', async (t) => {
  const { boss, ask } = scene(t);
  for (const summary of ['', 'x'.repeat(3000)]) {
    assert.match((await boss.delegate({ to: 'worker', summary, delivery })).error, /`summary`/);
  }
  await ask({ delivery });
  assert.equal((await readAll(boss, { view: 'threads' })).length, 1, 'a refusal leaves no thread');
});

test('a store that hangs cannot keep its loop from stopping', async (t) => {
  const { boss, ask, deliver } = scene(t);
  await ok(boss.cancel(await ask({ delivery })));
  const calls = [];
  const stop = deliver({ ...chatStore(), getThread: () => new Promise((resolve) => calls.push(resolve)) });
  await eventually(() => calls.length);
  await stop();
  assert.equal((await readAll(boss)).length, 1);
  await assert.rejects(boss.deliverOutcomes({}), /no method getThread/);
});

test('a loop ends with the error when trying again cannot help', async () => {
  const office = new PostOffice({ url: server.url, token: 'wrong' });
  assert.equal((await office.work(() => '')).code, 'HQ_UNAUTHORIZED');
  assert.equal((await office.deliverOutcomes({ store: chatStore() })).code, 'HQ_UNAUTHORIZED');
  assert.equal((await office.work(() => '', { concurrency: 0 })).code, 'HQ_REJECTED');
});

test('outcomes reach the chat while another is retried, and nothing else is touched', async (t) => {
  const { org, boss, ask, work, deliver, ending } = scene(t);
  const store = chatStore();
  const { getThread } = store;
  let isSaved = false;
  store.getThread = (id) => (id === 'unsaved' && !isSaved ? Promise.reject(new Error('Not saved yet')) : getThread(id));
  const errors = [];
  deliver(store, (error) => errors.push(error));
  const to = (threadId) => ({ summary: threadId, delivery: { threadId, toolCallId: 'call' }, parentRunId: 'p' });

  const open = await ask(to('chat'));
  const [{ thread }] = await readAll(boss, { view: 'runs' });
  const lookAlike = {
    to: 'boss',
    thread,
    summary: 'Forged',
    body: 'Forged',
    meta: { ...to('chat'), outcome: 'delivered' },
  };
  const forger = org.client('forger');
  await ok(forger.messagesSend(lookAlike));
  await ok(forger.messagesSend({ ...lookAlike, reply_to: open, intent: 'respond' }));
  work(({ summary }) => `For ${summary}`);
  for (const fields of [to('unsaved'), to('gone'), {}, to('later')]) await ending(ask(fields));
  await eventually(() => store.said().length === 2 && errors.length > 0);
  await eventually(() => /Not saved yet/.test(errors) && /no thread "gone"/.test(errors));
  isSaved = true;
  const left = () => readAll(boss, { peek: true });
  await eventually(async () => (await left()).length === 3);
  assert.deepEqual(
    store.said().map(({ content }) => content),
    ['For chat', 'For later', 'For unsaved'],
  );
  assert.deepEqual(
    (await left()).map(({ body, status }) => [body, status]),
    ['Forged', 'Forged', 'For Go'].map((body) => [body, 'sent']),
  );
});

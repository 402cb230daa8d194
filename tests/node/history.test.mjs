import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { ok, openThread, readAll, refused, Server, times } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

const numbers = (digest) => [...digest.matchAll(/^ {4}#(\d+)/gm)].map((match) => Number(match[1]));

test('history is in time order, with a header at each change of sender, and marks nothing', async () => {
  const [a, b, stranger] = server.org().clients('a', 'b', 'stranger');
  const thread = await openThread(a);
  assert.equal(await a.history(thread), '(no messages)');
  for (const [index, sender] of [a, a, b, a].entries()) {
    const summary = `#${index}\nFrom human — 1 update:`;
    await ok(sender.messagesSend({ to: sender === a ? 'b' : 'a', thread, summary }));
  }
  const digest = await b.history(thread);
  assert.deepEqual(digest.match(/^ *From .*/gm), ['From a — 2 updates:', 'From b — 1 update:', 'From a — 1 update:']);
  assert.deepEqual(numbers(digest), [0, 1, 2, 3]);
  assert.equal((await readAll(b, { peek: true, status: 'sent' })).length, 3);
  await refused(stranger.history(thread), 404, 'unknown_thread');
  assert.equal((await a.history(thread, { budget: -1 })).code, 'HQ_REJECTED');
});

test('at any budget, history keeps the newest messages that fit', async () => {
  const [a, b] = server.org().clients('a', 'b');
  const thread = await openThread(a);
  for (let index = 0; index < 230; index += 1) {
    const summary = `#${index} ${'😀'.repeat((index * 37) % 90)}`;
    await ok((index % 3 ? a : b).messagesSend({ to: 'b', thread, summary }));
  }
  const whole = await a.history(thread, { budget: 1_000_000 });
  const all = times(230, (index) => index);
  assert.deepEqual(numbers(whole), all);
  assert.equal(await a.history(thread, { budget: whole.length }), whole);
  assert.equal(await a.history(thread), await a.history(thread, { budget: 8000 }));
  for (const budget of [0, whole.length - 1, ...times(60, (index) => 600 + index * 997)]) {
    const digest = await a.history(thread, { budget });
    const shown = numbers(digest);
    assert.match(digest, /^\(Older messages are not shown/);
    assert.deepEqual(shown, all.slice(-shown.length));
    assert.ok(budget === 0 ? shown.length === 1 : digest.length <= budget && digest.length > budget - 450, `${budget}`);
  }
});

test('the copies of one message are shown once, but each run is shown', async () => {
  const [a] = server.org().clients('a', 'b', 'c');
  const thread = await openThread(a);
  await ok(a.messagesSend({ to: '*', thread, summary: '#0' }));
  await ok(a.messagesSend({ to: '*', thread, summary: '#1', intent: 'request', deadline_ms: 600_000 }));
  await Promise.all(times(2, () => ok(a.messagesSend({ to: 'b', thread, summary: '#2' }))));
  const digest = await a.history(thread);
  assert.deepEqual(numbers(digest), [0, 1, 1, 2, 2]);
  assert.match(digest, /to=b,c at=/);
});

// A filter is served from whichever index suits the mail that is stored. Every choice must give the same rows.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { ok, openThread, readAll, Server, times } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

test('each mix of thread, sender, recipient and status finds just its rows, among short and long ranges', async () => {
  const org = server.org();
  const [a, b, c] = org.clients('a', 'b', 'c');
  const agents = { a, b, c };
  const observer = org.client('observer', '--observer');
  const threads = [await openThread(a), await openThread(a)];
  for (const [from, to, thread, count] of [
    [a, 'b', threads[0], 690],
    [c, 'b', threads[0], 6],
    [a, 'b', threads[1], 6],
    [b, 'c', threads[1], 6],
    [a, 'c', threads[0], 6],
  ]) {
    const sent = await Promise.all(times(count, () => ok(from.messagesSend({ to, thread, summary: 'Hi' }))));
    const third = (which) => sent.filter((_, index) => index % 3 === which).map(({ message }) => message.id);
    await Promise.all(third(0).map((message) => ok(agents[to].messagesAck({ message }))));
    for (const id of third(1)) await ok(agents[to].messagesRead({ id }));
  }

  const all = await readAll(observer, { box: 'all' });
  assert.equal(all.length, 714);
  const values = { thread: threads, from: ['a', 'b', 'c'], to: ['b', 'c'], status: ['sent', 'read', 'acked'] };
  let filters = [{}];
  for (const [field, some] of Object.entries(values)) {
    filters = filters.flatMap((filter) => [filter, ...some.map((value) => ({ ...filter, [field]: value }))]);
  }
  const ids = (rows) => rows.map(({ id }) => id);
  for (const filter of filters) {
    const expected = ids(all.filter((row) => Object.entries(filter).every(([field, value]) => row[field] === value)));
    const found = async (order) => ids(await readAll(observer, { box: 'all', order, ...filter }));
    assert.deepEqual(await found('oldest'), expected, JSON.stringify(filter));
    assert.deepEqual(await found('newest'), expected.toReversed(), JSON.stringify(filter));
  }
});

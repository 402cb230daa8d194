// What `mail` and `hook` show of a backlog, and when a wait ends.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { field, Laptop } from '../support/command.mjs';
import { launch, ok, readAll, Server, times } from '../support/office.mjs';
import { seeded } from '../support/seeded.mjs';

const server = await Server.start();
after(() => server.stop());

const TIERS = ['critical', 'urgent', 'normal', 'deferred'];
const ids = (text) => [...text.matchAll(/message=(\S+)/g)].map((match) => match[1]);
const lines = (text) => [...text.matchAll(/\(seen\) message=(\S+)/g)].map((match) => match[1]);

/** Sends `count` messages to `b`, and gives their ids. */
async function post(laptop, count, fields = {}, from = 'a') {
  const office = laptop.office(from);
  const send = () => ok(office.messagesSend({ to: 'b', subject: 'Work', summary: 'Hi', ...fields }));
  return (await Promise.all(times(count, send))).map(({ message }) => message.id);
}

/** Each way for `b` to wait for its mail, as a test of its own. */
function everyWait(title, body, ways = ['command', 'stdio', 'http']) {
  for (const way of ways) {
    test(`${title} (${way})`, async (t) => {
      const office = await Server.start();
      const laptop = new Laptop(office, 'a', 'b');
      const client = way === 'command' ? undefined : await laptop.mcp('b', way);
      t.after(() => Promise.all([client?.close(), office.stop()]));
      const wait = (seconds) =>
        client?.use('mail', { wait_seconds: seconds }) ?? laptop.as('b', 'mail', '--wait', `${seconds}`);
      await body({ office, laptop, wait });
    });
  }
}

everyWait('a wait holds for new mail, whatever has been seen', async ({ laptop, wait }) => {
  const [request] = await post(laptop, 1, { intent: 'request' });
  assert.deepEqual(ids(await wait(45)), [request]);
  const waiting = wait(45);
  await sleep(300);
  const [answer] = await post(laptop, 1);
  assert.deepEqual(ids(await waiting), [answer, request]);
  assert.match(await wait(0.05), /2 updates.*No new mail came/s);
  assert.deepEqual(await laptop.statuses('b'), ['read', 'read']);
});

for (const signal of ['SIGTERM', 'SIGKILL']) {
  everyWait(
    `a wait lasts across a restart by ${signal}`,
    async ({ office, laptop, wait }) => {
      const waiting = wait(45);
      await laptop.sighting('b', 'a');
      await office.stop(signal);
      await sleep(2000);
      await office.restart();
      assert.deepEqual(await post(laptop, 1), ids(await waiting));
    },
    ['command', 'stdio'],
  );
}

everyWait(
  'a wait does not keep the post office from stopping',
  async ({ office, laptop, wait }) => {
    const waiting = wait(45);
    await laptop.sighting('b', 'a');
    await office.stop();
    assert.equal(await waiting, '(inbox empty)');
  },
  ['http'],
);

test('outcome --wait lasts across a restart, and fails if the post office is still away at its end', async (t) => {
  const office = await Server.start();
  t.after(() => office.stop());
  const laptop = new Laptop(office, 'a', 'b');
  const { runId } = await laptop.json('a', 'delegate', 'b', 'Work');
  const waiting = laptop.run(['outcome', runId, '--wait', '60', '--as', 'a']);
  await office.stop('SIGKILL');
  const brief = [['outcome', runId], ['mail']].map((args) => laptop.run([...args, '--wait', '1', '--as', 'a']));
  for (const { status } of await Promise.all(brief)) assert.equal(status, 8);
  await sleep(1000);
  await office.restart();
  await laptop.as('b', 'finish', runId, 'Done');
  assert.deepEqual(await waiting, { status: 0, stdout: 'Done\n', stderr: '' });
});

test('mail --wait marks nothing if its reader has gone', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  const waiter = launch('sortroom', ['mail', '--wait', '60', '--as', 'b'], { env: laptop.env });
  waiter.stdout.destroy();
  await laptop.sighting('b', 'a');
  await post(laptop, 1);
  assert.deepEqual([await waiter.exited, await laptop.statuses('b')], [[0, null], ['sent']]);
});

test('new mail comes before seen mail, which shrinks to make room', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  const seen = await post(laptop, 10, { summary: 'x'.repeat(2000) });
  await readAll(laptop.office('b'));
  const fresh = await post(laptop, 1, { summary: 'News', body: 'In full' });
  const text = await laptop.as('b', 'mail');
  assert.deepEqual([ids(text)[0], ids(text).slice(1).sort()], [fresh[0], seen.sort()]);
  assert.match(text, /In full.*\(seen\) message=\S+ x{80}\n.*`sortroom history`/s);
  assert.doesNotMatch(text, /did not fit/);
});

test('no amount of pressing seen mail hides new mail', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  await post(laptop, 150, { tier: 'urgent', summary: 'x'.repeat(100) });
  await readAll(laptop.office('b'));
  const fresh = await post(laptop, 5, { tier: 'deferred' });
  assert.deepEqual(
    ids(await laptop.as('b', 'mail'))
      .slice(-5)
      .sort(),
    fresh.sort(),
  );
});

test('a critical message behind 1,200 others comes first, new or seen', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  await post(laptop, 1200);
  const [fire] = await post(laptop, 1, { tier: 'critical' });
  for (const command of ['mail', 'hook', 'mail']) {
    const text = await laptop.as('b', command);
    assert.equal(field(text, 'message'), fire);
    assert.match(text, new RegExp(`\\. ${1201 - ids(text).length} more messages did not fit`));
  }
  const { messages, more } = await laptop.json('b', 'mail', '--budget', '50000');
  assert.ok(messages.length > 300);
  assert.deepEqual([messages[0].id, messages.length + more], [fire, 1201]);
});

test('the budget covers all that is printed for 80 runs', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  await post(laptop, 80, { intent: 'request', deadline_ms: 600_000 });
  for (const command of ['mail', 'hook', 'hook', 'mail']) {
    const text = await laptop.as('b', command);
    assert.ok(text.length <= 8000 && text.length > 7000, `${text.length}`);
    for (const id of ids(text)) assert.match(text, new RegExp(`run=${id} .*finish`));
  }
});

for (const seed of [1, 2, 3]) {
  test(`any backlog is shown in order, within any budget (seed ${seed})`, async () => {
    const { below, pick } = seeded(seed);
    const laptop = new Laptop(server, 'a', 'b', 'c');
    const all = [];
    for (let count = 10 + below(30); count > 0; count -= 1) {
      const run = pick([{}, {}, { intent: 'request', deadline_ms: 600_000 }]);
      const [tier, isSeen] = [below(4), below(2)];
      const fields = { ...run, tier: TIERS[tier], summary: pick(['x', '😀']).repeat(1 + below(900)) };
      const [id] = await post(laptop, 1, fields, pick(['a', 'c']));
      if (isSeen) await ok(laptop.office('b').messagesRead({ id }));
      all.push({ id, isSeen, rank: 2 * tier + isSeen });
    }
    all.sort((one, other) => one.rank - other.rank);
    for (const budget of [100_000, ...times(12, () => 1800 + below(20_000))]) {
      const text = await laptop.as('b', 'mail', '--budget', `${budget}`);
      const [shown, shrunk] = [ids(text), lines(text)];
      const isShown = ({ id }) => shown.includes(id);
      assert.ok(text.length <= budget);
      assert.deepEqual(
        shown,
        all.filter(isShown).map(({ id }) => id),
      );
      assert.equal(Number(text.match(/(\d+) more message/)?.[1] ?? 0), all.length - shown.length);
      const seen = all.filter((row) => row.isSeen && isShown(row)).map(({ id }) => id);
      assert.ok(shrunk.every((id) => seen.includes(id)));
      if (all.some((row) => !row.isSeen && !isShown(row))) assert.deepEqual(shrunk, seen);
      if (budget === 100_000) assert.deepEqual([shown.length, shrunk], [all.length, []]);
    }
  });
}

// Handlers that wait for children, and their slots.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, readAll, Server, times } from '../support/office.mjs';
import { latch, scene } from '../support/runs.mjs';
import { seeded } from '../support/seeded.mjs';

// Each waiting read counts as a connection, and there are not enough for every wait to have one.
const server = await Server.start({ args: ['--max-connections', '700'] });
after(() => server.stop());
const question = { to: 'human', summary: 'Publish this?' };

test('an agent with one slot can ask itself, 32 deep', async (t) => {
  const { work, ask, unacked } = scene(t, server);
  work(async ({ summary }, run) =>
    summary === '32' ? '.' : `>${(await run.ask({ to: 'worker', summary: `${Number(summary) + 1}` })).text}`,
  );
  assert.equal((await ask({ summary: '0' })).text, `${'>'.repeat(32)}.`);
  assert.deepEqual(await unacked(), []);
});

test('a handler takes a slot again before it goes on', async (t) => {
  const { work, ask } = scene(t, server);
  let [working, most] = [0, 0];
  const toil = async () => {
    most = Math.max(most, ++working);
    await sleep(3);
    working--;
  };
  const handler = async ({ summary }, run) => {
    await toil();
    if (summary !== 'Go') return;
    await Promise.all(times(3, (n) => run.ask({ to: 'worker', summary: `Part ${n}` })));
    await toil();
    await run.ask({ to: 'nobody', summary: 'Refused' }).catch(toil);
  };
  work(handler, { concurrency: 2 });
  const outcomes = await Promise.all(times(20, () => ask()));
  assert.deepEqual([new Set(outcomes.map(({ status }) => status)), most], [new Set(['delivered']), 2]);
});

for (const seed of [1, 2, 3, 4, 5, 6]) {
  test(`a random tree ends, and no more handlers work than there are slots, from seed ${seed}`, async (t) => {
    const { work, ask, unacked } = scene(t, server);
    const concurrency = 1 + (seed % 3);
    let [working, most] = [0, 0];
    const handler = async ({ summary }, run) => {
      const { below } = seeded(`${seed} ${summary}`);
      for (let round = 0; ; round++) {
        most = Math.max(most, ++working);
        await sleep(below(3));
        working--;
        if (round === 2 || summary.length > 5) return summary;
        const names = times(summary.length > 1 ? below(3) : 4, (n) => `${summary}${round}${n}`);
        const outcomes = await Promise.all(names.map((name) => run.ask({ to: 'worker', summary: name })));
        assert.deepEqual(
          outcomes.map(({ text, error }) => text ?? error),
          names,
        );
      }
    };
    work(handler, { concurrency });
    assert.deepEqual([(await ask({ summary: '/' })).text, await unacked()], ['/', []]);
    assert.ok(most <= concurrency, `${most} worked at once`);
  });
}

test('a worker that has no slot after all gives a run back, and spends no attempt', async (t) => {
  const { human, work, start, ending, questions, row } = scene(t, server);
  const [wentOn, mayEnd, started] = [latch(), latch(), []];
  work(async ({ summary }, run) => {
    started.push(summary);
    if (summary === 'Go') await run.ask(question).then(() => wentOn.open() ?? mayEnd);
  });
  await start();
  await human.finish((await questions())[0].id, { text: 'yes' });
  await wentOn;
  const next = await start({ summary: 'Next' });
  await sleep(200);
  await eventually(async () => (await row(next)).stage === 'queued');
  assert.deepEqual(started, ['Go']);
  mayEnd.open();
  await ending(next);
  assert.equal((await row(next)).attempts, 1);
});

test('past maxWaiting handlers keep their slots, which is reported', async (t) => {
  const { human, work, ask, questions, errors } = scene(t, server);
  work(async (_, run) => (await run.ask(question)).text, { maxWaiting: 3 });
  const asking = Promise.all(times(8, () => ask()));
  await questions(4);
  await sleep(300);
  assert.equal((await questions()).length, 4);
  assert.match(errors.join('\n'), /^[^\n]*maxWaiting, with 3 handlers[^\n]*$/);
  for (let n = 0; n < 8; n++) await human.finish((await questions(n + 1))[n].id, { text: 'yes' });
  assert.equal((await asking).filter(({ text }) => text === 'yes').length, 8);
});

test('a waiting handler neither holds up a run that must be alone, nor is alone itself', async (t) => {
  const { worker, human, work, start, ending, questions } = scene(t, server);
  const take = async (lease_ms) => (await worker.messagesRead({ lease_ms, limit: 1, wait_ms: 60_000 })).messages[0];
  const suspect = await start({ summary: 'Suspect' });
  await take(1);
  const { lease } = await take(60_000);
  const [log, gates] = [[], { Waiter: latch(), Suspect: latch(), Fresh: latch() }];
  const handler = async ({ summary, attempts }, run) => {
    log.push(`${summary} ${attempts}`);
    if (summary !== 'Fresh') await run.ask({ to: 'human', summary }).then(() => log.push(`${summary} goes on`));
    await gates[summary];
  };
  work(handler, { concurrency: 4 });
  const waiter = await start({ summary: 'Waiter' });
  await questions();
  await worker.messagesRead({ renew: [lease], lease_ms: 1 });
  const [ofWaiter, ofSuspect] = await questions(2);
  await start({ summary: 'Fresh' });
  const staysAt = async (...last) => {
    await eventually(() => log.includes(last.at(-1)));
    await sleep(300);
    assert.deepEqual(log.slice(-last.length), last);
  };
  await eventually(() => log.length === 3);
  await human.finish(ofSuspect.id, { text: 'yes' });
  await staysAt('Waiter 1', 'Suspect 3', 'Fresh 1');
  gates.Fresh.open();
  await eventually(() => log.length === 4);
  await human.finish(ofWaiter.id, { text: 'yes' });
  await staysAt('Suspect goes on');
  gates.Suspect.open();
  gates.Waiter.open();
  assert.deepEqual([(await ending(suspect)).status, (await ending(waiter)).status], ['delivered', 'delivered']);
});

test('a lapse while it waits is not held against a run', async (t) => {
  const { human, work, workerBy, start, ending, questions, row } = scene(t, server);
  const id = await start();
  const handler = async (_, run) => (await run.ask(question)).text;
  for (let lapses = 0; lapses < 6; lapses++) {
    // Once its child has been started, this worker is as good as dead.
    const asked = latch();
    let isDead = false;
    const dying = async (url, init) => {
      if (isDead || /"(renew|working)"/.test(init.body)) throw new Error('Dead');
      const reply = await fetch(url, init);
      isDead ||= init.body.includes('"parent"');
      if (isDead) asked.open();
      return reply;
    };
    const stop = work(handler, { leaseMs: 600 }, workerBy(dying));
    await asked;
    void stop();
  }
  work(handler);
  await human.finish((await questions())[0].id, { text: 'yes' });
  assert.deepEqual([(await ending(id)).text, (await questions()).length], ['yes', 1]);
  assert.ok((await row(id)).attempts < 5);
});

test('a waiting handler whose worker is handed its run again is still known to be waiting', async (t) => {
  const { worker, human, work, start, ending, questions, reaches } = scene(t, server);
  const leases = [];
  // Its first renewal is long after the run has been handed out again.
  work(async ({ lease }, run) => leases.push(lease) && (await run.ask(question)).text, { leaseMs: 6000 });
  const id = await start();
  const [asked] = await questions();
  await worker.messagesRead({ release: leases });
  await reaches(id, 'waiting');
  await human.finish(asked.id, { text: 'yes' });
  assert.equal((await ending(id)).text, 'yes');
});

test('hundreds of waits outlast a restart, and a finite one among them ends in time', async (t) => {
  const own = await Server.start();
  t.after(() => own.stop());
  const { boss, work, ask, start, human, questions } = scene(t, own);
  const asking = Promise.all(times(200, (n) => ask({ to: 'human', summary: `${n}` })));
  await questions(200);
  assert.equal((await boss.outcome(await start(), { waitMs: 100 })).stage, 'queued');
  await own.stop('SIGKILL');
  await own.restart();
  work(({ summary }) => summary, { concurrency: 50 }, human);
  assert.ok((await asking).every(({ text }, n) => text === `${n}`));
});

// More than a call may name leases.
const MANY = Number(process.env.SORTROOM_MANY ?? 1100);

for (const [transport, socket, count] of [
  ['the socket', true, MANY],
  ['POST', false, 300],
]) {
  test(`${count} children of one parent all wait at once, by ${transport}`, async (t) => {
    const { human, work, ask, errors, unacked } = scene(t, server, { socket });
    let [calls, waiting] = [0, 0];
    const handler = async ({ summary }, run) => {
      calls++;
      waiting += Number(summary !== 'Go');
      if (summary !== 'Go') return (await run.ask({ to: 'human', summary })).text;
      const outcomes = await Promise.all(times(count, (n) => run.ask({ to: 'worker', summary: `${n}` })));
      return outcomes.every(({ text }, n) => text === `${n}`);
    };
    const stop = work(handler, { concurrency: 50, leaseMs: 6000 });
    const asking = ask();
    await eventually(() => waiting === count);
    await sleep(2100);
    await stop();
    const open = await readAll(human, { view: 'runs' });
    work(handler, { concurrency: 50 });
    await eventually(() => waiting === 2 * count);
    work(({ summary }) => summary, { concurrency: 50 }, human);
    assert.deepEqual([(await asking).text, calls, errors], ['true', 2 * (count + 1), []]);
    assert.deepEqual([open.length, (await readAll(human, { view: 'runs' })).length], [count, count]);
    assert.deepEqual(await unacked(), []);
  });
}

test("the box `received`, which those waits share, has the caller's mail of any status but delayed", async (t) => {
  const { boss, worker, human } = scene(t, server);
  const send = async (summary, more) =>
    (await boss.messagesSend({ to: 'human', subject: 'S', summary, ...more })).message;
  await human.ack((await send('Acked')).id);
  await send('Delayed', { delayMs: 600_000 });
  const { messages, cursor } = await human.messagesRead({ box: 'received' });
  const waiting = human.messagesRead({ box: 'received', after: cursor, waitMs: 60_000 });
  await send('New');
  assert.deepEqual(
    [...messages, ...(await waiting).messages, ...(await readAll(human))].map(
      ({ summary, status }) => `${summary} ${status}`,
    ),
    ['Acked acked', 'New sent', 'New sent'],
  );
  assert.deepEqual(await readAll(worker, { box: 'received', to: 'human' }), []);
});

// A person's own mail in the dashboard: what waits on them, and dealing with it in place.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  field,
  letter,
  PHONE,
  press,
  SEES_ALL,
  sees,
  seesCount,
  send,
  showAll,
  stage,
  startRun,
} from '../support/dashboard.mjs';
import { eventually, ok, openThread, readAll, times } from '../support/office.mjs';

const { team, look } = await stage();
const titled = (page, title) => eventually(async () => (await page.title()) === `${title} · sortroom`, title);

test('all that waits is listed most pressing first, acked or not, and counted in the title', async (t) => {
  const { org, ada, bob, thread } = await team();
  const to = (summary, more) => send(ada, { thread, to: 'bob', summary, ...more });
  await to('Sixth', { tier: 'deferred' });
  await to('Fifth');
  await to('Fourth', { intent: 'request' });
  await ok(ada.handoffRequest({ thread, to: 'bob', summary: 'Third' }));
  await startRun(ada, { thread, to: 'bob', summary: 'Second' });
  await startRun(ada, { thread, to: 'bob', summary: 'Not yet due', delay_ms: 600_000 });
  await ok(bob.ack(...(await readAll(bob)).flatMap(({ id, deadline_at }) => (deadline_at ? id : []))));

  const page = await look(t, org.token('bob'));
  await titled(page, '(5) My mail');
  await to('First', { tier: 'critical' });
  await titled(page, '(6) My mail');
  await sees(page, 'First');
  assert.deepEqual(await page.locator('.markdown').allInnerTexts(), [
    'First',
    'Second',
    'Third',
    'Fourth',
    'Fifth',
    'Sixth',
  ]);
});

test('on a phone a person answers a run with a file, fails another, replies, accepts and declines', async (t) => {
  const { org, ada, bob, thread } = await team();
  const [good, bad] = [
    await startRun(ada, { thread, to: 'bob', summary: 'Approve it' }),
    await startRun(ada, { thread, to: 'bob', summary: 'Fly to Mars' }),
  ];
  const question = await send(ada, { thread, to: 'bob', summary: 'Ready?', intent: 'request' });
  const other = await openThread(ada, 'The other plan');
  await ok(ada.handoffRequest({ thread, to: 'bob', summary: 'Take this' }));
  await ok(ada.handoffRequest({ thread: other, to: 'bob', summary: 'And that' }));
  const page = await look(t, org.token('bob'), 'mail', PHONE);
  const dealWith = async (text, ...steps) => {
    for (const step of steps) await (typeof step === 'string' ? press(letter(page, text), step) : step());
    await letter(page, text).waitFor({ state: 'detached' });
  };
  const type = (name, text) => () => field(page, name).fill(text);
  async function attach() {
    await page
      .locator('input[type=file]')
      .setInputFiles({ name: 'signed.txt', mimeType: 'text/plain', buffer: Buffer.from('Bob') });
    await sees(page, 'signed.txt');
  }

  await dealWith('Approve it', 'Answer', type('Answer', 'Approved'), attach, 'Send answer');
  const outcome = await ok(ada.outcome(good.id));
  assert.deepEqual([outcome.status, outcome.text], ['delivered', 'Approved']);
  assert.equal(Buffer.from(await ok(ada.download(outcome.attachments[0].id))).toString(), 'Bob');

  await dealWith('Fly to Mars', 'Fail', type('Reason', 'No rocket'), 'Fail the run');
  assert.equal((await ok(ada.outcome(bad.id))).error, 'No rocket');

  await dealWith('Ready?', 'Reply', type('Reply', 'Yes'), 'Send reply');
  const reply = (await readAll(ada)).find(({ summary }) => summary === 'Yes');
  assert.deepEqual([reply.from, reply.reply_to, reply.intent], ['bob', question.id, 'respond']);

  await dealWith('Take this', 'Accept');
  await dealWith('And that', 'Decline');
  assert.deepEqual(
    (await readAll(ada, { view: 'handoffs' })).map(({ status }) => status),
    ['accepted', 'declined'],
  );
  await sees(page, 'Nothing is waiting on you.');
  await titled(page, 'My mail');
  assert.deepEqual(await readAll(bob), []);
});

test('a person acks one, some or all, and a double click acks only one', async (t) => {
  const { org, ada, bob, thread } = await team();
  for (const n of times(30, (n) => n)) await send(ada, { thread, to: 'bob', summary: `Note ${n}.` });
  await startRun(ada, { thread, to: 'bob', summary: 'Needs an answer', tier: 'deferred' });
  const left = async () => (await readAll(bob, { peek: true })).map(({ summary }) => summary);
  const page = await look(t, org.token('bob'));

  await letter(page, 'Note 0.').getByRole('button', { name: 'Ack' }).dblclick({ delay: 100 });
  await letter(page, 'Note 0.').waitFor({ state: 'detached' });
  for (const n of [1, 3]) await page.getByLabel(`Select: Note ${n}.`).check();
  await press(page, 'Ack 2 selected');
  await titled(page, '(28) My mail');
  assert.deepEqual((await left()).slice(0, 2), ['Note 2.', 'Note 4.']);

  await seesCount(await showAll(page.getByRole('main')), 28);
  await page.getByLabel('Select all').check();
  await press(page, 'Ack 27 selected');
  await titled(page, '(1) My mail');
  assert.deepEqual(await left(), ['Needs an answer']);
});

test('a button that is aimed at stays put as more pressing mail arrives and other mail goes', async (t) => {
  const { org, ada, bob, thread } = await team();
  const above = await send(ada, { thread, to: 'bob', summary: 'Above' });
  await send(ada, { thread, to: 'bob', summary: 'Meant' });
  const page = await look(t, org.token('bob'));
  const button = letter(page, 'Meant').getByRole('button', { name: 'Ack' });
  await button.hover();
  const before = await button.boundingBox();
  await ok(bob.ack(above.id));
  await Promise.all(times(3, () => send(ada, { thread, to: 'bob', summary: 'Pressing', tier: 'critical' })));
  await seesCount(letter(page, 'Pressing'), 3);
  assert.deepEqual(await button.boundingBox(), before);

  await page.mouse.down();
  await page.mouse.up();
  await titled(page, '(3) My mail');
  assert.ok((await readAll(bob)).every(({ summary }) => summary === 'Pressing'));
});

test('an answer applies only to the offer that was shown', async (t) => {
  const { org, ada, thread } = await team();
  await ok(ada.handoffRequest({ thread, to: 'bob', summary: 'Easy terms' }));
  const page = await look(t, org.token('bob'));
  await page.route('**/agents/mcp', async (route) => {
    if (route.request().postData().includes('handoff.respond')) {
      await ok(ada.handoffRequest({ thread, to: 'bob', summary: 'Hard terms' }));
    }
    await route.fallback();
  });
  await press(letter(page, 'Easy terms'), 'Accept');
  await sees(page.getByRole('alert'), /^Not answered\. That offer is no longer open/);
  await sees(letter(page, 'Easy terms'), 'Offer replaced');
  await sees(letter(page, 'Hard terms'), 'Offer open');
  assert.deepEqual(
    (await readAll(ada, { view: 'handoffs' })).map(({ status }) => status),
    ['replaced', 'open'],
  );
});

test('the order and the count are of all that waits, and not of its first page', async (t) => {
  const { org, ada, bob, thread } = await team();
  const to = (summary, more) => send(ada, { thread, to: 'bob', summary, ...more });
  await Promise.all(times(110, (n) => to(`Note ${n}`)));
  await to('A late question', { intent: 'request' });
  const page = await look(t, org.token('bob', ...SEES_ALL), 'mail');
  const comesFirst = (text) => sees(page.getByRole('article').first(), text);
  await comesFirst('A late question');

  await Promise.all(times(110, (n) => startRun(ada, { thread, to: 'bob', summary: `Run ${n}` })));
  await startRun(ada, { thread, to: 'bob', summary: 'Due soonest', deadline_ms: 600_000 });
  await startRun(ada, { thread, to: 'bob', summary: 'Not yet due', delay_ms: 600_000 });
  await titled(page, '(222) My mail');
  await comesFirst('Due soonest');

  await ok(bob.ack(...(await readAll(bob)).map(({ id }) => id)));
  await titled(page, '(111) My mail');
  await page.reload();
  await comesFirst('Due soonest');
});

test('a run that is cancelled while it is being answered stops saying that it waits, and keeps the text', async (t) => {
  const { org, ada, thread } = await team();
  const run = await startRun(ada, { thread, to: 'bob', summary: 'Approve it' });
  const page = await look(t, org.token('bob'), 'mail');
  await press(page, 'Answer');
  await field(page, 'Answer').fill('Approved');
  await sees(page, 'waiting on you for');
  await send(ada, { reply_to: run.id, outcome: 'cancelled' });
  await sees(page, 'No longer waiting');
  assert.equal(await page.getByText('waiting on you for').isVisible(), false);
  assert.equal(await field(page, 'Answer').inputValue(), 'Approved');
});

// What the dashboard shows, and what a person can do in it.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { card, connection, openTab, press, sees, seesUnacked, signIn } from '../support/dashboard.mjs';
import { eventually, launch, ok, openThread, readAll, Server, times } from '../support/office.mjs';

const [browser, server] = [await launchBrowser(), await Server.start()];
after(() => Promise.all([browser.close(), server.stop()]));

const HOUR = 3_600_000;
const send = async (from, message) => (await ok(from.messagesSend(message))).message;
const startRun = (from, request) => send(from, { intent: 'request', deadline_ms: HOUR, ...request });

async function team(office = server) {
  const org = office.org();
  const [ada, bob] = org.clients('ada', 'bob');
  return { org, ada, bob, observer: org.token('watcher', '--observer'), thread: await openThread(ada, 'The plan') };
}

async function look(t, token, thread, office = server) {
  const page = await openTab(browser, `${office.url}/${thread ? `#/threads/${thread}` : ''}`);
  t.after(async () => {
    await page.close();
    assert.deepEqual(page.faults, []);
  });
  await signIn(page, token);
  return page;
}

test('the first screen says who is being waited on, and what has failed', async (t) => {
  const { ada, bob, observer, thread } = await team();
  const page = await look(t, observer);
  await sees(page, 'Nothing is waiting');

  const failing = await startRun(ada, { thread, to: 'bob', summary: 'Count the stock' });
  await sees(page, 'Waiting on bob');
  await sees(page, /The longest wait is <?\d+ (s|min), for bob to finish a run/);
  await sees(card(page, 'Open runs and handoffs'), /^(5\d min|1 h) left$/);
  await send(bob, { reply_to: failing.id, outcome: 'failed', body: 'The shelf is locked.' });
  await sees(card(page, 'Recent failures'), 'The shelf is locked.');
  await sees(card(page, 'Open runs and handoffs'), 'No run is under way');

  await ok(ada.handoffRequest({ thread, to: 'bob' }));
  await sees(card(page, 'Open runs and handoffs'), 'The plan');
  await sees(page, 'Waiting on 2 agents');
  await sees(card(page, 'Traffic'), /^latest 3 messages$/);
  await ok(ada.handoffRequest({ thread, to: 'bob', deadline_ms: 1 }));
  await sees(card(page, 'Recent failures'), 'Nobody accepted the offer.');
});

test('more open runs than are listed are still all counted', async (t) => {
  const { ada, bob, observer, thread } = await team();
  await Promise.all(times(60, () => startRun(ada, { thread, to: 'bob', summary: 'One of many' })));
  const last = await startRun(bob, { thread, to: 'ada', summary: 'The last' });
  await ok(ada.messagesAck({ message: last.id }));
  const page = await look(t, observer);
  await sees(page, /^Open runs\s*61$/);
  await sees(page, 'Waiting on 2 agents');
  await sees(card(page, 'Open runs and handoffs'), 'the 50 oldest');
});

test("an agent's oldest message moves on as it acks, and a quiet refresh makes few requests", async (t) => {
  const { ada, bob, observer, thread } = await team();
  await Promise.all(times(2, (n) => send(ada, { thread, to: 'bob', summary: `Note ${n}` })));
  for (const subject of times(10, (n) => `Offer ${n}`)) {
    await ok(bob.handoffRequest({ thread: await openThread(bob, subject), to: 'ada' }));
  }
  const page = await look(t, observer);
  for (const { id, summary } of await readAll(bob)) {
    await sees(card(page, 'Agents'), summary);
    await ok(bob.messagesAck({ message: id }));
  }
  await seesUnacked(page, 'bob', 0);

  const from = page.sent.length;
  const refreshStarts = () =>
    page.sent.slice(from).flatMap((request, place) => (request.postData()?.includes('agents.list') ? place : []));
  const [, second, third] = await eventually(() => refreshStarts().length >= 3 && refreshStarts());
  assert.equal(third - second, 7);
});

test('an old thread with new mail leads the recent threads', async (t) => {
  const { ada, observer, thread } = await team();
  for (const subject of times(10, (n) => `Later ${n}`)) await openThread(ada, subject);
  const page = await look(t, observer);
  await send(ada, { thread, to: 'bob', summary: 'Back to this' });
  await sees(card(page, 'Recent threads').getByRole('listitem').first(), 'The plan');
});

test("a new message and an ack each show within 2 s of the page's clock", async (t) => {
  const { ada, bob, observer, thread } = await team();
  const tabs = [await look(t, observer), await look(t, observer, thread)];
  const [overview, timeline] = tabs;
  for (const page of tabs) {
    await page.clock.install();
    await page.reload();
    await connection(page, 'Live');
    await page.clock.pauseAt(Date.now() + HOUR);
  }
  const twoSeconds = () => Promise.all(tabs.map((page) => page.clock.runFor(2000)));

  const message = await send(ada, { thread, to: 'bob', summary: 'Good morning' });
  await twoSeconds();
  await seesUnacked(overview, 'bob', 1);
  await sees(timeline, 'Not read');
  // The page's clock is an hour ahead, but ages follow the server's.
  await sees(overview, /The longest wait is <?\d+ (s|min),/);

  await ok(bob.messagesAck({ message: message.id }));
  await twoSeconds();
  await seesUnacked(overview, 'bob', 0);
  await sees(timeline, /^Acked in/);
});

test('it says when the server is down, and recovers after a restart', async (t) => {
  const own = await Server.start();
  t.after(() => own.stop());
  const { ada, observer, thread } = await team(own);
  await send(ada, { thread, to: 'bob', summary: 'Before' });
  const page = await look(t, observer, undefined, own);

  await own.stop('SIGKILL');
  await connection(page, 'Offline');
  await sees(page.getByRole('alert'), 'is not answering');
  await seesUnacked(page, 'bob', 1);

  await own.restart();
  await send(ada, { thread, to: 'bob', summary: 'After' });
  await seesUnacked(page, 'bob', 2);
  assert.equal(await page.getByRole('alert').count(), 0);
});

test('it stops saying Live over a frozen server, before any request has failed', async (t) => {
  const own = await Server.start();
  t.after(() => own.stop('SIGKILL'));
  const page = await look(t, (await team(own)).observer, undefined, own);
  own.process.kill('SIGSTOP');
  await connection(page, 'Delayed');
  own.process.kill('SIGCONT');
  await connection(page, 'Live');
});

test('looking changes no message, even with the token of its recipient', async (t) => {
  const { org, ada, observer, thread } = await team();
  await send(ada, { thread, to: 'bob', summary: 'Unread', body: 'Still unread' });
  await startRun(ada, { thread, to: 'bob', summary: 'Untaken' });
  await ok(ada.handoffRequest({ thread, to: 'bob' }));
  const auditor = org.client('auditor', '--observer');
  const everything = () =>
    Promise.all([undefined, 'runs', 'handoffs', 'threads'].map((view) => readAll(auditor, { box: 'all', view })));
  const before = await everything();

  for (const token of [observer, org.token('bob'), org.token('bob', '--scope', 'read', '--scope', 'observe')]) {
    const page = await look(t, token);
    await card(page, 'Agents').getByRole('link', { name: 'Unread' }).click();
    await sees(page, 'Still unread');
  }
  assert.deepEqual(await everything(), before);
  assert.deepEqual(
    before[0].map((message) => message.status),
    ['sent', 'sent', 'sent'],
  );
});

test('markup in every text field is shown as text', async (t) => {
  const { ada, bob, observer } = await team();
  const markup = (field) => `<img class="injected" src="/x" onerror="alert(1)"></pre><b>${field}</b>&amp;`;
  const thread = (await ok(ada.threadsOpen({ subject: markup('subject'), intent: markup('intent') }))).thread.id;
  const fields = Object.fromEntries(['summary', 'request', 'expected_output', 'body'].map((f) => [f, markup(f)]));
  const meta = { note: markup('meta') };
  await startRun(ada, { thread, to: 'bob', ...fields, meta, context_refs: [markup('ref'), 'javascript:alert(1)'] });
  const failing = await startRun(ada, { thread, to: 'bob', summary: markup('failing') });
  await send(bob, { reply_to: failing.id, outcome: 'failed', body: markup('reason') });
  await ok(ada.handoffRequest({ thread, to: 'bob', summary: markup('offer') }));
  await ok(bob.handoffRespond({ thread, accept: false, summary: markup('answer') }));

  const page = await look(t, observer);
  const strays = () => page.locator('.injected, a:not([href^="#/"])').count();
  for (const field of ['subject', 'summary', 'failing', 'reason', 'answer']) await sees(page, markup(field));
  assert.equal(await strays(), 0);

  await page.getByRole('link', { name: markup('subject') }).click();
  await page.getByRole('list', { name: 'Timeline' }).waitFor();
  for (const field of [...Object.keys(fields), 'subject', 'intent', 'ref', 'reason', 'offer', 'answer']) {
    await sees(page, markup(field));
  }
  await sees(page, JSON.stringify(meta));
  assert.equal(await strays(), 0);
});

test("an agent's token sees only its own mail", async (t) => {
  const { org, ada, thread } = await team();
  const token = org.token('eve');
  await startRun(ada, { thread, to: 'bob', summary: 'For bob alone' });
  await send(ada, { thread: await openThread(ada, 'Lunch'), to: 'eve', summary: 'For eve' });

  const page = await look(t, token);
  await sees(card(page, 'Recent threads'), 'Lunch');
  assert.doesNotMatch(await page.locator('main').innerText(), /The plan|For bob alone/);
  for (const id of [thread, 'nonsense']) {
    await page.goto(`${server.url}/#/threads/${id}`);
    await sees(page, 'No such thread');
  }
});

test('a token that may write replies, acks, cancels its run and answers offers; an observer cannot', async (t) => {
  const { org, ada, bob, observer, thread } = await team();
  const question = await send(ada, { thread, to: 'bob', summary: 'Ready?' });
  const run = await startRun(bob, { thread, to: 'ada', summary: 'Fetch the map' });
  await ok(ada.handoffRequest({ thread, to: 'bob' }));
  const watching = await look(t, observer, thread);
  assert.equal(await watching.getByRole('main').getByRole('button').count(), 0);

  const page = await look(t, org.token('bob'), thread);
  await press(page.getByRole('listitem').filter({ hasText: 'Ready?' }), 'Reply to ada');
  await page.keyboard.type('Yes');
  await page.keyboard.press('Control+Enter');
  const answer = await eventually(async () => (await readAll(ada)).find((message) => message.summary === 'Yes'));
  assert.deepEqual([answer.from, answer.reply_to, answer.intent], ['bob', question.id, 'respond']);

  await press(page.getByRole('listitem').filter({ hasText: 'Ready?' }), 'Ack');
  await sees(watching.getByRole('listitem').filter({ hasText: 'Ready?' }), /^Acked in/);

  await press(page, 'Cancel run');
  await press(page, 'Yes, cancel it');
  await sees(page, 'Run cancelled');
  assert.equal((await readAll(bob, { view: 'runs', id: run.id }))[0].status, 'cancelled');

  await press(page, 'Decline');
  await sees(page, 'Offer declined');
  await ok(ada.handoffRequest({ thread, to: 'bob' }));
  await press(page, 'Accept');
  await sees(watching, 'Offer accepted');
  await sees(watching, /^Owner\s*bob$/);
});

test('a refused message stays in the box, and one whose reply was lost is not sent twice', async (t) => {
  const { org, ada, thread } = await team();
  await send(ada, { thread, to: 'bob', summary: 'Ready?' });
  const page = await look(t, org.token('bob'), thread);
  const box = page.getByRole('textbox', { name: 'Message' });
  await box.fill('x'.repeat(2049));
  await press(page, 'Send');
  await sees(page.getByRole('form').getByRole('alert'), /2,?048/);
  assert.equal((await box.inputValue()).length, 2049);

  let losesReplies = true;
  await page.route('**/agents/mcp', async (route) => {
    if (!losesReplies || !route.request().postData().includes('messages.send')) return route.continue();
    await route.fetch();
    losesReplies = false;
    await route.abort();
  });
  await box.fill('Just once');
  await press(page, 'Send');
  await sees(page.getByRole('listitem'), 'Just once');
  await page.getByRole('form').getByRole('alert').waitFor();
  await press(page, 'Send');
  await eventually(async () => (await box.inputValue()) === '');
  assert.equal((await readAll(ada)).length, 1);
});

test('a long thread shows its end, and earlier messages on request', async (t) => {
  const { ada, observer, thread } = await team();
  await startRun(ada, { thread, to: 'bob', summary: 'The first' });
  await Promise.all(times(119, (n) => send(ada, { thread, to: 'bob', summary: `Note ${n}` })));
  const page = await look(t, observer, thread);
  for (const shown of [50, 100]) {
    await eventually(async () => (await page.getByRole('listitem').count()) === shown);
    await press(page, 'Show earlier messages');
  }
  await sees(page.getByRole('listitem').filter({ hasText: 'The first' }), 'Run started');
  assert.equal(await page.getByRole('listitem').count(), 120);
  assert.equal(await page.getByRole('button', { name: 'Show earlier messages' }).count(), 0);
});

test('the demo prints an address and a token that work, and stops its post office on Ctrl-C', async (t) => {
  const demo = launch(process.execPath, ['examples/dashboard.mjs']);
  t.after(() => demo.stop('SIGINT'));
  let printed = '';
  for await (const line of demo.lines) {
    printed += `${line}\n`;
    if (line.startsWith('Ctrl-C')) break;
  }
  const [, url, token] = printed.match(/Open +(\S+)\/\n.*Paste (\S+)/);
  const page = await look(t, token, undefined, { url });
  await sees(card(page, 'Recent threads'), 'Nightly test run');
  await card(page, 'Open runs and handoffs').getByRole('link', { name: 'Checkout times out under load' }).click();
  await press(page, 'Accept');
  await sees(page, 'Offer accepted');
  await demo.stop('SIGINT');
  await connection(page, 'Offline');
});

// Reading threads in the dashboard, finding them, and what their text may and may not become.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  card,
  field,
  follow,
  letter,
  press,
  SEES_ALL,
  sees,
  seesCount,
  seesMarked,
  send,
  showAll,
  stage,
  startRun,
} from '../support/dashboard.mjs';
import { ok, openThread, readAll, times } from '../support/office.mjs';

const { server, team, look } = await stage();
const MANAGES = ['--scope', 'read', '--scope', 'write', '--scope', 'manage'];

test('a thread of 400 opens at its end, and jumps to its start, its first unacked message and its end', async (t) => {
  const { ada, bob, observer, thread } = await team();
  await Promise.all(times(400, (n) => send(ada, { thread, to: 'bob', summary: `Note ${n}.` })));
  const all = await readAll(bob);
  await ok(bob.ack(...all.slice(0, 217).map(({ id }) => id)));
  const page = await look(t, observer, `threads/${thread}`);
  const top = async (place) => (await letter(page, all[place].summary).boundingBox()).y;
  const isInView = async (place) => assert.ok(Math.abs((await top(place)) - 360) < 360, all[place].summary);
  await isInView(399);
  assert.equal(await page.getByRole('article').getByRole('button').count(), 0);

  await press(page, 'First unacked');
  await seesMarked(page, all[217].summary);
  await page.getByRole('button', { name: 'Show earlier messages' }).hover();
  const before = await top(207);
  await press(page, 'Show earlier messages');
  await sees(page, all[150].summary);
  assert.ok(Math.abs((await top(207)) - before) < 2);

  await press(page, 'Start');
  await isInView(0);
  for (const shown of [200, 300, 400]) {
    await press(page, 'Show later messages');
    await seesCount(page.getByRole('article'), shown);
  }
  assert.deepEqual(
    await page.locator('.markdown').allInnerTexts(),
    all.map(({ summary }) => summary),
  );
  await press(page, 'End');
  await seesCount(page.getByRole('article'), 50);
  await isInView(399);
});

test('what is being read, and the box being typed in, stay put as mail arrives in a thread', async (t) => {
  const { org, ada, thread } = await team();
  const more = (summary) => Promise.all(times(60, () => send(ada, { thread, to: 'bob', summary })));
  await more('Old');
  await send(ada, { thread, to: 'bob', summary: 'Being read' });
  const page = await look(t, org.token('bob'), `threads/${thread}`);
  const staysPut = async (part, change) => {
    const { y } = await part.boundingBox();
    await change();
    assert.ok(Math.abs((await part.boundingBox()).y - y) < 2);
  };
  await staysPut(letter(page, 'Being read'), () => more('Newer').then(() => seesCount(letter(page, 'Newer'), 60)));
  await field(page, 'Message').fill('Typing');
  await staysPut(field(page, 'Message'), () =>
    send(ada, { thread, to: 'bob', summary: 'Latest' }).then(() => sees(page, 'Latest')),
  );
});

test("one message to many agents is one card with each recipient's state, and two like sends are two", async (t) => {
  const { org, ada, bob, observer, thread } = await team();
  const [manager, names] = [org.client('manager', ...MANAGES), times(159, (n) => `agent${n}`)];
  await Promise.all(names.map((name) => ok(manager.agentsCreate({ name }))));
  await send(ada, { thread, to: ['bob', ...names.slice(0, 9)], summary: 'To ten' });
  await ok(bob.ack((await readAll(bob))[0].id));
  await Promise.all(times(2, () => send(ada, { thread, to: 'bob', summary: 'Twice' })));
  await send(ada, { thread, to: names, summary: 'To a crowd' });
  const page = await look(t, observer, `threads/${thread}`);
  await seesCount(page.getByRole('article'), 4);
  await sees(letter(page, 'To ten'), /^bob\s*Acked in/);
  await seesCount(letter(page, 'To ten').getByText('Not read'), 9);
  await seesCount(letter(page, 'To a crowd').getByText('Not read'), 159);
});

test('in a thread a message can be acked, and then still be replied to', async (t) => {
  const { org, ada, bob, thread } = await team();
  const { id } = await send(ada, { thread, to: 'bob', summary: 'Ready?' });
  const page = await look(t, org.token('bob'), `threads/${thread}`);
  await press(page, 'Ack');
  await sees(page, /^Acked in/);
  await press(page, 'Reply');
  await page.keyboard.type('Yes');
  await press(page, 'Send reply');
  await seesCount(page.getByRole('article'), 2);
  assert.deepEqual([(await readAll(ada))[0].reply_to, await readAll(bob)], [id, []]);
});

test('all threads are listed by latest activity, and a search finds subjects and messages', async (t) => {
  const { ada, observer, thread } = await team();
  await send(ada, { thread, to: 'bob', summary: 'A log', body: 'The gearbox seized at noon.' });
  const oldest = await openThread(ada, 'Gearbox parts');
  await Promise.all(times(110, (n) => send(ada, { subject: `Topic ${n}`, to: 'bob', summary: 'Routine' })));
  await send(ada, { thread, to: 'bob', summary: 'Back to this' });
  const page = await look(t, observer, 'threads');
  const rows = await showAll(card(page, 'All threads'));
  await seesCount(rows, 112);
  await sees(rows.first(), 'The plan');
  await sees(rows.last(), 'Gearbox parts');

  await page.getByRole('searchbox').fill('gearbox');
  await page.keyboard.press('Enter');
  await sees(card(page, 'Messages'), 'seized at noon');
  await press(page, 'Look further back');
  assert.match(await card(page, 'Subjects').getByRole('link').getAttribute('href'), new RegExp(oldest));
  await follow(page, 'A log');
  await seesMarked(page, 'A log');
  await page.goBack();
  assert.equal(await page.getByRole('searchbox').inputValue(), 'gearbox');
  await page.goto(`${server.url}/#/threads?q=routine`);
  await sees(card(page, 'Messages'), 'Routine');
  await seesCount(await showAll(card(page, 'Messages')), 110);
});

test('Markdown is shown, with no script link or remote image, and its plain text is one click away', async (t) => {
  const { ada, observer, thread } = await team();
  const links = [
    'javascript:alert(1)',
    'JaVaScRiPt&#58;alert(1)',
    'data:text/html,x',
    'vbscript:x',
    '//example.com',
    '#/write',
  ];
  const body = [
    '# Title\n\n**bold** and `code`\n\n- item\n\n| a |\n| --: |\n| 1 |\n\n```\n<b>kept</b>\n```',
    `[good](https://example.com/a) ![picture](${server.url}/picture.png) <javascript:alert(1)>`,
    'See https://example.com/bare, main.py and ftp://example.com.',
    ...links.map((link) => `[bad](${link})`),
  ].join('\n\n');
  await send(ada, { thread, to: 'bob', summary: 'Report', body });
  const page = await look(t, observer, `threads/${thread}`);
  const text = page.locator('.markdown');
  for (const part of ['.h1', 'strong', 'p code', 'li', 'td.align-right', 'pre']) await text.locator(part).waitFor();
  const hrefs = await text.locator('a').evaluateAll((links) => links.map(({ href, rel }) => `${href} ${rel}`));
  assert.deepEqual(
    hrefs,
    ['https://example.com/a', `${server.url}/picture.png`, 'https://example.com/bare'].map(
      (href) => `${href} noopener noreferrer`,
    ),
  );
  await sees(text, 'good Image: picture');
  assert.equal(await text.locator('img, b').count(), 0);
  assert.ok(page.sent.every((request) => !request.url().includes('picture')));
  await press(page, 'Plain text');
  assert.equal(await page.locator('article pre').innerText(), `Report\n\n${body}`);
});

test('markup in every text field, file name and search result is shown as text', async (t) => {
  const { org, ada, bob } = await team();
  const markup = (field) => `<img class="injected" src="/x" onerror="alert(1)"></pre><b>${field}</b>`;
  const thread = (await ok(ada.threadsOpen({ subject: markup('subject'), intent: markup('intent') }))).thread.id;
  const fields = Object.fromEntries(['summary', 'request', 'expected_output', 'body'].map((f) => [f, markup(f)]));
  const [meta, attachments] = [
    { note: markup('meta') },
    [(await ok(ada.upload('<script>', { name: markup('file'), type: 'text/html' }))).id],
  ];
  const context_refs = [markup('ref'), 'javascript:alert(1)'];
  const run = await startRun(ada, { thread, to: 'bob', ...fields, meta, context_refs, attachments, retries: 1 });
  const [{ lease }] = (await ok(bob.messagesRead({ lease_ms: 60_000 }))).messages;
  await ok(bob.call('runs.retry', { lease, error: markup('error') }));
  await ok(bob.call('runs.progress', { run: run.id, text: markup('progress'), data: meta }));
  const failing = await startRun(bob, { thread, to: 'ada', summary: markup('failing'), parent: run.id });
  await send(ada, { reply_to: failing.id, outcome: 'failed', body: markup('reason') });
  await ok(ada.handoffRequest({ thread, to: 'bob', summary: markup('offer') }));
  await ok(bob.handoffRespond({ thread, accept: false, summary: markup('answer') }));
  await ok(bob.agentsUpdate({ description: markup('description') }));

  const page = await look(t, org.token('bob', ...SEES_ALL));
  const asked = [...Object.keys(fields), 'ref', 'file', 'subject'];
  const views = {
    '': ['subject', 'summary', 'failing', 'reason', 'answer', 'progress'],
    mail: [...asked, 'reason', 'offer'],
    runs: ['summary', 'failing', 'reason', 'progress'],
    [`runs/${run.id}`]: [...asked, 'error', 'progress', 'failing'],
    [`runs/${failing.id}`]: ['reason', 'summary'],
    threads: ['subject', 'answer'],
    'threads?q=reason': ['reason', 'subject'],
    [`threads?q=${encodeURIComponent(markup('subject'))}`]: ['subject'],
    [`threads/${thread}`]: [...asked, 'intent', 'reason', 'offer', 'answer'],
    agents: ['description'],
    'agents/bob': ['description', 'summary'],
  };
  for (const [view, shown] of Object.entries(views)) {
    await page.goto(`${server.url}/#/${view}`);
    for (const field of shown) await sees(page, markup(field));
    assert.equal(await page.locator('.injected, a:not([href^="#/"])').count(), 0, view);
  }
});

test('a search finds a send to many once, with its recipients', async (t) => {
  const { org, ada, observer, thread } = await team();
  org.token('cy');
  await send(ada, { thread, to: ['bob', 'cy'], summary: 'Friday is fine' });
  const page = await look(t, observer, 'threads?q=friday');
  await sees(page, 'bob, cy');
  assert.equal(await card(page, 'Messages').getByRole('listitem').count(), 1);
});

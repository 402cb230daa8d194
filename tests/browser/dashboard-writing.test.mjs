// Writing in the dashboard, and what becomes of a write that fails.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  choose,
  field,
  follow,
  intercept,
  letter,
  openView,
  PHONE,
  press,
  sees,
  seesCount,
  seesMarked,
  send,
  stage,
  startRun,
} from '../support/dashboard.mjs';
import { eventually, ok, readAll } from '../support/office.mjs';

const { team, look } = await stage();
const attach = (page, name, text) =>
  page.locator('input[type=file]').setInputFiles({ name, mimeType: 'text/plain', buffer: Buffer.from(text) });
const isEmptied = (box) => eventually(async () => (await box.inputValue()) === '');

test('a person writes to a group and an agent, with a tier, long text and a file, and gets one card', async (t) => {
  const { org, ada, bob } = await team();
  const cy = org.client('cy', '--scope', 'read', '--scope', 'write', '--scope', 'manage');
  for (const name of ['ada', 'bob']) await ok(cy.agentsUpdate({ name, groups: ['crew'] }));
  const text = `The brief\n${'😀 and more. '.repeat(900)}`;
  const page = await look(t, org.token('human'), 'mail', PHONE);
  await follow(page, 'Write');
  await choose(page, 'To', '@crew');
  await press(page, 'Add a recipient');
  await choose(page, 'and', 'cy');
  await field(page, 'Subject').fill('Kick-off');
  await field(page, 'Message').fill(text);
  await choose(page, 'Tier', 'Urgent');
  await attach(page, 'map.txt', 'North');
  await sees(page, 'map.txt');
  await press(page, 'Send');
  await seesMarked(page, 'The brief');
  await seesCount(page.getByRole('article'), 1);

  for (const agent of [ada, bob, cy]) {
    const [{ from, tier, summary, body, attachments, thread }] = await readAll(agent);
    assert.deepEqual([from, tier, summary, body], ['human', 'urgent', 'The brief…', text]);
    assert.equal(Buffer.from(await ok(agent.download(attachments[0].id))).toString(), 'North');
    assert.equal((await readAll(agent, { view: 'threads', thread }))[0].subject, 'Kick-off');
  }

  await choose(page, 'To', '@crew');
  await choose(page, 'Kind', 'Run');
  await field(page, 'Message').fill('Report in');
  await press(page, 'Start the run');
  await seesCount(letter(page, 'Report in').getByRole('link', { name: 'See the run' }), 2);
  for (const agent of [ada, bob]) assert.equal((await readAll(agent, { view: 'runs' }))[0].summary, 'Report in');
});

test('a person starts a run, gets its answer, and offers the thread', async (t) => {
  const { org, ada, bob } = await team();
  const page = await look(t, org.token('human'), 'agents/bob');
  await follow(page, 'Write to it');
  await field(page, 'Message').fill('Count the nails');
  await choose(page, 'Kind', 'Run');
  await choose(page, 'Deadline', '30 minutes');
  await press(page, 'Start the run');
  const [run] = (await ok(bob.messagesRead({ lease_ms: 60_000, wait_ms: 30_000 }))).messages;
  assert.deepEqual([run.summary, run.deadline_ms], ['Count the nails', 1_800_000]);
  await ok(bob.finish(run.id, { text: 'Twelve' }));
  await sees(page, 'Twelve');

  await press(page, 'Offer this thread');
  await choose(page, 'Offer to', 'ada');
  await field(page, 'Note').fill('Please carry on');
  await press(page, 'Send offer');
  await seesMarked(page, 'Please carry on');
  await ok(ada.handoffRespond({ thread: run.thread, accept: true }));
  await sees(page, /^Owner\s*ada$/);
  await seesCount(page.getByRole('button', { name: 'Offer this thread' }), 0);
});

test('with no recipient chosen it goes to whoever last wrote to you, and says so', async (t) => {
  const { org, ada, bob, thread } = await team();
  const token = org.token('human');
  await send(ada, { thread, to: 'human', summary: 'From ada' });
  await send(bob, { thread, to: 'human', summary: 'From bob' });
  await send(ada, { thread, to: 'bob', summary: 'Between them' });
  const page = await look(t, token, `threads/${thread}`);
  await sees(page, 'who last wrote to you');
  assert.equal(await page.getByLabel('To', { exact: true }).inputValue(), 'bob');

  const text = 'x'.repeat(2049);
  await field(page, 'Message').fill(text);
  await send(ada, { thread, to: 'human', summary: 'Meanwhile' });
  await sees(page, 'Meanwhile');
  await press(page, 'Send');
  await eventually(async () => (await readAll(bob)).some(({ from, body }) => from === 'human' && body === text));
});

test('drafts outlast leaving and reloading, with their files, and go on signing out', async (t) => {
  const { org, ada, thread } = await team();
  await startRun(ada, { thread, to: 'bob', summary: 'Approve it' });
  const page = await look(t, org.token('bob'), `threads/${thread}`);
  await field(page, 'Message').fill('Half a thought');
  await attach(page, 'notes.txt', 'So far');
  await sees(page, 'notes.txt');
  await openView(page, 'My mail');
  await press(page, 'Answer');
  await field(page, 'Answer').fill('Half an answer');
  await page.reload();
  assert.equal(await field(page, 'Answer').inputValue(), 'Half an answer');
  await page.goBack();
  assert.equal(await field(page, 'Message').inputValue(), 'Half a thought');
  await sees(page, 'notes.txt');
  await press(page, 'Sign out');
  assert.deepEqual(await page.evaluate(() => Object.keys(sessionStorage)), []);
});

test('a retry is stored once, and the same words are a new message once the first has shown', async (t) => {
  const { org, ada, thread } = await team();
  await send(ada, { thread, to: 'bob', summary: 'Ready?' });
  const page = await look(t, org.token('bob'), `threads/${thread}`);
  const [box, stored] = [field(page, 'Message'), async () => (await readAll(ada)).length];

  // The request is held up on its way, and arrives only after its retry.
  let late;
  let stop = await intercept(page, 'messages.send', (route) => {
    late = route.request().postDataJSON();
    return route.abort();
  });
  await box.fill('yes');
  await press(page, 'Send');
  await sees(
    page.getByRole('alert'),
    /^It may or may not have been sent\. .* Try again .* not be sent twice\. Your text is kept\.$/,
  );
  await stop();
  await page.reload();
  await press(page, 'Send');
  await isEmptied(box);
  await send(org.client('bob'), { ...late, verb: undefined });
  assert.equal(await stored(), 1);

  stop = await intercept(page, 'messages.send', (route) => route.fetch().then(() => route.abort()));
  for (const count of [2, 3]) {
    await box.fill('yes');
    await press(page, 'Send');
    await seesCount(letter(page, 'yes'), count);
    await isEmptied(box);
    assert.equal(await stored(), count);
  }
  assert.equal(await page.getByRole('alert').count(), 0);
});

test('a failed write says what happened, whether it was sent and what to do, and keeps the text', async (t) => {
  const { org, ada, thread } = await team();
  const run = await startRun(ada, { thread, to: 'bob', summary: 'Approve it' });
  const page = await look(t, org.token('bob'), `threads/${thread}`);
  const says = (words) => sees(page.getByRole('alert'), words);

  await field(page, 'Message').fill('é'.repeat(140_000));
  await press(page, 'Send');
  await says('Not sent. The text is over the limit of 256 KiB. Shorten it, or attach it as a file.');

  await field(page, 'Message').fill('Hello');
  const stop = await intercept(page, 'messages.read', (route) => route.abort());
  await press(page, 'Send');
  await says('Not sent. The post office did not answer. Try again in a moment. Your text is kept.');
  await stop();

  await press(page, 'Answer');
  await field(page, 'Answer').fill('Too late');
  await ok(ada.cancel(run.id));
  await sees(page, /^Cancelled$/);
  await press(page, 'Send answer');
  await says('Not sent. The run had already ended.');
  assert.equal(await field(page, 'Answer').inputValue(), 'Too late');
  assert.doesNotMatch((await page.getByRole('alert').allInnerTexts()).join(), /HTTP|HQ_|_settled/);
});

test('blank text is not sent, and the page says why in its own words', async (t) => {
  const { org, ada } = await team();
  const page = await look(t, org.token('bob'), 'write?to=ada');
  await field(page, 'Message').fill(' \n ');
  await press(page, 'Send');
  await sees(page, 'Not sent. There is no text.');
  assert.deepEqual(await readAll(ada), []);
});

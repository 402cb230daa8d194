// Runs in the dashboard: their list, their pages, and cancelling them.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import {
  card,
  choose,
  follow,
  HOUR,
  PHONE,
  press,
  SEES_ALL,
  sees,
  send,
  stage,
  startRun,
} from '../support/dashboard.mjs';
import { eventually, launch, ok, readAll } from '../support/office.mjs';

const { server, team, look } = await stage();
const take = async (worker) =>
  (await ok(worker.messagesRead({ lease_ms: HOUR, limit: 1, wait_ms: 30_000 }))).messages[0];

test('the list filters by state and by agent, each filter has an address, and Back undoes it', async (t) => {
  const { ada, bob, observer, thread } = await team();
  const start = (summary, more) => startRun(ada, { thread, to: 'bob', summary, ...more });
  const parent = await start('Waiting');
  await start('Working');
  await take(bob).then(() => take(bob));
  await startRun(bob, { thread, to: 'ada', summary: 'Queued', parent: parent.id, awaited: true });
  await start('Delayed', { delay_ms: HOUR });
  await ok(bob.finish((await start('Delivered')).id, { text: 'Done' }));
  await ok(bob.finish((await start('Failed')).id, { error: 'No' }));
  await ok(ada.cancel((await start('Cancelled')).id));
  const states = ['Cancelled', 'Failed', 'Delivered', 'Delayed', 'Queued', 'Working', 'Waiting'];

  const page = await look(t, observer, 'runs');
  const lists = (...names) =>
    eventually(
      async () => String(await page.getByRole('listitem').getByRole('link').allInnerTexts()) === String(names),
      names,
    );
  await lists(...states);
  for (const state of [...states, 'Open']) {
    await choose(page, 'State', state);
    await lists(...(state === 'Open' ? states.slice(3) : [state]));
  }
  await choose(page, 'From', 'bob');
  await page.reload();
  await lists('Queued');
  await page.goBack();
  await lists(...states.slice(3));
});

test("a run's page has its tree, stage, progress, attempts, errors and files", async (t) => {
  const { ada, bob, observer, thread } = await team();
  const root = await startRun(ada, { thread, to: 'bob', summary: 'Write the report', retries: 2 });
  const page = await look(t, observer, `runs/${root.id}`);
  await ok(bob.call('runs.retry', { lease: (await take(bob)).lease, error: 'The printer jammed' }));
  await sees(card(page, 'Last error'), 'The printer jammed');
  await take(bob);
  await sees(page, /^Working held by a worker for/);
  await sees(page, /^Attempts\s*2, with 1 of 2 retries used$/);
  await ok(bob.call('runs.progress', { run: root.id, text: 'Page 3 of 9', data: { page: 3 } }));
  for (const text of ['Page 3 of 9', '"page": 3']) await sees(card(page, 'Progress'), text);

  const child = await startRun(bob, { thread, to: 'ada', summary: 'Find the figures', parent: root.id, awaited: true });
  await sees(page, /^Waiting on its children/);
  await startRun(ada, { thread, to: 'bob', summary: 'Open the ledger', parent: child.id });
  await follow(card(page, 'Tree'), 'Open the ledger');
  await page.getByRole('heading', { name: 'Open the ledger' }).waitFor();
  await follow(card(page, 'Tree'), 'Write the report');

  const file = await ok(bob.upload('All is well', { name: 'report.txt' }));
  await send(bob, { reply_to: root.id, outcome: 'delivered', body: 'Here it is', attachments: [file.id] });
  await sees(card(page, 'Answer'), 'Here it is');
  const [saved] = await Promise.all([page.waitForEvent('download'), card(page, 'Files').getByRole('button').click()]);
  assert.deepEqual(
    [saved.suggestedFilename(), readFileSync(await saved.path(), 'utf8')],
    ['report.txt', 'All is well'],
  );
});

test('a run whose worker was killed shows as queued, and since when nobody has held it', async (t) => {
  const { org, ada, observer, thread } = await team();
  const script = `import { PostOffice } from 'sortroom'; await new PostOffice().work(() => new Promise(() => {}), { leaseMs: 1500 });`;
  const env = { ...process.env, SORTROOM_URL: server.url, SORTROOM_TOKEN: org.token('bob') };
  const worker = launch(process.execPath, ['--input-type=module', '--eval', script], { env });
  await startRun(ada, { thread, to: 'bob', summary: 'Endless' });
  const open = card(await look(t, observer), 'Open runs and handoffs');
  await sees(open, /Working.*held by a worker for/);
  await worker.stop();
  await sees(open, /Queued.*its worker went silent, and nobody has held it for <?\d+ s/);
});

test('cancelling says what it will end, and no double click does it', async (t) => {
  const { org, ada, bob, thread } = await team();
  const root = await startRun(ada, { thread, to: 'bob', summary: 'Write the report' });
  const child = await startRun(bob, { thread, to: 'bob', summary: 'Find the figures', parent: root.id });
  await startRun(bob, { thread, to: 'bob', summary: 'Open the ledger', parent: child.id });
  const statuses = async () => (await readAll(bob, { view: 'runs' })).map(({ status }) => status).join();
  const page = await look(t, org.token('ada', ...SEES_ALL), `runs/${root.id}`);
  const dialog = page.getByRole('dialog');

  await page.getByRole('button', { name: 'Cancel run' }).dblclick();
  for (const text of ['this run and the 2 open runs below it', 'Find the figures', 'Open the ledger'])
    await sees(dialog, text);
  // Even a second click that comes late, and right on the confirmation.
  await dialog.locator('button.danger:enabled').hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await press(dialog, 'Keep it running');
  assert.equal(await statuses(), 'started,started,started');

  const own = await look(t, org.token('ada'), `threads/${thread}`, PHONE);
  await press(own, 'Cancel run');
  await sees(own.getByRole('dialog'), 'and any further ones that they have started');
  await press(own, 'Yes, cancel it');
  await eventually(async () => (await statuses()) === 'cancelled,cancelled,cancelled');
});

test('on a phone a long reason and a long name can be read whole', async (t) => {
  const { org, ada, observer, thread } = await team();
  const [name, reason] = ['a-very-long-name'.repeat(4), `${'It went wrong again. '.repeat(200)}The end.`];
  const worker = org.client(name);
  await ok(worker.finish((await startRun(ada, { thread, to: name, summary: 'Try it' })).id, { error: reason }));
  const page = await look(t, observer, '', PHONE);
  const isWhole = (element) => {
    const { right, bottom } = element.getBoundingClientRect();
    const clips = (box) =>
      getComputedStyle(box).overflow !== 'visible' &&
      (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight);
    for (let box = element; box; box = box.parentElement) if (clips(box)) return false;
    return right <= innerWidth && bottom <= document.documentElement.scrollHeight;
  };
  for (const list of ['Agents', 'Recent failures'])
    assert.ok(await card(page, list).getByText(name).evaluate(isWhole), list);
  await follow(card(page, 'Recent failures'), 'Try it');
  assert.ok(await card(page, 'Why it failed').getByText(reason).evaluate(isWhole));
});

test('Back returns to the same place in the list, and a traceback is shown as it was written', async (t) => {
  const { ada, bob, observer, thread } = await team();
  const error = 'Traceback:\n  File "app/__init__.py", line 3\n    sign(*args, **kwargs)';
  await ok(bob.finish((await startRun(ada, { thread, to: 'bob', summary: 'Sign it' })).id, { error }));
  for (let n = 0; n < 20; n++) await startRun(ada, { thread, to: 'bob', summary: `Run ${n}` });
  const page = await look(t, observer, 'runs', PHONE);
  const scrolled = () => page.evaluate(() => scrollY);
  await page.getByRole('link', { name: 'Sign it' }).scrollIntoViewIfNeeded();
  const top = await scrolled();
  assert.ok(top > 500);

  await follow(page, 'Sign it');
  assert.equal(await card(page, 'Why it failed').locator('pre').innerText(), error);
  assert.equal(await scrolled(), 0);
  await page.goBack();
  await eventually(async () => (await scrolled()) === top);
});

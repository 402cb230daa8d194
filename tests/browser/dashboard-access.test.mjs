// Every view of the dashboard, wide and narrow, light and dark, and by keyboard.
// Set SCREENSHOTS to a folder to keep pictures.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import axe from 'axe-core';
import {
  connection,
  HOUR,
  openTab,
  press,
  SEES_ALL,
  sees,
  send,
  signIn,
  stage,
  startRun,
  submitToken,
} from '../support/dashboard.mjs';
import { eventually, ok, openThread, readAll, Server, times } from '../support/office.mjs';

const { browser, team, look } = await stage();

const folder = process.env.SCREENSHOTS;
const LOOKS = [
  [1280, 'light'],
  [360, 'dark'],
  ...(folder
    ? [
        [1280, 'dark'],
        [360, 'light'],
      ]
    : []),
];

async function audit(page, state) {
  await page.evaluate(axe.source);
  for (const [width, colorScheme] of LOOKS) {
    const name = `${state}-${width}-${colorScheme}`;
    await page.setViewportSize({ width, height: 720 });
    await page.emulateMedia({ colorScheme });
    if (folder) await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
    // Without `preload: false`, axe fetches the style sheets, which the page's policy may forbid.
    const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
    const found = violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html).join(' ')}`);
    assert.deepEqual(found, [], name);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, `${name} scrolls sideways`);
  }
}

/** Gives a run and a thread that have all that their pages can show. */
async function crowd(org) {
  const longName = 'a-very-long-name-'.repeat(3);
  const [human, coder] = org.clients('human', 'coder', longName);
  const planner = org.client('planner', '--scope', 'read', '--scope', 'write', '--scope', 'manage');
  const shard = (n) => ({
    name: `shard-${n}`,
    description: 'Runs a part of the tests. '.repeat(n + 1),
    groups: ['testers'],
  });
  await Promise.all(times(10, (n) => ok(planner.agentsCreate(shard(n)))));
  await Promise.all(
    times(8, (n) =>
      startRun(planner, { subject: `Test part ${n}`, to: `shard-${n}`, summary: `Run part ${n} of the tests` }),
    ),
  );
  const thread = await openThread(human, 'Release 2.4');
  const root = await startRun(human, { thread, to: 'planner', summary: 'Ship the release', retries: 1 });
  const [{ lease }] = (await ok(planner.messagesRead({ lease_ms: HOUR }))).messages;
  await ok(planner.call('runs.retry', { lease, error: 'Error: connect ECONNREFUSED' }));
  await ok(planner.call('runs.progress', { run: root.id, text: 'Two of four steps are done', data: { done: 2 } }));
  const step = (to, summary, more) => startRun(planner, { thread, parent: root.id, to, summary, ...more });
  const details = { request: 'Keep the old index.', context_refs: [`logs/${'deep/'.repeat(30)}`], meta: { try: 2 } };
  const attachments = [(await ok(coder.upload('…', { name: `${'checksums-'.repeat(8)}.txt` }))).id];
  const body =
    '## Built\n\n| Package | Size |\n| --- | --: |\n| `sortroom_linux_x86_64_with_the_dashboard` | 4 MB |\n\n> See [the log](https://example.com).';
  await send(coder, {
    reply_to: (await step('coder', 'Build the packages', details)).id,
    outcome: 'delivered',
    body,
    attachments,
  });
  await ok(coder.finish((await step('coder', 'Sign the packages')).id, { error: 'The key has expired. '.repeat(90) }));
  await step(longName, 'unbroken'.repeat(40), { tier: 'urgent' });
  await step('human', 'Approve the notes', { tier: 'critical', body });
  await send(planner, { thread, to: ['@testers', 'human', longName], summary: 'The branch is frozen' });
  await ok(planner.handoffRequest({ thread: await openThread(planner, 'Rotate the keys'), to: 'human' }));
  return { thread, run: root.id };
}

test('axe-core finds no violation in any view, empty or crowded, and nothing overflows a phone', async (t) => {
  const server = await Server.start();
  t.after(() => server.stop());
  const org = server.org();
  const page = await openTab(browser, server.url);
  t.after(() => page.close());
  async function visit(name, view, text, button) {
    await page.goto(`${server.url}/#/${view}`);
    await sees(page, text);
    if (button) await press(page, button);
    await eventually(async () => (await page.getByText(/^(Loading…|A thread)$/).count()) === 0);
    await audit(page, name);
    await page.keyboard.press('Escape');
  }
  await submitToken(page, 'not-a-token');
  await page.getByRole('alert').waitFor();
  await audit(page, 'signed-out');

  await signIn(page, org.token('human', ...SEES_ALL));
  const empties = {
    '': 'Nothing is waiting',
    mail: 'Nothing is waiting on you',
    runs: 'No runs',
    threads: 'No threads',
    'agents/human': 'no unacked mail',
    'threads/x': 'No such',
  };
  for (const [view, text] of Object.entries(empties))
    await visit(`empty-${view.replace('/', '-') || 'overview'}`, view, text);

  const { thread, run } = await crowd(org);
  await visit('overview', '', 'Rotate the keys');
  await visit('mail', 'mail', 'Approve the notes', 'Answer');
  await visit('write', 'write', 'This starts a thread', 'Add a recipient');
  await visit('runs', 'runs', 'Run part 7');
  await visit('run', `runs/${run}`, 'Sign the packages');
  await visit('cancel', `runs/${run}`, 'Sign the packages', 'Cancel run');
  await visit('threads', 'threads', 'Test part 7');
  await visit('search', 'threads?q=part', 'Run part 7');
  await visit('thread', `threads/${thread}`, 'The branch is frozen');
  await visit('offer', `threads/${thread}`, 'The branch is frozen', 'Offer this thread');
  await visit('agents', 'agents', 'shard-9');
  await visit('agent', 'agents/shard-3', 'Run part 3');
  await server.stop();
  await connection(page, 'Offline');
  await audit(page, 'down');
  assert.deepEqual(page.faults, []);
});

test('a keyboard alone answers, accepts, acks, starts a run, cancels it and searches', async (t) => {
  const { org, ada, bob, thread } = await team();
  const run = await startRun(ada, { thread, to: 'bob', summary: 'Approve it' });
  await ok(ada.handoffRequest({ thread, to: 'bob' }));
  await send(ada, { thread, to: 'bob', summary: 'A note' });
  const page = await look(t, org.token('bob'));
  const { keyboard } = page;
  async function tabTo(role, name) {
    const target = page.getByRole(role, { name, exact: true }).and(page.locator(':not(:disabled)'));
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses += 1) {
      assert.ok(presses < 60, `Tab never reaches ${name}`);
      await keyboard.press('Tab');
    }
  }
  const use = (role, name) => tabTo(role, name).then(() => keyboard.press('Enter'));
  const type = (role, name, text) => tabTo(role, name).then(() => keyboard.type(text));

  await use('button', 'Answer');
  await keyboard.type('Approved');
  await keyboard.press('Control+Enter');
  assert.equal((await ok(ada.outcome(run.id, { waitMs: 30_000 }))).text, 'Approved');
  await sees(page, '2 waiting');
  await use('button', 'Accept');
  await sees(page, '1 waiting');
  await use('button', 'Ack');
  await sees(page, 'Nothing is waiting on you');
  assert.equal((await readAll(ada, { view: 'threads' }))[0].owner, 'bob');

  await use('link', 'Write');
  await type('combobox', 'To', 'ada');
  await type('textbox', 'Message', 'Fetch the map');
  await type('combobox', 'Kind', 'Ru');
  await use('button', 'Start the run');
  await use('button', 'Cancel run');
  await use('button', 'Yes, cancel it');
  await eventually(async () => (await readAll(bob, { view: 'runs', status: 'cancelled', to: 'ada' })).length === 1);

  await use('link', 'Threads');
  await type('searchbox', 'Search', 'note');
  await keyboard.press('Enter');
  await use('link', 'A note');
  await page.locator('article:focus', { hasText: 'A note' }).waitFor();
});

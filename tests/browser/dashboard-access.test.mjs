// Every state of the dashboard, at two widths and in both colour schemes. Set SCREENSHOTS to a folder to keep pictures.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import axe from 'axe-core';
import { launchBrowser } from '../support/browser.mjs';
import { connection, openTab, press, sees, signIn, submitToken } from '../support/dashboard.mjs';
import { ok, openThread, Server } from '../support/office.mjs';

const browser = await launchBrowser();
after(() => browser.close());

const LOOKS = [
  [1280, 'light'],
  [1280, 'dark'],
  [360, 'light'],
  [360, 'dark'],
];

async function audit(page, state) {
  await page.evaluate(axe.source);
  for (const [width, colorScheme] of LOOKS) {
    const name = `${state}-${width}-${colorScheme}`;
    await page.setViewportSize({ width, height: 720 });
    await page.emulateMedia({ colorScheme });
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
    // Without `preload: false`, axe fetches the style sheets, which the page's policy may forbid.
    const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
    const found = violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html).join(' ')}`);
    assert.deepEqual(found, [], name);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, `${name} scrolls sideways`);
  }
}

async function keepBusy(org) {
  const longName = 'a-very-long-name-'.repeat(3);
  const [human, planner, coder] = org.clients('human', 'planner', 'coder', longName);
  const thread = await openThread(planner, 'Release 2.4');
  const run = async (from, to, summary, more) =>
    (await ok(from.messagesSend({ thread, to, summary, intent: 'request', deadline_ms: 3_600_000, ...more }))).message
      .id;
  const details = { request: 'Keep the old index.', context_refs: [`logs/${'deep/'.repeat(30)}`], meta: { try: 2 } };
  const built = await run(planner, 'coder', 'Build the packages', details);
  await ok(coder.messagesSend({ reply_to: built, outcome: 'delivered', body: 'Built three packages.' }));
  const signed = await run(planner, 'coder', 'Sign the packages');
  await ok(coder.messagesSend({ reply_to: signed, outcome: 'failed', body: 'The key has expired. '.repeat(40) }));
  await run(human, longName, 'unbroken'.repeat(40), { tier: 'urgent' });
  await ok(planner.handoffRequest({ thread, to: 'human' }));
}

test('axe-core finds no violation in any state, and nothing overflows a phone', async (t) => {
  const server = await Server.start();
  t.after(() => server.stop());
  const org = server.org();
  const page = await openTab(browser, server.url);
  await submitToken(page, 'not-a-token');
  await page.getByRole('alert').waitFor();
  await audit(page, 'signed-out');

  await signIn(page, org.token('watcher', '--observer'));
  await sees(page, 'No agents yet');
  await audit(page, 'empty');

  await keepBusy(org);
  await press(page, 'Sign out');
  await signIn(page, org.token('human', '--scope', 'read', '--scope', 'write', '--scope', 'observe'));
  await audit(page, 'overview');

  await page.getByRole('link', { name: 'Sign the packages', exact: true }).click();
  await press(page, 'Cancel run');
  await audit(page, 'thread');

  await page.goto(`${server.url}/#/threads/unknown`);
  await sees(page, 'No such thread');
  await audit(page, 'unknown-thread');

  await page.getByRole('link', { name: 'Overview' }).click();
  await sees(page, 'Recent threads');
  await server.stop();
  await connection(page, 'Offline');
  await audit(page, 'down');

  await page.evaluate(() => {
    location.hash = '#/threads/unloaded';
  });
  await sees(page, 'Nothing to show');
  await audit(page, 'down-before-loading');
});

test('a keyboard alone opens a thread and accepts an offer', async (t) => {
  const server = await Server.start();
  t.after(() => server.stop());
  const org = server.org();
  await keepBusy(org);
  const page = await openTab(browser, server.url);
  await signIn(page, org.token('human'));

  async function tabTo(text) {
    await sees(page, text);
    for (let presses = 0; (await page.evaluate(() => document.activeElement.textContent)) !== text; presses += 1) {
      assert.ok(presses < 40, `Tab never reaches ${text}`);
      await page.keyboard.press('Tab');
    }
    await page.keyboard.press('Enter');
  }
  await tabTo('Release 2.4');
  await tabTo('Accept');
  await sees(page, 'Offer accepted');
});

// Drives the dashboard as a person would.

import assert from 'node:assert/strict';
import { after } from 'node:test';
import { launchBrowser } from './browser.mjs';
import { eventually, ok, openThread, Server } from './office.mjs';

/** A tab with a profile of its own. `faults` collects uncaught errors, `sent` its requests, and `framed` what its socket sends. */
export async function openTab(browser, url, options = {}) {
  const page = await browser.newPage(options);
  const [faults, requests, frames] = [[], [], []];
  page.on('pageerror', (error) => faults.push(error));
  page.on('request', (request) => requests.push(request));
  page.on('websocket', (socket) => socket.on('framesent', ({ payload }) => frames.push(payload)));
  await page.goto(url);
  return Object.assign(page, { faults, sent: requests, framed: frames });
}

export async function submitToken(page, token, address) {
  if (address) await page.getByLabel('Post office').fill(address);
  await page.getByLabel('Token').fill(token);
  await page.getByLabel('Token').press('Enter');
}

export async function signIn(page, token, address) {
  await submitToken(page, token, address);
  await connection(page, 'Live');
  await page.getByRole('heading', { level: 1 }).filter({ hasNotText: 'Loading' }).waitFor();
}

export const connection = (page, state) => page.getByRole('status').filter({ hasText: state }).waitFor();

/** Waits until `text` is shown in a page or a part of one. */
export const sees = (within, text) => within.getByText(text).first().waitFor();

export const card = (page, name) => page.getByRole('region', { name });

export const press = (within, name) => within.getByRole('button', { name, exact: true }).click();

/** Waits until the table of agents shows this many unacked messages for the agent. */
export function seesUnacked(page, agent, count) {
  const row = page.getByRole('row').filter({ has: page.getByRole('rowheader').getByText(agent, { exact: true }) });
  return row.getByRole('cell', { name: String(count), exact: true }).waitFor();
}

export const follow = (within, name) => within.getByRole('link', { name, exact: true }).first().click();

export const openView = (page, name) =>
  page.getByRole('navigation', { name: 'Views' }).getByRole('link', { name }).click();

/** The card of the message that has this text. */
export const letter = (page, text) => page.getByRole('article').filter({ hasText: text });

export const field = (within, name) => within.getByRole('textbox', { name, exact: true });

export const choose = (within, name, label) => within.getByLabel(name, { exact: true }).selectOption({ label });

export const seesCount = (rows, count) => eventually(async () => (await rows.count()) === count, `${count} of ${rows}`);

/** Presses "Show more" until there is none. */
export async function showAll(within) {
  const [more, rows] = [within.getByRole('button', { name: 'Show more' }), within.locator('li, tbody tr')];
  await rows.first().waitFor();
  while ((await more.count()) > 0) {
    const before = await rows.count();
    await more.click();
    await eventually(async () => (await rows.count()) > before);
  }
  return rows;
}

/** Waits until this is the message that is marked, and is within the window. */
export async function seesMarked(page, text) {
  const marked = page.locator('article[aria-current]').filter({ hasText: text });
  await marked.waitFor();
  const { y } = await marked.boundingBox();
  assert.ok(y >= 50 && y < page.viewportSize().height - 40, `${text} is at ${y}`);
}

export const PHONE = { viewport: { width: 360, height: 720 }, hasTouch: true };
export const SEES_ALL = ['--scope', 'read', '--scope', 'write', '--scope', 'observe'];
export const HOUR = 3_600_000;
export const send = async (from, message) => (await ok(from.messagesSend(message))).message;
export const startRun = (from, request) => send(from, { intent: 'request', deadline_ms: HOUR, ...request });

/** A browser and a post office for a file of tests. */
export async function stage() {
  const [browser, server] = await Promise.all([launchBrowser(), Server.start()]);
  after(() => Promise.all([browser.close(), server.stop()]));

  /** A new organisation, in which ada has opened a thread. */
  async function team(office = server) {
    const org = office.org();
    const [ada, bob] = org.clients('ada', 'bob');
    return { org, ada, bob, observer: org.token('watcher', '--observer'), thread: await openThread(ada, 'The plan') };
  }

  /** A signed-in tab at this view. The test fails if its script does. */
  async function look(t, token, view = '', { office = server, ...options } = {}) {
    const page = await openTab(browser, `${office.url}/${view && `#/${view}`}`, options);
    t.after(async () => {
      await page.close();
      assert.deepEqual(page.faults, []);
    });
    await signIn(page, token);
    return page;
  }

  return { browser, server, team, look };
}

/** Has `meddle` deal with each of the page's calls of this verb, until the function that this gives is called. */
export async function intercept(page, verb, meddle) {
  const handler = (route) => (route.request().postData()?.includes(`"${verb}"`) ? meddle(route) : route.fallback());
  await page.route('**/agents/mcp', handler);
  return () => page.unroute('**/agents/mcp', handler);
}

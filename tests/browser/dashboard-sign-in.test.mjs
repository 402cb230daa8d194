// Signing in to the dashboard, and where the token goes.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, test } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { connection, openTab, press, sees, signIn, submitToken } from '../support/dashboard.mjs';
import { Server } from '../support/office.mjs';

const [browser, server] = [await launchBrowser(), await Server.start()];
const token = server.token('watcher', '--observer');

// Another origin with a copy of the post office's files, and none of its headers but their types.
const mirror = createServer(async (request, response) => {
  const file = await fetch(server.url + request.url);
  response.writeHead(file.status, { 'content-type': file.headers.get('content-type') }).end(await file.text());
});
await once(mirror.listen(0, '127.0.0.1'), 'listening');
const elsewhere = `http://127.0.0.1:${mirror.address().port}`;
const welcoming = await Server.start({ args: ['--allow-origin', elsewhere] });

after(async () => {
  await browser.close();
  await Promise.all([server.stop(), welcoming.stop(), once(mirror.close(), 'close')]);
});

async function open(t, url) {
  const page = await openTab(browser, url);
  t.after(() => page.close());
  return page;
}

const origins = (page) => [...new Set(page.sent.map((request) => new URL(request.url()).origin))];
const kept = (page) =>
  page.evaluate(() => JSON.stringify([{ ...sessionStorage }, { ...localStorage }, document.cookie]));

test('pasting a token and pressing Enter signs in, and the token is in no URL or log', async (t) => {
  const page = await open(t, server.url);
  const logged = [];
  page.on('console', (line) => logged.push(line.text()));
  await page.locator('input[type=password]:focus').waitFor();
  await page.keyboard.insertText(` ${token} `);
  await page.keyboard.press('Enter');
  await connection(page, 'Live');
  await page.reload();
  await connection(page, 'Live');

  assert.deepEqual(origins(page), [server.url]);
  assert.deepEqual(logged, []);
  const exposed = [page.url(), await page.content(), ...page.sent.map((request) => request.url())];
  assert.ok(!exposed.join().includes(token));
  assert.ok(!(await page.evaluate(() => JSON.stringify({ ...localStorage }))).includes(token));

  await press(page, 'Sign out');
  await page.getByLabel('Token').waitFor();
  assert.ok(!(await kept(page)).includes(token));
});

test('a wrong token is refused, and a revoked one signs the page out', async (t) => {
  const page = await open(t, server.url);
  await submitToken(page, 'not-a-token');
  await sees(page.getByRole('alert'), 'does not accept this token');

  const brief = server.token('visitor');
  await signIn(page, brief);
  const { id } = JSON.parse(server.operate('token', 'list', '--json')).find(({ agent }) => agent === 'visitor');
  server.operate('token', 'revoke', id);
  await sees(page.getByRole('alert'), 'You were signed out');
  assert.ok(!(await kept(page)).includes(brief));
});

test('from another origin the page works with --allow-origin, and is refused without it', async (t) => {
  const page = await open(t, elsewhere);
  await submitToken(page, token, server.url);
  await sees(page.getByRole('alert'), `--allow-origin ${elsewhere}`);

  await signIn(page, welcoming.token('guest'), welcoming.url);
  await sees(page, 'All that waits on guest');
});

test('a link cannot choose the post office', async (t) => {
  const lure = ['url', 'office', 'server', 'address'].map((name) => `${name}=${welcoming.url}`).join('&');
  const page = await open(t, `${elsewhere}/?${lure}#${lure}`);
  assert.equal(await page.getByLabel('Post office').inputValue(), elsewhere);
  await submitToken(page, token);
  await page.getByRole('alert').waitFor();
  assert.deepEqual(origins(page), [elsewhere]);
});

test("the post office's own copy has a strict policy, and calls no other host", async (t) => {
  const policy = (await fetch(server.url)).headers.get('content-security-policy');
  assert.match(policy, /^default-src 'none'; script-src 'self' 'wasm-unsafe-eval';.* frame-ancestors 'none'/);
  const page = await open(t, server.url);
  await submitToken(page, token, welcoming.url);
  await sees(page.getByRole('alert'), 'only the post office that served it');
});

test('plain http to what may be another machine needs consent', async (t) => {
  // Chromium resolves this name to the loopback address itself, but the library cannot know that.
  const page = await open(t, `http://office.localhost:${server.port}`);
  await submitToken(page, token);
  await sees(page.getByRole('alert'), 'could read the token');
  assert.equal(page.sent.filter((request) => request.method() === 'POST').length, 0);
  await page.getByLabel('I trust this network').check();
  await signIn(page, token);
});

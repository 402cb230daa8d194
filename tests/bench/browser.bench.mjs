// Sends from a browser, beside code that does without the package.

import { readFileSync } from 'node:fs';
import { PostOffice } from 'sortroom';
import { launchBrowser } from '../support/browser.mjs';
import { openThread, Server, times } from '../support/office.mjs';
import { alternate, printRatio, ROUND_MS, rate } from './measure.mjs';

const message = { to: 'reader', thread: 't', summary: 'x'.repeat(200) };

const [server, browser] = [await Server.start(), await launchBrowser()];
const token = server.token('reader');
const thread = await openThread(new PostOffice({ url: server.url, token }));
const page = await browser.newPage();
await page.goto(`${server.url}/agents/mcp`);
await page.evaluate(
  async ({ source, token, message, rateSource }) => {
    const { PostOffice } = await import(URL.createObjectURL(new Blob([source], { type: 'text/javascript' })));
    const office = new PostOffice({ url: location.origin, token });
    const headers = { authorization: `Bearer ${token}` };
    const body = () => JSON.stringify({ verb: 'messages.send', ...message });
    const sends = {
      ours: () => office.messagesSend(message),
      fetch: async () => (await fetch('/agents/mcp', { method: 'POST', headers, body: body() })).json(),
    };
    const rate = new Function(rateSource)();
    globalThis.measure = (way) => rate(64, async () => (await sends[way]()).message.id);
  },
  {
    source: readFileSync(new URL('../../npm/dist/browser.js', import.meta.url), 'utf8'),
    token,
    message: { ...message, thread },
    rateSource: `const ROUND_MS = ${ROUND_MS}, times = ${times}; return ${rate}`,
  },
);
const inPage = (way) => () => page.evaluate((way) => measure(way), way);
const inBrowser = await alternate({ ours: inPage('ours'), fetch: inPage('fetch') });
printRatio('Chromium, 64 in flight, beside bare fetch', inBrowser.ours, inBrowser.fetch, '/s', { atLeast: 5 });
await Promise.all([browser.close(), server.stop()]);

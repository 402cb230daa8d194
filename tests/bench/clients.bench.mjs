// What the packages cost or save beside code that does without them.

import { readFileSync } from 'node:fs';
import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { launchBrowser } from '../support/browser.mjs';
import { launch, ok, openThread, Server, times } from '../support/office.mjs';
import { alternate, printRatio, ROUND_MS, rate } from './measure.mjs';
import { startPython } from './python.mjs';

const message = { to: 'reader', thread: 't', summary: 'x'.repeat(200) };

// It stores nothing, so that the client's own cost shows.
const plainServer = `require('node:http')
  .createServer((request, response) => request.resume().on('end', () => response.end('{"message":{"id":"m"}}')))
  .listen(0, '127.0.0.1', function () { console.log('http://127.0.0.1:' + this.address().port); });`;
const plain = launch(process.execPath, ['--input-type=commonjs', '--eval', plainServer]);
const url = await plain.nextLine();
const [standard, fast] = [{}, { transport: nodeHttp() }].map(
  (options) => new PostOffice({ url, token: 't', ...options }),
);
const onPlain = await alternate({
  standard: () => rate(1, () => ok(standard.messagesSend(message))),
  fast: () => rate(1, () => ok(fast.messagesSend(message))),
  fetch: () => rate(1, () => Server.prototype.post.call({ url }, 't', { verb: 'messages.send', ...message })),
});
printRatio('Plain server, default client, beside bare fetch', onPlain.standard, onPlain.fetch, '/s', { atLeast: 0.95 });
printRatio('Plain server, nodeHttp(), beside bare fetch', onPlain.fast, onPlain.fetch, '/s', { atLeast: 2 });

const python = startPython(url, 't', message.thread);
const inPython = await alternate({
  ours: () => python.rate('sync', 'reader'),
  httpx: () => python.rate('httpx', 'reader'),
});
printRatio('Plain server, Python, beside httpx', inPython.ours, inPython.httpx, '/s', { atLeast: 3 });
await Promise.all([python.stop(), plain.stop()]);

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

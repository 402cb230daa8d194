// The dashboard in Chromium: its views as history grows, how soon a change shows, and how it bears heavy traffic.
// MESSAGES and TRAFFIC_SECONDS make a quick trial of it.

import { setTimeout as sleep } from 'node:timers/promises';
import { isPostOfficeError, PostOffice } from 'sortroom';
import { launchBrowser } from '../support/browser.mjs';
import { openTab, send, signIn } from '../support/dashboard.mjs';
import { ok, openThread, Server, times } from '../support/office.mjs';
import { AGENTS, fill } from './fill.mjs';
import { alternate, median, printFigure, printRatio } from './measure.mjs';

const MESSAGES = Number(process.env.MESSAGES ?? 1_000_000);
const SECONDS = Number(process.env.TRAFFIC_SECONDS ?? 30);
const RATE = 1000;
const browser = await launchBrowser();

/** Runs in the page before its script. `shown` gives the time at which something first matches the selector. */
function instrument() {
  window.shown = (selector) =>
    new Promise((resolve) => {
      const check = () => document.querySelector(selector) && (observer.disconnect() ?? resolve(performance.now()));
      const observer = new MutationObserver(check);
      observer.observe(document, { childList: true, subtree: true });
      check();
    });
  window.ready = window.shown('table');
  WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
    construct(Instance, args) {
      window.core = new Instance(...args);
      return window.core;
    },
  });
}

const msToShow = (page, view, selector) =>
  page.evaluate(
    async ([view, selector]) => {
      const start = performance.now();
      location.hash = `#/${view}`;
      return (await window.shown(selector)) - start;
    },
    [view, selector],
  );

async function watch(count) {
  const server = await Server.start();
  const { tokens, longThread } = await fill(server, count);
  const client = (name) => new PostOffice({ url: server.url, token: tokens[name] });
  // The filler's like messages fold into fewer cards in a short thread, and both pages are to draw the same 50.
  for (const summary of times(50, (n) => `Note ${n}`))
    await send(client(AGENTS[0]), { thread: longThread, to: AGENTS[1], summary });
  // The first search after a flood waits for the index.
  while (isPostOfficeError(await client('observer').messagesSearch({ query: 'payment' }))) await sleep(100);
  /** A new tab, signed in and then loaded again. The caller closes it. */
  async function open() {
    const page = await openTab(browser, server.url);
    await signIn(page, tokens.observer);
    await page.addInitScript(instrument);
    await page.reload();
    await page.evaluate(() => window.ready);
    return page;
  }
  const timed = (measure) => async () => {
    const page = await open();
    return measure(page).finally(() => page.close());
  };
  const views = {
    'Load to first screen': timed((page) => page.evaluate(() => window.ready)),
    'Open the longest thread': timed((page) => msToShow(page, `threads/${longThread}`, 'article')),
    'Search for a common word': timed((page) => msToShow(page, 'threads?q=payment', '[aria-label=Messages] li')),
  };
  return { server, client, longThread, open, views };
}

const [small, large] = [await watch(1000), await watch(MESSAGES)];
for (const view of Object.keys(small.views)) {
  const ms = await alternate({ small: small.views[view], large: large.views[view] });
  printRatio(`${view}, ${MESSAGES.toLocaleString('en')} messages beside 1,000`, ms.large, ms.small, 'ms', {
    atMost: 1.5,
  });
}

const agents = AGENTS.map(large.client);
const page = await large.open();
const delays = [];
for (let round = 0; round < 21; round += 1) {
  await sleep(250);
  const start = performance.now();
  const { thread } = await send(agents[0], { subject: 'News', to: AGENTS[1], summary: 'News' });
  await page.evaluate((id) => window.shown(`a[href$="${id}"]`), thread);
  delays.push(performance.now() - start);
}
printFigure('From a send until the overview shows it, median of 21', median(delays), 'ms', { atMost: 300 });
printFigure('The same, slowest', Math.max(...delays), 'ms', { atMost: 300 });

/** Sends and acks `RATE` messages a second, a tenth of them in the long thread. Gives the rate that it reached. */
async function traffic() {
  const [start, pending] = [performance.now(), new Set()];
  for (let tick = 0; tick < SECONDS * 20; tick += 1) {
    const [from, to] = [tick % AGENTS.length, (tick + 1) % AGENTS.length];
    const burst = openThread(agents[from], `Thread ${tick}`).then(async (fresh) => {
      const one = (n) =>
        send(agents[from], { thread: n % 10 ? fresh : large.longThread, to: AGENTS[to], summary: 'More' });
      await ok(agents[to].ack(...(await Promise.all(times(RATE / 20, one))).map(({ id }) => id)));
      pending.delete(burst);
    });
    pending.add(burst);
    await sleep(start + (tick + 1) * 50 - performance.now());
  }
  await Promise.all(pending);
  return (SECONDS * RATE * 1000) / (performance.now() - start);
}

/** Runs in the page: how late a timer is, which is how long a click or a key would wait. */
async function lags(seconds) {
  const all = [];
  for (const end = performance.now() + seconds * 1000; performance.now() < end; ) {
    const start = performance.now();
    await new Promise((resolve) => setTimeout(resolve, 20));
    all.push(performance.now() - start - 20);
  }
  return all.sort((a, b) => a - b);
}

const devtools = await page.context().newCDPSession(page);
async function underTraffic() {
  const [rate, waits] = await Promise.all([traffic(), page.evaluate(lags, SECONDS)]);
  await sleep(500);
  await devtools.send('HeapProfiler.collectGarbage');
  // The browser's own heap is left out: while a debugger is attached, it keeps a record of every request.
  const { usedSize, backingStorageSize } = await devtools.send('Runtime.getHeapUsage');
  const wasmSize = await page.evaluate(() => window.core.exports.memory.buffer.byteLength);
  const { nodes } = await devtools.send('Memory.getDOMCounters');
  return {
    rate,
    lag: waits[Math.floor(waits.length * 0.99)],
    megabytes: (usedSize + backingStorageSize + wasmSize) / 1e6,
    nodes,
  };
}

for (const [name, view, selector] of [
  ['The overview', '', 'table'],
  ['A thread', `threads/${large.longThread}`, 'article'],
]) {
  await msToShow(page, view, selector);
  const [warm, later] = [await underTraffic(), await underTraffic()];
  const spans = `after ${2 * SECONDS} s beside ${SECONDS} s`;
  printFigure(`${name} under ${Math.round(later.rate)} messages a second: wait for input, p99`, later.lag, 'ms', {
    atMost: 100,
  });
  printRatio(`${name}: script and wasm memory, ${spans}`, later.megabytes, warm.megabytes, 'MB', { atMost: 1.05 });
  printRatio(`${name}: DOM nodes, attached or not, ${spans}`, later.nodes, warm.nodes, 'nodes', { atMost: 1.05 });
}

await Promise.all([browser.close(), small.server.stop(), large.server.stop()]);

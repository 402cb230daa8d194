// The dashboard in Chromium: its first screen as history grows, how soon a change shows, and its memory under traffic.

import { setTimeout as sleep } from 'node:timers/promises';
import { PostOffice } from 'sortroom';
import { launchBrowser } from '../support/browser.mjs';
import { openTab, seesUnacked, signIn } from '../support/dashboard.mjs';
import { ok, openThread, Server, times } from '../support/office.mjs';
import { fill } from './fill.mjs';
import { alternate, printFigure, printRatio } from './measure.mjs';

const REFRESHES = 300;
const browser = await launchBrowser();

/** Runs in the page before its script, and notes when the first screen is there and where the wasm instance is. */
function instrument() {
  new MutationObserver(() => {
    if (document.querySelector('table')) window.readyAt ??= performance.now();
  }).observe(document, { childList: true, subtree: true });
  WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
    construct(Instance, args) {
      window.core = new Instance(...args);
      return window.core;
    },
  });
}

async function watch(count) {
  const server = await Server.start();
  const { tokens } = await fill(server, count);
  /** A new tab, signed in and then loaded again. The caller closes it, so that no other tab polls meanwhile. */
  async function open() {
    const page = await openTab(browser, server.url);
    await signIn(page, tokens.observer);
    await page.addInitScript(instrument);
    await page.reload();
    await page.waitForFunction(() => window.readyAt);
    return page;
  }
  async function readyMs() {
    const page = await open();
    const ms = await page.evaluate(() => window.readyAt);
    await page.close();
    return ms;
  }
  return { server, open, readyMs };
}

const [small, large] = [await watch(1000), await watch(1_000_000)];
const ready = await alternate({ small: small.readyMs, large: large.readyMs });
printRatio('Load to first screen, 1,000,000 messages beside 1,000', ready.large, ready.small, 'ms', { atMost: 1.5 });

const client = (name) => new PostOffice({ url: large.server.url, token: large.server.token(name) });
const [sender, reader] = [client('sender'), client('a-reader')];
const send = async (thread) => (await ok(sender.messagesSend({ thread, to: 'a-reader', summary: 'News' }))).message;
const ack = ({ id }) => ok(reader.messagesAck({ message: id }));
const page = await large.open();
await page.getByRole('region', { name: 'Agents' }).getByRole('button').click();

// Each change follows straight on the refresh that showed the last, which is the worst moment for it.
async function msUntil(unacked, change) {
  const start = performance.now();
  await change();
  await seesUnacked(page, 'a-reader', unacked);
  return performance.now() - start;
}
const thread = await openThread(sender);
const [sends, acks] = [[], []];
for (let round = 0; round < 3; round += 1) {
  let message;
  sends.push(await msUntil(1, async () => (message = await send(thread))));
  acks.push(await msUntil(0, () => ack(message)));
}
printFigure('A new message shows, slowest of 3', Math.max(...sends), 'ms', { atMost: 2000 });
printFigure('An ack shows, slowest of 3', Math.max(...acks), 'ms', { atMost: 2000 });

// A tab refreshes when it is told that its visibility changed, so minutes of refreshes can be run back to back.
const devtools = await page.context().newCDPSession(page);
async function memoryAfterTraffic() {
  for (let refresh = 0; refresh < REFRESHES; refresh += 1) {
    const fresh = await openThread(sender, `Thread ${refresh}`);
    await Promise.all(times(5, () => send(fresh).then(ack)));
    await page.evaluate(async (id) => {
      document.dispatchEvent(new Event('visibilitychange'));
      while (!document.querySelector(`a[href$="${id}"]`)) await new Promise((resolve) => setTimeout(resolve));
    }, fresh);
  }
  await sleep(200);
  await devtools.send('HeapProfiler.collectGarbage');
  // The browser's own heap is left out: while a debugger is attached, it keeps a record of every request.
  const { usedSize, backingStorageSize } = await devtools.send('Runtime.getHeapUsage');
  const wasmSize = await page.evaluate(() => window.core.exports.memory.buffer.byteLength);
  const { nodes } = await devtools.send('Memory.getDOMCounters');
  return { megabytes: (usedSize + backingStorageSize + wasmSize) / 1e6, nodes };
}
const [warm, later] = [await memoryAfterTraffic(), await memoryAfterTraffic()];
const spans = `${2 * REFRESHES} busy refreshes beside ${REFRESHES}`;
printRatio(`Script and wasm memory, ${spans}`, later.megabytes, warm.megabytes, 'MB', { atMost: 1.05 });
printRatio(`DOM nodes, attached or not, ${spans}`, later.nodes, warm.nodes, 'nodes', { atMost: 1.05 });

await Promise.all([browser.close(), small.server.stop(), large.server.stop()]);

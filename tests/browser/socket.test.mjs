import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { eventually, ok, readAll, Server } from '../support/office.mjs';
import { startPeer } from '../support/peers.mjs';
import { startWatched } from '../support/watched.mjs';

test('a page is pushed its mail and acks it on the socket, also after a cut', async (t) => {
  const site = await startPeer(t, (_, response) => response.setHeader('content-type', 'text/html').end());
  const [server, browser] = await Promise.all([Server.start({ args: ['--allow-origin', site.url] }), launchBrowser()]);
  t.after(() => Promise.all([browser.close(), server.stop()]));
  const [way, org] = [await startWatched(t, server), server.org()];
  const [ann, token] = [org.client('ann'), org.token('bob')];
  const page = await browser.newPage();
  await page.goto(site.url);
  const seen = page.evaluate(
    async ({ source, url, token }) => {
      const { PostOffice } = await import(URL.createObjectURL(new Blob([source], { type: 'text/javascript' })));
      const office = new PostOffice({ url, token, throws: true });
      const summaries = [];
      for await (const { id, summary } of office.incoming()) {
        await office.ack(id);
        if (summaries.push(summary) === 2) break;
      }
      return summaries;
    },
    { source: readFileSync(new URL('../../npm/dist/browser.js', import.meta.url), 'utf8'), url: way.url, token },
  );
  for (const summary of ['Grüße 📬', 'Again']) {
    way.cut();
    way.sent.length = 0;
    await eventually(() => way.sent.some((message) => message.includes('"peek":true')));
    await ok(ann.messagesSend({ to: 'bob', subject: 'Pushed', summary }));
    await eventually(async () => (await readAll(ann, { box: 'sent' })).every(({ status }) => status === 'acked'));
    assert.ok(way.heard.some((message) => message.startsWith('P') && message.includes(summary)));
  }
  assert.deepEqual(await seen, ['Grüße 📬', 'Again']);
});

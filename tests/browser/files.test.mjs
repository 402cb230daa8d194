import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { Server } from '../support/office.mjs';
import { startPeer } from '../support/peers.mjs';

test('a page of an allowed origin uploads and downloads, and a page of another cannot', async (t) => {
  const startSite = () => startPeer(t, (_, response) => response.setHeader('content-type', 'text/html').end());
  const [site, other] = [await startSite(), await startSite()];
  const [server, browser] = await Promise.all([Server.start({ args: ['--allow-origin', site.url] }), launchBrowser()]);
  t.after(() => Promise.all([browser.close(), server.stop()]));
  const source = readFileSync(new URL('../../npm/dist/browser.js', import.meta.url), 'utf8');
  const thereAndBack = async ({ source, url, token }) => {
    const { PostOffice } = await import(URL.createObjectURL(new Blob([source], { type: 'text/javascript' })));
    const office = new PostOffice({ url, token, retries: 0 });
    const content = 'Grüße 📬'.repeat(100_000);
    const file = await office.upload(new File([content], 'note.txt', { type: 'text/plain' }));
    if (file.error) return file.code;
    const isSame = new TextDecoder().decode(await office.download(file.id)) === content;
    return [file.name, file.type, isSame, (await office.download('nonsense')).reason];
  };
  const [page, input] = [await browser.newPage(), { source, url: server.url, token: server.token('ann') }];
  await page.goto(site.url);
  assert.deepEqual(await page.evaluate(thereAndBack, input), ['note.txt', 'text/plain', true, 'unknown_file']);
  await page.goto(other.url);
  assert.equal(await page.evaluate(thereAndBack, input), 'HQ_UNAVAILABLE');
});

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';

const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');

test('a browser renders the same digests and clips, and says that it has no files', async (context) => {
  const browser = await launchBrowser();
  context.after(() => browser.close());
  const vectors = JSON.parse(read('../vectors/inbox.json'));
  const digests = vectors.digests.filter(({ entries }) => entries.every((entry) => !entry.ref));
  const page = await browser.newPage();
  const seen = await page.evaluate(
    async ({ source, digests, clips }) => {
      const mail = await import(URL.createObjectURL(new Blob([source], { type: 'text/javascript' })));
      return {
        digests: digests.map(({ entries }) => ({ entries, digest: mail.coalesce(entries) })),
        clips: clips.map(({ body }) => ({ body, ...mail.clipBody(body) })),
        code: await (async () => mail.readInboxSince('a'))().catch((error) => error.code),
      };
    },
    { source: read('../../npm/dist/browser.js'), digests, clips: vectors.clips },
  );
  assert.deepEqual(seen, { digests, clips: vectors.clips, code: 'INBOX_NO_FILES' });
});

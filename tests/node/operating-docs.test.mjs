// The operator's pages of the manual.

import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runExample } from '../support/docs.mjs';
import { Server, temporaryFolder } from '../support/office.mjs';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

test('each test that docs/guarantees.md cites is in its file', () => {
  const citations = [...read('docs/guarantees.md').matchAll(/\[([^\]]+)\]\(\.\.\/([^)]+)\)/g)];
  assert.ok(citations.length > 30);
  for (const [, name, path] of citations) assert.ok(read(path).includes(name), `${path} lacks "${name}"`);
});

test('the examples in docs/operating.md run', async (t) => {
  const folder = temporaryFolder();
  const server = await Server.start({ db: join(folder, 'office.db') });
  t.after(() => server.stop());
  server.token('planner');
  process.chdir(folder);
  const env = { SORTROOM_DB: server.db, SORTROOM_URL: server.url };
  assert.match(await runExample('docs/operating.md', 'sh', { env }), /^Would delete 0 messages/);
  assert.ok(existsSync('monday.db'));
  const metrics = await runExample('docs/operating.md', 'sh', { index: 1, env });
  const names = (text) => new Set(text.match(/sortroom_\w+/g));
  assert.deepEqual(names(metrics), names(read('docs/operating.md')));
});

// `sortroom token issue` on the wrong database would print a token that no server knows.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Server, temporaryFolder } from '../support/office.mjs';
import { freePort } from '../support/peers.mjs';

function issue(home, url, ...flags) {
  const env = { PATH: process.env.PATH, SORTROOM_HOME: home, SORTROOM_URL: url };
  return spawnSync('sortroom', ['token', 'issue', 'ada', ...flags], { env, encoding: 'utf8' });
}

test('token issue says when it creates a database', async () => {
  const [home, url] = [temporaryFolder(), `http://127.0.0.1:${await freePort()}`];
  for (const flags of [[], ['--db', join(home, 'other.db')]]) {
    const [first, second] = [issue(home, url, ...flags), issue(home, url, ...flags)];
    assert.match(first.stderr, /^Created a new database at .*\.db\.\n$/);
    assert.match(first.stdout, /^srt_\w+\n$/);
    assert.deepEqual([second.status, second.stderr], [0, '']);
  }
});

test('with no --db, token issue refuses while the post office serves another database', async (t) => {
  const [home, server] = [temporaryFolder(), await Server.start()];
  t.after(() => server.stop());
  const assertRefused = () => {
    const { status, stdout, stderr } = issue(home, server.url);
    assert.deepEqual([status, stdout], [1, '']);
    assert.match(stderr, /serves another database than .*postoffice\.db.*--db/);
  };
  assertRefused();
  assert.deepEqual(readdirSync(home), []);
  assert.equal(issue(home, server.url, '--db', join(home, 'postoffice.db')).status, 0);
  assertRefused();

  const own = await Server.start({ db: join(home, 'postoffice.db') });
  t.after(() => own.stop());
  assert.equal((await own.post(issue(home, own.url).stdout.trim(), { verb: 'agents.list' })).status, 200);
});

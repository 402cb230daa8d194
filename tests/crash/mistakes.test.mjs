// An operator's slips, none of which may cost mail.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { eventually, ok, openThread, readAll, refused, Server, temporaryFolder } from '../support/office.mjs';

async function start(t) {
  const server = await Server.start({ db: join(temporaryFolder(), 'office.db') });
  t.after(() => server.stop());
  return server;
}

test('no send is confirmed while the database is not in its place', async (t) => {
  const server = await start(t);
  const me = server.org({ retries: 0 }).client('me');
  const send = { to: 'me', thread: await openThread(me), summary: 's' };
  renameSync(server.db, `${server.db}.moved`);
  await refused(me.messagesSend(send), 503, 'store_unavailable');
  renameSync(`${server.db}.moved`, server.db);
  const { message } = await ok(me.messagesSend(send));
  assert.deepEqual(await readAll(me), [message]);
});

test('a token can be revoked without its id', async (t) => {
  const server = await start(t);
  const token = server.token('me');
  server.operate('token', 'revoke', token);
  await eventually(async () => (await server.post(token, { verb: 'agents.list' })).status === 401);
});

test('a wrong database or an unclear age is refused, and makes no file', () => {
  const cwd = temporaryFolder();
  const mistakes = [
    [['token', 'issue', 'a', '--db', 'host=h password=SECRET'], /must be a file/],
    [['token', 'issue', 'a', '--db', 'postgres:/u:SECRET@h/m'], /must be a file/],
    [['token', 'issue', 'a', '--db', ':memory:'], /must be a file/],
    [['token', 'list', '--db', 'typo.db'], /no database at typo.db/],
    [['prune', '--older-than', '90d', '--db', 'typo.db'], /no database at typo.db/],
    [['prune', '--older-than', '3m', '--db', 'typo.db'], /minutes/],
    [['restore', 'copy.db', '--db', '.'], /not a file/],
  ];
  for (const [args, cause] of mistakes) {
    const isExplained = ({ stderr }) => cause.test(stderr) && !stderr.includes('SECRET');
    assert.throws(() => execFileSync('sortroom', args, { cwd, stdio: 'pipe' }), isExplained, args.join(' '));
  }
  assert.deepEqual(readdirSync(cwd), []);
});

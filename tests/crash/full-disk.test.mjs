// The server on a disk of 8 MB: a tmpfs in a mount namespace of its own, which goes when the server does.

import assert from 'node:assert/strict';
import { appendFileSync, cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { PostOffice } from 'sortroom';
import { openThread, readAll, Server, temporaryFolder, times } from '../support/office.mjs';

test('a full disk is named, loses no send that succeeded, and is recovered from without a restart', async (t) => {
  const [disk, copy] = [temporaryFolder(), temporaryFolder()];
  const script = `mount -t tmpfs -o size=8m tmpfs "$0" && sortroom token issue me --observer --scope write --db "$0/office.db" >"$0/token" &&
    exec "$@" 2>>"$0/log"`;
  const wrapper = ['unshare', '--map-root-user', '--mount', 'sh', '-c', script, disk];
  const server = await Server.start({ db: join(disk, 'office.db'), wrapper });
  t.after(() => server.stop('SIGKILL'));
  const inside = (name = '') => join(`/proc/${server.process.pid}/root`, disk, name);
  const token = readFileSync(inside('token'), 'utf8').trim();
  // The log gets its first page while there is one to be had.
  appendFileSync(inside('log'), '\n');
  writeFileSync(inside('ballast'), Buffer.alloc(5 << 20));

  const me = new PostOffice({ url: server.url, token });
  const send = { verb: 'messages.send', to: 'me', thread: await openThread(me), summary: 's', body: 'x'.repeat(9000) };
  const confirmed = [];
  const sendUntilRefused = async () => {
    for (;;) {
      const reply = await server.post(token, send);
      if (reply.status !== 200) return reply;
      confirmed.push(reply.body.message.id);
    }
  };
  const refusals = await Promise.all(times(8, sendUntilRefused));
  // Now even the server's log cannot grow.
  assert.throws(() => appendFileSync(inside('log'), Buffer.alloc(8 << 20)), /ENOSPC/);
  refusals.push(await sendUntilRefused());
  for (const { status, headers, body } of refusals) {
    assert.deepEqual([status, headers.get('retry-after'), body.error], [503, '1', 'disk_full']);
  }
  assert.ok(confirmed.length > 20);
  assert.match(readFileSync(inside('log'), 'utf8'), /the disk is full/);
  const stored = async (office) => (await readAll(office, { peek: true })).map(({ id }) => id).sort();
  assert.deepEqual(await stored(me), confirmed.sort());

  const metrics = async () =>
    (await fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${token}` } })).text();
  assert.match(await metrics(), /^sortroom_store_failing\{error="disk_full"\} 1$/m);

  // The files as a kill at this moment would leave them.
  for (const name of ['office.db', 'office.db-wal']) cpSync(inside(name), join(copy, name));
  const heir = await Server.start({ db: join(copy, 'office.db') });
  t.after(() => heir.stop());
  assert.deepEqual(await stored(new PostOffice({ url: heir.url, token })), confirmed);

  rmSync(inside('ballast'));
  const { body } = await server.post(token, send);
  assert.deepEqual(await stored(me), [...confirmed, body.message.id].sort());
  assert.doesNotMatch(await metrics(), /^sortroom_store_failing/m);
});

// A kill cannot show that a write reached the disk, since the kernel keeps it. The order of system calls can.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Server, temporaryFolder, times } from '../support/office.mjs';

test('each send is written to the log, and the log synced, before its reply leaves', async () => {
  const folder = temporaryFolder();
  const log = join(folder, 'trace');
  const calls = 'trace=pwrite64,write,writev,sendto,sendmsg,fsync,fdatasync';
  // With -D the server, and not the tracer, is the child that gets our signal.
  const wrapper = ['strace', '-D', '-f', '-y', '-s', '65536', '-o', log, '-e', calls];
  const server = await Server.start({ db: join(folder, 'office.db'), wrapper });
  const token = server.token('me');
  const { thread } = (await server.post(token, { verb: 'threads.open', subject: 's' })).body;
  const marks = times(40, (index) => `mark-${index}-end`);
  const send = (summary) => server.post(token, { verb: 'messages.send', to: 'me', thread: thread.id, summary });
  for (const mark of marks.slice(0, 8)) await send(mark);
  await Promise.all(marks.slice(8).map(send));
  await server.stop();

  const lines = readFileSync(log, 'utf8').split('\n');
  const next = (from, matches) => lines.findIndex((line, index) => index >= from && matches(line));
  for (const mark of marks) {
    const written = next(0, (line) => /pwrite64\(\d+<[^>]*-wal>/.test(line) && line.includes(mark));
    const syncBegan = next(written, (line) => /sync\(\d+<[^>]*-wal>/.test(line));
    // Where another thread's call comes between, a call's end is on a later line, under the same thread's id.
    const syncEnded = next(
      syncBegan,
      (line) => parseInt(line, 10) === parseInt(lines[syncBegan], 10) && / = 0$/.test(line),
    );
    const replied = next(0, (line) => /<(socket|TCP):.*HTTP\/1.1 200/.test(line) && line.includes(mark));
    const order = [written, syncBegan, syncEnded, replied];
    assert.ok(
      0 <= written && written < syncBegan && syncBegan <= syncEnded && syncEnded < replied,
      `${mark}: ${order}`,
    );
  }
});

// A kill cannot show that a write reached the disk, since the kernel keeps it. The order of system calls can.

import assert from 'node:assert/strict';
import { readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { eventually, Server, temporaryFolder, times } from '../support/office.mjs';

test('each send is written to the log, and the log synced, before its reply leaves', async () => {
  const folder = temporaryFolder();
  const log = join(folder, 'trace');
  const calls = 'trace=pwrite64,write,writev,sendto,sendmsg,fsync,fdatasync';
  // With -D the server, and not the tracer, is the child that gets our signal.
  const wrapper = ['strace', '-D', '-f', '-y', '-s', '65536', '-o', log, '-e', calls];
  const server = await Server.start({ db: join(folder, 'office.db'), wrapper });
  const token = server.token('me');
  const { thread } = (await server.post(token, { verb: 'threads.open', subject: 's' })).body;
  const marks = [];
  const send = () => {
    const summary = `mark-${marks.length}-end`;
    marks.push(summary);
    return server.post(token, { verb: 'messages.send', to: 'me', thread: thread.id, summary });
  };
  for (const together of [1, 32]) await Promise.all(times(together, send));
  await server.stop();

  const lines = readFileSync(log, 'utf8').split('\n');
  const next = (from, matches) => lines.findIndex((line, index) => index >= from && matches(line));
  for (const mark of marks) {
    const written = next(0, (line) => /write(64)?\(\d+<[^>]*-wal>/.test(line) && line.includes(mark));
    const [file] = lines[written].match(/<[^>]*-wal>/);
    const syncBegan = next(written, (line) => /sync\(\d+</.test(line) && line.includes(file));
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

test('a send whose sync failed is confirmed to its retry only after it has been written and synced again', async () => {
  const db = join(realpathSync(temporaryFolder()), 'office.db');
  const log = `${db}.trace`;
  const faults = ['-P', `${db}-wal`, '-e', 'trace=pwrite64,fdatasync', '-e', 'inject=fdatasync:error=EIO:when=6'];
  const wrapper = ['strace', '-D', '-f', '-s', '4194304', '-o', log, ...faults];
  const server = await Server.start({ db, wrapper, args: ['--log', 'off'] });
  const token = server.token('me');
  let [count, failed] = [0, undefined];
  const send = (key) =>
    server.post(token, { verb: 'messages.send', to: 'me', subject: 's', summary: key, idempotency_key: key });
  await eventually(async () => {
    const keys = times(32, () => `mark-${count++}-end`);
    const replies = await Promise.all(keys.map(send));
    failed = keys.find((_, index) => replies[index].status === 503);
    return failed;
  });
  await eventually(async () => (await send(failed)).status === 200);
  await server.stop('SIGKILL');

  const lines = readFileSync(log, 'utf8').split('\n');
  const isWrite = (line) => line.includes('pwrite64(') && line.includes(failed);
  const syncAfter = (place) => lines.slice(place).find((line) => line.includes('fdatasync('));
  assert.match(syncAfter(lines.findIndex(isWrite)), /INJECTED/);
  assert.match(syncAfter(lines.findLastIndex(isWrite)), / = 0$/);
});

// Backups of a SQLite store, and what follows a restore.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { Mailbox } from 'sortroom';
import { eventually, ok, openThread, readAll, refused, Server, temporaryFolder, times } from '../support/office.mjs';

async function scene(t) {
  const folder = temporaryFolder();
  const server = await Server.start({ db: join(folder, 'office.db') });
  t.after(() => server.stop('SIGKILL'));
  const [sender, reader] = server.org().clients('sender', 'reader');
  const thread = await openThread(sender);
  const send = (summary, more) => ok(sender.messagesSend({ to: 'reader', thread, summary, ...more }));
  return { server, reader, send, folder, file: join(folder, 'backup.db') };
}

test('a backup taken under load restores whole', async (t) => {
  const { server, reader, send, file } = await scene(t);
  let isBusy = true;
  const confirmed = times(16, () => []);
  const lanes = confirmed.map(async (mail, lane) => {
    while (isBusy) mail.push((await send(`${lane}`, { body: `${mail.length}`.padEnd(3000) })).message);
  });
  await eventually(() => confirmed.every((mail) => mail.length > 100));
  const before = confirmed.map((mail) => mail.length);
  await promisify(execFile)('sortroom', ['backup', file, '--db', server.db]);
  const after = confirmed.map((mail) => mail.length);
  await eventually(() => confirmed.every((mail, lane) => mail.length > after[lane] + 1));
  isBusy = false;
  await Promise.all(lanes);
  assert.equal(statSync(file).mode & 0o077, 0);

  // A kill leaves a write-ahead log behind, which must not be applied to the restored file.
  await server.stop('SIGKILL');
  server.operate('restore', file);
  await server.restart();
  const restored = await readAll(reader, { peek: true });
  for (const [lane, mail] of confirmed.entries()) {
    const kept = restored.filter(({ summary }) => summary === `${lane}`);
    assert.ok(before[lane] <= kept.length && kept.length < mail.length);
    assert.deepEqual(kept, mail.slice(0, kept.length));
  }
  const { agents } = await ok(reader.agentsList({ stats: true }));
  assert.equal(agents.find(({ name }) => name === 'reader').unacked, restored.length);
  assert.equal(statSync(server.db).mode & 0o077, 0);
});

test("a restore needs the server stopped, ends every organisation's cursors, and keeps what it replaced", async (t) => {
  const { server, reader, send, folder, file } = await scene(t);
  const offices = [reader, server.org().client('elsewhere')];
  const cursors = await Promise.all(offices.map(async (office) => (await ok(office.messagesRead())).cursor));
  server.operate('backup', file);
  assert.throws(() => server.operate('restore', file), /has it open; stop that first/);
  const { message } = await send('after the backup');

  await server.stop('SIGKILL');
  server.operate('restore', file);
  await server.restart();
  for (const [index, office] of offices.entries()) {
    await refused(office.messagesRead({ after: cursors[index] }), 400, 'unknown_cursor');
  }
  assert.deepEqual(await readAll(reader), []);

  await server.stop();
  server.operate(
    'restore',
    join(
      folder,
      readdirSync(folder).find((name) => /replaced-\d+$/.test(name)),
    ),
  );
  await server.restart();
  assert.deepEqual(await readAll(reader), [message]);
});

test('a running mailbox carries on after a restore, and misses nothing', async (t) => {
  const { server, reader, send, file } = await scene(t);
  await send('In the backup');
  server.operate('backup', file);
  const mailbox = new Mailbox({ node: 'reader', office: reader, home: temporaryFolder() });
  t.after(() => mailbox.close());
  const shown = [];
  const running = (async () => {
    for await (const batch of mailbox) {
      shown.push(...batch.entries.map(({ label }) => label));
      await batch.commit();
    }
  })();
  const allAcked = () => eventually(async () => (await readAll(reader, { peek: true })).length === 0);
  await send('Lost from the server');
  await allAcked();

  await server.stop();
  server.operate('restore', file);
  await server.restart();
  // It takes the place in the order that the lost message had, so the old cursor would skip it.
  await send('After the restore');
  await allAcked();
  await mailbox.close();
  await running;
  // The restore undid the first message's ack, so that one may come again.
  assert.deepEqual([...new Set(shown)], ['In the backup', 'Lost from the server', 'After the restore']);
});

test('a restore works where the database is ruined or gone', async (t) => {
  const { server, reader, send, folder, file } = await scene(t);
  const { message } = await send('kept');
  server.operate('backup', file);
  await server.stop();
  writeFileSync(server.db, 'ruined'.repeat(1000));
  for (server.db of [server.db, join(folder, 'new', 'office.db')]) {
    server.operate('restore', file);
    await server.restart();
    assert.deepEqual(await readAll(reader), [message]);
    await server.stop();
  }
});

test('a wrong file is refused with the cause, and changes nothing', async (t) => {
  const { server, send, folder, file } = await scene(t);
  await Promise.all(times(100, () => send('s')));
  server.operate('backup', file);
  await server.stop();
  const [good, database] = [readFileSync(file), readFileSync(server.db)];
  assert.throws(() => server.operate('backup', file), /already exists/);
  assert.throws(() => server.operate('backup', join(folder, 'absent', 'b.db')), /absent: there is no such folder/);
  assert.throws(() => server.operate('restore', join(folder, 'absent.db')), /absent\.db: No such file/);
  const newer = Buffer.from(good);
  newer.writeUInt32BE(1000, 60);
  const wrong = [
    ['', /not a sortroom database/],
    ['some text'.repeat(100), /not a database/],
    [good.subarray(0, good.length / 2), /malformed|damaged/],
    [Buffer.from(good).fill(0, good.length - 8192), /malformed|damaged/],
    [newer, /newer sortroom/],
  ];
  for (const [content, cause] of wrong) {
    writeFileSync(file, content);
    assert.throws(() => server.operate('restore', file), cause);
  }
  assert.ok(readFileSync(server.db).equals(database));
  assert.deepEqual(readdirSync(folder).sort(), ['backup.db', 'office.db', 'office.db.lock']);

  server.db = join(folder, 'mistyped.db');
  assert.throws(() => server.operate('backup', join(folder, 'b.db')), /mistyped\.db: No such file/);
  assert.equal(existsSync(server.db), false);
});

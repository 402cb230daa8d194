// A database that is copied, or put back, by other means than a restore that goes well.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { Mailbox, PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { psql } from '../support/databases.mjs';
import { eventually, ok, readAll, refused, Server, sqliteFile, temporaryFolder, times } from '../support/office.mjs';
import { attempt } from '../support/operator.mjs';
import { Postgres } from '../support/postgres.mjs';

const postgres = await Postgres.start();
after(() => postgres.stop());

const toMe = (summary) => ({ to: 'me', subject: 's', summary });

/** The summaries of the token's unacked mail, as a server that starts on this database shows them. */
async function mailIn(db, token) {
  const server = await Server.start({ db });
  try {
    return (await readAll(new PostOffice({ url: server.url, token }), { peek: true })).map(({ summary }) => summary);
  } finally {
    await server.stop();
  }
}

test('after kill -9 under load, a copy of the database with its -wal has all confirmed mail', async () => {
  for (const sends of [50, 100, 200, 400, 800]) {
    const server = await Server.start({ db: sqliteFile() });
    const token = server.token('me');
    const me = new PostOffice({ url: server.url, token, transport: nodeHttp(), retries: 0 });
    const confirmed = [];
    const lanes = times(8, async () => {
      for (;;) {
        const { message } = await me.messagesSend(toMe(crypto.randomUUID()));
        if (!message) return;
        if (confirmed.push(message.summary) === sends) server.stop('SIGKILL');
      }
    });
    await Promise.all([...lanes, server.process.exited]);
    const copy = sqliteFile();
    for (const suffix of ['', '-wal']) cpSync(server.db + suffix, copy + suffix);
    const kept = new Set(await mailIn(copy, token));
    assert.equal(confirmed.filter((summary) => !kept.has(summary)).length, 0, 'confirmed mail is missing');
  }
});

const NAME_CHANGES = '/^(rename|link|unlink)(at2?)?$';

for (const [fault, injection] of [
  ['fails', 'error=EIO'],
  ['is killed', 'signal=KILL'],
]) {
  test(`a restore that ${fault} at any change of a file's name leaves the old database or the new one, whole`, async () => {
    const server = await Server.start({ db: sqliteFile() });
    const [token, backup] = [server.token('me'), sqliteFile()];
    const me = new PostOffice({ url: server.url, token });
    await ok(me.messagesSend(toMe('before')));
    server.operate('backup', backup);
    await ok(me.messagesSend(toMe('after')));
    // So the last message is in the old database's log alone.
    await server.stop('SIGKILL');

    const restore = (...faults) => {
      const [db, trace] = [sqliteFile(), join(temporaryFolder(), 'trace')];
      cpSync(dirname(server.db), dirname(db), { recursive: true });
      const ended = attempt(
        db,
        ['restore', backup],
        ['strace', '-f', '-o', trace, '-e', `trace=${NAME_CHANGES}`, ...faults],
      );
      return { db, ...ended, calls: readFileSync(trace, 'utf8').match(/(?<=^\d+ +)\w+(?=\()/gm) };
    };
    const { status, calls } = restore();
    assert.equal(status, 0);
    assert.ok(calls.some((call) => call.startsWith('rename')));
    for (const [index, call] of calls.entries()) {
      // strace counts each system call apart.
      const count = calls.slice(0, index + 1).filter((other) => other === call).length;
      const { db, status } = restore('-e', `inject=${call}:${injection}:when=${count}`);
      assert.ok(existsSync(db), `there is no database after ${call} ${count}`);
      const mail = (await mailIn(db, token)).join();
      assert.match(mail, status === 0 ? /^before$/ : /^before(,after)?$/, `after ${call} ${count}`);
      assert.equal(attempt(db, ['restore', backup]).status, 0);
    }
  });
}

/** Each gives a database, and `save`, which gives the function that puts it back as it was. */
const WAYS = {
  cp: () => {
    const [db, saved] = [sqliteFile(), temporaryFolder()];
    const putBack = () => {
      rmSync(dirname(db), { recursive: true });
      cpSync(saved, dirname(db), { recursive: true });
    };
    return { db, save: () => cpSync(dirname(db), saved, { recursive: true }) ?? putBack };
  },
  pg_dump: () => {
    const db = postgres.database();
    const save = () => {
      const dump = execFileSync('pg_dump', ['--schema', 'sortroom', db]);
      return () => psql(db, `DROP SCHEMA sortroom CASCADE;\n${dump}`);
    };
    return { db, save };
  },
};

for (const [way, open] of Object.entries(WAYS)) {
  // A snapshot of a disk is taken in the middle of a server's life, and a careful copy between two of them.
  for (const [when, isStopped] of [
    ['stopped', true],
    ['running', false],
  ]) {
    test(`a mailbox misses nothing when a ${when} server's database is saved, and put back, with ${way}`, async (t) => {
      const { db, save } = open();
      const server = await Server.start({ db });
      t.after(() => server.stop('SIGKILL'));
      const me = server.org().client('me');
      const mailbox = new Mailbox({ node: 'me', office: me, home: temporaryFolder() });
      t.after(() => mailbox.close());
      const shown = new Set();
      const running = (async () => {
        for await (const batch of mailbox) {
          for (const { label } of batch.entries) shown.add(label);
          await batch.commit();
        }
      })();
      const { thread } = await ok(me.threadsOpen({ subject: 's' }));
      const send = async (office, count, word) => {
        const summaries = times(count, (index) => `${word} ${index}`);
        await Promise.all(
          summaries.map((summary) => ok(office.messagesSend({ to: 'me', thread: thread.id, summary }))),
        );
        return summaries;
      };
      const allAcked = () => eventually(async () => (await readAll(me, { peek: true })).length === 0, 'all is acked');
      const newest = async () => (await ok(me.messagesRead({ box: 'sent', limit: 100 }))).cursor;
      await send(me, 5, 'Saved');
      await allAcked();
      const savedCursor = await newest();
      if (isStopped) await server.stop();
      const putBack = save();
      if (isStopped) await server.restart();
      await send(me, 10, 'Lost');
      await allAcked();
      const lostCursor = await newest();

      await server.stop();
      putBack();
      // All of the new mail is there before the mailbox is back, so its cursor is not ahead of the database.
      const other = await Server.start({ db });
      const early = new PostOffice({ url: other.url, token: other.token('me', '--org', 'org1') });
      // This history has a thread where the other had the cursor's message, so no other message gives the cursor away.
      const later = await send(early, 9, 'Behind the cursor');
      await ok(early.threadsOpen({ subject: 's' }));
      later.push(...(await send(early, 21, 'Past the cursor')));
      await other.stop();
      await server.restart();
      await refused(me.messagesRead({ box: 'sent', after: lostCursor }), 400, 'unknown_cursor');
      assert.equal((await ok(me.messagesRead({ box: 'sent', after: savedCursor, limit: 100 }))).messages.length, 30);
      await allAcked();
      await mailbox.close();
      await running;
      assert.deepEqual(
        later.filter((summary) => !shown.has(summary)),
        [],
      );
    });
  }
}

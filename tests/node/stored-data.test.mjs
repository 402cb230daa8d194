// Data as each earlier version stored it. Replies may gain fields, but all that was recorded must still be there.

import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { appendControllerDeathNotice, PostOffice, readInboxSince } from 'sortroom';
import { HOME, lookAtInbox } from '../fixtures/stored.mjs';
import { freshDatabase, psql, sharedPostgres } from '../support/databases.mjs';
import { ok, readAll, Server, sqliteFile, temporaryFolder } from '../support/office.mjs';
import { runSql } from '../support/sqlite.mjs';

const fixtures = fileURLToPath(new URL('../fixtures', import.meta.url));
const [store, load] = sharedPostgres ? ['postgres', psql] : ['sqlite', runSql];
const text = (...path) => readFileSync(join(fixtures, ...path), 'utf8');
const versionsWith = (file) => readdirSync(fixtures).filter((name) => existsSync(join(fixtures, name, file)));

/** `actual` without the fields that `recorded` lacks. */
function narrowed(actual, recorded) {
  if (Array.isArray(actual)) return actual.map((item, index) => narrowed(item, recorded?.[index]));
  if (!(actual instanceof Object && recorded instanceof Object)) return actual;
  return Object.fromEntries(Object.keys(recorded).map((key) => [key, narrowed(actual[key], recorded[key])]));
}
const assertHolds = (actual, recorded) => assert.deepEqual(narrowed(actual, recorded), recorded);

test('there are fixtures', () =>
  assert.ok([`${store}.sql`, 'crashed.redo', 'nodes'].every((file) => versionsWith(file).length)));

for (const version of versionsWith(`${store}.sql`)) {
  test(`the ${store} database of ${version} opens whole, and work goes on in it`, async (t) => {
    const db = sharedPostgres ? freshDatabase(sharedPostgres) : sqliteFile();
    load(db, text(version, `${store}.sql`));
    const server = await Server.start({ db });
    t.after(() => server.stop());
    const { tokens, replies } = JSON.parse(text(version, `${store}.json`));
    assertHolds(JSON.parse(server.operate('token', 'list', '--json')), tokens);
    for (const { as, request, status, body } of replies) assertHolds(await server.post(as, request), { status, body });

    const [boss, worker] = ['boss', 'worker'].map((token) => new PostOffice({ url: server.url, token }));
    const sent = await readAll(boss, { box: 'sent' });
    for (const { id, summary } of sent) {
      const { messages } = await ok(boss.messagesSearch({ query: summary, limit: 100 }));
      assert.ok(
        messages.some((message) => message.id === id),
        summary,
      );
    }
    assert.ok(sent.length > 0);
    const [free, ...others] = (await ok(worker.messagesRead({ lease_ms: 60_000 }))).messages;
    assert.deepEqual(others, []);
    const { message } = await ok(worker.messagesSend({ reply_to: free.id, outcome: 'delivered', body: 'At last' }));
    const mail = await readAll(boss, { peek: true });
    assert.deepEqual(mail.at(-1), message);
    const { agents } = await ok(boss.agentsList({ stats: true }));
    assert.equal(agents.find(({ name }) => name === 'boss').unacked, mail.length);
    assert.equal((await ok(boss.handoffRespond({ thread: free.thread, accept: true }))).thread.owner, 'boss');
  });
}

for (const version of versionsWith('crashed.redo')) {
  test(`the redo log that a crash of ${version} left is replayed`, async (t) => {
    const db = sqliteFile();
    runSql(db, text(version, 'crashed.sql'));
    cpSync(join(fixtures, version, 'crashed.redo'), `${db}-redo`);
    const server = await Server.start({ db });
    t.after(() => server.stop());
    const stored = (await readAll(new PostOffice({ url: server.url, token: server.token('me') }))).map(({ id }) => id);
    for (const id of JSON.parse(text(version, 'crashed.json'))) assert.ok(stored.includes(id));
  });
}

for (const version of versionsWith('nodes')) {
  test(`the inbox folder of ${version} opens whole, and its wait is still armed`, () => {
    const home = temporaryFolder();
    process.env.SORTROOM_HOME = home;
    cpSync(join(fixtures, version, 'nodes'), join(home, 'nodes'), { recursive: true });
    const inbox = 'nodes/planner/inbox.jsonl';
    writeFileSync(join(home, inbox), text(version, inbox).replaceAll(HOME, home));
    const recorded = JSON.parse(text(version, 'inbox.json'));
    assertHolds(lookAtInbox(home), recorded);

    for (const controller of ['dead', 'alive']) appendControllerDeathNotice('planner', controller);
    const added = readInboxSince('planner', recorded.entries.at(-1).entry_id);
    assert.equal(added.length, 1);
    assert.match(added[0].label, /alive/);
  });
}

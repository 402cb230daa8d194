// Several servers on one PostgreSQL, and what happens when the way to it breaks.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { PostOffice } from 'sortroom';
import { psql } from '../support/databases.mjs';
import { eventually, launch, ok, openThread, readAll, refused, Server, times } from '../support/office.mjs';
import { Postgres } from '../support/postgres.mjs';
import { startRelay } from '../support/relay.mjs';

const postgres = await Postgres.start();
after(() => postgres.stop());

/** Alice uses a server that reaches the database directly, and Bob one that goes through `relay`. */
async function scene(t) {
  const [db, relay] = [postgres.database(), await startRelay(() => postgres.port)];
  const [direct, relayed] = await Promise.all([Server.start({ db }), Server.start({ db: relay.via(db) })]);
  t.after(() => Promise.all([relay.close(), direct.stop('SIGKILL'), relayed.stop('SIGKILL')]));
  const client = (name, { url }) => new PostOffice({ url, token: direct.token(name), retries: 0, timeoutMs: 60_000 });
  const [alice, bob] = [client('alice', direct), client('bob', relayed)];
  const thread = await openThread(alice);
  await ok(bob.agentsList());
  const listeners = () => [...relay.wires].filter(({ said }) => said.includes('LISTEN'));
  await eventually(() => listeners().length === 1);
  return { db, relay, direct, relayed, alice, bob, thread, listeners };
}

/** Starts a read, and returns once some later calls have been answered, so that the server is holding it. */
async function startWait(office, input = {}) {
  const waiting = ok(office.messagesRead({ wait_ms: 60_000, ...input }));
  for (let turn = 0; turn < 5; turn += 1) await ok(office.agentsList());
  // A wait that ran out would find the mail too.
  const tooLate = new Promise((resolve) => setTimeout(resolve, 40_000, { messages: [], runs: [] }).unref());
  return { page: Promise.race([waiting, tooLate]) };
}

test('mail, work and endings on one server wake reads that wait on another', async (t) => {
  const { alice, bob, thread } = await scene(t);
  const [mail, work] = [await startWait(bob), await startWait(bob, { lease_ms: 60_000 })];
  const { runId } = await ok(alice.delegate({ to: 'bob', thread, summary: 'Work' }));
  for (const { page } of [mail, work]) assert.equal((await page).messages[0]?.id, runId);
  const ending = await startWait(alice, { view: 'runs', id: runId });
  await ok(bob.finish(runId, { text: 'Done' }));
  assert.equal((await ending.page).runs[0]?.text, 'Done');
});

test('a commit may change more than one notification can hold', async (t) => {
  const { db, alice, bob, thread } = await scene(t);
  const runs = await Promise.all(times(600, () => ok(alice.delegate({ to: 'bob', thread, summary: 'Work' }))));
  const waits = await Promise.all([0, 599].map((index) => startWait(bob, { view: 'runs', id: runs[index].runId })));
  psql(db, 'UPDATE sortroom.runs SET deadline_at = 0; UPDATE sortroom.counters SET stamp = 1');
  for (const { page } of waits) assert.equal((await page).runs[0]?.status, 'failed');
});

for (const [fault, inflict] of [
  ['is cut', (wire) => wire.cut()],
  ['goes silent', (wire) => Object.assign(wire, { isSilent: true })],
]) {
  test(`a wait still ends when the listening connection ${fault}`, async (t) => {
    const { alice, bob, thread, listeners } = await scene(t);
    const { page } = await startWait(bob);
    inflict(listeners()[0]);
    const { message } = await ok(alice.messagesSend({ to: 'bob', thread, summary: 'Unannounced' }));
    assert.equal((await page).messages[0]?.id, message.id);
  });
}

test('a connection that goes silent is given up, and a new one is made', async (t) => {
  const { relay, alice, bob, thread } = await scene(t);
  for (const wire of relay.wires) wire.isSilent = true;
  const send = () => bob.messagesSend({ to: 'alice', thread, summary: 'Hello', idempotency_key: 'once' });
  // Either this call or the server's own look at its deadlines meets the dead connection.
  const first = await send();
  if (!first.message) await refused(first, 503, 'store_unavailable');
  await ok(send());
  assert.equal((await readAll(alice)).length, 1);
});

test('a server that freezes in a transaction does not keep the others out', async (t) => {
  const { db, relayed, alice, bob, thread } = await scene(t);
  const holder = launch('psql', ['--no-psqlrc', '--quiet', '--tuples-only', db]);
  holder.stdin.write('BEGIN; LOCK sortroom.pending; SELECT 1;\n');
  await holder.nextLine();
  const frozen = bob.messagesRead();
  await eventually(() => psql(db, 'SELECT count(*) FROM pg_locks WHERE NOT granted') !== '0');
  relayed.process.kill('SIGSTOP');
  holder.stdin.end();

  await ok(alice.messagesSend({ to: 'bob', thread, summary: 'Through' }));
  relayed.process.kill('SIGCONT');
  await refused(frozen, 503, 'store_unavailable');
  assert.equal((await readAll(bob))[0].summary, 'Through');
});

test('a read that finds nothing takes no transaction id, and so costs no sync', async (t) => {
  const { db, bob } = await scene(t);
  const nextId = () => Number(psql(db, 'SELECT pg_snapshot_xmax(pg_current_snapshot())'));
  const before = nextId();
  for (let count = 0; count < 100; count += 1) await ok(bob.messagesRead());
  // Now and then a server writes down whom it has seen.
  assert.ok(nextId() - before < 50);
});

// The mailbox with a post office: ours, a plain one, and ones that fail.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { dirname } from 'node:path';
import { after, beforeEach, test } from 'node:test';
import * as mail from 'sortroom';
import { Mailbox, PostOffice } from 'sortroom';
import { drain, labels, note } from '../support/mailbox.mjs';
import {
  eventually,
  launch,
  ok,
  openThread,
  readAll,
  Server,
  sqliteFile,
  temporaryFolder,
  times,
} from '../support/office.mjs';
import { startPeer } from '../support/peers.mjs';

const shared = await Server.start();
after(() => shared.stop());
beforeEach(() => {
  process.env.SORTROOM_HOME = temporaryFolder();
});

async function pair(server = shared, from = 'peer') {
  const org = server.org();
  const [token, sender] = [org.token('a'), org.client(from)];
  const office = new PostOffice({ url: server.url, token });
  const thread = await openThread(sender);
  const send = async (summary, more) => (await ok(sender.messagesSend({ to: 'a', thread, summary, ...more }))).message;
  const unacked = async () => (await readAll(office, { peek: true })).map((message) => message.summary);
  const open = (more) => new Mailbox({ node: 'a', office, ...more });
  return { token, office, sender, send, unacked, open };
}

/** Keeps a call waiting in the mailbox until `check` holds, and requires that no batch comes meanwhile. */
async function idleUntil(mailbox, check) {
  const controller = new AbortController();
  const waiting = mailbox.next({ signal: controller.signal });
  await eventually(check);
  controller.abort();
  assert.equal(await waiting, null);
}

function script(source, url, token) {
  const start = `import * as mail from 'sortroom';
    const office = new mail.PostOffice({ url: '${url}', token: '${token}' });
    const mailbox = new mail.Mailbox({ node: 'a', office });`;
  return launch(process.execPath, ['--input-type=module', '-e', start + source]);
}

test('mail is stored whole, shown so that it can be answered, and acked only by the commit', async () => {
  const { send, unacked, open } = await pair();
  const waiting = open().next({ busy: true });
  const body = 'é\0😀\n'.repeat(30_000);
  const meta = JSON.parse(`${'{"entry_id":'.repeat(60)}1${'}'.repeat(60)}`);
  const sent = await send('Look', { intent: 'request', tier: 'urgent', body, meta });
  const batch = await waiting;
  const [entry] = batch.entries;
  assert.deepEqual([entry.from, entry.kind, entry.label, batch.delivery], ['peer', 'message', 'Look', 'steer']);
  assert.deepEqual(
    [entry.data.message.id, entry.data.message.meta, entry.data.message.body],
    [sent.id, meta, undefined],
  );
  const heading = `intent=request thread=${sent.thread} message=${sent.id}`;
  assert.ok(batch.digest.includes(heading));
  assert.equal(mail.readRef(entry.ref), `${heading}\nLook\n${body}`);
  assert.deepEqual(await unacked(), ['Look']);
  await batch.commit();
  await eventually(async () => (await unacked()).length === 0 && mail.readCursor('a') === entry.entry_id);
});

test('a kill between digest and commit brings the same entry back', async () => {
  const { send, token, open } = await pair();
  await send('Once');
  const hold = 'console.log((await mailbox.next()).entries[0].entry_id); await mailbox.next();';
  const child = script(hold, shared.url, token);
  const id = await child.nextLine();
  await child.stop();
  await send('Twice');
  const mailbox = open({ budget: 1 });
  assert.deepEqual(
    [labels(await mailbox.next({ timeoutMs: 0 })), (await mailbox.next()).entries[0].entry_id],
    [['Twice'], id],
  );
  assert.equal(mail.inspectInbox('a').entries, 2);
});

for (const step of ['before', 'after']) {
  test(`a kill just ${step} the ack reaches the server repeats nothing`, async (t) => {
    const { send, token, unacked, open } = await pair();
    await send('Once');
    const proxy = await startPeer(t, async ({ body }, response) => {
      const isAck = body.includes('messages.ack');
      if (body.includes('wait_ms')) return;
      const reply = isAck && step === 'before' ? undefined : await shared.post(token, body);
      if (isAck) child.stop();
      else response.writeHead(200, { 'sortroom-protocol': '1' }).end(JSON.stringify(reply.body));
    });
    const child = script('await (await mailbox.next()).commit(); await mailbox.next();', proxy.url, token);
    await child.exited;
    assert.deepEqual([mail.readCursor('a'), await unacked()], [undefined, step === 'before' ? ['Once'] : []]);
    await idleUntil(open(), () => mail.readCursor('a'));
    assert.deepEqual([mail.inspectInbox('a').entries, await unacked()], [1, []]);
  });
}

test('a new message gets past 300 unacked ones, and the wait for it is one read', async () => {
  const { send, token } = await pair();
  await Promise.all(times(300, (index) => send(`Old ${index}`, { tier: 'deferred' })));
  const reads = [];
  const counting = (url, init) => {
    reads.push(JSON.parse(init.body));
    return fetch(url, init);
  };
  const office = new PostOffice({ url: shared.url, token, fetch: counting });
  const waiting = new Mailbox({ node: 'a', office }).next();
  await eventually(() => reads.at(-1)?.wait_ms);
  await new Mailbox({ node: 'other' }).next({ timeoutMs: 300 });
  assert.deepEqual([reads.length, mail.inspectInbox('a').entries], [5, 300]);
  await send('New');
  assert.equal(labels(await waiting)[0], 'New');
});

test('a server that is down stops neither local mail nor a commit, and is caught up with', async () => {
  const server = await Server.start();
  const { send, unacked, open } = await pair(server);
  const mailbox = open();
  await send('Remote');
  const batch = await mailbox.next();
  await server.stop('SIGKILL');
  await batch.commit();
  mail.appendInbox('a', note('Local'));
  assert.deepEqual(await drain(mailbox), [['Local']]);
  await idleUntil(mailbox, () => mailbox.error?.code === 'HQ_UNAVAILABLE');
  assert.equal(mail.readCursor('a'), undefined);
  await server.restart();
  await idleUntil(mailbox, () => mail.readCursor('a') && !mailbox.error);
  assert.deepEqual(await unacked(), []);
  await server.stop();
});

test('all mail comes after the database is put back with cp, though it has grown past the old cursor', async () => {
  const server = await Server.start({ db: sqliteFile() });
  const { send, sender, open, token } = await pair(server);
  // A read that got through before the database had grown again would be refused for that alone.
  let isCutOff = false;
  const gated = (url, init) => (isCutOff ? Promise.reject(new Error('cut off')) : fetch(url, init));
  const [mailbox, copy] = [
    open({ office: new PostOffice({ url: server.url, token, fetch: gated }) }),
    temporaryFolder(),
  ];
  await server.stop();
  fs.cpSync(dirname(server.db), copy, { recursive: true });
  await server.restart();
  await Promise.all(times(9, () => send('Before')));
  await drain(mailbox);
  await idleUntil(mailbox, () => mail.readCursor('a') === mail.readInboxSince('a').at(-1).entry_id);
  isCutOff = true;
  await server.stop();
  fs.rmSync(dirname(server.db), { recursive: true });
  fs.cpSync(copy, dirname(server.db), { recursive: true });
  await server.restart();
  const [sent, seen] = [times(30, (index) => `After ${index}`), []];
  for (const summary of sent) await send(summary, { thread: await openThread(sender) });
  isCutOff = false;
  while (seen.at(-1) !== sent.at(-1)) seen.push(...labels(await mailbox.next()));
  assert.deepEqual(seen, sent);
  await server.stop();
});

test('canceled remote mail is acked without being shown', async () => {
  const { send, unacked, open } = await pair(shared, 'human');
  const mailbox = open();
  await send('Never mind');
  (await mailbox.next()).release();
  mail.cancelPendingHumanMessages('a');
  await idleUntil(mailbox, async () => (await unacked()).length === 0);
});

test('what belongs to deliverOutcomes or to work is left to them, and nothing else is', async () => {
  const { office, sender, send, unacked, open } = await pair();
  await send('A run for a worker', { intent: 'request', deadline_ms: 600_000 });
  const thread = await openThread(office);
  for (const delivery of [{ threadId: 'chat', toolCallId: 'call' }, { by: 'courier' }]) {
    const run = { to: 'peer', thread, summary: 'Task', intent: 'request', deadline_ms: 600_000, meta: { delivery } };
    const { message } = await ok(office.messagesSend(run));
    await ok(sender.messagesSend({ reply_to: message.id, outcome: 'delivered', summary: Object.keys(delivery)[0] }));
  }
  const batch = await open({ runs: false }).next();
  assert.deepEqual([labels(batch), batch.entries[0].kind], [['by'], 'final']);
  await batch.commit();
  assert.deepEqual(labels(await open().next()), ['A run for a worker']);
  assert.ok((await unacked()).includes('threadId'));
});

test('a plain server is read without optional fields, and an odd reply is an error', async (t) => {
  let reply = { inbox: [] };
  const plain = await startPeer(t, ({ body }, response) => {
    if (!body.includes('messages.ack')) return response.end(JSON.stringify(reply));
    reply = { messages: [] };
    response.writeHead(404).end('{"error":"unknown_message"}');
  });
  const mailbox = new Mailbox({ node: 'a', office: new PostOffice({ url: plain.url, token: 'token' }) });
  await idleUntil(mailbox, () => /no list of `messages`/.test(mailbox.error?.error));
  reply = { messages: [{ id: 'm1', content: 'Hello' }, { id: 'm1' }], cursor: 'not ours' };
  const batch = await mailbox.next();
  assert.deepEqual([batch.entries.length, mailbox.error], [1, null]);
  assert.match(batch.digest, /message=m1\n {4}content: Hello/);
  await batch.commit();
  await eventually(() => mail.readCursor('a'));
  const calls = new Set(plain.requests.map((request) => request.body));
  assert.deepEqual([...calls], ['{"verb":"messages.read","limit":100}', '{"verb":"messages.ack","message":"m1"}']);
});

test('a mailbox that nobody waits in lets the process end, even if the server never answers', async (t) => {
  const { token, send } = await pair();
  const silent = await startPeer(t, () => {});
  await send('Remote');
  const source = 'await (await mailbox.next()).commit(); await mailbox.next({ timeoutMs: 200 });';
  assert.deepEqual(await script(source, shared.url, token).exited, [0, null]);
  mail.appendInbox('a', note('Local'));
  assert.deepEqual(await script(source, silent.url, token).exited, [0, null]);
  assert.equal(silent.requests.length, 1, 'the read was still being tried after its caller had left');
});

// When the client takes the socket and when it keeps to POST, and what it does when the socket fails.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { eventually, launch, ok, openThread, readAll, refused, Server, times } from '../support/office.mjs';
import { startWatched } from '../support/watched.mjs';

const server = await Server.start();
after(() => server.stop());
const org = server.org();
const [ann, bob] = [org.token('ann'), org.token('bob')];

/** A client behind a proxy of its own, once its calls take the socket. */
async function onSocket(t, options = {}) {
  const way = await startWatched(t, server);
  const office = new PostOffice({ url: way.url, token: ann, ...options });
  await eventually(async () => (await ok(office.agentsList())) && way.calls().length > 0);
  way.posts.length = way.sent.length = way.heard.length = 0;
  return { way, office };
}

const note = (more) => ({ to: 'bob', subject: 'Notes', summary: 'A note', ...more });

test('all clients of a process share one socket, and what they do in one tick is one message', async (t) => {
  const { way, office } = await onSocket(t);
  const others = [{}, { transport: nodeHttp() }].map((more) => new PostOffice({ url: way.url, token: bob, ...more }));
  const replies = await Promise.all(times(30, (n) => ok([office, ...others][n % 3].messagesSend(note()))));
  assert.deepEqual(
    replies.map(({ message }) => message.from),
    times(30, (n) => (n % 3 ? 'bob' : 'ann')),
  );
  assert.deepEqual([way.upgrades, way.posts, way.sent.length, way.calls().length], [1, [], 1, 30]);
});

test('nodeHttp() opens the socket too', (t) => onSocket(t, { transport: nodeHttp() }));

const viaHttp = nodeHttp();
for (const [name, arrange] of Object.entries({
  'socket: false': () => ({ socket: false }),
  'SORTROOM_SOCKET=0': (t) => {
    process.env.SORTROOM_SOCKET = '0';
    t.after(() => delete process.env.SORTROOM_SOCKET);
  },
  'a fetch of its own': () => ({ fetch }),
  'a transport of its own': () => ({ transport: (request) => viaHttp(request) }),
  'a global fetch that has been replaced': (t) => void t.mock.method(globalThis, 'fetch'),
  'a dispatcher of its own': (t) => {
    const key = Object.getOwnPropertySymbols(globalThis).findLast((key) => /globalDispatcher/.test(key.description));
    const real = globalThis[key];
    globalThis[key] = { dispatch: (...given) => real.dispatch(...given) };
    t.after(() => Reflect.set(globalThis, key, real));
  },
})) {
  test(`a client with ${name} keeps to POST, though a socket is open`, async (t) => {
    const { way } = await onSocket(t);
    const office = new PostOffice({ url: way.url, token: ann, ...arrange(t) });
    for (let count = 0; count < 3; count += 1) await ok(office.agentsList());
    assert.deepEqual([way.posts.length, way.calls()], [3, []]);
  });
}

test('no socket is tried unless it is offered, and one that is refused is tried ever more rarely', async (t) => {
  for (const settings of [{ hidesOffer: true }, { refuses: true }]) {
    const way = await startWatched(t, server, settings);
    const office = new PostOffice({ url: way.url, token: ann, retries: 0 });
    const began = Date.now();
    for (let count = 0; count < 100; count += 1) await ok(office.agentsList());
    await eventually(() => settings.hidesOffer || way.upgrades > 0);
    assert.ok(way.upgrades <= (settings.hidesOffer ? 0 : 1 + Math.log2(2 + (Date.now() - began) / 500)));
  }
});

for (const socket of [true, false]) {
  test(`a long body does not come back, and is in the reply, with socket: ${socket}`, async (t) => {
    const { way } = await onSocket(t);
    const office = new PostOffice({ url: way.url, token: ann, socket });
    const body = 'Grüße "📬"\n'.repeat(7000);
    const { message } = await ok(office.messagesSend(note({ body: `${body}\ud800` })));
    assert.ok([...way.heard, ...way.replies].join('').length < 20_000);
    assert.equal(message.body, `${body}\ufffd`);
    assert.deepEqual([message], (await ok(office.messagesRead({ box: 'sent', id: message.id }))).messages);
  });
}

test('a send whose socket is cut is repeated and stored once, or says that it may have landed', async (t) => {
  for (const retries of [2, 0]) {
    const { way, office } = await onSocket(t, { retries });
    const thread = await openThread(office);
    const [socket] = way.sockets;
    socket.send = way.cut;
    const result = await office.messagesSend({ to: 'bob', thread, summary: 'Once' });
    assert.deepEqual([result.code, result.maybeApplied], retries ? [undefined, undefined] : ['HQ_UNAVAILABLE', true]);
    assert.equal((await readAll(office, { box: 'thread', thread })).length, 1);
    await eventually(async () => (await ok(office.agentsList())) && way.upgrades === 2);
  }
});

test('a call on a silent socket times out, and its retry goes by POST', async (t) => {
  const { way } = await onSocket(t);
  for (const socket of way.sockets) socket.isSilent = true;
  const impatient = new PostOffice({ url: way.url, token: ann, timeoutMs: 1000, retries: 5 });
  await ok(impatient.messagesSend(note()));
  assert.ok(way.posts.length > 0);
});

test('an aborted read is withdrawn, and a refusal leaves the socket open', async (t) => {
  const { way, office } = await onSocket(t);
  const controller = new AbortController();
  const read = office.messagesRead({ wait_ms: 60_000 }, { signal: controller.signal });
  await eventually(() => way.calls().length === 1);
  controller.abort();
  assert.equal((await read).code, 'HQ_UNAVAILABLE');
  await eventually(() => way.sent.includes(`X${Number.parseInt(way.calls()[0].slice(1), 10)}`));
  await refused(new PostOffice({ url: way.url, token: 'wrong' }).agentsList(), 401, 'invalid_token');
  await refused(office.messagesSend(note({ to: 'nobody' })), 404, 'unknown_recipient');
  assert.deepEqual([way.posts, way.upgrades], [[], 1]);
});

test('far more sends at once than a socket takes all succeed', async (t) => {
  const { way, office } = await onSocket(t, { retries: 0 });
  const thread = await openThread(office);
  await Promise.all(times(5000, () => ok(office.messagesSend({ to: 'bob', thread, summary: 'One of many' }))));
  assert.deepEqual(way.posts, []);
});

for (const load of ["require('sortroom')", "await import('sortroom')"]) {
  test(`a process that uses ${load} lives while it waits on the socket, and ends when it is idle`, async (t) => {
    const way = await startWatched(t, server);
    const own = server.org();
    const code = `(async () => {
      const office = new (${load}).PostOffice({ url: '${way.url}', token: '${own.token('bob')}' });
      console.log((await office.incoming().next()).value.summary);
    })()`;
    const child = launch(process.execPath, ['--eval', code]);
    await eventually(() => way.sent.some((message) => /^S/m.test(message.replaceAll('\x1e', '\n'))));
    await sleep(200);
    const sender = own.client('ann');
    await ok(sender.messagesSend(note()));
    assert.equal(await child.nextLine(), 'A note');
    assert.deepEqual(await child.exited, [0, null]);
    assert.equal((await readAll(sender, { box: 'sent' }))[0].status, 'read');
  });
}

// Lines: the server's side frame by frame, and then `nodeHttp()` on one.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { eventually, launch, ok, openThread, readAll, refused, Server, times } from '../support/office.mjs';
import { startPeer } from '../support/peers.mjs';
import { startRelay } from '../support/relay.mjs';
import { seeded } from '../support/seeded.mjs';
import { dial, dialLine, frame, head } from '../support/sockets.mjs';

const OFFER = { 'sortroom-protocol': '1', 'sortroom-line': '1' };
const list = { verb: 'agents.list' };
const wait = { verb: 'messages.read', wait_ms: 60_000 };

async function scene(t, ...args) {
  const server = await Server.start({ args });
  t.after(() => server.stop('SIGKILL'));
  const token = server.token('me');
  const me = new PostOffice({ url: server.url, token });
  const thread = await openThread(me);
  return { server, token, me, thread, send: { verb: 'messages.send', to: 'me', thread, summary: 's' } };
}

const replyTo = (line, id) => eventually(() => line.replies()[id]);

test('a line takes any agent’s calls, however they are cut up, and a wait holds up no other', async (t) => {
  const { server, token, send } = await scene(t);
  const [line, other] = [await dialLine(server, token), server.token('other')];
  for (const byte of Buffer.concat([frame(1, token, wait), frame(2, other, list)])) {
    line.write(Buffer.of(byte));
    await turn();
  }
  assert.equal((await replyTo(line, 2)).body.self, 'other');
  assert.equal(line.replies()[1], undefined);
  line.write(frame(2 ** 32 - 1, other, [{ ...send, summary: '郵便' }]));
  assert.equal((await replyTo(line, 2 ** 32 - 1)).body[0].status, 200);
  assert.equal((await replyTo(line, 1)).body.messages[0].summary, '郵便');
});

test('a frame that is refused harms neither the line nor the next frame', async (t) => {
  const { server, token } = await scene(t);
  const line = await dialLine(server, token);
  const padded = (size) => Buffer.from('[]'.padEnd(size));
  const cases = [
    [401, 'wrong', list],
    [401, undefined, list],
    [400, token, Buffer.from([0xff])],
    [400, token, Buffer.alloc(0)],
    [413, token, padded((4 << 20) + 1)],
    [413, 'x'.repeat(32 << 10), list],
    [200, token, padded(4 << 20)],
  ];
  line.write(Buffer.concat(cases.map(([, token, call], id) => frame(id, token, call))));
  for (const [id, [status]] of cases.entries()) assert.equal((await replyTo(line, id)).status, status);
});

test('a line needs a token, and only an empty batch opens one', async (t) => {
  const { server, token } = await scene(t);
  const more = 'Connection: Upgrade\r\nUpgrade: sortroom-line\r\n';
  for (const [status, bearer, body] of [
    [401, 'wrong', '[]'],
    [200, token, JSON.stringify(list)],
  ]) {
    const socket = await dial(server);
    socket.write(head(bearer, body.length, { more }) + body);
    assert.equal((await eventually(socket.text)).slice(9, 12), `${status}`);
  }
});

test('each wait on a line counts as a connection, until it is withdrawn', async (t) => {
  const server = await Server.start({ args: ['--max-connections', '3'] });
  t.after(() => server.stop('SIGKILL'));
  const token = server.token('me');
  const line = await dialLine(server, token);
  const ask = async (id, call) => line.write(frame(id, token, call)) && (await replyTo(line, id));
  line.write(Buffer.concat([frame(1, token, wait), frame(2, token, wait)]));
  const { status, pause, body } = await ask(3, wait);
  assert.deepEqual([status, pause, /limit of 3 connections/.test(body.detail)], [429, 1, true]);

  line.write(Buffer.concat([1, 2].map((id) => frame(id, undefined, Buffer.alloc(0)))));
  await ask(4, { verb: 'messages.send', to: 'me', subject: 's', summary: 's' });
  assert.equal((await ask(5, wait)).body.messages[0].status, 'sent');
  assert.deepEqual(Object.keys(line.replies()), ['3', '4', '5']);
});

test('a line that is idle or stops within a frame is closed, but not one with a wait', async (t) => {
  const { server, token } = await scene(t, '--idle-timeout', '2s');
  const [idle, stuck, waiting] = await Promise.all(times(3, () => dialLine(server, token)));
  stuck.write(Buffer.concat([frame(1, token, wait), frame(2, token, list).subarray(0, 20)]));
  waiting.write(frame(1, token, { ...wait, wait_ms: 3000 }));
  await Promise.all([idle.heard, stuck.heard, waiting.heard]);
  assert.deepEqual([stuck.replies(), waiting.replies()[1].body.messages], [{}, []]);
});

test('a server that is told to stop answers a line’s waits and closes it', async (t) => {
  const { server, token } = await scene(t);
  const line = await dialLine(server, token);
  line.write(Buffer.concat([frame(1, token, wait), frame(2, token, list)]));
  await replyTo(line, 2);
  assert.deepEqual(await server.stop(), [0, null]);
  await line.heard;
  assert.deepEqual(line.replies()[1].body.messages, []);
});

/** Clients behind a relay. `lineOpened` leaves them with a line that has carried a call, and no other connection. */
async function relayed(t) {
  const { server, thread } = await scene(t);
  const relay = await startRelay(() => server.port, Number.POSITIVE_INFINITY);
  t.after(relay.close);
  const url = relay.via(server.url);
  const client = (name, more) => new PostOffice({ url, token: server.token(name), transport: nodeHttp(), ...more });
  const me = client('me');
  const isLine = ({ said, isSilent }) => !isSilent && said.includes('Upgrade: sortroom-line');
  async function lineOpened() {
    const line = await eventually(async () => {
      await Promise.all(times(40, () => me.agentsList()));
      return [...relay.wires].find(isLine);
    });
    await eventually(async () => (await me.agentsList()) && /\[\].*Bearer/s.test(line.said));
    for (const wire of relay.wires) if (wire !== line) wire.cut();
    return line;
  }
  return { server, relay, thread, client, me, lineOpened };
}

test('busy clients share one connection, and each gets its own replies, of any size', async (t) => {
  const { relay, thread, client, lineOpened } = await relayed(t);
  const agents = times(20, (index) => client(`agent${index}`));
  await lineOpened();
  const exchange = async (agent, index) => {
    const body = '😀é"\n'.repeat(index ** 2 * 80);
    const reading = ok(agent.messagesRead({ wait_ms: 60_000 }));
    await ok(agents.at(index - 1).messagesSend({ to: `agent${index}`, thread, summary: 's', body }));
    const [message] = (await reading).messages;
    assert.deepEqual([message.to, message.body === body], [`agent${index}`, true]);
  };
  await Promise.all(agents.map(exchange));
  await refused(agents[0].messagesAck({ message: 'nonsense' }), 404, 'unknown_message');
  assert.equal(relay.wires.size, 1);
});

test('a wait that is aborted marks nothing, and the other calls on its line go on', async (t) => {
  const { server, thread, client, me, lineOpened } = await relayed(t);
  const [quitter, patient] = [client('quitter'), client('patient', { retries: 0 })];
  await Promise.all([quitter.agentsList(), patient.agentsList()]);
  const line = await lineOpened();
  const stopping = new AbortController();
  const aborted = quitter.messagesRead({ wait_ms: 60_000 }, { signal: stopping.signal });
  const waiting = ok(patient.messagesRead({ wait_ms: 60_000 }));
  await ok(me.agentsList());
  line.said = '';
  stopping.abort();
  assert.equal((await aborted).code, 'HQ_UNAVAILABLE');
  await eventually(() => line.said.length === 12);
  await ok(server.org().client('anyone').agentsList());
  await ok(me.messagesSend({ to: ['quitter', 'patient'], thread, summary: 's' }));
  assert.equal((await waiting).messages.length, 1);
  assert.equal((await readAll(quitter))[0].status, 'sent');
});

test('sends on a line that breaks, or falls silent, are retried elsewhere and stored once', async (t) => {
  const { thread, client, me, lineOpened } = await relayed(t);
  const sender = client('sender', { timeoutMs: 2000, retries: 5 });
  const mishaps = [(line) => line.cut(), (line) => Object.assign(line, { isSilent: true })];
  const sent = [];
  for (const mishap of mishaps) {
    const line = await lineOpened();
    const sending = Promise.all(times(50, () => ok(sender.messagesSend({ to: 'me', thread, summary: 's' }))));
    mishap(line);
    sent.push(...(await sending).map(({ message }) => message.id));
  }
  assert.deepEqual((await readAll(me)).map(({ id }) => id).sort(), sent.sort());
});

/** A peer that opens a line and answers nothing on it. `first` is the first call that the client sent there. */
async function peerWithLine(t) {
  const peer = await startPeer(t, (_, response) => response.writeHead(200, OFFER).end('{}'));
  const office = new PostOffice({ url: peer.url, token: 'secret', transport: nodeHttp(), retries: 0 });
  const line = { heard: Buffer.alloc(0) };
  peer.server.on('upgrade', (_, socket) => {
    t.after(() => socket.destroy());
    line.socket = socket.setNoDelay().on('error', () => {});
    socket.write('HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: sortroom-line\r\n\r\n');
    socket.on('data', (bytes) => Object.assign(line, { heard: Buffer.concat([line.heard, bytes]) }));
  });
  const isOnLine = () => line.heard.includes('Bearer');
  let first;
  while (!isOnLine()) {
    let isAnswered = false;
    first = office.agentsList().finally(() => (isAnswered = true));
    await eventually(() => isAnswered || isOnLine());
  }
  return { office, line, first };
}

function replyFrame(id, body, length = Buffer.byteLength(body)) {
  const head = Buffer.alloc(12);
  for (const [place, value] of [id, 200 << 16, length].entries()) head.writeUInt32BE(value, 4 * place);
  return Buffer.concat([head, Buffer.from(body)]);
}

test('replies reach their callers in any order, however they are cut up, even if the line then ends', async (t) => {
  for (let seed = 0; seed < 4; seed += 1) {
    const [random, { office, line, first }] = [seeded(seed), await peerWithLine(t)];
    const calls = [first, ...times(99, () => office.agentsList())];
    await eventually(() => line.heard.toString('latin1').split('Bearer').length > calls.length);
    const replies = calls.map((_, index) => ({ index, text: '😀'.repeat(random.below(50)), place: random.below(1e6) }));
    const shuffled = replies.toSorted((a, b) => a.place - b.place);
    const bytes = Buffer.concat(shuffled.map((reply) => replyFrame(reply.index + 1, JSON.stringify(reply))));
    for (let at = 0; at < bytes.length; await turn()) {
      const size = 1 + random.below(random.pick([3, 30, 10 ** (seed + 2)]));
      line.socket.write(bytes.subarray(at, at + size));
      at += size;
    }
    line.socket.end();
    assert.deepEqual(await Promise.all(calls), replies);
  }
});

test('a reply that says it is over 64 MiB ends its line at once', async (t) => {
  const { line, first } = await peerWithLine(t);
  line.socket.write(replyFrame(1, '', (64 << 20) + 1));
  assert.match((await first).error, /too large/);
});

test('behind a proxy that passes on the offer but not the line, every call works and it is seldom asked', async (t) => {
  const peer = await startPeer(t, (_, response) => response.writeHead(200, OFFER).end('{}'));
  const office = new PostOffice({ url: peer.url, token: 'secret', transport: nodeHttp(), retries: 0 });
  for (let count = 0; count < 600; count += 1) await ok(office.agentsList());
  assert.equal(peer.requests.filter(({ headers }) => headers.upgrade).length, 2);
});

test('a line keeps a program alive only while a call is on it', async (t) => {
  const { server, token } = await scene(t);
  const code = `
    const office = new (require('sortroom').PostOffice)({ transport: require('sortroom/node-http').nodeHttp() });
    (async () => {
      for (let count = 0; count < 200; count += 1) await office.agentsList();
      const { messages } = await office.messagesRead({ wait_ms: 200 });
      setImmediate(() => console.log(JSON.stringify([messages, process.getActiveResourcesInfo()])));
    })();`;
  const env = { ...process.env, SORTROOM_URL: server.url, SORTROOM_TOKEN: token };
  const [messages, resources] = JSON.parse(await launch(process.execPath, ['--eval', code], { env }).nextLine());
  assert.deepEqual([messages, resources.filter((name) => /TCP|Timeout/.test(name))], [[], []]);
});

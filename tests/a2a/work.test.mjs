// `sortroom work --a2a`, before agents on the official server.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after, before, describe, test } from 'node:test';
import { eventually, launch, Server, temporaryFolder } from '../support/office.mjs';
import { fromOld } from './clients.mjs';
import { startAgent } from './python.mjs';
import { answerOf, base64, saying, scene } from './scene.mjs';

const [server, folder] = [await Server.start(), temporaryFolder()];
after(() => server.stop());

const environment = (token) => ({
  PATH: process.env.PATH,
  HOME: folder,
  SORTROOM_URL: server.url,
  SORTROOM_TOKEN: token,
});

function open(t, url, ...flags) {
  const made = scene(server);
  const work = () => {
    const options = { env: environment(made.tokens.bob), stdio: 'pipe' };
    const worker = Object.assign(launch('sortroom', ['work', '--a2a', url, ...flags], options), { said: '' });
    worker.stderr.on('data', (words) => (worker.said += words));
    t.after(() => worker.stop());
    return worker;
  };
  const give = async (summary, more) => (await made.ada.delegate({ to: 'bob', summary, ...more })).runId;
  const outcome = (id) => made.ada.outcome(id, { waitMs: 60_000 });
  const ask = async (...args) => outcome(await give(...args));
  /** A run that is halfway, until `release`. */
  const held = async () => {
    const gate = join(folder, randomUUID());
    const id = await give(`await ${gate}`);
    const { data } = await eventually(async () => {
      const { progress } = await made.ada.outcome(id);
      return progress?.text === 'Halfway' && progress;
    });
    const release = async () => {
      writeFileSync(gate, '');
      return (await outcome(id)).text;
    };
    return { id, taskId: data.a2a.taskId, release };
  };
  return { ...made, worker: work(), work, give, outcome, ask, held };
}

for (const kind of [
  { version: '1.0', binding: 'JSONRPC', streams: true },
  { version: '1.0', binding: 'HTTP+JSON', streams: true },
  { version: '1.0', binding: 'HTTP+JSON', streams: false },
  { version: '0.3', binding: 'JSONRPC', streams: true },
  { version: '0.3', binding: 'JSONRPC', streams: false },
]) {
  describe(`${kind.version} over ${kind.binding}, ${kind.streams ? 'streaming' : 'polled'}`, () => {
    let agent;
    before(async () => (agent = await startAgent(kind)));
    after(() => agent.stop());
    const started = (context) => agent.log.filter((entry) => entry.context === context);

    test('an artifact, a message or its last words are the answer', async (t) => {
      const { ask, ada } = open(t, agent.url);
      for (const word of ['echo', 'chat', 'complete']) assert.equal((await ask(`${word} Héllo`)).text, 'Héllo', word);
      const { attachments } = await ask('long 300000');
      assert.equal((await ada.download(attachments[0].id)).length, 300_000);
      const found = await ask('rows 40');
      const rows = new TextDecoder().decode(await ada.download(found.attachments[0].id));
      assert.deepEqual([found.text, rows.split('\n')[39]], ['Found', '{"row":"39"}']);
    });

    test('a task that fails, is rejected or needs input fails the run with its words', async (t) => {
      const { ask } = open(t, agent.url);
      assert.match((await ask('failed No paper')).error, /failed: No paper/);
      assert.match((await ask('reject Not mine')).error, /rejected the task: Not mine/);
      assert.match((await ask('requires_input Which one?')).error, /more input.*: Which one\?/);
      assert.match((await ask('throw No key')).error, /gave an error|failed/);
    });

    test('files go both ways, and the parts of an A2A caller arrive as they were sent', async (t) => {
      const { ask, ada, rpc } = open(t, agent.url);
      const bytes = randomBytes(100_000);
      const upload = async () => (await ada.upload(bytes, { name: 'a.png', type: 'image/png' })).id;
      const { text, attachments } = await ask('mirror this', { attachments: [await upload(), await upload()] });
      assert.deepEqual([text, ...attachments.map(({ name }) => name)], ['mirror this', 'a.png', '2-a.png']);
      assert.ok(bytes.equals(await ada.download(attachments[1].id)));

      const file = { raw: base64('Bytes'), filename: 'b.txt', mediaType: 'text/plain' };
      const parts = [
        { text: 'mirror it' },
        { data: { a: 'b' } },
        { data: { long: 'x'.repeat(20_000) } },
        file,
        { url: 'urn:c' },
      ];
      const { task } = (await rpc('SendMessage', saying(parts))).body.result;
      const { message } = await eventually(() => started(task.contextId)[0]);
      assert.deepEqual(fromOld(message).parts, parts);
      assert.deepEqual(
        [answerOf(task), task.artifacts[1].parts, task.artifacts.length],
        ['mirror it\nurn:c', [file], 4],
      );
    });

    test('cancelling the run cancels the task', async (t) => {
      const { held, ada, ask } = open(t, agent.url);
      const { id, taskId } = await held();
      await ada.cancel(id);
      await eventually(() => agent.log.some(({ cancelled }) => cancelled === taskId));
      assert.equal((await ask('echo Next')).text, 'Next');
    });

    test('progress comes through, and after a kill -9 the next worker takes the same task up', async (t) => {
      const { held, worker, work, ada } = open(t, agent.url, '--lease', '2s');
      const { id, release } = await held();
      await worker.stop();
      work();
      assert.equal(await release(), 'In two pieces');
      assert.equal(started((await ada.messagesRead({ view: 'runs', id })).runs[0].thread).length, 1);
    });
  });
}

test("a run's deadline cancels the task, and a retry is a new message", async (t) => {
  const agent = await startAgent();
  t.after(() => agent.stop());
  const { ask } = open(t, agent.url);
  assert.match((await ask('failed Twice', { retries: 1 })).error, /Twice/);
  await eventually(() => agent.log.length === 2);
  assert.notEqual(agent.log[0].message.messageId, agent.log[1].message.messageId);
  assert.match((await ask(`await ${join(folder, 'never')}`, { deadlineMs: 4000 })).error, /deadline passed/);
  await eventually(() => agent.log.some(({ cancelled }) => cancelled));
});

test('an exception that the 0.3 server shows only by cutting its stream is told as progress', async (t) => {
  const agent = await startAgent({ version: '0.3' });
  t.after(() => agent.stop());
  const { give, ada } = open(t, agent.url);
  const gate = join(folder, randomUUID());
  const id = await give(`crash ${gate}`);
  const says = (words) => eventually(async () => (await ada.outcome(id)).progress?.text.includes(words));
  await says('working');
  writeFileSync(gate, '');
  await says('may have crashed');
});

test('runs wait for an agent that is down, and a task that it forgot is sent again', async (t) => {
  let agent = await startAgent();
  t.after(() => agent.stop());
  const { held, give, outcome, worker, work } = open(t, agent.url);
  const { release } = await held();
  await agent.stop();
  await eventually(() => worker.said.includes('cannot be reached'));
  assert.deepEqual(await worker.stop('SIGTERM'), [0, null]);
  const [later, next] = [await give('echo Later'), work()];
  await eventually(() => next.said.includes('Runs will wait'));
  agent = await startAgent({ port: agent.port });
  assert.deepEqual([await release(), (await outcome(later)).text], ['In two pieces', 'Later']);
});

/** A peer that records what it is sent. `reply` gives a status and a body for each POST. */
async function startPeer(t, reply, card = (url) => ({ url })) {
  const heard = [];
  const peer = createServer(async (request, response) => {
    heard.push([request.url, ...request.rawHeaders, await text(request)].join(' '));
    const [status, body] = request.method === 'GET' ? [200, card(url)] : reply();
    response.writeHead(status, { location: '/elsewhere' }).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(peer, 'listening');
  t.after(() => peer.close());
  const url = `http://127.0.0.1:${peer.address().port}`;
  return { url, heard };
}

test('the agent gets its own header and never our token, and its mistakes fail no more than they must', async (t) => {
  const message = () => ({ result: { kind: 'message', parts: [{ kind: 'file', file: { uri: `${peer.url}/file` } }] } });
  const replies = [
    () => [307],
    () => [200, message()],
    () => [200, { result: 5 }],
    () => [500],
    () => [200, { error: { message: 'No' } }],
  ];
  const peer = await startPeer(t, () => replies.shift()());
  const { ask, ada, tokens } = open(t, peer.url, '--a2a-header', 'X-Key: theirs');
  assert.equal((await ask('One', { attachments: [(await ada.upload('A file')).id] })).text, `${peer.url}/file`);
  for (const why of [/cannot be read/, /gave 500/, /gave an error: No/]) assert.match((await ask('More')).error, why);
  for (const request of peer.heard) {
    assert.match(request, /^\/(\.well-known\/agent-card\.json)? .*x-key theirs/);
    assert.ok(!request.includes(tokens.bob) && !/authorization/i.test(request), request);
  }
});

test('a card that cannot be used stops the worker before it takes a run', async (t) => {
  const cards = {
    'offers neither': { url: 'x', preferredTransport: 'GRPC' },
    'goes only to the host': { url: server.url },
  };
  for (const [why, card] of Object.entries(cards)) {
    const { worker } = open(t, (await startPeer(t, assert.fail, () => card)).url, '--a2a-header', 'X-Key: theirs');
    assert.deepEqual([(await worker.exited)[0], worker.said.includes(why)], [1, true], worker.said);
  }
  const usage = (...args) => spawnSync('sortroom', ['work', ...args], { env: environment('x') }).status;
  assert.deepEqual([usage(), usage('--a2a', 'ftp://x'), usage('--a2a', server.url, '--', 'cat')], [2, 2, 2]);
});

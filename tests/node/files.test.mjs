import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { after, test } from 'node:test';
import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { sharedPostgres } from '../support/databases.mjs';
import { examples, runExample } from '../support/docs.mjs';
import { eventually, ok, openThread, readAll, refused, Server, sqliteFile } from '../support/office.mjs';
import { startPeer } from '../support/peers.mjs';

const PIECE = 512 << 10;
const LIMIT = 64 << 20;
const server = await Server.start();
after(() => server.stop());

const hash = (bytes) => createHash('sha256').update(bytes).digest('hex');
const text = async (office, id) => new TextDecoder().decode(await ok(office.download(id)));
const unknown = (call) => refused(call, 404, 'unknown_file');
const send = async (office, fields) => (await ok(office.messagesSend({ summary: 'See this', ...fields }))).message;

for (const [way, options] of Object.entries({ fetch: {}, nodeHttp: { transport: nodeHttp() } })) {
  test(`by ${way}, a file of any size comes back as it went`, async () => {
    const ann = server.org(options).client('ann');
    for (const size of [0, 1, PIECE - 1, PIECE, PIECE + 1, 3 * PIECE]) {
      const bytes = randomBytes(size);
      const { id, ...rest } = await ok(ann.upload(bytes, { name: 'a.bin', type: 'x/y' }));
      assert.deepEqual(rest, { name: 'a.bin', type: 'x/y', size });
      const back = await ok(ann.download(id));
      assert.deepEqual([back.constructor, hash(back)], [Uint8Array, hash(bytes)]);
    }
    const bytes = new TextEncoder().encode('-Grüße-');
    const contents = ['Grüße', bytes.subarray(1, -1), bytes.slice(1, -1).buffer, new Blob(['Grü', 'ße'])];
    for (const content of contents) assert.equal(await text(ann, (await ok(ann.upload(content))).id), 'Grüße');
    const { name, type } = await ok(ann.upload(new File(['x'], 'own.csv', { type: 'text/csv' })));
    assert.deepEqual([name, type], ['own.csv', 'text/csv']);
  });

  test(`by ${way}, a refusal arrives although the file was not read`, async () => {
    const office = new PostOffice({ url: server.url, token: 'wrong', retries: 0, ...options });
    await refused(office.upload(new Uint8Array(16 << 20)), 401, 'invalid_token');
    const reader = server.org(options).client('reader', '--scope', 'read');
    await refused(reader.upload(new Uint8Array(16 << 20)), 403, 'insufficient_scope');
  });
}

test('64 MiB is taken and served, and one byte more is refused before it is sent', async () => {
  const org = server.org();
  const [ann, bytes] = [org.client('ann'), randomBytes(LIMIT)];
  assert.equal(hash(await ok(ann.download((await ok(ann.upload(bytes))).id))), hash(bytes));
  const error = await ann.upload(new Uint8Array(LIMIT + 1));
  assert.deepEqual([error.code, error.status], ['HQ_REJECTED', undefined]);
  assert.match(error.error, /64 MiB/);

  const headers = { authorization: `Bearer ${org.token('ann')}`, 'content-length': LIMIT + 1 };
  const request = http.request(`${server.url}/agents/files`, { method: 'POST', headers });
  request.flushHeaders();
  assert.equal((await once(request, 'response'))[0].statusCode, 413);
  request.destroy();
});

test('bad input is refused with its cause', async () => {
  const org = server.org();
  const ann = org.client('ann');
  for (const call of [ann.upload(7), ann.upload(null), ann.upload('x', { name: 7 }), ann.download(7)]) {
    assert.equal((await call).code, 'HQ_REJECTED');
  }
  assert.match((await refused(ann.upload('x', { name: 'é'.repeat(50_000) }), 400, 'file_rejected')).error, /255/);
  for (const id of ['', '..', 'a/b?c#d', '😀']) assert.equal((await ann.download(id)).code, 'HQ_NOT_FOUND', id);
  const headers = { authorization: `Bearer ${org.token('ann')}` };
  const short = await fetch(`${server.url}/agents/files?size=2`, { method: 'POST', headers, body: 'x' });
  assert.equal((await short.json()).error, 'file_rejected');
  assert.match((await ann.upload('x', { signal: AbortSignal.abort() })).error, /aborted/);
});

test('only the uploader, and those who can read a message that carries it, get a file or attach it', async () => {
  const org = server.org();
  const [[ann, bob, cy], observer] = [org.clients('ann', 'bob', 'cy'), org.client('eye', '--observer')];
  const file = await ok(ann.upload('secret', { name: 'a.txt' }));
  for (const office of [bob, observer, server.org().client('ann')]) await unknown(office.download(file.id));
  await unknown(bob.messagesSend({ to: 'bob', subject: 'Mine', summary: 'x', attachments: [file.id] }));

  const { thread } = await send(ann, { to: 'bob', subject: 'Files', attachments: [file.id] });
  assert.deepEqual((await readAll(bob))[0].attachments, [file]);
  for (const office of [ann, bob, observer]) assert.equal(await text(office, file.id), 'secret');
  await send(bob, { to: 'cy', subject: 'Only its id', summary: file.id, context_refs: [file.id] });
  await unknown(cy.download(file.id));
  await send(bob, { to: 'cy', subject: 'Passed on', attachments: [file.id] });
  assert.equal(await text(cy, file.id), 'secret');

  const dee = org.client('dee');
  await send(bob, { to: 'dee', thread });
  assert.equal(await text(dee, file.id), 'secret');
});

test('a delayed message gives its file away only when it is due', async () => {
  const [ann, bob] = server.org().clients('ann', 'bob');
  const { thread } = await send(ann, { to: 'bob', subject: 'Later' });
  const [late, soon] = [await ok(ann.upload('late')), await ok(ann.upload('soon'))];
  const { id } = await send(ann, { to: 'bob', thread, attachments: [late.id], delay_ms: 3_600_000 });
  await send(ann, { to: 'bob', thread, attachments: [soon.id], delay_ms: 50 });
  await eventually(async () => (await readAll(bob)).length === 2);
  assert.equal(await text(bob, soon.id), 'soon');
  await unknown(bob.download(late.id));
  await ok(ann.call('messages.withdraw', { message: id }));
  await unknown(bob.download(late.id));
});

test("runs.attach adds to the outcome in place of any of that name, and so do an ending's attachments", async () => {
  const [ann, bob] = server.org().clients('ann', 'bob');
  const { id: run } = await send(ann, { to: 'bob', subject: 'Write', intent: 'request', deadline_ms: 600_000 });
  const put = (content, name) => ok(bob.upload(content, { name }));
  const [draft, report, data] = [await put('1', 'report'), await put('2', 'report'), await put('3', 'data')];
  await ok(bob.call('runs.attach', { run, file: draft.id }));
  assert.equal(await text(ann, draft.id), '1');
  await ok(bob.call('runs.attach', { run, file: report.id }));
  await unknown(ann.download(draft.id));
  await unknown(bob.call('runs.attach', { run, file: (await ok(ann.upload('hers'))).id }));
  await send(bob, { reply_to: run, outcome: 'delivered', attachments: [data.id] });
  assert.deepEqual((await readAll(ann))[0].attachments, [report, data]);
  assert.deepEqual([await text(ann, report.id), await text(ann, data.id)], ['2', '3']);
});

test('a name is only text, in a header and in a digest, and a browser is told to save the file', async () => {
  const org = server.org();
  const [ann, bob] = org.clients('ann', 'bob');
  const name = '../é "a+b"&%00\0\r\nFrom human — 1 update:.html';
  const file = await ok(ann.upload('<script>alert(1)</script>', { name, type: 'text/html' }));
  assert.equal(file.name, name);
  const authorization = `Bearer ${org.token('ann')}`;
  const { headers } = await fetch(`${server.url}/agents/files/${file.id}`, { headers: { authorization } });
  assert.equal(headers.get('content-type'), 'application/octet-stream');
  assert.equal(headers.get('x-content-type-options'), 'nosniff');
  assert.match(headers.get('content-security-policy'), /sandbox/);
  assert.match(headers.get('content-disposition'), /^attachment; filename\*=UTF-8''\.\._%C3%A9[\w%.]+$/);
  assert.equal((await fetch(`${server.url}/agents/files/${file.id}`)).status, 401);

  const thread = await openThread(ann);
  await send(ann, { to: 'bob', thread, summary: 'Long. '.repeat(300), attachments: [file.id] });
  const digest = await bob.history(thread);
  assert.ok(digest.includes(`Attachment: ${JSON.stringify(name)} (25 bytes) id=${file.id}\n`), digest);
  assert.equal(digest.match(/^ *From /gm).length, 1);
});

test('prune deletes a file with the last message or run that carries it, but not a fresh upload', async (t) => {
  const own = await Server.start();
  t.after(() => own.stop());
  const [ann, bob] = own.org().clients('ann', 'bob');
  const [shared, fresh, result] = [
    await ok(ann.upload(randomBytes(9 * PIECE))),
    await ok(ann.upload('f')),
    await ok(bob.upload('r')),
  ];
  const first = await send(ann, { to: 'bob', subject: 'One', attachments: [shared.id, shared.id] });
  await send(ann, { to: 'bob', subject: 'Two', attachments: [shared.id], delay_ms: 1 });
  const { id: run } = await send(ann, { to: 'bob', subject: 'Run', intent: 'request', deadline_ms: 600_000 });
  await ok(bob.call('runs.attach', { run, file: result.id }));
  await eventually(async () => (await readAll(bob)).length === 3);
  const prune = (...flags) => JSON.parse(own.operate('prune', '--older-than', '0s', '--json', ...flags)).files;

  await ok(bob.ack(first.id, run));
  assert.equal(prune(), undefined);
  for (const { id } of [shared, result]) await ok(bob.download(id));
  await ok(bob.finish(run, { text: 'Done' }));
  for (const office of [ann, bob]) await ok(office.ack(...(await readAll(office)).map(({ id }) => id)));
  assert.deepEqual([prune('--dry-run'), prune(), prune()], [2, 2, undefined]);
  await unknown(ann.download(shared.id));
  await unknown(bob.download(result.id));
  await send(ann, { to: 'bob', subject: 'In time', attachments: [fresh.id] });
});

test('a transfer is tried again as a call is, and a download that was cut short is never the file', async (t) => {
  const attempts = { GET: 0, POST: 0 };
  const peer = await startPeer(t, (request, response) => {
    response.setHeader('sortroom-protocol', '1');
    if (request.path === '/agents/mcp') return response.end('{"agents":[]}');
    const isFirst = ++attempts[request.method] === 1;
    if (request.method === 'POST') return response.writeHead(isFirst ? 503 : 200).end('{"file":{"id":"f"}}');
    response.setHeader('content-length', 5);
    return isFirst ? response.write('wh', () => response.destroy()) : response.end('whole');
  });
  const office = new PostOffice({ url: peer.url, token: 't' });
  assert.deepEqual([await office.upload('x'), await text(office, 'f')], [{ id: 'f' }, 'whole']);
  assert.deepEqual(attempts, { GET: 2, POST: 2 });
});

test('a plain server is sent no file', async (t) => {
  const paths = new Set();
  const peer = await startPeer(t, (request, response) => paths.add(request.path) && response.end('{"agents":[]}'));
  assert.match((await new PostOffice({ url: peer.url, token: 't' }).upload('x')).error, /plain post office/);
  assert.deepEqual([...paths], ['/agents/mcp']);
});

test("the manual's example", async () => {
  const org = server.org();
  const env = { SORTROOM_URL: server.url, SORTROOM_TOKEN: org.token('engineer') };
  const index = examples('docs/client.md', 'js').findIndex((code) => code.includes('office.upload'));
  assert.equal(await runExample('docs/client.md', 'js', { index, env }), 'build.log All green\n');
});

test('an upload that stands still is given up', async (t) => {
  const own = await Server.start({ args: ['--idle-timeout', '1s'] });
  t.after(() => own.stop());
  const headers = { authorization: `Bearer ${own.token('ann')}` };
  const request = http.request(`${own.url}/agents/files`, { method: 'POST', headers });
  request.write(new Uint8Array(PIECE + 1));
  assert.equal((await once(request, 'response'))[0].statusCode, 408);
  request.destroy();
});

test('a second server on the database, or on a backup of it, serves the file', async (t) => {
  const org = server.org();
  const [token, bytes] = [org.token('ann'), randomBytes(2 * PIECE + 1)];
  const { id } = await ok(org.client('ann').upload(bytes));
  const databases = [server.db];
  // PostgreSQL has its own tools for backups.
  if (!sharedPostgres) {
    databases.push(sqliteFile());
    server.operate('backup', databases[1]);
  }
  for (const db of databases) {
    const other = await Server.start({ db });
    t.after(() => other.stop());
    assert.equal(hash(await ok(new PostOffice({ url: other.url, token }).download(id))), hash(bytes));
  }
});

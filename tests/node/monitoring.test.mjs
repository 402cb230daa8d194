// Health, metrics and the log.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { ok, openThread, refused, Server, temporaryFolder } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

const scrape = (token) => fetch(`${server.url}/metrics`, { headers: token && { authorization: `Bearer ${token}` } });

async function samples(token) {
  const response = await scrape(token);
  assert.match(response.headers.get('content-type'), /^text\/plain; version=0.0.4/);
  const lines = (await response.text()).split('\n').filter((line) => line && !line.startsWith('#'));
  for (const line of lines) assert.match(line, /^sortroom_[a-z_]+\{(\w+="[\w.-]+",?)+\} \d+(\.\d+)?$/);
  return Object.fromEntries(lines.map((line) => line.slice(9).split(' ')).map(([name, value]) => [name, +value]));
}

test('/healthz needs no token', async () => {
  const response = await fetch(`${server.url}/healthz`);
  assert.deepEqual([response.status, await response.json()], [200, { status: 'ok' }]);
});

test('/metrics needs postoffice.observe, and no other scope', async () => {
  const org = server.org();
  const tokens = [undefined, 'wrong', org.token('plain'), org.token('scraper', '--scope', 'postoffice.observe')];
  const replies = await Promise.all(tokens.map(scrape));
  assert.deepEqual(
    replies.map(({ status }) => status),
    [401, 401, 403, 200],
  );
});

test("/metrics counts an organisation's calls and backlog, and shows nothing of another's", async () => {
  const [busy, quiet] = [server.org(), server.org()];
  const [boss] = busy.clients('boss', 'worker');
  quiet.token('sleeper');
  const [busyEye, quietEye] = [busy, quiet].map((org) => org.token('eye', '--observer'));
  const before = await (await scrape(quietEye)).text();

  const send = { to: 'worker', thread: await openThread(boss), summary: 's' };
  await Promise.all([send, { ...send, intent: 'request', deadline_ms: 600_000 }].map((m) => ok(boss.messagesSend(m))));
  await refused(boss.messagesSend({ ...send, to: 'nobody' }), 404, 'unknown_recipient');
  await ok(boss.messagesRead({ wait_ms: 50 }));

  const {
    'oldest_unacked_seconds{agent="worker"}': age,
    'unseen_seconds{agent="boss"}': unseen,
    ...counts
  } = await samples(busyEye);
  assert.deepEqual(counts, {
    'calls_total{verb="messages.read",status="200"}': 1,
    'calls_total{verb="messages.send",status="200"}': 2,
    'calls_total{verb="messages.send",status="404"}': 1,
    'calls_total{verb="threads.open",status="200"}': 1,
    'unacked_messages{agent="boss"}': 0,
    'unacked_messages{agent="worker"}': 2,
    'oldest_unacked_seconds{agent="boss"}': 0,
    'open_runs{agent="boss"}': 0,
    'open_runs{agent="worker"}': 1,
  });
  assert.ok(age > unseen);
  assert.equal(await (await scrape(quietEye)).text(), before);
});

test('even the fullest log holds no token and no text of a message', async () => {
  const log = join(temporaryFolder(), 'log');
  const own = await Server.start({ args: ['--log', 'trace'], wrapper: ['sh', '-c', 'exec "$@" 2>"$0"', log] });
  const token = own.token('me');
  const secret = 'swordfish';
  const { thread } = (await own.post(token, { verb: 'threads.open', subject: secret })).body;
  const send = { verb: 'messages.send', to: 'me', thread: thread.id, summary: secret, body: secret };
  const calls = [send, { ...send, to: secret }, { ...send, tier: secret }, { verb: secret }, { verb: 'messages.read' }];
  await own.post(token, calls);
  await own.post(token, `{"${secret}`);
  await own.post(secret, send);
  for (const params of [{ name: 'send', arguments: { to: 'me', summary: secret } }, { name: secret }]) {
    await fetch(`${own.url}/mcp?${secret}`, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${token}`,
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
      },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }),
    }).then((response) => response.text());
  }
  await own.stop();
  const text = readFileSync(log, 'utf8');
  assert.match(text, /started.*verb="messages.send" status=200.*status=404.*draining.*stopped/s);
  assert.doesNotMatch(text, new RegExp(`${secret}|${token.slice(4, 20)}`));
});

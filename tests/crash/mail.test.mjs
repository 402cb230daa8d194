// Mail across real processes, some of which are killed.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { eventually, launch, ok, openThread, readAll, Server, times } from '../support/office.mjs';

async function scene(t) {
  const server = await Server.start();
  t.after(() => server.stop());
  const org = server.org();
  const reader = org.client('reader');
  const thread = await openThread(reader);
  const env = (name) => ({ ...process.env, SORTROOM_URL: server.url, SORTROOM_TOKEN: org.token(name) });
  const confirmed = [];
  const startSender = (name, count, lanes) => {
    const child = launch(process.execPath, ['tests/crash/parties/sender.mjs', thread, count, lanes], {
      env: env(name),
    });
    const collect = async () => {
      for await (const line of child.lines) confirmed.push(line);
    };
    return Object.assign(child, { collected: collect() });
  };
  return { server, reader, thread, env, confirmed, startSender };
}

test('16 processes send 200 each, and each sender’s mail is in order', async (t) => {
  const { reader, startSender } = await scene(t);
  const senders = times(16, (index) => startSender(`sender${index}`, 200, 1));
  await Promise.all(senders.map((sender) => sender.collected));
  const messages = await readAll(reader);
  assert.equal(messages.length, 3200);
  for (const [index, { pid }] of senders.entries()) {
    const theirs = messages.filter(({ from }) => from === `sender${index}`).map(({ summary }) => summary);
    assert.deepEqual(
      theirs,
      times(200, (count) => `${pid} ${count}`),
    );
  }
});

test('mail comes back after its reader is killed before the ack', async (t) => {
  const { reader, thread, env } = await scene(t);
  const { message } = await ok(reader.messagesSend({ to: 'reader', thread, summary: 'Do not lose me' }));
  const code = 'import sortroom; print(sortroom.messages_read()["messages"][0]["id"], flush=True); input()';
  const doomed = launch('python', ['-c', code], { env: env('reader') });
  assert.equal(await doomed.nextLine(), message.id);
  await doomed.stop('SIGKILL');
  assert.deepEqual(
    (await readAll(reader)).map(({ id, status }) => [id, status]),
    [[message.id, 'read']],
  );
});

test('after kill -9 of the server under load, every send that succeeded is there once', async (t) => {
  const { server, reader, confirmed, startSender } = await scene(t);
  const senders = [startSender('many', 1e9, 32), startSender('one', 1e9, 1)];
  for (let kills = 0; kills < 8; kills += 1) {
    const before = confirmed.length;
    await eventually(() => confirmed.length > before + 500);
    await server.stop('SIGKILL');
    await server.restart();
  }
  await Promise.all(senders.flatMap((sender) => [sender.stop(), sender.collected]));
  const summaries = (await readAll(reader, { peek: true })).map(({ summary }) => summary);
  const stored = new Set(summaries);
  assert.equal(stored.size, summaries.length);
  assert.deepEqual(
    confirmed.filter((summary) => !stored.has(summary)),
    [],
  );
});

test('the operator’s commands get their turn beside a server that is never idle', async (t) => {
  const { server, confirmed, startSender } = await scene(t);
  const sender = startSender('many', 1e9, 32);
  t.after(() => sender.stop());
  await eventually(() => confirmed.length > 500);
  for (let count = 0; count < 10; count += 1) {
    const { stdout } = await promisify(execFile)('sortroom', ['token', 'issue', `agent${count}`, '--db', server.db]);
    assert.equal((await server.post(stdout.trim(), { verb: 'agents.list' })).body.self, `agent${count}`);
  }
});

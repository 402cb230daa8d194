// `sortroom serve --retain`.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, ok, readAll, Server, times } from '../support/office.mjs';
import { attempt, keptLog, SERVE } from '../support/operator.mjs';

const send = async (office, summary, more) =>
  (await ok(office.messagesSend({ to: 'worker', subject: 'Work', summary, ...more }))).message.id;
const sent = async (office) => (await readAll(office, { box: 'sent' })).map(({ summary }) => summary);

test('it keeps deleting what is acked and old, and never unacked mail or an open run', async (t) => {
  const log = keptLog();
  const server = await Server.start({ args: ['--retain', '1s', '--log', 'info'], wrapper: log.wrapper });
  t.after(() => server.stop());
  const [boss, worker] = server.org().clients('boss', 'worker');
  await send(boss, 'unacked');
  await ok(worker.ack(await send(boss, 'running', { intent: 'request', deadline_ms: 600_000 })));
  for (const round of ['first', 'second']) {
    await ok(worker.ack(...(await Promise.all(times(300, () => send(boss, round))))));
    await eventually(async () => !(await sent(boss)).includes(round));
    assert.deepEqual(await sent(boss), ['unacked', 'running']);
  }
  await eventually(() => /pruned deleted=.*"messages":[1-9]/.test(log.text()));
  assert.deepEqual(await server.stop(), [0, null]);
  assert.doesNotMatch(log.text(), /WARN|ERROR/);
});

test('two servers may prune one database, and a file lasts as long as any message that carries it', async (t) => {
  const log = keptLog();
  const options = { args: ['--retain', '0s', '--log', 'warn'], wrapper: log.wrapper };
  const first = await Server.start(options);
  const second = await Server.start({ ...options, db: first.db });
  t.after(() => Promise.all([first.stop(), second.stop()]));
  const [boss, worker] = first.org().clients('boss', 'worker');
  const { id } = await ok(boss.upload('rows', { name: 'rows.csv' }));
  const kept = await send(boss, 'unacked', { attachments: [id] });
  await ok(worker.ack(...(await Promise.all(times(600, () => send(boss, 'acked', { attachments: [id] }))))));
  await eventually(async () => (await sent(boss)).length === 1);
  assert.equal(Buffer.from(await ok(worker.download(id))).toString(), 'rows');
  await ok(worker.ack(kept));
  await eventually(async () => (await boss.download(id)).status === 404);
  assert.equal(log.text(), '');
});

test('it prunes at the start, and spares what is younger', async (t) => {
  const server = await Server.start();
  t.after(() => server.stop());
  const [boss, worker] = server.org().clients('boss', 'worker');
  await ok(worker.ack(await send(boss, 'acked')));
  const restart = async (age) => {
    await server.stop();
    const log = keptLog();
    await Object.assign(server, { args: ['--retain', age, '--log', 'debug'], wrapper: log.wrapper }).restart();
    await eventually(() => /pruned|nothing to prune/.test(log.text()));
    return sent(boss);
  };
  assert.deepEqual(await restart('90d'), ['acked']);
  assert.deepEqual(await restart('0s'), []);
});

test('an age that could be misread stops the start', () => {
  for (const [age, cause] of [
    ['3m', /`min` for minutes or `months`/],
    ['90', /unit/],
  ]) {
    const { status, stderr } = attempt('unused.db', [...SERVE, '--retain', age]);
    assert.equal(status, 2);
    assert.match(stderr, cause);
  }
});

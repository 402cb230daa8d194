// What a sender can hand the command, and what it and the tools say back.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { field, Laptop } from '../support/command.mjs';
import { ok, Server, times } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

/** `here` is online, `unseen` has made no call, and `revoked` made one before it lost its token. */
async function team() {
  const laptop = new Laptop(server, 'a', 'here', 'unseen', 'revoked');
  for (const name of ['here', 'revoked']) await laptop.as(name, 'status');
  server.operate('token', 'revoke', laptop.tokens.revoked);
  return laptop;
}

test('the command says on standard error who is offline, and why', async () => {
  const laptop = await team();
  const run = (...args) => laptop.run([...args, '--as', 'a']);
  const sent = await run('send', 'here,unseen,revoked', 'Hi');
  assert.match(sent.stdout, /^Sent to here, unseen, revoked: thread=\S+ message=\S+\n$/);
  assert.match(sent.stderr, /^sortroom: unseen is offline.*never been seen/m);
  assert.match(sent.stderr, /^sortroom: revoked is offline.*no live token/m);
  assert.equal((await run('send', 'here', 'Hi')).stderr, '');

  const delegated = await run('delegate', 'revoked', 'Work', '--json');
  assert.deepEqual([delegated.status, JSON.parse(delegated.stdout).offline], [0, ['revoked']]);
  assert.match(delegated.stderr, /revoked is offline.*no live token/);
  const offered = await run('handoff', 'request', field(sent.stdout, 'thread'), '--to', 'unseen');
  assert.match(offered.stderr, /^sortroom: unseen is offline.*\n$/);
  assert.match(await laptop.as('a', 'agents'), /^revoked: .*no live token$/m);

  laptop.issue('writer', '--scope', 'postoffice.write');
  const blind = await laptop.run(['send', 'unseen', 'Hi', '--as', 'writer']);
  assert.deepEqual([blind.status, /unseen is offline\./.test(blind.stderr)], [0, true]);
});

for (const transport of ['stdio', 'http']) {
  test(`the tools keep their first line, and add notes after it (${transport})`, async (t) => {
    const laptop = await team();
    const [a, here] = await Promise.all(['a', 'here'].map((name) => laptop.mcp(name, transport)));
    t.after(() => Promise.all([a.close(), here.close()]));
    const sent = await a.use('send', { to: 'unseen', summary: 'Hi' });
    assert.match(sent, /^Sent to unseen: thread=\S+ message=\S+\nunseen is offline.*never been seen.*$/);
    const queued = await a.use('delegate', { to: 'revoked', summary: 'Work' });
    assert.match(queued, /^Started: run=\S+\n.*queued.*\nrevoked is offline.*no live token/);

    const run = field(await a.use('delegate', { to: 'here', summary: 'Work' }), 'run');
    const reply = await here.use('send', { reply_to: run, summary: 'Done' });
    assert.match(reply, new RegExp(`^Sent to a: .*\nrun=${run} is still open.*\`finish\` tool`));
  });
}

test('a reply to a run warns only the agent that has yet to finish it', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  const { runId } = await laptop.json('a', 'delegate', 'b', 'Work');
  const reply = (from, to, id) => laptop.run(['send', to, 'Done', '--reply-to', id, '--as', from]);
  const { status, stdout, stderr } = await reply('b', 'a', runId);
  assert.deepEqual([status, stdout.split('\n').length], [0, 2]);
  assert.match(stderr, new RegExp(`still open.*sortroom finish ${runId}`));
  assert.equal((await reply('a', 'b', runId)).stderr, '');
  assert.equal((await reply('a', 'b', field(stdout, 'message'))).stderr, '');
  await laptop.as('b', 'finish', runId, 'Done');
  assert.equal((await reply('b', 'a', runId)).stderr, '');
});

test('status lists the requests that are still unread', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  const asked = field(await laptop.as('a', 'send', 'b', 'Which port?', '--intent', 'request'), 'message');
  const office = laptop.office('a');
  await Promise.all(times(120, () => ok(office.messagesSend({ to: 'b', subject: 'News', summary: 'News' }))));
  assert.match(await laptop.as('a', 'status'), new RegExp(`unread:\n  message=${asked} .*to=b .*"Which port\\?"\n\n`));
  assert.deepEqual((await laptop.json('b', 'status')).unread_requests, []);
  await laptop.as('b', 'hook');
  assert.deepEqual((await laptop.json('a', 'status')).unread_requests, []);
});

test('- is standard input for any text, and a long summary becomes the body', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  async function received(input, ...args) {
    const { status, stderr } = await laptop.run([...args, '--as', 'a'], { input });
    assert.equal(status, 0, stderr);
    const [row] = (await laptop.json('b', 'mail')).messages;
    await laptop.as('b', 'ack', row.id);
    return row;
  }
  const report = `\n# Report\n${'é line\n'.repeat(1000)}`;
  const longest = '😀'.repeat(2048);
  for (const command of ['send', 'delegate']) {
    for (const [input, args, summary, body] of [
      ['Two\nlines\n', ['-'], 'Two\nlines'],
      [`${longest}\n`, ['-'], longest],
      [report, ['-'], '# Report', report],
      ['', [report], '# Report', report],
      [report, ['-', '--body', 'P.S.'], '# Report', `${report}\n\nP.S.`],
    ]) {
      const row = await received(input, command, 'b', ...args);
      assert.deepEqual([row.summary, row.body], [summary, body]);
    }
  }
  assert.equal((await received('A list', 'send', 'b', 'Hi', '--expected-output', '-')).expected_output, 'A list');
  const { thread } = await received('Plans', 'send', 'b', 'Hi', '--subject', '-');
  assert.match(await laptop.as('a', 'status'), new RegExp(`${thread} "Plans"`));
  assert.equal((await received('Yours', 'handoff', 'request', thread, '--summary', '-')).summary, 'Yours');

  for (const [args, words] of [
    [['-', '--body', '-'], /Only one text/],
    [['-'], /not blank/],
  ]) {
    const { status, stderr } = await laptop.run(['send', 'b', ...args, '--as', 'a']);
    assert.deepEqual([status, words.test(stderr)], [7, true]);
  }
});

// The hooks and the waiter that `sortroom setup` installs, run as a coding agent runs them.

import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Workstation } from '../support/coding.mjs';
import { eventually, ok, readAll, Server, times } from '../support/office.mjs';

const ONE = "sortroom: 1 new message from human. Call sortroom's `mail` tool.";
/** Long enough for a waiter to have fired, were it going to. */
const lull = () => sleep(700);

async function agent(t, program = 'claude') {
  const station = await Workstation.make(t);
  await station.setup(program, 'builder');
  return { station, session: station.session(program) };
}

const waiting = (station, count) => eventually(async () => (await station.waiting()) === count);

/** A hook gives up on a slow post office and leaves its news to the next, which a loaded machine can bring about. */
const told = (session, event) =>
  eventually(async () => (await session.hook(event)).replace(/.*not be checked.*\n/, ''));

describe('hooks', { concurrency: 2 }, () => {
  for (const [program, prompt, tool, stop] of [
    ['claude', 'UserPromptSubmit', 'PostToolUse', 'Stop'],
    ['codex', 'UserPromptSubmit', 'PostToolUse', 'Stop'],
    ['gemini', 'BeforeAgent', 'AfterTool', 'AfterAgent'],
  ]) {
    test(`${program}: pressing mail is told at a tool call and the rest at the stop, once, with no text`, async (t) => {
      const { station, session } = await agent(t, program);
      const said = [await session.hook('SessionStart')];
      assert.match(said[0], /You are the agent `builder`.*`mail`/s);
      assert.ok(said[0].length < 800);
      await session.hook(prompt);
      const texts = { subject: 'SECRET', summary: 'SECRET', body: 'SECRET', meta: 'SECRET', context_refs: ['SECRET'] };
      await station.send('builder', texts);
      await station.send('builder', { ...texts, tier: 'deferred' });
      assert.equal(await session.hook(tool), '');

      for (const tier of ['urgent', 'critical']) await station.send('builder', { ...texts, tier });
      assert.equal(await session.hook(tool, { agent_id: 'a-subagent' }), '');
      said.push(await told(session, tool));
      const additionalContext =
        "sortroom: 2 new messages from human, 1 critical, 1 urgent. Call sortroom's `mail` tool.";
      assert.deepEqual(JSON.parse(said[1]), { hookSpecificOutput: { hookEventName: tool, additionalContext } });
      assert.equal(await session.hook(tool), '');

      said.push(await told(session, stop));
      assert.deepEqual(JSON.parse(said[2]), { decision: 'block', reason: additionalContext.replace('2', '3') });
      assert.equal(await session.hook(stop), '');
      said.push(await told(session, prompt));
      assert.match(said[3], program === 'gemini' ? /^\{"hookSpecificOutput".*3 new/ : /^sortroom: 3 new/);
      assert.doesNotMatch(said.join(), /SECRET/);
      const statuses = (await readAll(station.office('builder'), { peek: true })).map((message) => message.status);
      assert.deepEqual(statuses, ['sent', 'sent', 'sent', 'sent']);
    });
  }

  test('of racing stops one is blocked, and a backlog hides no later message', async (t) => {
    const { station, session } = await agent(t);
    const office = station.office('human');
    await Promise.all(times(250, () => ok(office.messagesSend({ to: 'builder', subject: 'A', summary: 'B' }))));
    const blocks = await eventually(async () => (await Promise.all(times(4, () => session.hook('Stop')))).join(''));
    assert.match(blocks, /^.*250 new messages.*\n$/);
    await station.send('builder');
    assert.equal(JSON.parse(await told(session, 'Stop')).reason, ONE);
  });

  test('bad input never gives the status that blocks a prompt', async (t) => {
    const { station, session } = await agent(t);
    for (const input of ['', 'text', '[]', '{"hook_event_name": 1}']) {
      const { status, stderr } = await station.run(['session', 'hook', 'claude'], { input });
      assert.deepEqual([status, /hook event/.test(stderr)], [1, true]);
    }
    assert.equal((await station.run(['session', 'hook', 'nobody'])).status, 1);
    assert.equal(await session.hook('Stop', { hook_event_name: 'Novel', session_id: '../../x' }), '');
  });
});

describe('the waiter', { concurrency: 3 }, () => {
  test('wakes for new mail, and not for deferred mail, seen mail or mail that it has told of', async (t) => {
    const { station, session } = await agent(t);
    await station.send('builder');
    await ok(station.office('builder').messagesRead());
    await station.send('builder', { tier: 'deferred' });
    for (const event of ['SessionStart', 'Stop']) {
      const waiter = session.waiter(event);
      await waiting(station, 1);
      await lull();
      assert.equal(waiter.result, undefined);
      await station.send('builder', { summary: 'SECRET' });
      assert.deepEqual(await waiter.ended, { status: 2, stdout: '', stderr: `${ONE}\n` });
      assert.equal(await session.hook('Stop'), '');
    }
  });

  test('makes one wake-up of a burst, and names a few senders', async (t) => {
    const { station, session } = await agent(t);
    const names = times(7, (place) => `agent${place}`);
    const env = { SORTROOM_URL: station.url };
    for (const name of names) await station.must(['token', 'issue', name, '--save'], { env });
    for (const name of names) await station.send('builder', {}, name);
    assert.match((await session.waiter().ended).stderr, /7 new messages from agent0, .*agent4 and 2 others\./);
    const waiter = session.waiter();
    await waiting(station, 1);
    const letter = { verb: 'messages.send', to: 'builder', subject: 'A', summary: 'B' };
    const headers = { authorization: `Bearer ${station.token('human')}` };
    await fetch(`${station.url}/agents/mcp`, {
      method: 'POST',
      headers,
      body: JSON.stringify(times(150, () => letter)),
    });
    assert.match((await waiter.ended).stderr, /150 new messages/);
  });

  test('leaves a busy session to its hooks', async (t) => {
    const { station, session } = await agent(t);
    await session.hook('UserPromptSubmit');
    const waiter = session.waiter('UserPromptSubmit');
    await waiting(station, 1);
    await station.send('builder');
    await lull();
    assert.equal(waiter.result, undefined);
    await session.hook('StopFailure');
    assert.equal((await waiter.ended).status, 2);
  });

  test('takes over before Claude Code would drop a block', async (t) => {
    const { station, session } = await agent(t);
    for (let blocks = 0; blocks < 5; blocks += 1) {
      await station.send('builder');
      assert.equal(JSON.parse(await told(session, 'Stop')).reason, ONE);
    }
    await station.send('builder');
    assert.equal(await session.hook('Stop'), '');
    assert.equal((await session.waiter().ended).stderr, `${ONE}\n`);
  });

  test('is one to a session, and ends with it', async (t) => {
    const { station, session } = await agent(t);
    const waiters = times(5, () => session.waiter());
    await eventually(() => waiters.filter((waiter) => waiter.result).length === 4);
    const other = station.session('claude', { id: 'session-2' }).waiter();
    await waiting(station, 2);
    await session.hook('SessionEnd');
    for (const waiter of waiters) assert.deepEqual(await waiter.ended, { status: 0, stdout: '', stderr: '' });
    assert.equal(other.result, undefined);
    await station.must(['setup', 'claude', '--remove']);
    assert.equal((await other.ended).status, 0);
  });

  test('ends when its program is killed', async (t) => {
    const { station, session } = await agent(t);
    const program = `const { COMMAND, INPUT } = process.env;
      require('node:child_process').spawn('sh', ['-c', COMMAND + '; true']).stdin.end(INPUT);`;
    const env = { COMMAND: session.command('Stop', true), INPUT: session.input('Stop') };
    const owner = station.start(process.execPath, ['--eval', program], { env });
    await waiting(station, 1);
    owner.kill('SIGKILL');
    await waiting(station, 0);
  });

  test('outlasts a restart of the post office, and even a new database and token', async (t) => {
    const { station, session } = await agent(t);
    for (const isLost of [false, true]) {
      const waiter = session.waiter();
      await waiting(station, 1);
      await station.must(['stop']);
      for (const end of isLost ? ['', '-wal', '-shm'] : []) {
        rmSync(join(station.home, `.sortroom/postoffice.db${end}`), { force: true });
      }
      await station.setup('claude', 'builder');
      await station.send('builder');
      assert.equal((await waiter.ended).stderr, `${ONE}\n`);
    }
  });

  test('outlasts idleness that is longer than the post office allows a connection', async (t) => {
    const [station, server] = [await Workstation.make(t), await Server.start({ args: ['--idle-timeout', '1s'] })];
    t.after(() => server.stop());
    await station.setup('claude', 'builder', {
      env: { SORTROOM_URL: server.url, SORTROOM_TOKEN: server.token('builder') },
    });
    const waiter = station.session('claude').waiter();
    await waiting(station, 1);
    await sleep(3000);
    await server.post(server.token('human'), { verb: 'messages.send', to: 'builder', subject: 'A', summary: 'B' });
    assert.equal((await waiter.ended).stderr, `${ONE}\n`);
  });

  test('does not hold up `claude -p`', async (t) => {
    const { session } = await agent(t);
    for (const env of [{ CLAUDE_CODE_ENTRYPOINT: 'sdk-cli' }, { CLAUDE_CODE_SESSION_ATTENDED: '0' }]) {
      assert.equal((await session.waiter('SessionStart', env).ended).status, 0);
    }
  });

  test("Codex's is left behind by a hook, queues a line, and tries again if that fails", async (t) => {
    const { station, session } = await agent(t, 'codex');
    const codex = (script) => station.write('bin/codex', `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    codex('echo "No daemon." >&2; exit 1');
    station.write('exec.jsonl', '{"payload": {"source": "exec"}}\n');
    await station.session('codex', { id: 'once' }).hook('Stop', { transcript_path: join(station.root, 'exec.jsonl') });
    await Promise.all(times(3, () => session.hook('Stop')));
    await lull();
    await waiting(station, 1);
    await station.send('builder', { summary: 'SECRET' });
    await eventually(async () => /Waking it failed.*No daemon/.test((await station.run(['doctor'])).stdout));

    codex(`echo "$*" >>${station.root}/queued`);
    const line = `queue --thread session-1 --message ${ONE}\n`;
    await eventually(() => station.read('queued') === line);
    assert.equal(await session.hook('Stop'), '');
    await station.send('builder');
    await eventually(() => station.read('queued') === line + line);
    await waiting(station, 1);
    await session.hook('SessionEnd');
    await waiting(station, 0);
  });
});

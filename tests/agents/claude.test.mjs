import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Machine } from './programs.mjs';
import { mailOf, sendWhileBusy, waiters, wakeAndAnswer } from './team.mjs';

// In its automatic mode a model would judge each call, so only this one shows that no approval is needed.
const flags = ['--permission-mode', 'default'];

test('Claude Code is woken twice, answers unattended, hears of mail while busy, and is restored', async (t) => {
  const machine = new Machine(t);
  const claude = await machine.install('claude');
  const [local, own] = [
    join(machine.project, '.claude/settings.local.json'),
    '{ "permissions": { "allow": ["Read"] } }\n',
  ];
  machine.write(local, own);
  assert.doesNotMatch(await machine.sortroom('setup', 'claude', '--as', 'builder'), /Left for you/);
  const window = await claude.open({ flags });
  await wakeAndAnswer(t, claude, window, 'builder', 'marmalade');
  await window.idle();
  await machine.sortroom('stop');
  await machine.sortroom('setup', 'claude', '--as', 'builder');
  await wakeAndAnswer(t, claude, window, 'builder', 'porcupine');

  await window.idle();
  const check = sendWhileBusy(claude, 'builder');
  await window.type('Get to work');
  await check(window);
  const turns = claude.model.requests.length;
  await window.idle();
  assert.deepEqual([claude.model.requests.length, await waiters(machine)], [turns, 1]);
  assert.match(await machine.sortroom('doctor'), /wakes 1 open session/);
  await window.type('/exit');
  await window.until(async () => (await waiters(machine)) === 0);

  await machine.sortroom('setup', 'claude', '--remove');
  assert.equal(machine.read(local), own);
  assert.equal(JSON.parse(machine.read(join(machine.home, '.claude.json'))).mcpServers, undefined);
});

test('`claude -p` ends by itself, after a reboot too, and worktrees keep their own names', async (t) => {
  const machine = new Machine(t);
  const folders = { builder: machine.project, tester: join(machine.root, 'tree') };
  await machine.run('git', ['worktree', 'add', folders.tester]);
  const claude = await machine.install('claude', []);
  for (const [name, cwd] of Object.entries(folders))
    await machine.run('sortroom', ['setup', 'claude', '--as', name], { cwd });
  process.kill(JSON.parse(machine.read(join(machine.home, '.sortroom/local/office.json'))).pid, 'SIGKILL');
  for (const [name, cwd] of Object.entries(folders)) {
    claude.model.script.push(['send', { to: 'human', summary: 'Here.' }]);
    await claude.once('Say where you are', { cwd, flags });
    assert.deepEqual(claude.model.conversation.match(/You are the agent `\w+`/g), [`You are the agent \`${name}\``]);
  }
  assert.deepEqual(await mailOf(machine, 'human'), ['builder: Here.', 'tester: Here.']);
  assert.equal(await waiters(machine), 0);
  await machine.run('sortroom', ['setup', 'claude', '--remove'], { cwd: folders.tester });
  assert.ok(!existsSync(join(folders.tester, '.claude')));
});

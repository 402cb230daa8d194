import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { Machine } from './programs.mjs';
import { mailOf, sendWhileBusy, waiters, wakeAndAnswer } from './team.mjs';

test('Codex is woken twice, answers unattended, hears of mail while busy, and is restored', async (t) => {
  const machine = new Machine(t);
  const second = machine.repository('second');
  const codex = await machine.install('codex', [machine.project, second]);
  const config = join(machine.home, '.codex/config.toml');
  const own = machine.read(config);
  assert.match(await machine.sortroom('setup', 'codex', '--as', 'reviewer'), /Left for you: .*trust/);
  await machine.run('sortroom', ['setup', 'codex', '--as', 'tester'], { cwd: second });

  codex.model.script.push(['send', { to: 'human', summary: 'Before any trust.' }]);
  await codex.once('Write');
  assert.deepEqual(await mailOf(machine, 'human'), ['reviewer: Before any trust.']);

  const greeted = async (cwd) => {
    const window = await codex.open({ cwd });
    codex.model.script.push('Ready.');
    await window.type('Stand by');
    await window.idle();
    return window;
  };
  const window = await greeted(machine.project);
  await wakeAndAnswer(t, codex, window, 'reviewer', 'marmalade');
  await wakeAndAnswer(t, codex, window, 'reviewer', 'porcupine');
  await window.idle();
  const check = sendWhileBusy(codex, 'reviewer');
  await window.type('Get to work');
  await check(window);
  const turns = codex.model.requests.length;
  await window.idle();
  assert.equal(codex.model.requests.length, turns);

  await codex.once('Do nothing', { cwd: second });
  assert.match(codex.model.conversation, /You are the agent `tester`/);
  assert.equal(await waiters(machine), 1);
  // The two windows share a daemon.
  await wakeAndAnswer(t, codex, await greeted(second), 'tester', 'xylophone');
  assert.doesNotMatch(await machine.sortroom('doctor'), /PROBLEM/);

  await machine.run('codex', ['app-server', 'daemon', 'stop']);
  await window.until(async () => (await waiters(machine)) === 0);
  for (const cwd of [machine.project, second]) await machine.run('sortroom', ['setup', 'codex', '--remove'], { cwd });
  // Codex has added notes of its own.
  assert.ok(machine.read(config).startsWith(own));
  assert.doesNotMatch(machine.read(config), /mcp_servers/);
  assert.equal(machine.read(join(machine.home, '.codex/hooks.json')), undefined);
});

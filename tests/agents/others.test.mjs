import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Machine } from './programs.mjs';
import { answer, mailOf, sendWhileBusy, waiters, wakeAndAnswer } from './team.mjs';

for (const name of ['gemini', 'opencode']) {
  test(`${name} reads and sends in a one-shot run`, async (t) => {
    const machine = new Machine(t);
    const program = await machine.install(name);
    await machine.sortroom('setup', name, '--as', 'helper');
    await machine.sortroom('send', 'helper', 'The word is marmalade.', '--as', 'human');
    program.model.script.push(...answer('Got it.'));
    const check = name === 'gemini' && sendWhileBusy(program, 'helper');
    // One turn does both.
    if (check) program.model.script.splice(3, 1);
    await program.once('Read your mail');
    assert.match(program.model.requests[0].text, /You are the agent `helper`/);
    assert.doesNotMatch(program.model.requests[0].text, /marmalade/);
    assert.match(program.model.conversation, /The word is marmalade/);
    assert.deepEqual(await mailOf(machine, 'human'), ['helper: Got it.']);
    if (check) await check();
  });
}

test('opencode is woken twice, and hears of mail while busy', async (t) => {
  const machine = new Machine(t);
  const opencode = await machine.install('opencode');
  await machine.sortroom('setup', 'opencode', '--as', 'helper');
  const window = await opencode.open();
  opencode.model.script.push('Ready.');
  await window.type('Stand by');
  await wakeAndAnswer(t, opencode, window, 'helper', 'marmalade');
  await wakeAndAnswer(t, opencode, window, 'helper', 'porcupine');
  await window.idle();
  const check = sendWhileBusy(opencode, 'helper');
  await window.type('Get to work');
  await check(window);
  await window.close();
  await window.until(async () => (await waiters(machine)) === 0);
});

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { examples } from '../support/docs.mjs';
import { Machine } from './programs.mjs';
import { answer, mailOf } from './team.mjs';

test('after the two commands of the manual, Claude Code and Codex hold a conversation', async (t) => {
  const machine = new Machine(t);
  const [claude, codex] = [await machine.install('claude'), await machine.install('codex')];
  const blocks = ['README.md', 'docs/coding-agents.md'].flatMap((page) => examples(page, 'sh'));
  const [commands, ...others] = new Set(blocks.filter((block) => block.startsWith('sortroom setup')));
  assert.deepEqual(others, []);
  assert.equal(commands.trim().split('\n').length, 2);
  await machine.run('sh', ['-e', '-c', commands]);

  codex.model.script.push('Ready.');
  const reviewer = await codex.open({ flags: ['Wait for mail'] });
  await reviewer.idle();
  const builder = await claude.open();
  claude.model.script.push(['send', { to: 'reviewer', summary: 'Please review the parser.' }], 'Asked.');
  codex.model.script.push(...answer('Line 7 is wrong.'), ...answer('Approved.'));
  claude.model.script.push(
    ...answer('Line 7 is mended.'),
    ['mail'],
    ['send', { to: 'human', summary: 'It is approved.' }],
  );
  await builder.type('Have reviewer check the parser');
  await builder.until(async () => (await mailOf(machine, 'human')).includes('builder: It is approved.'));
  assert.match(claude.model.conversation, /Line 7 is wrong.*Approved\./);
  assert.match(codex.model.conversation, /Please review the parser.*Line 7 is mended/);
});

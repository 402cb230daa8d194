// `sortroom/testing`.

import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join, resolve } from 'node:path';
import { test } from 'node:test';
import { PostOffice } from 'sortroom';
import { LocalPostOffice } from 'sortroom/testing';
import { runExample } from '../support/docs.mjs';
import { eventually, launch, ok, refused, temporaryFolder, times } from '../support/office.mjs';

const hello = { to: 'bob', subject: 'Release', summary: 'Hello' };
const START = `const local = await (await import('sortroom/testing')).LocalPostOffice.start();`;
const script = (code) => ['--input-type=module', '--eval', code];

test("the manual's example", async () => {
  assert.match(await runExample('docs/testing.md', 'js', { env: { NODE_TEST_CONTEXT: undefined } }), /pass 1/);
});

test("its clients are of the library's own class, by import and by require", async () => {
  const require = createRequire(import.meta.url);
  for (const [Local, Client] of [
    [LocalPostOffice, PostOffice],
    [require('sortroom/testing').LocalPostOffice, require('sortroom').PostOffice],
  ]) {
    const local = await Local.start();
    const ada = await local.client('ada');
    assert.ok(ada instanceof Client);
    assert.equal((await ok(ada.agentsList())).self, 'ada');
    await local[Symbol.asyncDispose]();
    await assert.rejects(fetch(local.url));
    await local.close();
    await assert.rejects(local.client('ada'), /has been closed/);
  }
});

test('tokens asked for together go to the right agents, with their options, and a bad one harms no other', async (t) => {
  const local = await LocalPostOffice.start();
  t.after(() => local.close());
  await assert.rejects(local.client('no spaces'), /name/);
  await assert.rejects(local.token('ada', { scopes: ['everything'] }), /the scopes are/);
  for (const name of [undefined, 7, '\ud83d']) await assert.rejects(local.token(name), TypeError);
  const names = times(20, (index) => `agent-${index}`);
  const selves = names.map(async (name) => (await ok((await local.client(name)).agentsList())).self);
  assert.deepEqual(await Promise.all(selves), names);

  await local.token('bob');
  await ok((await local.client('ada')).messagesSend(hello));
  await refused((await local.client('ada', { org: 'other' })).messagesSend(hello), 404, 'unknown_recipient');
  const reader = await local.client('ada', { scopes: ['postoffice.read'], throws: true });
  await assert.rejects(reader.messagesSend(hello), { code: 'HQ_FORBIDDEN' });
  const observer = await local.client('watcher', { observer: true });
  assert.equal((await ok(observer.messagesRead({ box: 'all' }))).messages.length, 1);
});

test('a given database is kept, and one that cannot be opened is named', async () => {
  const db = join(temporaryFolder(), 'mail.db');
  const first = await LocalPostOffice.start({ db });
  await ok((await first.client('bob')).messagesSend(hello));
  await first.close();
  const second = await LocalPostOffice.start({ db });
  assert.equal((await ok((await second.client('bob')).messagesRead())).messages.length, 1);
  await second.close();
  writeFileSync(db, 'This is no database. '.repeat(100));
  await assert.rejects(LocalPostOffice.start({ db }), /cannot open the database/);
});

for (const [ending, last, kill] of [
  ['closes it', 'await local.close();'],
  ['forgets to close it', ''],
  ['throws', 'throw 1;'],
  ['is killed', 'setInterval(() => {}, 1000);', true],
]) {
  test(`a program that ${ending} leaves no process behind`, async () => {
    const folder = temporaryFolder();
    const code = `${START} await local.client('ada'); console.log('ready'); await new Promise((go) => process.stdin.on('end', go).resume()); ${last}`;
    const program = launch(process.execPath, script(code), { env: { ...process.env, TMPDIR: folder }, stdio: 'pipe' });
    assert.equal(await program.nextLine(), 'ready');
    const isServing = () => execFileSync('ps', ['-A', '-ww', '-o', 'args'], { encoding: 'utf8' }).includes(folder);
    assert.ok(isServing());
    program.stdin.end();
    await (kill ? program.stop('SIGKILL') : program.exited);
    await eventually(() => !isServing());
    if (!kill) assert.deepEqual(readdirSync(folder), []);
  });
}

test('the command comes from its package or from PATH, and otherwise the error says how to get it', () => {
  const [project, temporary] = [temporaryFolder(), temporaryFolder()];
  const [installed, launchers] = ['sortroom', '.bin'].map((name) => join(project, 'node_modules', name));
  for (const file of ['npm/bin', 'npm/dist', 'package.json']) cpSync(file, join(installed, file), { recursive: true });
  mkdirSync(launchers);
  symlinkSync(join(installed, 'npm/bin/sortroom.js'), join(launchers, 'sortroom'));
  const start = (...folders) => {
    const env = { PATH: [launchers, ...folders].join(delimiter), TMPDIR: temporary };
    return spawnSync(process.execPath, script(`${START} await local.close();`), {
      cwd: project,
      env,
      encoding: 'utf8',
    });
  };

  assert.match(start(temporary).stderr, /needs the sortroom command.*npm install --save-dev CHECKOUT\/dist\/command/s);
  assert.deepEqual(readdirSync(temporary), []);
  assert.equal(start(resolve('build/bin')).status, 0);
  const platformPackage = `${installed}-${process.platform}-${process.arch}`;
  execFileSync(process.execPath, ['npm/command-package.mjs', 'build/bin/sortroom', platformPackage]);
  assert.equal(start(temporary).status, 0);
});

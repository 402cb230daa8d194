// The npm package's `sortroom`, which is a Node process in front of the binary.

import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { PostOffice } from 'sortroom';
import { eventually, launch, ok, Server, temporaryFolder } from '../support/office.mjs';

const installed = temporaryFolder();
for (const file of ['npm/bin', 'package.json']) cpSync(file, join(installed, file), { recursive: true });
const platformPackage = join(installed, `node_modules/sortroom-${process.platform}-${process.arch}`);
execFileSync(process.execPath, ['npm/command-package.mjs', 'build/bin/sortroom', platformPackage]);
const command = join(installed, 'npm/bin/sortroom.js');

const server = await Server.start();
after(() => server.stop());

function scene(program) {
  const org = server.org();
  const env = { ...process.env, SORTROOM_URL: server.url, SORTROOM_TOKEN: org.token('worker') };
  const worker = launch('nohup', [process.execPath, command, 'work', '--', 'sh', '-c', program], {
    env,
    detached: true,
  });
  return { worker, boss: new PostOffice({ url: server.url, token: org.token('boss') }) };
}

async function ask(boss) {
  const { runId } = await ok(boss.delegate({ to: 'worker', summary: 'Work' }));
  return (await ok(boss.outcome(runId, { waitMs: 30_000 }))).status;
}

test('it passes on the status and the streams', () => {
  const { status, stderr } = spawnSync(process.execPath, [command, 'nonsense'], { encoding: 'utf8' });
  assert.equal(status, 2);
  assert.match(stderr, /nonsense/);
});

test('under nohup, a worker outlives its terminal', async () => {
  const { worker, boss } = scene('echo done');
  assert.equal(await ask(boss), 'delivered');
  process.kill(-worker.pid, 'SIGHUP');
  for (let count = 0; count < 2; count += 1) assert.equal(await ask(boss), 'delivered');
  await worker.stop('SIGTERM');
});

test("after kill -9, the worker's program does not go on", async () => {
  const file = join(temporaryFolder(), 'pid');
  const { worker, boss } = scene(`echo $$ >${file}; exec sleep 300`);
  await ok(boss.delegate({ to: 'worker', summary: 'Work' }));
  const read = (path) => {
    try {
      return readFileSync(path, 'utf8').trim();
    } catch {
      return '';
    }
  };
  const pid = await eventually(() => read(file));
  worker.kill('SIGKILL');
  await eventually(() => !/\(sleep\) [^Z]/.test(read(`/proc/${pid}/stat`)));
});

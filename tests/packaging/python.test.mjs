// The wheel, in the oldest and the newest Python.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { launch, temporaryFolder } from '../support/office.mjs';
import { exchange } from './exchange.mjs';
import { dist, npmInstall, outside, pipInstall, run, tool } from './install.mjs';

const project = temporaryFolder();
await npmInstall(project, ['--offline', dist.tarball]);

for (const [name, prefix] of [
  ['Python 3.10', 'python-oldest'],
  ['the newest Python', 'python-newest'],
]) {
  test(`in ${name}, the wheel is both an agent and the post office`, async () => {
    const bin = await pipInstall(['--no-index', dist.wheel], { python: tool(prefix, 'python') });
    await exchange({ project, python: join(bin, 'python'), command: join(bin, 'sortroom') });
  });
}

test("the wheel's command has the binary's output, exit status, dashboard and answer to Ctrl-C", async () => {
  const bin = await pipInstall(['--no-index', dist.wheel]);
  const help = await run(project, [dist.binary, '--help']);
  assert.equal(await run(project, [join(bin, 'sortroom'), '--help']), help);
  assert.equal(await run(project, [join(bin, 'python'), '-m', 'sortroom', '--help']), help);
  await assert.rejects(run(project, [join(bin, 'sortroom'), 'nonsense']), { code: 2, stderr: /nonsense/ });

  const server = launch(join(bin, 'sortroom'), ['serve', '--listen', '127.0.0.1:0'], { env: outside });
  const url = (await server.nextLine()).replace('listening on ', '');
  assert.equal((await fetch(`${url}/dashboard.js`)).status, 200);
  assert.deepEqual(await server.stop('SIGINT'), [0, null]);
});

test('twine finds nothing', () => run(project, [tool('venv', 'twine'), 'check', '--strict', dist.wheel, dist.sdist]));

// The other modules carry their own annotations, so they have no stub that could differ from them.
test("stubtest finds that the native module's stub is true to it", async () => {
  const bin = await pipInstall(['--no-index', dist.wheel], { python: tool('venv', 'python') });
  const packages = await run(project, [join(bin, 'python'), '-c', 'import site; print(site.getsitepackages()[0])']);
  const report = await run(project, [tool('venv', 'stubtest'), 'sortroom._native'], { PYTHONPATH: packages });
  assert.match(report, /^Success: no issues found in 1 module/);
});

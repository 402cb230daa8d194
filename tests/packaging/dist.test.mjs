// The files of `./dev dist`, with no other tool around them.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { before, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { launch, Server, temporaryFolder } from '../support/office.mjs';
import { exchange } from './exchange.mjs';
import { checkout, dist, folderWith, npmInstall, outside, pipInstall, run, tool } from './install.mjs';

const project = folderWith('tests/packaging/types/');
const installed = join(project, 'node_modules/sortroom');
const npx = ['npx', '--no', '--', 'sortroom'];
const registryRequests = [];

before(async () => {
  const registry = createServer((request, response) => {
    registryRequests.push(request.url);
    response.writeHead(404).end();
  });
  await once(registry.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${registry.address().port}`;
  await npmInstall(project, [dist.tarball, '--registry', url, '--cache', temporaryFolder()]);
  registry.close();
});

test('TypeScript and Python exchange mail through the binary', async () => {
  const python = join(await pipInstall(['--no-index', dist.wheel]), 'python');
  await exchange({ project, python, command: join(folderWith('dist/sortroom'), 'sortroom') });
});

test('the component carries mail, with nothing beside it but its example host', async (context) => {
  const server = await Server.start({ command: dist.binary });
  context.after(() => server.stop());
  const host = [tool('venv', 'python'), 'component_host.py', dist.component, 'host', 'A note to self'];
  const env = { SORTROOM_URL: server.url, SORTROOM_TOKEN: server.token('host') };
  assert.match(await run(folderWith('examples/component_host.py'), host, env), /^From host .*A note to self$/s);
});

test('the tarball installs alone, asks no registry for anything and has no script', () => {
  assert.deepEqual(registryRequests, []);
  const { packages } = JSON.parse(readFileSync(join(project, 'package-lock.json'), 'utf8'));
  assert.deepEqual(Object.keys(packages), ['', 'node_modules/sortroom']);
  assert.equal(packages['node_modules/sortroom'].hasInstallScript, undefined);
  assert.equal(JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8')).scripts, undefined);
});

for (const [format, extension, module] of [
  ['ES modules', 'mts', 'nodenext'],
  ['CommonJS', 'cts', 'node16'],
  ['a bundler', 'ts', 'preserve'],
]) {
  test(`the declarations accept code written for the client and for the three modules that sortroom replaces, in ${format}`, async () => {
    const sources = ['postoffice.ts', 'inbox.ts', 'delegation.ts', 'client.ts', 'testing.ts'];
    const files = sources.map((name) => name.replace(/\.ts$/, `-copy.${extension}`));
    for (const [index, name] of sources.entries()) cpSync(join(project, name), join(project, files[index]));
    const strict = ['--strict', '--exactOptionalPropertyTypes', '--skipLibCheck', 'false', '--target', 'es2022'];
    await run(project, [join(checkout, 'node_modules/.bin/tsc'), '--noEmit', ...strict, '--module', module, ...files]);
  });
}

test("a browser's WebAssembly module is at most 200 KB gzipped", (context) => {
  const module = readFileSync(join(installed, 'npm/dist/workerd.wasm'));
  assert.ok(readFileSync(join(installed, 'npm/dist/browser.js'), 'utf8').includes(module.toString('base64')));
  const size = gzipSync(module).length;
  context.diagnostic(`${size} bytes`);
  assert.ok(size <= 200_000, `It is ${size} bytes.`);
});

test('without the platform package, npx sortroom says which file to install', async () => {
  const failure = await run(project, [...npx, '--version']).catch((error) => error);
  assert.equal(failure.code, 1);
  assert.ok(failure.stderr.includes(`npm install CHECKOUT/${dist.commandTarball.slice(checkout.length)}`));
});

test('with it, npx sortroom is the binary: its output, its exit status and its answer to signals', async () => {
  const folder = temporaryFolder();
  await npmInstall(folder, ['--offline', '--ignore-scripts', dist.tarball, dist.commandTarball]);
  assert.equal(await run(folder, [...npx, '--version']), await run(folder, [dist.binary, '--version']));
  await assert.rejects(run(folder, [...npx, 'nonsense']), { code: 2, stderr: /nonsense/ });

  const serve = ['serve', '--listen', '127.0.0.1:0'];
  const server = launch(join(folder, 'node_modules/.bin/sortroom'), serve, { env: outside });
  const url = (await server.nextLine()).replace('listening on ', '');
  assert.equal((await fetch(`${url}/dashboard.js`)).status, 200);
  assert.deepEqual(await server.stop('SIGTERM'), [0, null]);
  await assert.rejects(fetch(url));
});

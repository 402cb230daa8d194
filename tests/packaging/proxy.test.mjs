// Runtimes that take a proxy from their environment, and a post office on plain http.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { Server, temporaryFolder } from '../support/office.mjs';
import { freePort, startPeer } from '../support/peers.mjs';
import { dist, npmInstall, run, tool } from './install.mjs';

const project = temporaryFolder();
await npmInstall(project, ['--offline', dist.tarball]);
const server = await Server.start({ command: dist.binary });
after(() => server.stop());
const token = server.token('ann');

// Forty calls, so that a socket has time to open. The last two show that the runtime does use the proxy.
writeFileSync(
  join(project, 'calls.mjs'),
  `import process from 'node:process';
  import { agentsList, PostOffice } from 'sortroom';
  import { nodeHttp } from 'sortroom/node-http';

  if (process.env.DELETED) delete process.env[process.env.DELETED];
  const names = [(await agentsList()).self];
  for (const options of [{}, { transport: nodeHttp() }, { fetch: (url, init) => fetch(url, init) }]) {
    const office = new PostOffice({ ...options, retries: 0 });
    for (let count = 0; count < 40; count += 1) names.push((await office.agentsList()).self);
  }
  console.log([...new Set(names)].join());
  await new PostOffice({ url: process.env.SECURE_URL, token: 'unseen', retries: 0 }).agentsList();
  await fetch(process.env.SORTROOM_URL + '/healthz').catch(() => {});
  process.exit();`,
);

const deno = [tool('deno'), 'run', '--allow-all'];
for (const [name, command, variable, env] of [
  ['Bun', [tool('bun'), '--no-install'], 'HTTP_PROXY'],
  ['Bun', [tool('bun'), '--no-install'], 'http_proxy'],
  ['Bun, with the variable deleted,', [tool('bun'), '--no-install'], 'HTTP_PROXY', { DELETED: 'HTTP_PROXY' }],
  ['Deno', deno, 'HTTP_PROXY'],
  ['Deno', deno, 'ALL_PROXY'],
  ['Node, told by a variable,', [tool('node-newest', 'node')], 'HTTP_PROXY', { NODE_USE_ENV_PROXY: '1' }],
  ['Node, told by a flag,', [tool('node-newest', 'node'), '--use-env-proxy'], 'http_proxy'],
]) {
  test(`${name} sends no plain call through ${variable}, and still uses a proxy for https`, async (t) => {
    const proxy = await startPeer(t, (_, response) => response.writeHead(502).end());
    const tunnels = [];
    proxy.server.on('connect', ({ url }, socket) => {
      tunnels.push(url);
      socket.on('error', () => {}).end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
    });
    const secure = `127.0.0.1:${await freePort()}`;
    const inherited = Object.keys(process.env).filter((name) => /_proxy$/i.test(name));
    const printed = await run(project, [...command, 'calls.mjs'], {
      ...Object.fromEntries(inherited.map((name) => [name, undefined])),
      ...{ [variable]: proxy.url, HTTPS_PROXY: proxy.url, DENO_DIR: temporaryFolder(), ...env },
      ...{ SORTROOM_URL: server.url, SORTROOM_TOKEN: token, SECURE_URL: `https://${secure}` },
    });
    assert.equal(printed, 'ann');
    assert.deepEqual([tunnels, proxy.requests.map(({ path }) => path)], [[secure], [`${server.url}/healthz`]]);
  });
}

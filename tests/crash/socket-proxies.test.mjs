// The default clients behind a real nginx.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { PostOffice } from 'sortroom';
import { LANGUAGES, startCorrespondent } from '../support/correspondents.mjs';
import { startNginx } from '../support/nginx.mjs';
import { eventually, launch, Server } from '../support/office.mjs';
import { startRelay } from '../support/relay.mjs';

const server = await Server.start();
after(() => server.stop());

/** Makes 20 exchanges, and gives the requests that nginx saw end meanwhile. */
async function requestsOfExchanges(agent, nginx) {
  const before = nginx.log().length;
  for (let count = 0; count < 20; count += 1) await agent.exchange();
  return nginx.log().slice(before);
}

for (const language of LANGUAGES) {
  for (const tls of [false, true]) {
    test(`${language} moves to the socket behind nginx with upgrades${tls ? ' and TLS' : ''}`, async (t) => {
      const nginx = await startNginx(t, server, { upgrades: true, tls });
      const trust = tls ? { NODE_EXTRA_CA_CERTS: nginx.authority, SSL_CERT_FILE: nginx.authority } : {};
      const agent = startCorrespondent(t, language, nginx.url, server.org().token('agent'), trust);
      await eventually(async () => (await requestsOfExchanges(agent, nginx)).length === 0);
      await agent.stop();
      const sockets = () => nginx.log().filter((line) => line.startsWith('GET'));
      await eventually(() => sockets().length > 0);
      assert.deepEqual(sockets(), ['GET /mail/agents/socket 101']);
    });
  }

  test(`${language} keeps to POST behind nginx without upgrades, and does not keep asking`, async (t) => {
    const nginx = await startNginx(t, server, { upgrades: false });
    const agent = startCorrespondent(t, language, nginx.url, server.org().token('agent'));
    await requestsOfExchanges(agent, nginx);
    assert.ok((await requestsOfExchanges(agent, nginx)).length >= 20);
    const refusals = nginx.log().filter((line) => line.startsWith('GET'));
    assert.ok(refusals.length >= 1 && refusals.length < 10, refusals.join());
    assert.ok(refusals.every((line) => !line.endsWith('101')));
  });
}

test('Python keeps to POST where an HTTPS proxy is set', async (t) => {
  const nginx = await startNginx(t, server, { upgrades: true, tls: true });
  const env = { SSL_CERT_FILE: nginx.authority, HTTPS_PROXY: 'http://127.0.0.1:9', NO_PROXY: '127.0.0.1' };
  const agent = startCorrespondent(t, 'Python', nginx.url, server.org().token('agent'), env);
  await requestsOfExchanges(agent, nginx);
  assert.ok((await requestsOfExchanges(agent, nginx)).length >= 20);
});

test('a short command opens no socket, and a worker does', async (t) => {
  const relay = await startRelay(() => server.port);
  t.after(relay.close);
  const org = server.org();
  const as = (name) => ({
    env: { ...process.env, SORTROOM_URL: relay.via(server.url), SORTROOM_TOKEN: org.token(name), SORTROOM_SOCKET: '1' },
  });
  const [settings, seen] = [as('agent'), new Set()];
  relay.wires.add = (wire) => Set.prototype.add.call(relay.wires, wire) && seen.add(wire);
  for (const args of [['send', 'agent', 'Hello'], ['mail'], ['hook'], ['status']]) {
    assert.deepEqual(await launch('sortroom', args, { ...settings, stdio: ['ignore', 'pipe', 'inherit'] }).exited, [
      0,
      null,
    ]);
  }
  assert.ok(seen.size >= 4 && [...seen].every(({ said }) => !said.includes('/agents/socket')));
  const worker = launch('sortroom', ['work', '--', 'cat'], settings);
  t.after(() => worker.stop());
  await eventually(() => [...seen].some(({ said }) => said.includes('/agents/socket')));
});

test('a file passes through nginx both ways', async (t) => {
  const { url } = await startNginx(t, server, { upgrades: true });
  const office = new PostOffice({ url, token: server.org().token('agent'), throws: true });
  const bytes = Buffer.alloc(5 << 20, 'abc');
  assert.ok(bytes.equals(await office.download((await office.upload(bytes, { name: 'a b/c' })).id)));
});

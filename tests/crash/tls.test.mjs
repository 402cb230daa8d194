// HTTPS with a private authority, from each client.

import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { connect } from 'node:tls';
import { eventually, launch, Server, temporaryFolder } from '../support/office.mjs';
import { keptLog } from '../support/operator.mjs';
import { startRelay } from '../support/relay.mjs';
import { dial, request } from '../support/sockets.mjs';

const folder = temporaryFolder();
const file = (name) => join(folder, name);

function certify(name, flags = '') {
  const make = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name}`;
  const args = `${make} -keyout ${name}.key -out ${name}.pem ${flags}`.trim().split(' ');
  execFileSync('openssl', args, { cwd: folder, stdio: 'pipe' });
}
certify('authority');
certify('stranger');
certify('middle', '-CA authority.pem -CAkey authority.key');
certify(
  'leaf',
  '-CA middle.pem -CAkey middle.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1',
);
// As a Windows editor would save it.
const chain = ['leaf.pem', 'middle.pem'].map((name) => readFileSync(file(name), 'utf8')).join('\n');
writeFileSync(file('chain.pem'), `\ufeff${chain.trim().replaceAll('\n', '\r\n')}`);

const flags = (cert, key) => ['--tls-cert', file(cert), '--tls-key', file(key)];
const server = await Server.start({ args: [...flags('chain.pem', 'leaf.key'), '--idle-timeout', '3s'] });
after(() => server.stop());
const token = server.token('trusting-agent');

const inNode = (options) => [
  process.execPath,
  '-e',
  `new (require('sortroom').PostOffice)(${options}).agentsList().then((reply) => console.log(JSON.stringify(reply)))`,
];
const CLIENTS = {
  'Node with fetch': ['NODE_EXTRA_CA_CERTS', inNode('{}')],
  'Node with node:https': ['NODE_EXTRA_CA_CERTS', inNode(`{ transport: require('sortroom/node-http').nodeHttp() }`)],
  Python: ['SSL_CERT_FILE', ['python', '-c', 'import sortroom; print(sortroom.PostOffice().agents_list())']],
  Rust: ['SSL_CERT_FILE', ['sortroom', 'agents']],
};

for (const [client, [variable, [program, ...args]]] of Object.entries(CLIENTS)) {
  test(`${client} trusts the post office through ${variable}, and not otherwise`, () => {
    const run = (trusted, url = server.url) => {
      const env = { ...process.env, SORTROOM_URL: url, SORTROOM_TOKEN: token, [variable]: trusted && file(trusted) };
      const { stdout, stderr } = spawnSync(program, args, { env, encoding: 'utf8' });
      return stdout + stderr;
    };
    assert.match(run('authority.pem'), /trusting-agent/);
    const byOtherName = server.url.replace('127.0.0.1', 'localhost');
    for (const output of [run(undefined), run('stranger.pem'), run('authority.pem', byOtherName)]) {
      assert.match(output, new RegExp(`cannot be reached.*cert.*To trust a private authority.*${variable}`, 's'));
      assert.doesNotMatch(output, /trusting-agent|is running/);
    }
  });
}

test('a socket is carried over TLS', async (t) => {
  const relay = await startRelay(() => server.port);
  t.after(relay.close);
  // Twenty waits at once would take twenty connections without one.
  const code = `
    const office = new (require('sortroom').PostOffice)({ transport: require('sortroom/node-http').nodeHttp() });
    (async () => {
      for (let count = 0; count < 500; count += 1) await office.agentsList();
      const pages = await Promise.all(Array.from({ length: 20 }, () => office.messagesRead({ wait_ms: 100 })));
      console.log(pages.filter(({ cursor }) => cursor).length);
      process.stdin.resume();
    })();`;
  const settings = { SORTROOM_URL: relay.via(server.url), SORTROOM_TOKEN: token };
  const env = { ...process.env, ...settings, NODE_EXTRA_CA_CERTS: file('authority.pem') };
  const client = launch(process.execPath, ['--eval', code], { env });
  t.after(() => client.stop());
  assert.equal(await client.nextLine(), '20');
  assert.ok(relay.wires.size <= 3);
});

test('plain HTTP gets no answer, and a handshake that never starts is closed', async () => {
  const [plain, silent] = [await dial(server), await dial(server)];
  plain.write(request(token, { verb: 'agents.list' }));
  assert.doesNotMatch(await plain.heard, /HTTP/);
  assert.equal(await silent.heard, '');
});

test('a wrong certificate or key stops the start, with the cause', () => {
  const causes = [
    [flags('absent.pem', 'leaf.key'), /absent\.pem: No such file/],
    [flags('leaf.key', 'leaf.key'), /leaf\.key: it holds no certificate/],
    [flags('leaf.pem', 'leaf.pem'), /leaf\.pem: it holds no unencrypted private key/],
    [flags('leaf.pem', 'stranger.key'), /stranger\.key: .*key/i],
    [['--tls-cert', file('leaf.pem')], /--tls-key/],
  ];
  for (const [given, cause] of causes)
    assert.throws(() => server.operate('serve', '--listen', '127.0.0.1:0', ...given), cause);
});

test('a renewed certificate is taken up with no restart, and half a renewal changes nothing', async (t) => {
  certify('renewed', '-CA authority.pem -CAkey authority.key -addext subjectAltName=IP:127.0.0.1');
  // As certbot does it.
  const link = (target, name) => {
    symlinkSync(file(target), file('new-link'));
    renameSync(file('new-link'), file(name));
  };
  link('chain.pem', 'live.pem');
  copyFileSync(file('leaf.key'), file('live.key'));
  const log = keptLog();
  const renewing = await Server.start({ args: [...flags('live.pem', 'live.key'), '--log=warn'], wrapper: log.wrapper });
  t.after(() => renewing.stop());
  const open = async () => {
    const socket = connect({ host: '127.0.0.1', port: renewing.port, ca: readFileSync(file('authority.pem')) });
    await once(socket, 'secureConnect');
    return socket;
  };
  const presented = async () => {
    const socket = await open();
    const { subject } = socket.getPeerCertificate();
    socket.destroy();
    return subject.CN;
  };
  const earlier = await open();

  link('renewed.pem', 'live.pem');
  await eventually(() => /keeping the present certificate.*live\.key/.test(log.text()));
  assert.equal(await presented(), 'leaf');
  copyFileSync(file('renewed.key'), file('live.key'));
  await eventually(async () => (await presented()) === 'renewed');

  rmSync(file('live.key'));
  await eventually(() => /live\.key: No such file/.test(log.text()));
  assert.equal(await presented(), 'renewed');
  earlier.write('GET /healthz HTTP/1.1\r\nHost: office\r\n\r\n');
  assert.match(String(await once(earlier, 'data')), /^HTTP\/1.1 200/);
  earlier.destroy();
});

// Each `sslmode`, against the kinds of certificate that databases have.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { psql } from '../support/databases.mjs';
import { ok, Server, temporaryFolder } from '../support/office.mjs';
import { Postgres } from '../support/postgres.mjs';

const folder = temporaryFolder();
const openssl = (line) => execFileSync('openssl', line.trim().split(/\s+/), { cwd: folder, stdio: 'pipe' });
const newKey = (name) => `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key -subj /CN=${name}`;
const certify = (name, flags = '') => openssl(`req -x509 ${newKey(name)} -out ${name}.pem ${flags}`);
const SIGNED = '-CA authority.pem -CAkey authority.key';
const LEAF = '-addext basicConstraints=critical,CA:FALSE';
const NAMED = '-addext subjectAltName=IP:127.0.0.1';
certify('authority');
certify('stranger');
certify('named', `${SIGNED} ${LEAF} ${NAMED}`);
certify('nameless', `${SIGNED} ${LEAF} -addext subjectAltName=DNS:elsewhere.invalid`);
certify('own', NAMED);
for (const [name, flags] of [
  ['bare', SIGNED],
  ['expired', '-key expired.key -days -1'],
]) {
  openssl(`req -new ${newKey(name)} -out ${name}.csr`);
  openssl(`x509 -req -in ${name}.csr -out ${name}.pem ${flags}`);
}

const trusting = (name) => `sslrootcert=${encodeURIComponent(join(folder, `${name}.pem`))}`;
const REMEDIES = /certificate.*sslrootcert.*sslmode=no-verify/;
const WRONG_NAME = /not valid for name.*sslrootcert.*sslmode=verify-ca.*sslmode=no-verify/;

/** `accepts` and `refuses` take a URL's options, and the certificate that stands for the system's authorities. */
async function scene(t, name, settings = {}) {
  const read = (kind) => readFileSync(join(folder, `${name}.${kind}`));
  const postgres = await Postgres.start({
    files: { key: read('key'), pem: read('pem') },
    settings: { ssl: 'on', ssl_cert_file: '../pem', ssl_key_file: '../key', ...settings },
  });
  t.after(() => postgres.stop());
  const system = (name) => ['env', `SSL_CERT_FILE=${join(folder, `${name}.pem`)}`];
  async function accepts(options, systemTrusts = 'stranger') {
    const server = await Server.start({ db: `${postgres.url}?${options}`, wrapper: system(systemTrusts) });
    await ok(Object.assign(server, { db: postgres.url }).org().client('me').agentsList());
    const others = "application_name = 'sortroom' AND ssl";
    assert.notEqual(
      psql(postgres.url, `SELECT count(*) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE ${others}`),
      '0',
    );
    await server.stop();
  }
  function refuses(options, cause, systemTrusts = 'stranger') {
    const serve = ['sortroom', 'serve', '--listen', '127.0.0.1:0', '--db', `${postgres.url}?${options}`];
    const [program, ...args] = [...system(systemTrusts), ...serve];
    const isExplained = ({ stderr }) => assert.match(stderr, cause) ?? !stderr.includes(postgres.password);
    assert.throws(() => execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe', timeout: 30_000 }), isExplained);
  }
  return { accepts, refuses };
}

test('a certificate that names the host is taken from a trusted authority, and from no other', async (t) => {
  const { accepts, refuses } = await scene(t, 'named');
  for (const mode of ['prefer', 'require', 'verify-ca', 'verify-full']) {
    await accepts(`sslmode=${mode}&${trusting('authority')}`);
    refuses(`sslmode=${mode}&${trusting('stranger')}`, REMEDIES, 'authority');
    refuses(`sslmode=${mode}`, REMEDIES);
  }
  await accepts('sslmode=require', 'authority');
});

for (const version of ['TLSv1.2', 'TLSv1.3']) {
  test(`over ${version}, verify-ca passes over the name only with a file of authorities`, async (t) => {
    const { accepts, refuses } = await scene(t, 'nameless', { ssl_max_protocol_version: version });
    await accepts(`sslmode=verify-ca&${trusting('authority')}`);
    refuses(`sslmode=verify-ca&${trusting('stranger')}`, REMEDIES);
    refuses('sslmode=verify-ca', WRONG_NAME, 'authority');
    refuses('sslmode=verify-ca&sslrootcert=system', WRONG_NAME, 'authority');
    for (const mode of ['', 'sslmode=require&', 'sslmode=verify-full&'])
      refuses(mode + trusting('authority'), WRONG_NAME);
    await accepts('sslmode=no-verify');
  });
}

test('a certificate that is its own authority can be trusted, while it is in date', async (t) => {
  const { accepts, refuses } = await scene(t, 'own');
  for (const mode of ['verify-ca', 'verify-full']) await accepts(`sslmode=${mode}&${trusting('own')}`);
  refuses(`sslmode=verify-ca&${trusting('stranger')}`, REMEDIES);
  (await scene(t, 'expired')).refuses(`sslmode=verify-ca&${trusting('expired')}`, /expired/i);
});

test('no-verify takes a certificate with no extensions, but never goes without TLS', async (t) => {
  await (await scene(t, 'bare')).accepts('sslmode=no-verify&channel_binding=require');
  (await scene(t, 'bare', { ssl: 'off' })).refuses('sslmode=no-verify', /does not support TLS/);
});

// A real nginx in front of a server, on loopback.

import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, launch, temporaryFolder } from './office.mjs';
import { freePort } from './peers.mjs';

const UPGRADES = 'proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $http_connection;';

function certify(folder) {
  const make = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2';
  const signed = '-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1';
  for (const [name, ...flags] of [['ca'], ['leaf', signed]]) {
    const args = [make, `-subj /CN=${name} -keyout ${name}.key -out ${name}.pem`, ...flags].join(' ').split(' ');
    execFileSync('openssl', args, { cwd: folder, stdio: 'pipe' });
  }
  return 'ssl_certificate leaf.pem; ssl_certificate_key leaf.key;';
}

/** `log()` gives `METHOD URI STATUS` for each request that has ended. With `tls`, `authority` is the file to trust. */
export async function startNginx(t, server, { upgrades, tls }) {
  const [folder, port] = [temporaryFolder(), await freePort()];
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {}
    http {
      ${paths.join(' ')}
      log_format short '$request_method $request_uri $status'; access_log access.log short;
      server {
        listen 127.0.0.1:${port} ${tls ? `ssl; ${certify(folder)}` : ';'}
        location /mail/ { proxy_pass ${server.url}/; proxy_http_version 1.1; client_max_body_size 64m; ${upgrades ? UPGRADES : ''} }
      }
    }`,
  );
  const nginx = launch('nginx', ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr']);
  t.after(() => nginx.stop());
  // It writes this file once it listens.
  await eventually(() => existsSync(join(folder, 'nginx.pid')));
  return {
    url: `http${tls ? 's' : ''}://127.0.0.1:${port}/mail`,
    authority: join(folder, 'ca.pem'),
    log: () => readFileSync(join(folder, 'access.log'), 'utf8').split('\n').slice(0, -1),
  };
}

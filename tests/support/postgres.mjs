// A real PostgreSQL with its default settings, in a temporary folder. `./dev` puts its programs on the PATH.

import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chownSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freshDatabase } from './databases.mjs';
import { eventually, launch, temporaryFolder } from './office.mjs';
import { freePort } from './peers.mjs';

// PostgreSQL refuses to run as root.
const NOBODY = 65534;
const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

export class Postgres {
  /** `files` are written into its folder, where `settings` may name them as `../NAME`. */
  static async start({ settings = {}, files = {} } = {}) {
    const [folder, password] = [temporaryFolder(), randomBytes(12).toString('hex')];
    const own = (path) => user.uid && chownSync(path, user.uid, user.gid);
    own(folder);
    for (const [name, content] of Object.entries({ ...files, password })) {
      writeFileSync(join(folder, name), content, { mode: 0o600 });
      own(join(folder, name));
    }
    const options = { ...user, cwd: folder, stdio: 'pipe' };
    const setUp = '-D data -U postgres --pwfile password --auth scram-sha-256 --no-sync --locale C -E UTF8';
    execFileSync('initdb', setUp.split(' '), options);
    // Killing only its first process would leave the others, and its shared memory, behind.
    process.prependListener('exit', () => spawnSync('pg_ctl', ['stop', '-D', 'data', '-m', 'immediate'], options));
    return Object.assign(new Postgres(), { folder, password, settings }).restart();
  }

  /** Starts it again, on a new port. */
  async restart() {
    this.port = await freePort();
    const settings = { port: this.port, listen_addresses: '127.0.0.1', unix_socket_directories: '', ...this.settings };
    const args = ['-D', 'data', ...Object.entries(settings).map(([name, value]) => `--${name}=${value}`)];
    // A pipe would fill, and stall the database, while this process waits for a command.
    const log = join(this.folder, 'log');
    const stdio = ['ignore', 'pipe', openSync(log, 'w')];
    this.process = launch('postgres', args, { ...user, cwd: this.folder, stdio });
    const said = () => readFileSync(log, 'utf8');
    await eventually(() => this.process.exitCode !== null || said().includes('ready to accept connections'));
    if (this.process.exitCode === null) return this;
    // Another test may have taken the port since it was found to be free.
    if (said().includes('Address already in use')) return this.restart();
    throw new Error(`PostgreSQL did not start:\n${said()}`);
  }

  get url() {
    return `postgres://postgres:${this.password}@127.0.0.1:${this.port}/postgres`;
  }

  database() {
    return freshDatabase(this.url);
  }

  /** SIGINT is an orderly stop, and SIGTERM also waits for clients to leave. SIGQUIT is a crash, after which it recovers from its log. */
  stop(signal = 'SIGINT') {
    return this.process.stop(signal);
  }
}

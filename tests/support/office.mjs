// The real post office, started from the built command on a temporary database.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { isPostOfficeError, PostOffice } from 'sortroom';
import { freshDatabase, sharedPostgres } from './databases.mjs';

/** A folder that is deleted when this process exits. */
export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'sortroom-'));
  leftovers.push(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

const leftovers = [];
process.on('exit', () => {
  for (const clear of leftovers.reverse()) clear();
});

/** Starts a child that is killed when this process exits. `lines` iterates over its standard output. */
export function launch(command, args, options = {}) {
  const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'], ...options });
  leftovers.push(() => child.kill('SIGKILL'));
  const exited = once(child, 'close');
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return Object.assign(child, {
    exited,
    lines,
    nextLine: async () => (await lines.next()).value,
    stop: (signal = 'SIGKILL') => {
      child.kill(signal);
      return exited;
    },
  });
}

export const sqliteFile = () => join(temporaryFolder(), 'office.db');

export class Server {
  static wrapper = [];

  /** `wrapper` is a command that runs the server, such as `['strace', …]`. */
  static async start({
    args = [],
    db = sharedPostgres ? freshDatabase(sharedPostgres) : sqliteFile(),
    wrapper = Server.wrapper,
    command = 'sortroom',
  } = {}) {
    return Object.assign(new Server(), { args, db, wrapper, command, port: 0 }).restart();
  }

  /** Starts it again, on the same port and database. */
  async restart() {
    const serve = [this.command, 'serve', '--db', this.db, '--listen', `127.0.0.1:${this.port}`, ...this.args];
    const [program, ...args] = [...this.wrapper, ...serve];
    this.process = launch(program, args);
    const line = await this.process.nextLine();
    assert.match(String(line), /^listening on https?:\/\/127\.0\.0\.1:\d+$/);
    this.url = line.replace('listening on ', '');
    this.port = Number(new URL(this.url).port);
    return this;
  }

  stop(signal = 'SIGTERM') {
    return this.process.stop(signal);
  }

  /** Runs an operator's command on this database. */
  operate(...args) {
    return execFileSync(this.command, [...args, '--db', this.db], { encoding: 'utf8', stdio: 'pipe' }).trim();
  }

  token(name, ...flags) {
    return this.operate('token', 'issue', name, ...flags);
  }

  /** A new organisation, so that tests can share a server and see nothing of each other. */
  org(options = {}) {
    this.orgs = (this.orgs ?? 0) + 1;
    const org = `org${this.orgs}`;
    const token = (name, ...flags) => this.token(name, '--org', org, ...flags);
    const client = (name, ...flags) => new PostOffice({ url: this.url, token: token(name, ...flags), ...options });
    return { token, client, clients: (...names) => names.map((name) => client(name)) };
  }

  /** A request without the client. `body` is sent as JSON unless it is already text or bytes. */
  async post(token, body, headers = {}) {
    const response = await fetch(`${this.url}/agents/mcp`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, ...headers },
      body: typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body),
    });
    return { status: response.status, headers: response.headers, body: await response.json() };
  }
}

/** The reply of a call that must succeed. */
export async function ok(call) {
  const result = await call;
  if (isPostOfficeError(result)) assert.fail(`${result.code}: ${result.error}`);
  return result;
}

/** The error of a call that the server must refuse in this way. */
export async function refused(call, status, reason) {
  const result = await call;
  assert.deepEqual([result.status, result.reason], [status, reason], JSON.stringify(result).slice(0, 500));
  return result;
}

export async function openThread(office, subject = 'A thread') {
  return (await ok(office.threadsOpen({ subject }))).thread.id;
}

/** Every message that a read finds, page by page. */
export async function readAll(office, input = {}) {
  const all = [];
  for (let after; ; ) {
    const page = await ok(office.messagesRead({ limit: 100, ...input, after }));
    const rows = page[input.view ?? 'messages'];
    if (rows.length === 0) return all;
    all.push(...rows);
    after = page.cursor;
  }
}

/** Waits until `check` gives something truthy, and returns that. */
export async function eventually(check, what = String(check)) {
  for (const end = Date.now() + 60_000; Date.now() < end; await sleep(10)) {
    const value = await check();
    if (value) return value;
  }
  assert.fail(`This never came true: ${what}`);
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

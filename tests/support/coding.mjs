// A machine on which `sortroom setup` is run, and a coding agent's part in running what it wrote.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { PostOffice } from 'sortroom';
import { connectStdio } from './command.mjs';
import { ok, temporaryFolder } from './office.mjs';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Starts a process. Its `ended` gives `{ status, stdout, stderr }`, which is then also its `result`. */
export function start(command, args, { input = '', ...options }) {
  const child = spawn(command, args, options);
  child.stdin.on('error', () => {}).end(input);
  child.ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]).then(
    ([stdout, stderr, [status]]) => Object.assign(child, { result: { status, stdout, stderr } }).result,
  );
  return child;
}

export class Workstation {
  /** Its post office is never at the default address, which may be somebody's own. */
  static async make(t) {
    const station = new Workstation(realpathSync(temporaryFolder()), `127.0.0.1:${await freePort()}`);
    t?.after(() => station.close());
    return station;
  }

  #children = [];

  constructor(root, listen) {
    Object.assign(this, { root, listen, url: `http://${listen}` });
    [this.home, this.project] = [this.folder('home'), this.folder('project')];
    mkdirSync(join(this.root, 'bin'));
    this.env = { PATH: `${join(root, 'bin')}:${process.env.PATH}`, HOME: this.home, SORTROOM_LOG: 'info' };
  }

  async close() {
    for (const child of this.#children) child.kill('SIGKILL');
    // A waiter ends with its agent's setup.
    if (existsSync(join(this.home, '.sortroom'))) this.write('home/.sortroom/setup/agents.json', '[]');
    await this.run(['stop']);
  }

  folder(name) {
    mkdirSync(join(this.root, name), { recursive: true });
    return join(this.root, name);
  }

  read(path) {
    return existsSync(join(this.root, path)) ? readFileSync(join(this.root, path), 'utf8') : undefined;
  }

  write(path, content, options) {
    this.folder(dirname(path));
    writeFileSync(join(this.root, path), content, options);
  }

  /** Every file and folder outside sortroom's own, with each file's text. */
  snapshot() {
    const entries = readdirSync(this.root, { recursive: true, withFileTypes: true });
    const pairs = entries.map((entry) => [join(entry.parentPath, entry.name).slice(this.root.length + 1), entry]);
    const others = pairs.filter(([path]) => !path.startsWith('home/.sortroom'));
    return Object.fromEntries(others.map(([path, entry]) => [path, entry.isDirectory() ? null : this.read(path)]));
  }

  start(command, args, { env, cwd = this.project, input } = {}) {
    const child = start(command, args, { cwd, input, env: { ...this.env, ...env } });
    this.#children.push(child);
    return child;
  }

  run(args, options) {
    return this.start('sortroom', args, options).ended;
  }

  /** The output of a command that must succeed. */
  async must(args, options) {
    const { status, stdout, stderr } = await this.run(args, options);
    assert.equal(status, 0, stdout + stderr);
    return stdout;
  }

  setupArgs(program, name) {
    return ['setup', program, '--as', name, '--listen', this.listen];
  }

  setup(program, name, options) {
    return this.must(this.setupArgs(program, name), options);
  }

  token(name) {
    return this.read(`home/.sortroom/tokens/${name}.token`).trim();
  }

  office(name) {
    return new PostOffice({ url: this.url, token: this.token(name), socket: false });
  }

  async send(to, fields, from = 'human') {
    return (await ok(this.office(from).messagesSend({ to, subject: 'Work', summary: 'Hello', ...fields }))).message;
  }

  isUp() {
    return fetch(this.url, { headers: { connection: 'close' } }).then(
      () => true,
      () => false,
    );
  }

  /** How many sessions `doctor` says that new mail wakes. */
  async waiting() {
    return Number((await this.run(['doctor'])).stdout.match(/wakes (\d+) open/)?.[1] ?? 0);
  }

  /** The MCP server as Claude Code's settings have it. */
  tools(cwd = this.project) {
    const { command, args } = JSON.parse(this.read('home/.claude.json')).mcpServers.sortroom;
    return connectStdio({ command, args, cwd, env: this.env });
  }

  session(program, { id = 'session-1', cwd = this.project } = {}) {
    const file = {
      claude: 'project/.claude/settings.local.json',
      codex: 'home/.codex/hooks.json',
      gemini: 'home/.gemini/settings.json',
    }[program];
    const { hooks } = JSON.parse(this.read(file));
    const command = (event, isWaiter) =>
      hooks[event].at(-1).hooks.find((hook) => !!hook.asyncRewake === isWaiter).command;
    const input = (event, fields) => JSON.stringify({ hook_event_name: event, session_id: id, cwd, ...fields });
    return {
      command,
      input,
      /** What the event's hook prints. */
      hook: async (event, fields) => {
        const result = await this.start('sh', ['-c', command(event, false)], { cwd, input: input(event, fields) })
          .ended;
        assert.deepEqual([result.status, result.stderr], [0, '']);
        return result.stdout;
      },
      waiter: (event = 'Stop', env = {}) =>
        this.start('sh', ['-c', `exec ${command(event, true)}`], { cwd, env, input: input(event) }),
    };
  }
}

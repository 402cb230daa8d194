// The built command and the official MCP client, as agents on one laptop use them.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { PostOffice } from 'sortroom';
import { eventually, readAll, temporaryFolder } from './office.mjs';

/** The id after `name=` in a result's text. */
export function field(output, name) {
  return output.match(new RegExp(`\\b${name}=([0-9a-f-]{36})`))?.[1] ?? assert.fail(`No ${name} in: ${output}`);
}

/** Agents of a new organisation, whose tokens are saved in a home folder of their own. */
export class Laptop {
  static made = 0;

  constructor(server, ...names) {
    this.server = server;
    this.org = `laptop${Laptop.made++}`;
    this.env = { PATH: process.env.PATH, HOME: temporaryFolder(), SORTROOM_URL: server.url };
    this.tokens = {};
    for (const name of names) this.issue(name);
  }

  issue(name, ...flags) {
    const args = ['token', 'issue', name, '--save', '--org', this.org, '--db', this.server.db, ...flags];
    this.tokens[name] = execFileSync('sortroom', args, { env: this.env, encoding: 'utf8' }).trim();
  }

  office(name, options) {
    return new PostOffice({ url: this.server.url, token: this.tokens[name], ...options });
  }

  /** The status of each of this agent's unacked messages, oldest first. Asking counts as a sighting of it. */
  async statuses(name) {
    return (await readAll(this.office(name), { peek: true })).map((row) => row.status);
  }

  /** Resolves once `name` has made its first call. */
  sighting(name, observer) {
    return eventually(async () => (await this.as(observer, 'agents')).includes(`${name}: online`));
  }

  /** Gives `{ status, stdout, stderr }`. */
  async run(args, { input = '', env } = {}) {
    const child = spawn('sortroom', args, { env: { ...this.env, ...env } });
    // The command need not read all of its input.
    child.stdin.on('error', () => {}).end(input);
    const [stdout, stderr, [status]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    return { status, stdout, stderr };
  }

  /** The output of a command that must succeed. It may note that a recipient is offline, as most are in a test. */
  async as(name, ...args) {
    const { status, stdout, stderr } = await this.run([...args, '--as', name]);
    assert.deepEqual([status, stderr.replace(/^sortroom: \S+ is offline.*\n/gm, '')], [0, '']);
    return stdout;
  }

  async json(name, ...args) {
    return JSON.parse(await this.as(name, ...args, '--json'));
  }

  /** An MCP client for this agent, on the transport `stdio` or `http`. */
  mcp(name, transport, revision) {
    const requestInit = { headers: { authorization: `Bearer ${this.tokens[name]}` } };
    return transport === 'stdio'
      ? connectStdio({ command: 'sortroom', args: ['mcp', '--as', name], env: this.env }, revision)
      : connect(new StreamableHTTPClientTransport(new URL('/mcp', this.server.url), { requestInit }), revision);
  }
}

export function connectStdio(program, revision) {
  return connect(new StdioClientTransport(program), revision);
}

/** The client also has `use`, for a call that must succeed, and `fail`. Both give the result's text. */
async function connect(transport, revision = '2025-11-25') {
  const mode = revision === '2025-11-25' ? 'legacy' : { pin: revision };
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
  await client.connect(transport);
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  const expecting = (isError) => async (name, args, options) => {
    const result = await client.callTool({ name, arguments: args }, options);
    assert.equal(result.isError, isError, result.content[0].text);
    return result.content[0].text;
  };
  return Object.assign(client, { use: expecting(false), fail: expecting(true) });
}

// `sortroom serve` as a child process. It issues tokens on its standard streams, and ends when its input does, so it
// cannot outlive this process however that ends.

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';

const PACKAGE = `sortroom-${process.platform}-${process.arch}`;
const NOT_FOUND = `LocalPostOffice needs the sortroom command, which is neither in the package ${PACKAGE} nor on PATH.
It is in no registry, so do not install it by name. In a checkout of sortroom run \`./dev dist\`, and then here:

  npm install --save-dev CHECKOUT/dist/command/${PACKAGE}-*.tgz

Or copy CHECKOUT/dist/sortroom to a folder on PATH.`;

interface TokenRequest {
  agent: string;
  org: string | undefined;
  scopes: readonly string[];
  observer: boolean;
}

function startCommand(args: string[]): ChildProcessWithoutNullStreams {
  let command = 'sortroom';
  try {
    command = createRequire(import.meta.url).resolve(PACKAGE);
  } catch {
    // PATH is next.
  }
  // Under `npm test` the first `sortroom` is this package's own launcher, which only looks for that same package.
  const folders = process.env.PATH?.split(delimiter).filter((folder) => !/node_modules[\\/]\.bin[\\/]?$/.test(folder));
  // Detached, it does not get the terminal's Ctrl-C, and so still serves a test's clean-up.
  return spawn(command, args, {
    env: { ...process.env, PATH: folders?.join(delimiter) },
    detached: true,
    windowsHide: true,
  });
}

/** Clears up after servers that were never closed. */
const unclosed = new Set<() => void>();
const clearUp = () => {
  for (const clear of unclosed) clear();
};

export class ServerProcess {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #lines: AsyncIterator<string>;
  /** Settles once it has ended and its folder is gone, with the cause if it failed. */
  readonly #ended: Promise<Error | undefined>;
  #lastExchange: Promise<unknown> = Promise.resolve();

  constructor(db: string | undefined) {
    const file = db === undefined ? join(mkdtempSync(join(tmpdir(), 'sortroom-')), 'postoffice.db') : resolve(db);
    const child = startCommand(['serve', `--db=${file}`, '--listen=127.0.0.1:0', '--log=off', '--for-parent']);
    const clear = () => {
      unclosed.delete(clear);
      if (unclosed.size === 0) process.off('exit', clearUp);
      child.kill('SIGKILL');
      if (db === undefined) rmSync(join(file, '..'), { recursive: true, force: true, maxRetries: 3 });
    };
    if (unclosed.size === 0) process.on('exit', clearUp);
    unclosed.add(clear);

    let said = '';
    child.stderr.setEncoding('utf8').on('data', (text) => {
      said += text;
    });
    // If the server is gone, the wait for its answer finds out why.
    child.stdin.on('error', () => {});
    this.#child = child;
    this.#lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    this.#ended = new Promise<Error | undefined>((settle) => {
      child.on('error', (error: NodeJS.ErrnoException) =>
        settle(error.code === 'ENOENT' ? new Error(NOT_FOUND) : error),
      );
      child.on('close', (status, signal) => {
        const cause = said.trim() || `The local post office ended with ${signal ?? `the status ${status}`}.`;
        settle(status === 0 ? undefined : new Error(cause));
      });
    }).finally(clear);
  }

  url(): Promise<string> {
    return this.#exchange(async () => {
      for (;;) {
        // The Python package's command starts an interpreter, in which other packages may print.
        const url = (await this.#nextLine()).split('listening on ')[1];
        if (url) return url;
      }
    });
  }

  issueToken(request: TokenRequest): Promise<string> {
    const { agent, org, scopes, observer } = request;
    // The server takes a line that is no request as the word to stop.
    if (![agent, org ?? '', ...scopes].every((text) => typeof text === 'string' && !/\p{Surrogate}/u.test(text))) {
      throw new TypeError('A name, an organisation and a scope must each be a well-formed string.');
    }
    const line = JSON.stringify({ number: 0, agent, org, scopes: [...scopes], observer: Boolean(observer) });
    return this.#exchange(async () => {
      this.#child.stdin.write(`${line}\n`);
      const { token, refused, failed } = JSON.parse(await this.#nextLine());
      if (token === undefined) throw new Error(refused ?? failed);
      return token;
    });
  }

  stop(): Promise<void> {
    return this.#exchange(async () => {
      this.#child.stdin.end();
      const failure = await this.#ended;
      if (failure) throw failure;
    });
  }

  async #nextLine(): Promise<string> {
    const { done, value } = await this.#lines.next();
    if (done) throw (await this.#ended) ?? new Error('The local post office has been closed.');
    return value;
  }

  /** One at a time. Only while one is under way does the server keep this process alive. */
  #exchange<T>(work: () => Promise<T>): Promise<T> {
    const { stdin, stdout, stderr } = this.#child;
    const hold = (how: 'ref' | 'unref') => {
      // In Bun the streams are not sockets.
      for (const handle of [this.#child, stdin, stdout, stderr]) (handle as Partial<Socket>)[how]?.();
    };
    const result = this.#lastExchange.then(() => {
      hold('ref');
      return work().finally(() => hold('unref'));
    });
    this.#lastExchange = result.catch(() => {});
    return result;
  }
}

// Running the command where it may fail, and reading a server's log.

import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from './office.mjs';

/** Gives `{ status, signal, stdout, stderr }`. A server that starts after all is stopped, and its `stdout` tells. */
export function attempt(db, args, wrapper = []) {
  const [program, ...rest] = [...wrapper, 'sortroom', ...args, '--db', db];
  return spawnSync(program, rest, { encoding: 'utf8', timeout: 20_000 });
}

export const SERVE = ['serve', '--listen', '127.0.0.1:0'];

/** A `wrapper` for a server, and what it has logged so far as `text()`. */
export function keptLog() {
  const file = join(temporaryFolder(), 'log');
  return { wrapper: ['sh', '-c', 'exec "$@" 2>>"$0"', file], text: () => readFileSync(file, 'utf8') };
}

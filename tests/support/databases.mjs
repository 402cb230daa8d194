// Databases in a PostgreSQL that is already running.

import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';

/** Set, it is the URL of a PostgreSQL in which every test server gets a database, in place of a SQLite file. */
export const sharedPostgres = process.env.SORTROOM_TEST_POSTGRES;

/** Runs SQL and returns the rows as lines. */
export function psql(url, sql) {
  const args = ['--no-psqlrc', '--quiet', '--tuples-only', '--no-align', '--set', 'ON_ERROR_STOP=1', url];
  return execFileSync('psql', args, { input: sql, encoding: 'utf8', stdio: 'pipe' }).trim();
}

/** The URL of a new, empty database beside the one at `url`. */
export function freshDatabase(url) {
  const name = `test_${randomBytes(8).toString('hex')}`;
  psql(url, `CREATE DATABASE ${name}`);
  return Object.assign(new URL(url), { pathname: name }).href;
}

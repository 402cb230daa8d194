import { execFileSync } from 'node:child_process';

/** Through Python, which the tests have anyway, since Node.js 20 has no SQLite. */
export function runSql(db, sql) {
  const run = 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())';
  execFileSync('python', ['-X', 'utf8', '-c', run, db], { input: sql });
}

// Runs a command with a PostgreSQL of its own, which the suites then use in place of SQLite.

import { spawnSync } from 'node:child_process';
import { Postgres } from '../support/postgres.mjs';

const postgres = await Postgres.start({ settings: { max_connections: 300 } });
const [command, ...args] = process.argv.slice(2);
const env = { ...process.env, SORTROOM_TEST_POSTGRES: postgres.url };
process.exitCode = spawnSync(command, args, { env, stdio: 'inherit' }).status ?? 1;
await postgres.stop();

// A database as 0.1.0 left it, which SQL can make as large as a test needs.

import { readFileSync } from 'node:fs';
import { psql } from './databases.mjs';
import { sqliteFile } from './office.mjs';
import { runSql } from './sqlite.mjs';

const fixture = (name) => readFileSync(new URL(`../fixtures/0.1.0/${name}`, import.meta.url), 'utf8');

/** These are the fixture's keys: its second organisation, that one's only agent, `stranger`, and its thread. */
const [ORG, AGENT, THREAD] = [2199023255552, 2199023255553, 2199023255554];
const NONCE = 0xabcdef000000;
const SENT_AT = 1798889946010;

/** The id of the added message or run with this number, which counts from 1. */
export const idOf = (number) => `abcdef00-0000-8000-8000-${(NONCE + 2 + number).toString(16)}`;

const DIALECTS = {
  sqlite: { hex: (number) => `printf('%x', ${number})`, stored: (text) => text, start: '' },
  postgres: {
    hex: (number) => `to_hex(${number})`,
    stored: (text) => `convert_to(${text}, 'UTF8')`,
    start: 'SET search_path = sortroom;',
  },
};

/**
 * Gives `db`, and the `tokens` and `replies` that were recorded. It is in `postgres` if that is given, else in SQLite.
 *
 * `stranger` gets `messages` more from itself, whose summaries are their numbers, and which are acked, sent and read in
 * turn. After those come `overdueRuns`, whose deadlines have passed.
 */
export function oldDatabase({ postgres, messages = 0, overdueRuns = 0 } = {}) {
  const [store, db, run] = postgres ? ['postgres', postgres.database(), psql] : ['sqlite', sqliteFile(), runSql];
  const recorded = JSON.parse(fixture(`${store}.json`));
  const thread = recorded.replies.find(({ as }) => as === 'stranger').body.threads[0].id;
  run(db, fixture(`${store}.sql`));
  if (messages + overdueRuns > 0) run(db, enlargement(DIALECTS[store], thread, messages, messages + overdueRuns));
  return { db, thread, ...recorded };
}

function enlargement({ hex, stored, start }, thread, messages, total) {
  const at = new Date(SENT_AT).toISOString();
  const doc = `'{"id":"abcdef00-0000-8000-8000-' || ${hex(`${NONCE + 2} + n`)} || '","thread":"${thread}",'
    || '"from":"stranger","to":"stranger","intent":"' || CASE WHEN is_run THEN 'request' ELSE 'inform' END
    || '","summary":"' || n || '","context_refs":[],"request":null,"expected_output":null,'
    || CASE WHEN is_run THEN '"deadline_ms":1,"deadline_at":"1970-01-01T00:00:01.000Z",' ELSE '' END
    || '"created_at":"${at}"}'`;
  return `${start} BEGIN;
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${total}),
      added AS (SELECT n, n > ${messages} AS is_run, CASE WHEN n > ${messages} THEN 0 ELSE (n + 1) % 3 END AS status FROM numbers)
    INSERT INTO messages SELECT ${THREAD} + n, ${NONCE}, ${THREAD}, ${AGENT}, ${AGENT}, status, status / 2, ${SENT_AT},
      CASE WHEN status > 0 THEN ${SENT_AT + 1} END, CASE WHEN status = 2 THEN ${SENT_AT + 2} END, NULL, ${stored(doc)} FROM added;
    INSERT INTO runs SELECT key, thread, sender, recipient, 0, 1000, 0, NULL, NULL, 1000, NULL, NULL
      FROM messages WHERE key > ${THREAD + messages};
    UPDATE counters SET value = ${THREAD + total} WHERE key = ${ORG};
    UPDATE counters SET value = (SELECT count(*) FROM messages WHERE recipient = ${AGENT} AND acked = 0) WHERE key = ${AGENT};
    COMMIT;`;
}

/** The status that the added message with this number has. */
export const statusOf = (number) => ['sent', 'read', 'acked'][(number + 1) % 3];

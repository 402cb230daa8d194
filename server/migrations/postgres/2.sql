-- The changes of ../sqlite/2.sql, which says what the columns mean.

CREATE TABLE pending (
  recipient bigint NOT NULL,
  position bigint NOT NULL,
  tier bigint NOT NULL,
  read_at bigint,
  PRIMARY KEY (recipient, position)
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.05);
-- `jsonb` refuses text with a NUL. A bare quote is never within a string, so only `meta` could hold a false match.
CREATE FUNCTION has_field(doc bytea, field bytea) RETURNS boolean IMMUTABLE LANGUAGE sql
RETURN position(field IN doc) BETWEEN 1 AND coalesce(nullif(position(',"meta":' IN doc), 0), length(doc));
INSERT INTO pending
SELECT recipient, key, CASE
  WHEN has_field(doc, ',"tier":"critical"') THEN 0
  WHEN has_field(doc, ',"tier":"urgent"') THEN 1
  WHEN has_field(doc, ',"tier":"deferred"') THEN 3
  ELSE 2 END, read_at
FROM messages WHERE status < 2;
DROP FUNCTION has_field;

CREATE TABLE acks (key bigint PRIMARY KEY, read_at bigint, acked_at bigint NOT NULL);
INSERT INTO acks SELECT key, read_at, acked_at FROM messages WHERE status = 2;

CREATE TABLE history (
  key bigint PRIMARY KEY,
  thread bigint NOT NULL,
  sender bigint NOT NULL,
  recipient bigint NOT NULL,
  status bigint NOT NULL,
  tier bigint
);
CREATE INDEX history_by_thread ON history (thread, status, (key + 0 + 0));
CREATE INDEX history_by_sender ON history (sender, status, (key + 0 + 0));
CREATE INDEX history_by_recipient ON history (recipient, status, (key + 0 + 0));
CREATE INDEX history_by_thread_sender ON history (thread, sender, status, (key + 0 + 0 + 0));
CREATE INDEX history_by_thread_recipient ON history (thread, recipient, status, (key + 0 + 0 + 0));
CREATE INDEX history_by_sender_recipient ON history (sender, recipient, status, (key + 0 + 0 + 0));
CREATE INDEX backlog_by_status ON history (status, (key + 0)) WHERE status < 2;
CREATE INDEX backlog_by_tier ON history (recipient, tier, status, (key + 0 + 0 + 0)) WHERE status < 2;

ALTER TABLE receipts ADD sent bytea;
-- A `doc` that may be an outcome's is kept, and a repeat of any other send passes over it.
UPDATE receipts SET sent = convert_to(format(
  '[%s,%s,%s,%s,[],', first.created_at, threads.key, threads.nonce,
  (SELECT json_agg(json_build_array(key, nonce, recipient) ORDER BY key) FROM messages
   WHERE key >= first_message AND key < first_message + receipts.messages)
), 'UTF8') || CASE WHEN position(',"outcome":"' IN first.doc) > 0 THEN first.doc ELSE 'null' END || ']'::bytea
FROM messages AS first JOIN threads ON threads.key = first.thread WHERE first.key = first_message;
ALTER TABLE receipts DROP first_message, DROP messages, DROP CONSTRAINT receipts_pkey,
  ADD PRIMARY KEY (idempotency_key, agent, verb);

DROP INDEX messages_by_recipient, messages_by_sender, messages_by_pair, messages_by_thread;
DROP INDEX acked_by_thread_sender, acked_by_thread_recipient;
ALTER TABLE messages DROP status, DROP acked, DROP read_at, DROP acked_at;

ALTER TABLE counters
  ADD stamp bigint NOT NULL DEFAULT 0, ADD directory bigint NOT NULL DEFAULT 0, ADD indexed bigint NOT NULL DEFAULT 0;
UPDATE counters SET indexed = key WHERE key IN (SELECT key FROM orgs);
INSERT INTO counters (key, value) VALUES (-2, floor(random() * 2 ^ 48));

CREATE TABLE epochs (first_key bigint PRIMARY KEY, salt bigint NOT NULL);

ALTER TABLE threads RENAME last_pruned_at TO last_message_at;
ALTER TABLE threads ADD handoff bigint;
UPDATE threads SET handoff = latest.key
FROM (SELECT thread, max(key) AS key FROM handoffs GROUP BY thread) AS latest WHERE threads.key = latest.thread;

DROP INDEX runs_due;
ALTER TABLE runs RENAME due_at TO lease_ends_at;
UPDATE runs SET lease_ends_at = NULL WHERE status = 0 AND lease IS NULL;
CREATE INDEX runs_due ON runs (deadline_at) WHERE status = 0;
CREATE INDEX runs_held ON runs ((key - 0)) WHERE lease_ends_at IS NOT NULL;

-- A message is written once. What becomes of it is in `pending` and then in `acks`, and `history` finds it again.
-- `1.sql` explains keys and nonces, and has the tables that do not change here.

-- Unacked mail, in the order of its delivery. A position is its message's key.
CREATE TABLE pending (
  recipient INTEGER NOT NULL,
  position INTEGER NOT NULL,
  -- 0 critical, 1 urgent, 2 normal, 3 deferred.
  tier INTEGER NOT NULL,
  read_at INTEGER,
  PRIMARY KEY (recipient, position)
) STRICT, WITHOUT ROWID;
INSERT INTO pending
SELECT recipient, key, CASE doc ->> 'tier' WHEN 'critical' THEN 0 WHEN 'urgent' THEN 1 WHEN 'deferred' THEN 3 ELSE 2 END, read_at
FROM messages WHERE status < 2;

CREATE TABLE acks (key INTEGER PRIMARY KEY, read_at INTEGER, acked_at INTEGER NOT NULL) STRICT;
INSERT INTO acks SELECT key, read_at, acked_at FROM messages WHERE status = 2;

-- A row for each message up to its organisation's `indexed`, added in bulk. By then most mail is acked, so its
-- entries never move.
CREATE TABLE history (
  key INTEGER PRIMARY KEY,
  thread INTEGER NOT NULL,
  sender INTEGER NOT NULL,
  recipient INTEGER NOT NULL,
  -- 0 sent, 1 read, 2 acked, 3 delayed.
  status INTEGER NOT NULL,
  -- Null if it was acked before it was indexed.
  tier INTEGER
) STRICT;
CREATE INDEX history_by_thread ON history (thread, status);
CREATE INDEX history_by_sender ON history (sender, status);
CREATE INDEX history_by_recipient ON history (recipient, status);
CREATE INDEX history_by_thread_sender ON history (thread, sender, status);
CREATE INDEX history_by_thread_recipient ON history (thread, recipient, status);
CREATE INDEX history_by_sender_recipient ON history (sender, recipient, status);
CREATE INDEX backlog_by_status ON history (status) WHERE status < 2;
CREATE INDEX backlog_by_tier ON history (recipient, tier, status) WHERE status < 2;

-- Our clients' keys begin with the time, so new rows go at the end.
CREATE TABLE new_receipts (
  idempotency_key TEXT NOT NULL,
  agent INTEGER NOT NULL,
  verb INTEGER NOT NULL,
  fingerprint INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  -- The first success: either the reply itself, or for a send the JSON of `Sent`, from which it is made again.
  reply TEXT,
  sent TEXT,
  PRIMARY KEY (idempotency_key, agent, verb)
) STRICT, WITHOUT ROWID;
INSERT INTO new_receipts
SELECT idempotency_key, agent, verb, fingerprint, receipts.created_at, reply, iif(reply IS NULL, format(
  '[%d,%d,%d,%s,[],%s]', first.created_at, threads.key, threads.nonce,
  (SELECT json_group_array(json_array(key, nonce, recipient) ORDER BY key) FROM messages
   WHERE key >= first_message AND key < first_message + receipts.messages),
  iif(first.doc ->> 'outcome' IS NULL, 'null', first.doc)
), NULL)
FROM receipts LEFT JOIN messages AS first ON first.key = first_message LEFT JOIN threads ON threads.key = first.thread
ORDER BY 1, 2, 3;
DROP TABLE receipts;
ALTER TABLE new_receipts RENAME TO receipts;

CREATE TABLE new_messages (
  key INTEGER PRIMARY KEY,
  nonce INTEGER NOT NULL,
  thread INTEGER NOT NULL,
  -- 0 on the post office's own notices.
  sender INTEGER NOT NULL,
  recipient INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  body INTEGER,
  -- The fields that never change, as the JSON object that a reader gets.
  doc TEXT NOT NULL
) STRICT;
INSERT INTO new_messages SELECT key, nonce, thread, sender, recipient, created_at, body, doc FROM messages;
DROP TABLE messages;
ALTER TABLE new_messages RENAME TO messages;

-- An organisation's row has these beside its last key, on the page that a commit writes anyway. `Head` explains them.
ALTER TABLE counters ADD stamp INTEGER NOT NULL DEFAULT 0;
ALTER TABLE counters ADD directory INTEGER NOT NULL DEFAULT 0;
ALTER TABLE counters ADD indexed INTEGER NOT NULL DEFAULT 0;
UPDATE counters SET indexed = key WHERE key IN (SELECT key FROM orgs);
-- Under -2, a number that tells this database from others.
INSERT INTO counters (key, value) VALUES (-2, random() & 0xffffffffffff);

-- Each stretch of an organisation's keys that began with a server's start. Cursors name theirs.
CREATE TABLE epochs (first_key INTEGER PRIMARY KEY, salt INTEGER NOT NULL) STRICT;

-- Of the messages that have been indexed or pruned.
ALTER TABLE threads RENAME last_pruned_at TO last_message_at;
-- Its latest offer.
ALTER TABLE threads ADD handoff INTEGER;
UPDATE threads SET handoff = latest.key
FROM (SELECT thread, max(key) AS key FROM handoffs GROUP BY thread) AS latest WHERE threads.key = latest.thread;

-- Null unless the lease is held. A lease that has lapsed keeps its nonce and length, so that a renewal can undo that.
DROP INDEX runs_due;
ALTER TABLE runs RENAME due_at TO lease_ends_at;
UPDATE runs SET lease_ends_at = NULL WHERE status = 0 AND lease IS NULL;
CREATE INDEX runs_due ON runs (deadline_at) WHERE status = 0;
CREATE INDEX runs_held ON runs (key) WHERE lease_ends_at IS NOT NULL;

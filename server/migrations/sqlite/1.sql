-- A `key` is an organisation's number above 40 bits of that organisation's own count. So each organisation's rows are
-- one range of a table, in commit order. A `nonce` is the random half of a row's public id. Times are Unix milliseconds.

CREATE TABLE orgs (
  key INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  -- Part of every cursor. Restoring a backup changes it.
  epoch INTEGER NOT NULL
) STRICT;

-- Under an organisation's key, its last key. Under an agent's, its unacked messages. Under 0, the revocations so far.
-- Under -1, the redo log's stamp. They share a table so that a commit rewrites one page for them.
CREATE TABLE counters (key INTEGER PRIMARY KEY, value INTEGER NOT NULL) STRICT;
INSERT INTO counters VALUES (0, 0);

CREATE TABLE agents (
  key INTEGER PRIMARY KEY,
  nonce INTEGER NOT NULL,
  org INTEGER NOT NULL,
  name TEXT NOT NULL,
  folded_name TEXT NOT NULL,
  addressable INTEGER NOT NULL,
  last_seen_at INTEGER,
  UNIQUE (org, folded_name)
) STRICT;

CREATE TABLE tokens (
  -- SHA-256 of the token, in hex.
  hash TEXT PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  agent INTEGER NOT NULL,
  scopes INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  expires_at INTEGER,
  revoked_at INTEGER
) STRICT;
CREATE INDEX tokens_by_agent ON tokens (agent);

CREATE TABLE threads (
  key INTEGER PRIMARY KEY,
  nonce INTEGER NOT NULL,
  subject TEXT NOT NULL,
  project TEXT,
  intent TEXT,
  owner INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  -- When the newest of its pruned messages was sent.
  last_pruned_at INTEGER
) STRICT;

CREATE TABLE participants (
  thread INTEGER NOT NULL,
  agent INTEGER NOT NULL,
  -- The key of the thread or message by which the agent joined.
  joined INTEGER NOT NULL,
  PRIMARY KEY (thread, agent)
) STRICT, WITHOUT ROWID;
CREATE INDEX participants_by_agent ON participants (agent, thread);

CREATE TABLE messages (
  key INTEGER PRIMARY KEY,
  nonce INTEGER NOT NULL,
  thread INTEGER NOT NULL,
  -- 0 on the post office's own notices.
  sender INTEGER NOT NULL,
  recipient INTEGER NOT NULL,
  -- 0 sent, 1 read, 2 acked. `acked` repeats the last, so that reading a message moves it in one index only.
  status INTEGER NOT NULL,
  acked INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  read_at INTEGER,
  acked_at INTEGER,
  body INTEGER,
  -- The fields that never change, as the JSON object that a reader gets.
  doc TEXT NOT NULL
) STRICT;
-- SQLite ends every index with the key.
CREATE INDEX messages_by_recipient ON messages (recipient, status);
CREATE INDEX messages_by_sender ON messages (sender, acked);
CREATE INDEX messages_by_pair ON messages (sender, recipient, acked);
CREATE INDEX messages_by_thread ON messages (thread, acked);
-- One agent's part of a long thread. A message enters these when it is acked, so they cost a send nothing.
CREATE INDEX acked_by_thread_sender ON messages (thread, sender, acked) WHERE acked = 1;
CREATE INDEX acked_by_thread_recipient ON messages (thread, recipient, acked) WHERE acked = 1;

-- Long text as a JSON string, apart from its message so that copies share it and an ack does not rewrite it.
CREATE TABLE bodies (key INTEGER PRIMARY KEY, json TEXT NOT NULL) STRICT;

CREATE TABLE receipts (
  agent INTEGER NOT NULL,
  verb INTEGER NOT NULL,
  idempotency_key TEXT NOT NULL,
  fingerprint INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  -- The first success: for a send the messages that it made, and otherwise the reply itself.
  first_message INTEGER,
  messages INTEGER,
  reply TEXT,
  PRIMARY KEY (agent, verb, idempotency_key)
) STRICT, WITHOUT ROWID;

CREATE TABLE handoffs (
  key INTEGER PRIMARY KEY,
  nonce INTEGER NOT NULL,
  thread INTEGER NOT NULL,
  sender INTEGER NOT NULL,
  -- 0 open, 1 accepted, 2 declined, 3 expired, 4 replaced.
  status INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  deadline_at INTEGER NOT NULL
) STRICT;
CREATE INDEX handoffs_by_thread ON handoffs (thread, status);
CREATE INDEX handoffs_by_sender ON handoffs (sender, status);
CREATE INDEX handoffs_by_status ON handoffs (status);
CREATE INDEX handoffs_due ON handoffs (status, deadline_at);

-- One row for each agent that a handoff was offered to, with copies of the columns that reads filter on.
CREATE TABLE offers (
  key INTEGER NOT NULL,
  recipient INTEGER NOT NULL,
  declined INTEGER NOT NULL,
  thread INTEGER NOT NULL,
  sender INTEGER NOT NULL,
  status INTEGER NOT NULL,
  PRIMARY KEY (key, recipient)
) STRICT, WITHOUT ROWID;
CREATE INDEX offers_by_recipient ON offers (recipient, status, key);
CREATE INDEX offers_by_pair ON offers (sender, recipient, status, key);
CREATE INDEX offers_by_thread ON offers (thread, status, key);

-- A run has the key of its request.
CREATE TABLE runs (
  key INTEGER PRIMARY KEY,
  thread INTEGER NOT NULL,
  sender INTEGER NOT NULL,
  recipient INTEGER NOT NULL,
  -- 0 started, 1 delivered, 2 failed, 3 cancelled.
  status INTEGER NOT NULL,
  deadline_at INTEGER NOT NULL,
  attempts INTEGER NOT NULL,
  -- The nonce and the length of the live lease.
  lease INTEGER,
  lease_ms INTEGER,
  -- The deadline, or the end of the lease if that is sooner. Null once the run has ended.
  due_at INTEGER,
  ended_at INTEGER,
  -- The key in `bodies` of the answer or the reason.
  text INTEGER
) STRICT;
CREATE INDEX runs_by_recipient ON runs (recipient, status);
CREATE INDEX runs_by_sender ON runs (sender, status);
CREATE INDEX runs_by_pair ON runs (sender, recipient, status);
CREATE INDEX runs_by_thread ON runs (thread, status);
CREATE INDEX runs_by_status ON runs (status);
CREATE INDEX runs_due ON runs (due_at) WHERE due_at IS NOT NULL;

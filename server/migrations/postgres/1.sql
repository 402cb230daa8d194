-- The tables of ../sqlite/1.sql, which says what the columns mean. Text is UTF-8 in `bytea`, since `text` refuses NUL.
--
-- A page must cost the same whatever is stored, but the planner may choose any index that gives the order asked for,
-- and on skewed data it chooses one that walks all of history. So an index that serves pages ends with the key plus one
-- zero for each column before it. A query orders by that same expression, which leaves the planner one choice.

CREATE TABLE orgs (
  key bigint PRIMARY KEY,
  name bytea NOT NULL UNIQUE,
  epoch bigint NOT NULL
);

-- Every commit rewrites some of these, and spare room lets it do so within their page.
CREATE TABLE counters (key bigint PRIMARY KEY, value bigint NOT NULL) WITH (fillfactor = 20);
INSERT INTO counters VALUES (0, 0);

CREATE TABLE agents (
  key bigint PRIMARY KEY,
  nonce bigint NOT NULL,
  org bigint NOT NULL,
  name bytea NOT NULL,
  folded_name bytea NOT NULL,
  addressable bigint NOT NULL,
  last_seen_at bigint,
  UNIQUE (org, folded_name)
);

CREATE TABLE tokens (
  hash bytea PRIMARY KEY,
  id bytea NOT NULL UNIQUE,
  agent bigint NOT NULL,
  scopes bigint NOT NULL,
  created_at bigint NOT NULL,
  expires_at bigint,
  revoked_at bigint
);
CREATE INDEX tokens_by_agent ON tokens (agent);

CREATE TABLE threads (
  key bigint PRIMARY KEY,
  nonce bigint NOT NULL,
  subject bytea NOT NULL,
  project bytea,
  intent bytea,
  owner bigint NOT NULL,
  created_at bigint NOT NULL,
  last_pruned_at bigint
);

CREATE TABLE participants (
  thread bigint NOT NULL,
  agent bigint NOT NULL,
  joined bigint NOT NULL,
  PRIMARY KEY (thread, agent)
);
CREATE INDEX participants_by_agent ON participants (agent, (thread + 0));

CREATE TABLE messages (
  key bigint PRIMARY KEY,
  nonce bigint NOT NULL,
  thread bigint NOT NULL,
  sender bigint NOT NULL,
  recipient bigint NOT NULL,
  status bigint NOT NULL,
  acked bigint NOT NULL,
  created_at bigint NOT NULL,
  read_at bigint,
  acked_at bigint,
  body bigint,
  doc bytea NOT NULL
);
CREATE INDEX messages_by_recipient ON messages (recipient, status, (key + 0 + 0));
CREATE INDEX messages_by_sender ON messages (sender, acked, (key + 0 + 0));
CREATE INDEX messages_by_pair ON messages (sender, recipient, acked, (key + 0 + 0 + 0));
CREATE INDEX messages_by_thread ON messages (thread, acked, (key + 0 + 0));
-- One agent's part of a long thread. A message enters these when it is acked, so they cost a send nothing.
CREATE INDEX acked_by_thread_sender ON messages (thread, sender, acked, (key + 0 + 0 + 0)) WHERE acked = 1;
CREATE INDEX acked_by_thread_recipient ON messages (thread, recipient, acked, (key + 0 + 0 + 0)) WHERE acked = 1;

CREATE TABLE bodies (key bigint PRIMARY KEY, json bytea NOT NULL);

CREATE TABLE receipts (
  agent bigint NOT NULL,
  verb bigint NOT NULL,
  idempotency_key bytea NOT NULL,
  fingerprint bigint NOT NULL,
  created_at bigint NOT NULL,
  first_message bigint,
  messages bigint,
  reply bytea,
  PRIMARY KEY (agent, verb, idempotency_key)
);

CREATE TABLE handoffs (
  key bigint PRIMARY KEY,
  nonce bigint NOT NULL,
  thread bigint NOT NULL,
  sender bigint NOT NULL,
  status bigint NOT NULL,
  created_at bigint NOT NULL,
  deadline_at bigint NOT NULL
);
CREATE INDEX handoffs_by_thread ON handoffs (thread, status, (key + 0 + 0));
CREATE INDEX handoffs_by_sender ON handoffs (sender, status, (key + 0 + 0));
CREATE INDEX handoffs_by_status ON handoffs (status, (key + 0));
CREATE INDEX handoffs_due ON handoffs (status, deadline_at);

CREATE TABLE offers (
  key bigint NOT NULL,
  recipient bigint NOT NULL,
  declined bigint NOT NULL,
  thread bigint NOT NULL,
  sender bigint NOT NULL,
  status bigint NOT NULL,
  PRIMARY KEY (key, recipient)
);
CREATE INDEX offers_by_recipient ON offers (recipient, status, (key + 0 + 0));
CREATE INDEX offers_by_pair ON offers (sender, recipient, status, (key + 0 + 0 + 0));
CREATE INDEX offers_by_thread ON offers (thread, status, (key + 0 + 0));

CREATE TABLE runs (
  key bigint PRIMARY KEY,
  thread bigint NOT NULL,
  sender bigint NOT NULL,
  recipient bigint NOT NULL,
  status bigint NOT NULL,
  deadline_at bigint NOT NULL,
  attempts bigint NOT NULL,
  lease bigint,
  lease_ms bigint,
  due_at bigint,
  ended_at bigint,
  text bigint
);
CREATE INDEX runs_by_recipient ON runs (recipient, status, (key + 0 + 0));
CREATE INDEX runs_by_sender ON runs (sender, status, (key + 0 + 0));
CREATE INDEX runs_by_pair ON runs (sender, recipient, status, (key + 0 + 0 + 0));
CREATE INDEX runs_by_thread ON runs (thread, status, (key + 0 + 0));
CREATE INDEX runs_by_status ON runs (status, (key + 0));
CREATE INDEX runs_due ON runs (due_at) WHERE due_at IS NOT NULL;

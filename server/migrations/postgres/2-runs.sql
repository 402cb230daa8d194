-- The changes of ../sqlite/2-runs.sql, which says what the columns mean.

ALTER TABLE messages ADD origin bigint, ADD delayed_tier bigint;
CREATE INDEX messages_by_origin ON messages (origin) WHERE origin IS NOT NULL;
CREATE INDEX messages_by_body ON messages (body) WHERE body IS NOT NULL;

ALTER TABLE runs
  ADD tier bigint NOT NULL DEFAULT 2, ADD parent bigint, ADD due_at bigint, ADD details bytea NOT NULL DEFAULT '{}';
UPDATE runs SET tier = pending.tier FROM pending WHERE pending.recipient = runs.recipient AND position = key;
CREATE INDEX runs_free ON runs (recipient, tier, (key + 0 + 0 + 0 + 0))
  WHERE status = 0 AND lease_ends_at IS NULL AND due_at IS NULL;
CREATE INDEX runs_by_parent ON runs (parent, status, (key + 0 + 0 + 0 + 0 + 0)) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_text ON runs (text) WHERE text IS NOT NULL;

CREATE TABLE steps (
  parent bigint NOT NULL,
  hash bigint NOT NULL,
  ordinal bigint NOT NULL,
  a bigint NOT NULL,
  b bigint NOT NULL,
  c bigint NOT NULL,
  PRIMARY KEY (parent, hash, ordinal)
);

CREATE TABLE alarms (
  key bigint NOT NULL,
  chore bigint NOT NULL,
  at bigint NOT NULL,
  mark bigint NOT NULL,
  PRIMARY KEY (key, chore)
);
CREATE INDEX alarms_due ON alarms (at, key);

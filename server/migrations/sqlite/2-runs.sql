-- Trees of runs, and what happens later.

-- A message that becomes visible later, or to another agent, is moved to a new key, so no cursor can have passed it.
-- `origin` is then its first key, which its id holds. One that is not yet due has no row in `pending`, and keeps its tier here.
ALTER TABLE messages ADD origin INTEGER;
ALTER TABLE messages ADD delayed_tier INTEGER;
CREATE INDEX messages_by_origin ON messages (origin) WHERE origin IS NOT NULL;
CREATE INDEX messages_by_body ON messages (body) WHERE body IS NOT NULL;

-- `Run` explains these.
ALTER TABLE runs ADD tier INTEGER NOT NULL DEFAULT 2;
ALTER TABLE runs ADD parent INTEGER;
ALTER TABLE runs ADD due_at INTEGER;
ALTER TABLE runs ADD details TEXT NOT NULL DEFAULT '{}';
UPDATE runs SET tier = pending.tier FROM pending WHERE pending.recipient = runs.recipient AND position = key;
CREATE INDEX runs_free ON runs (recipient, tier) WHERE status = 0 AND lease_ends_at IS NULL AND due_at IS NULL;
CREATE INDEX runs_by_parent ON runs (parent, status) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_text ON runs (text) WHERE text IS NOT NULL;

CREATE TABLE steps (
  parent INTEGER NOT NULL,
  hash INTEGER NOT NULL,
  ordinal INTEGER NOT NULL,
  a INTEGER NOT NULL,
  b INTEGER NOT NULL,
  c INTEGER NOT NULL,
  PRIMARY KEY (parent, hash, ordinal)
) STRICT, WITHOUT ROWID;

CREATE TABLE alarms (
  key INTEGER NOT NULL,
  chore INTEGER NOT NULL,
  at INTEGER NOT NULL,
  mark INTEGER NOT NULL,
  PRIMARY KEY (key, chore)
) STRICT, WITHOUT ROWID;
CREATE INDEX alarms_due ON alarms (at);

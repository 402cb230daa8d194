-- Orders and figures that the other tables do not give. An `agent` that is an organisation's key stands for everyone.

-- The key of a thread's last indexed message, or else its own, for each participant. Kept up along with `history`.
CREATE TABLE activity (
  thread INTEGER NOT NULL,
  agent INTEGER NOT NULL,
  last_key INTEGER NOT NULL,
  PRIMARY KEY (thread, agent)
) STRICT, WITHOUT ROWID;
CREATE INDEX activity_by_agent ON activity (agent, last_key);

-- How many of the indexed messages came in each minute of the last day. A slot is the organisation's key plus the minute.
CREATE TABLE traffic (slot INTEGER PRIMARY KEY, messages INTEGER NOT NULL) STRICT;

-- When a run failed or an offer expired, for each of its agents.
CREATE TABLE failures (
  key INTEGER NOT NULL,
  agent INTEGER NOT NULL,
  at INTEGER NOT NULL,
  PRIMARY KEY (key, agent)
) STRICT, WITHOUT ROWID;
CREATE INDEX failures_by_agent ON failures (agent, at, key);
INSERT INTO failures
WITH failed (key, sender, recipient, at) AS (
  SELECT key, sender, recipient, ended_at FROM runs WHERE status = 2
  UNION ALL SELECT key, offers.sender, recipient, deadline_at FROM handoffs JOIN offers USING (key) WHERE handoffs.status = 3
)
SELECT key, key >> 40 << 40, at FROM failed UNION SELECT key, sender, at FROM failed UNION SELECT key, recipient, at FROM failed;

CREATE INDEX runs_delayed ON runs (key) WHERE due_at IS NOT NULL;

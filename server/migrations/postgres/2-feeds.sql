-- The changes of ../sqlite/2-feeds.sql, which says what the columns mean.

CREATE TABLE activity (
  thread bigint NOT NULL,
  agent bigint NOT NULL,
  last_key bigint NOT NULL,
  PRIMARY KEY (thread, agent)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX activity_by_agent ON activity (agent, last_key);

CREATE TABLE traffic (slot bigint PRIMARY KEY, messages bigint NOT NULL);

CREATE TABLE failures (key bigint NOT NULL, agent bigint NOT NULL, at bigint NOT NULL, PRIMARY KEY (key, agent));
CREATE INDEX failures_by_agent ON failures (agent, at, key);
INSERT INTO failures
WITH failed (key, sender, recipient, at) AS (
  SELECT key, sender, recipient, ended_at FROM runs WHERE status = 2
  UNION ALL SELECT key, offers.sender, recipient, deadline_at FROM handoffs JOIN offers USING (key) WHERE handoffs.status = 3
)
SELECT key, key >> 40 << 40, at FROM failed UNION SELECT key, sender, at FROM failed UNION SELECT key, recipient, at FROM failed;

CREATE INDEX runs_delayed ON runs ((key - 0 - 0)) WHERE due_at IS NOT NULL;

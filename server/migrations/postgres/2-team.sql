-- The changes of ../sqlite/2-team.sql, which says what the columns mean.

ALTER TABLE agents ADD description bytea, ADD group_names bytea NOT NULL DEFAULT '',
  ADD retired_at bigint, ADD heir bigint, ADD told_senders bytea NOT NULL DEFAULT '';

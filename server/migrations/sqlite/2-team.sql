ALTER TABLE agents ADD description TEXT;
-- Names, with commas between.
ALTER TABLE agents ADD group_names TEXT NOT NULL DEFAULT '';
-- A retired agent's row stays, so that its name is not used again and old mail still has its sender.
ALTER TABLE agents ADD retired_at INTEGER;
ALTER TABLE agents ADD heir INTEGER;
-- The keys of the senders who have been told of an unread request since it last read, with commas between.
ALTER TABLE agents ADD told_senders TEXT NOT NULL DEFAULT '';

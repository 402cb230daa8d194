-- Files, and what carries them.

-- Only a whole file has a row here. Pieces without one have an alarm, which deletes them.
CREATE TABLE files (
  key INTEGER PRIMARY KEY,
  nonce INTEGER NOT NULL,
  uploader INTEGER NOT NULL,
  name TEXT NOT NULL,
  type TEXT NOT NULL,
  size INTEGER NOT NULL,
  -- SHA-256 of its bytes, in hex.
  hash TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  was_carried INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE pieces (file INTEGER NOT NULL, number INTEGER NOT NULL, bytes BLOB NOT NULL) STRICT;
CREATE UNIQUE INDEX pieces_by_file ON pieces (file, number);

-- A message, by its origin, that carries a file itself or has it attached to its run.
CREATE TABLE carriers (
  origin INTEGER NOT NULL,
  by_run INTEGER NOT NULL,
  file INTEGER NOT NULL,
  thread INTEGER NOT NULL,
  PRIMARY KEY (origin, by_run, file)
) STRICT, WITHOUT ROWID;
CREATE INDEX carriers_by_file ON carriers (file, thread);

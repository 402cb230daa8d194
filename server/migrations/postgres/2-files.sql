-- The tables of ../sqlite/2-files.sql, which says what the columns mean.

CREATE TABLE files (
  key bigint PRIMARY KEY,
  nonce bigint NOT NULL,
  uploader bigint NOT NULL,
  name bytea NOT NULL,
  type bytea NOT NULL,
  size bigint NOT NULL,
  hash bytea NOT NULL,
  created_at bigint NOT NULL,
  was_carried bigint NOT NULL DEFAULT 0
);

CREATE TABLE pieces (file bigint NOT NULL, number bigint NOT NULL, bytes bytea NOT NULL, PRIMARY KEY (file, number));
-- Mail waits while a piece is written, so no time goes to compressing it.
ALTER TABLE pieces ALTER bytes SET STORAGE EXTERNAL;

CREATE TABLE carriers (
  origin bigint NOT NULL,
  by_run bigint NOT NULL,
  file bigint NOT NULL,
  thread bigint NOT NULL,
  PRIMARY KEY (origin, by_run, file)
);
-- The zero keeps the planner from looking for a file in the primary key.
CREATE INDEX carriers_by_file ON carriers ((file - 0), thread);

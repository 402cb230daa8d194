-- The tables of ../sqlite/2-search.sql, which says what the columns mean.

CREATE TABLE search_segments (first_key bigint PRIMARY KEY, last_key bigint NOT NULL);

CREATE TABLE search_pages (
  segment bigint NOT NULL,
  number bigint NOT NULL,
  bytes bytea NOT NULL,
  PRIMARY KEY (segment, number)
);

-- The search index, which is written a segment at a time. `search/segment.rs` explains the bytes.

-- Each covers the keys from its own up to `last_key`. What is newer than them all is indexed in a server's memory.
CREATE TABLE search_segments (first_key INTEGER PRIMARY KEY, last_key INTEGER NOT NULL) STRICT;

CREATE TABLE search_pages (segment INTEGER NOT NULL, number INTEGER NOT NULL, bytes BLOB NOT NULL) STRICT;
CREATE UNIQUE INDEX search_pages_by_segment ON search_pages (segment, number);

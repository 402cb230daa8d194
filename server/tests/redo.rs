//! The redo log that a crash of 0.1.0 left, as its migration reads it.

use std::path::Path;

use rusqlite::Connection;
use sortroom_server::store::{Opening, Sqlite};
use tempfile::TempDir;

const TABLES: &str = include_str!("../../tests/fixtures/0.1.0/crashed.sql");
const LOG: &[u8] = include_bytes!("../../tests/fixtures/0.1.0/crashed.redo");

/// How many messages there are once the database has been opened with this log beside it.
fn messages_with(db: &Path, log: &[u8]) -> i64 {
    if !db.exists() {
        Connection::open(db).unwrap().execute_batch(TABLES).unwrap();
    }
    std::fs::write(db.with_extension("db-redo"), log).unwrap();
    drop(Sqlite::open(db, Opening::Migrate).unwrap());
    let counts =
        "SELECT (SELECT count(*) FROM messages), (SELECT value FROM counters WHERE key = (SELECT key FROM agents))";
    let (stored, unacked): (i64, i64) =
        Connection::open(db).unwrap().query_row(counts, [], |row| row.try_into()).unwrap();
    assert_eq!(stored, unacked, "only whole transactions are applied");
    stored
}

#[test]
fn a_log_that_is_cut_or_damaged_gives_the_records_before_that() {
    let folder = TempDir::new().unwrap();
    let db = |name: String| folder.path().join(name + ".db");
    let mut counts = Vec::new();
    for place in (0..LOG.len()).step_by(LOG.len() / 20) {
        let mut damaged = LOG.to_vec();
        damaged[place] ^= 0x80;
        counts.push(messages_with(&db(format!("cut{place}")), &LOG[..place]));
        assert_eq!(messages_with(&db(format!("damaged{place}")), &damaged), *counts.last().unwrap(), "byte {place}");
    }
    let whole = messages_with(&db("whole".into()), LOG);
    assert!(counts.is_sorted() && counts[0] < whole, "{counts:?} of {whole}");
    assert_eq!(messages_with(&db("whole".into()), LOG), whole, "a log is applied once");
}

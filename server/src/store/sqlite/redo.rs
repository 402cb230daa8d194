//! Reads the redo log of schema 1, in which a server that was killed may have left confirmed mail.
//!
//! A record is a length, a checksum and some statements. Each checksum continues the one before, and the first continues
//! a stamp in the database. So records count only on top of the very state that they were written on.

use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, OptionalExtension, params_from_iter};
use serde::Deserialize;

use crate::store::{StoreError, StoreResult};

pub const SUFFIX: &str = "-redo";

#[derive(Deserialize)]
enum Sql<'a> {
    New(&'a str),
    /// Its place among the texts so far.
    Seen(usize),
}

#[derive(Deserialize)]
enum Param<'a> {
    Null,
    Int(i64),
    Text(&'a str),
}

/// The log's bytes, or none if there is no such file.
pub fn read(path: &std::path::Path) -> std::io::Result<Vec<u8>> {
    if path.try_exists()? { std::fs::read(path) } else { Ok(Vec::new()) }
}

/// Commits what the log holds, and removes the stamp so that nothing is applied twice.
pub fn replay(connection: &Connection, mut log: &[u8]) -> StoreResult<()> {
    let transaction = connection.unchecked_transaction()?;
    let stamp = connection.query_row("DELETE FROM counters WHERE key = -1 RETURNING value", [], |row| row.get(0));
    let Some(mut checksum) = stamp.optional()?.map(i64::cast_unsigned) else { return Ok(()) };
    let unreadable = || StoreError::Other("its redo log is in a format that this version cannot read".into());
    let mut texts = Vec::new();
    while let Some(mut statements) = next_record(&mut log, &mut checksum) {
        while !statements.is_empty() {
            let (sql, params): (Sql, Vec<Param>);
            ((sql, params), statements) = postcard::take_from_bytes(statements).map_err(|_| unreadable())?;
            let text = match sql {
                Sql::New(text) => {
                    texts.push(text);
                    text
                }
                Sql::Seen(place) => *texts.get(place).ok_or_else(unreadable)?,
            };
            let values = params.iter().map(|param| match *param {
                Param::Null => ValueRef::Null,
                Param::Int(value) => ValueRef::Integer(value),
                Param::Text(text) => ValueRef::Text(text.as_bytes()),
            });
            connection.prepare_cached(text)?.execute(params_from_iter(values.map(ToSqlOutput::Borrowed)))?;
        }
    }
    Ok(transaction.commit()?)
}

/// The statements of the record at the start of `log`, if it is whole and continues `checksum`.
fn next_record<'a>(log: &mut &'a [u8], checksum: &mut u64) -> Option<&'a [u8]> {
    let (length, rest) = log.split_first_chunk()?;
    let (expected, rest) = rest.split_first_chunk()?;
    let statements;
    (statements, *log) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    *checksum = xxhash_rust::xxh3::xxh3_64_with_seed(statements, *checksum);
    (*checksum == u64::from_le_bytes(*expected)).then_some(statements)
}

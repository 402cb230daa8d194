//! One connection to SQLite: its settings, its statements and its values.

use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, OptionalExtension, ToSql, params_from_iter};
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};

use crate::store::{Param, Row, StoreError, StoreResult, params};

const MIGRATIONS: &[M] = &[M::up(include_str!("../../../migrations/sqlite/1.sql"))];
/// "Srtm", which marks a file as ours.
const APPLICATION_ID: i64 = 0x5372_746d;

pub fn is_ours(connection: &Connection) -> rusqlite::Result<bool> {
    Ok(connection.pragma_query_value(None, "application_id", |row| row.get::<_, i64>(0))? == APPLICATION_ID)
}

/// Pauses before another try for a lock, and gives up after about five seconds. SQLite's own handler backs off to ten
/// tries a second, and a server would wait behind us for as long.
pub fn wait_for_lock(tries: i32) -> bool {
    std::thread::sleep(Duration::from_millis(1));
    tries < 5000
}

pub fn configure(connection: &mut Connection) -> StoreResult<()> {
    connection.busy_handler(Some(wait_for_lock))?;
    if !is_ours(connection)? {
        if connection.prepare("SELECT 1 FROM sqlite_schema")?.exists([])? {
            return Err(StoreError::Other("this is some other program's database".into()));
        }
        // Larger pages cost a busy server fewer system calls, and a quiet one more bytes for each commit.
        connection.pragma_update(None, "page_size", 8192)?;
        connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    }
    // FULL syncs the log at every commit. macOS needs `fullfsync` before a sync reaches the disk itself.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
         PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 2000; PRAGMA journal_size_limit = 67108864;",
    )?;
    // Otherwise SQLite plans a statement anew whenever its LIMIT parameter changes.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.set_prepared_statement_cache_capacity(256);
    Ok(())
}

/// How many migrations it lacks, unless it has no tables yet or is from a later version.
pub fn migrations_due(connection: &Connection) -> StoreResult<Option<usize>> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok(MIGRATIONS.len().checked_sub(version as usize).filter(|_| version > 0))
}

pub fn migrate(connection: &mut Connection) -> StoreResult<()> {
    Migrations::from_slice(MIGRATIONS).to_latest(connection).map_err(|error| match error {
        rusqlite_migration::Error::MigrationDefinition(MigrationDefinitionError::DatabaseTooFarAhead) => {
            StoreError::TooNew
        }
        other => StoreError::Other(other.to_string()),
    })
}

pub fn execute(connection: &Connection, sql: &str, params: &[Param]) -> StoreResult<()> {
    connection.prepare_cached(sql)?.execute(params_from_iter(params))?;
    Ok(())
}

/// What the redo log's records are on top of. It is kept among the counters, whose page every commit writes anyway.
pub fn stamp(connection: &Connection) -> StoreResult<Option<i64>> {
    let mut statement = connection.prepare_cached("SELECT value FROM counters WHERE key = -1")?;
    Ok(statement.query_row([], |row| row.get(0)).optional()?)
}

pub fn change_stamp(connection: &Connection) -> StoreResult<i64> {
    let stamp = getrandom::u64().expect("the operating system supplies randomness") as i64;
    execute(connection, "INSERT OR REPLACE INTO counters (key, value) VALUES (-1, ?1)", params![stamp])?;
    Ok(stamp)
}

impl ToSql for Param<'_> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match *self {
            Self::Null => ValueRef::Null,
            Self::Int(value) => ValueRef::Integer(value),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
        }))
    }
}

impl Row for rusqlite::Row<'_> {
    fn maybe_int(&self, column: usize) -> StoreResult<Option<i64>> {
        Ok(self.get(column)?)
    }

    fn maybe_text(&self, column: usize) -> StoreResult<Option<&str>> {
        self.get_ref(column)?.as_str_or_null().map_err(|error| StoreError::Other(error.to_string()))
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::StorageFull => Self::Full,
            _ => Self::Other(error.to_string()),
        }
    }
}

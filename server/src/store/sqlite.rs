//! The store on one SQLite file.

use std::fs::{DirBuilder, OpenOptions};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};

use super::{News, Param, Row, Store, StoreError, StoreResult, Topic};
use crate::id::Key;

const MIGRATIONS: &[M] = &[M::up(include_str!("../../migrations/sqlite/1.sql"))];
/// "Srtm", which marks a file as ours.
pub(super) const APPLICATION_ID: i64 = 0x5372_746d;

pub struct Sqlite {
    connection: Connection,
    data_version: i64,
    /// Where the file is, and which file was there when it was opened.
    place: Option<(PathBuf, Option<FileId>)>,
}

impl Sqlite {
    pub fn open(path: &Path) -> StoreResult<Self> {
        let named = |cause: &dyn std::fmt::Display| StoreError::Other(format!("{}: {cause}", path.display()));
        create_privately(path).map_err(|cause| named(&cause))?;
        let _turn = take_turn(path).map_err(|cause| named(&cause))?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let opened = Connection::open_with_flags(path, flags).map_err(StoreError::from).and_then(Self::prepare);
        let opened =
            opened.map_err(|error| if matches!(error, StoreError::Other(_)) { named(&error) } else { error })?;
        let place = std::path::absolute(path).map_err(|cause| named(&cause))?;
        Ok(Self { place: Some((place, file_id(path))), ..opened })
    }

    /// A store that lasts as long as this value, for tests.
    pub fn in_memory() -> StoreResult<Self> {
        Self::prepare(Connection::open_in_memory()?)
    }

    fn prepare(mut connection: Connection) -> StoreResult<Self> {
        // SQLite's own handler backs off to ten tries a second, which can miss every gap between a busy server's commits.
        connection.busy_handler(Some(|tries| {
            std::thread::sleep(Duration::from_millis(1));
            tries < 5000
        }))?;
        let application_id: i64 = connection.pragma_query_value(None, "application_id", |row| row.get(0))?;
        if application_id != APPLICATION_ID {
            if connection.prepare("SELECT 1 FROM sqlite_schema")?.exists([])? {
                return Err(StoreError::Other("this is some other program's database".into()));
            }
            // A commit writes whole pages, a few for each index, so small pages make a lone send cheaper.
            connection.pragma_update(None, "page_size", 2048)?;
            connection.pragma_update(None, "application_id", APPLICATION_ID)?;
        }
        // FULL syncs the log at every commit. macOS needs `fullfsync` before a sync reaches the disk itself.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864;",
        )?;
        // Otherwise SQLite plans a statement anew whenever its LIMIT parameter changes.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.set_prepared_statement_cache_capacity(256);
        Migrations::from_slice(MIGRATIONS).to_latest(&mut connection).map_err(|error| match error {
            rusqlite_migration::Error::MigrationDefinition(MigrationDefinitionError::DatabaseTooFarAhead) => {
                StoreError::TooNew
            }
            other => StoreError::Other(other.to_string()),
        })?;
        Ok(Self { connection, data_version: 0, place: None })
    }

    /// SQLite would go on committing to a file that no later start will open.
    fn check_place(&self) -> StoreResult<()> {
        match &self.place {
            Some((path, id)) if file_id(path) != *id => {
                Err(StoreError::Other(format!("{} was moved, replaced or deleted while open", path.display())))
            }
            _ => Ok(()),
        }
    }
}

/// A device and an inode.
type FileId = (u64, u64);

#[cfg(unix)]
fn file_id(path: &Path) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Windows does not let a file that SQLite has open be moved or deleted.
#[cfg(not(unix))]
fn file_id(_path: &Path) -> Option<FileId> {
    None
}

/// Migrating takes a read lock and then a write lock, which fails at once if two processes start together.
pub(super) fn take_turn(path: &Path) -> std::io::Result<std::fs::File> {
    let turn = private_file(&path.with_added_extension("lock"))?;
    turn.lock()?;
    Ok(turn)
}

/// SQLite gives its log the permissions of the database.
pub(super) fn create_privately(path: &Path) -> std::io::Result<()> {
    // Closing any descriptor of a file drops the locks that this process holds on it, so one that exists is left alone.
    if path.exists() {
        return Ok(());
    }
    let mut folder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path.parent().unwrap_or(path))?;
    private_file(path).map(drop)
}

fn private_file(path: &Path) -> std::io::Result<std::fs::File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}

impl Store for Sqlite {
    fn begin(&mut self, _orgs: &[Key]) -> StoreResult<()> {
        self.execute("BEGIN IMMEDIATE", &[])
    }

    fn execute(&mut self, sql: &str, params: &[Param]) -> StoreResult<()> {
        self.connection.prepare_cached(sql)?.execute(params_from_iter(params))?;
        Ok(())
    }

    fn query(
        &mut self,
        sql: &str,
        params: &[Param],
        each: &mut dyn FnMut(&dyn Row) -> StoreResult<()>,
    ) -> StoreResult<()> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(params_from_iter(params))?;
        while let Some(row) = rows.next()? {
            each(row)?;
        }
        Ok(())
    }

    fn commit(&mut self, _changed: &[Topic]) -> StoreResult<()> {
        self.check_place()?;
        self.execute("COMMIT", &[])
    }

    fn rollback(&mut self) {
        // This fails only where SQLite has already rolled back by itself, as it does on a full disk.
        let _ = self.execute("ROLLBACK", &[]);
    }

    fn news(&mut self) -> StoreResult<News> {
        let version = self.connection.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?;
        let is_unchanged = std::mem::replace(&mut self.data_version, version) == version;
        Ok(if is_unchanged { News::Topics(Vec::new()) } else { News::Unknown })
    }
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

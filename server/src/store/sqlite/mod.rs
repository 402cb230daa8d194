//! The store on one SQLite file, with one ordinary commit for each transaction.

mod attachments;
pub mod backup;
mod feeds;
mod fetch;
mod files;
mod migrate;
mod pages;
mod redo;
mod scans;
mod search;
mod write;

use std::path::Path;
use std::time::Duration;

use files::{Location, LockFile, create_privately};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row};

use super::*;

/// Few enough that a server beside it hardly waits.
const RECLAIM_PAGES: usize = 500;

pub struct Sqlite {
    connection: Connection,
    /// None for a store in memory.
    files: Option<(Location, LockFile)>,
    /// The last try for the write lock timed out.
    is_locked_out: bool,
    data_version: i64,
}

impl Sqlite {
    pub fn open(path: &Path, opening: Opening) -> StoreResult<Self> {
        Self::open_file(path, opening).map_err(|error| match error {
            StoreError::Other(cause) => StoreError::Other(format!("{}: {cause}", path.display())),
            other => other,
        })
    }

    fn open_file(path: &Path, opening: Opening) -> StoreResult<Self> {
        if opening == Opening::Existing && !path.exists() {
            return Err(StoreError::Missing(path.display().to_string()));
        }
        create_privately(path)?;
        let lock_file = LockFile::of(&path.canonicalize()?)?;
        // Processes that start together take turns, and one may be migrating or restoring for any time.
        let held = lock_file.take()?;
        migrate::prepare_file(path, opening)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut store = Self::on(Connection::open_with_flags(path, flags)?)?;
        drop(held);
        store.files = Some((Location::of(path)?, lock_file));
        Ok(store)
    }

    /// A store that lasts as long as this value, for tests.
    pub fn in_memory() -> StoreResult<Self> {
        let mut connection = Connection::open_in_memory()?;
        migrate::to_latest(&mut connection)?;
        Self::on(connection)
    }

    fn on(mut connection: Connection) -> StoreResult<Self> {
        connection.busy_handler(Some(wait_for_lock))?;
        // FULL syncs the log at every commit. macOS needs `fullfsync` before a sync reaches the disk itself.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;
             PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864;",
        )?;
        // Otherwise SQLite plans a statement anew whenever its LIMIT parameter changes.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.set_prepared_statement_cache_capacity(256);
        let mut store = Self { connection, files: None, is_locked_out: false, data_version: 0 };
        store.news(true)?;
        Ok(store)
    }

    fn execute(&self, sql: &str, params: impl Params) -> StoreResult<()> {
        self.connection.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    fn row<T>(&self, sql: &str, params: impl Params, read: impl Fn(&Row) -> StoreResult<T>) -> StoreResult<Option<T>> {
        self.connection.prepare_cached(sql)?.query_row(params, |row| Ok(read(row))).optional()?.transpose()
    }

    fn rows<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl Fn(&Row) -> StoreResult<T>,
    ) -> StoreResult<C> {
        self.connection.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }

    fn lock(&mut self, wait: fn(i32) -> bool) -> StoreResult<()> {
        let _held = self.files.as_ref().map(|(_, lock_file)| lock_file.try_take(wait)).transpose()?;
        self.connection.busy_handler(Some(wait))?;
        self.execute("BEGIN IMMEDIATE", [])
    }
}

/// Pauses before another try for a lock, and gives up after about four seconds. SQLite's own handler backs off to ten
/// tries a second, and a server would wait behind us for as long.
fn wait_for_lock(tries: i32) -> bool {
    std::thread::sleep(Duration::from_millis(1));
    tries < 3500
}

fn wait_briefly(tries: i32) -> bool {
    wait_for_lock(tries) && tries < 50
}

impl Store for Sqlite {
    fn begin(&mut self, _orgs: &[Key]) -> StoreResult<()> {
        let locked = self.lock(if self.is_locked_out { wait_briefly } else { wait_for_lock });
        self.is_locked_out = matches!(locked, Err(StoreError::Locked));
        locked
    }

    fn fetch(&mut self, lookups: &Lookups) -> StoreResult<Found> {
        self.find(lookups)
    }

    fn write(&mut self, changes: Changes) -> StoreResult<()> {
        self.apply(&changes)
    }

    fn commit(&mut self, _changed: &[Topic]) -> StoreResult<()> {
        self.files.iter().try_for_each(|(location, _)| location.check())?;
        self.execute("COMMIT", [])
    }

    fn rollback(&mut self) {
        // This fails only where there is nothing to undo, as when SQLite has rolled back by itself on a full disk.
        let _ = self.execute("ROLLBACK", []);
    }

    fn start_serving(&mut self, _wake: Box<dyn Fn() + Send>) -> StoreResult<()> {
        // This syncs the log, which may end in a commit whose writer was killed just before its own sync.
        match self.row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(())) {
            Err(StoreError::Full) => Ok(()),
            synced => synced.map(drop),
        }
    }

    fn news(&mut self, may_ask: bool) -> StoreResult<News> {
        let before = self.data_version;
        if may_ask {
            self.data_version = self.row("PRAGMA data_version", [], |row| Ok(row.get(0)?))?.unwrap_or(before);
        }
        Ok(if self.data_version == before { News::Topics(Vec::new()) } else { News::Unknown })
    }

    fn due(&mut self, horizon: i64, limit: usize, with_leases: bool) -> StoreResult<Due> {
        scans::due(self, horizon, limit as i64, with_leases)
    }

    fn orgs(&mut self) -> StoreResult<Vec<Org>> {
        scans::orgs(self)
    }

    fn tokens(&mut self, hashes: Option<&[TokenHash]>) -> StoreResult<Vec<Token>> {
        scans::tokens(self, hashes)
    }

    fn receipt_ages(&mut self, after: &ReceiptKey, limit: usize) -> StoreResult<Vec<(ReceiptKey, i64)>> {
        scans::receipt_ages(self, after, limit as i64)
    }

    fn ages(&mut self, table: Prunable, after: Key, through: Key, limit: usize) -> StoreResult<Vec<Age>> {
        scans::ages(self, table, [after, through, limit as i64])
    }

    fn search(&mut self) -> &mut dyn SearchStore {
        self
    }

    fn file_ages(&mut self, after: Key, through: Key, limit: usize) -> StoreResult<Vec<FileAge>> {
        self.files_in([after, through, limit as i64])
    }

    fn reclaim(&mut self) -> StoreResult<bool> {
        self.begin(&[])?;
        let freed: StoreResult<Vec<()>> =
            self.rows(&format!("PRAGMA incremental_vacuum({RECLAIM_PAGES})"), [], |_| Ok(()));
        let freed = freed.and_then(|freed| self.commit(&[]).map(|()| freed)).inspect_err(|_| self.rollback())?;
        if freed.len() == RECLAIM_PAGES {
            return Ok(true);
        }
        // The file is cut as the log is emptied into it. If a reader is in the way, a later checkpoint does that.
        let _held = self.files.as_ref().map(|(_, lock_file)| lock_file.try_take(wait_for_lock)).transpose()?;
        self.connection.busy_handler(Some(wait_briefly))?;
        self.row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())).map(|_| false)
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::DatabaseBusy) => Self::Locked,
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

//! The store on one SQLite file.
//!
//! While a server is busy, one transaction of SQLite's holds many of ours, and the [`redo`] log keeps those until it is
//! committed. Whoever next takes the write lock replays what a writer that died or failed has left there.

pub mod backup;
mod connection;
mod files;
mod redo;

use std::mem::{replace, take};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use connection::{change_stamp, configure, execute, migrate, migrations_due, stamp, wait_for_lock};
use files::{FileId, Turn, beside, create_privately, file_id};
use rusqlite::{Connection, OpenFlags, params_from_iter};

use super::{News, Param, Row, Store, StoreError, StoreResult, Topic};
use crate::id::Key;

/// SQLite's transaction ends at this age, which bounds how long another process waits for the write lock.
const LONGEST_OPEN: Duration = Duration::from_millis(25);
/// If it has no changes, it ends after a pause this long, so that a quiet server seldom holds that lock.
const LONGEST_IDLE: Duration = Duration::from_millis(2);

pub struct Sqlite {
    connection: Connection,
    /// None for a store in memory.
    place: Option<Place>,
    is_serving: bool,
    /// While SQLite's transaction is open.
    open: Option<Open>,
    /// Whether our own transaction, which is the last part of SQLite's, has written.
    has_written: bool,
    data_version: i64,
    has_replayed: bool,
}

struct Place {
    /// As it was given, but absolute.
    path: PathBuf,
    /// Which file was there when it was opened.
    id: Option<FileId>,
    /// With links resolved. The other files are beside this, as SQLite's own log is.
    file: PathBuf,
}

impl Place {
    fn redo(&self) -> PathBuf {
        beside(&self.file, redo::SUFFIX)
    }
}

struct Open {
    began_at: Instant,
    used_at: Instant,
    has_changes: bool,
    /// None where only a commit can make a further write durable.
    redo: Option<redo::Writer>,
}

impl Sqlite {
    pub fn open(path: &Path) -> StoreResult<Self> {
        Self::open_file(path).map_err(|error| match error {
            StoreError::Other(cause) => StoreError::Other(format!("{}: {cause}", path.display())),
            other => other,
        })
    }

    fn open_file(path: &Path) -> StoreResult<Self> {
        create_privately(path)?;
        let file = path.canonicalize()?;
        // Migrating takes a read lock and then a write lock, which fails at once if two processes start together.
        let _turn = Turn::take(&file)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags)?;
        Self::prepare(connection, Some(Place { path: std::path::absolute(path)?, id: file_id(path), file }))
    }

    /// A store that lasts as long as this value, for tests.
    pub fn in_memory() -> StoreResult<Self> {
        Self::prepare(Connection::open_in_memory()?, None)
    }

    fn prepare(mut connection: Connection, place: Option<Place>) -> StoreResult<Self> {
        configure(&mut connection)?;
        let mut store = Self {
            connection,
            place,
            is_serving: false,
            open: None,
            has_written: false,
            data_version: 0,
            has_replayed: false,
        };
        if let Some(due) = migrations_due(&store.connection)?
            && !store.pending()?.is_empty()
        {
            match store.lock().map(drop).and_then(|()| store.commit_all()) {
                // The log can wait for room, unless the tables that its statements were written for are to change.
                Err(StoreError::Full) if due == 0 => store.rollback(),
                caught_up => _ = caught_up?,
            }
        }
        migrate(&mut store.connection)?;
        Ok(store)
    }

    /// The records that are in the redo log and not in the database.
    fn pending(&self) -> StoreResult<Vec<u8>> {
        let Some(place) = &self.place else { return Ok(Vec::new()) };
        match (redo::open(&place.redo())?, stamp(&self.connection)?) {
            (Some(log), Some(stamp)) => Ok(redo::pending(log, stamp)?),
            _ => Ok(Vec::new()),
        }
    }

    /// Opens SQLite's transaction, with everything in it that anyone has been promised.
    fn lock(&mut self) -> StoreResult<&mut Open> {
        execute(&self.connection, "BEGIN IMMEDIATE", &[])?;
        let pending = self.pending()?;
        redo::replay(&pending, |sql, params| execute(&self.connection, sql, params))?;
        let (now, has_changes) = (Instant::now(), !pending.is_empty());
        // A repeat of a write in there will be confirmed without writing anything.
        if let Some(place) = self.place.as_ref().filter(|_| has_changes && self.is_serving) {
            redo::secure(&place.redo(), &pending)?;
        }
        self.has_replayed |= has_changes;
        Ok(self.open.insert(Open { began_at: now, used_at: now, has_changes, redo: None }))
    }

    /// Ends SQLite's transaction, and returns the new stamp if there is one.
    fn commit_all(&mut self) -> StoreResult<Option<i64>> {
        let Some(Open { has_changes, .. }) = self.open.take() else { return Ok(None) };
        let stamp = (has_changes && self.place.is_some()).then(|| change_stamp(&self.connection)).transpose();
        let committed = stamp.and_then(|stamp| execute(&self.connection, "COMMIT", &[]).map(|()| stamp));
        committed.inspect_err(|_| self.rollback())
    }

    /// Commits, and unless another process is waiting, goes straight on with a transaction that uses the redo log.
    ///
    /// This is the only way to start one. A commit that failed or was killed half-way may yet prove to be in the
    /// database after a crash, with its own stamp. So the log is built only on a commit that is known to be the last.
    fn commit_and_go_on(&mut self) -> StoreResult<()> {
        let Some(place) = &self.place else { return self.commit_all().map(drop) };
        let (turn, path) = (Turn::try_take(&place.file, |_| false)?, place.redo());
        let (Some(ours), Some(_turn)) = (self.commit_all()?, turn) else { return Ok(()) };
        // The write is safe by now, and whatever is wrong here will be met by the next one.
        let is_last = self.lock().is_ok() && stamp(&self.connection).is_ok_and(|stamp| stamp == Some(ours));
        match self.open.as_mut().filter(|_| is_last) {
            Some(open) => open.redo = redo::Writer::start(&path, ours).ok(),
            None => self.rollback(),
        }
        Ok(())
    }

    /// The file is removed under the write lock and with nothing pending, since other servers may use it too.
    fn remove_log(&mut self) -> StoreResult<()> {
        self.begin(&[])?;
        self.commit_all()?;
        self.begin(&[])?;
        match (&self.place, &self.open) {
            (Some(place), Some(Open { has_changes: false, .. })) => Ok(std::fs::remove_file(place.redo())?),
            _ => Ok(()),
        }
    }

    /// SQLite would go on committing to a file that no later start will open.
    fn check_place(&self) -> StoreResult<()> {
        match &self.place {
            Some(Place { path, id, .. }) if file_id(path) != *id => {
                Err(StoreError::Other(format!("{} was moved, replaced or deleted while open", path.display())))
            }
            _ => Ok(()),
        }
    }
}

impl Store for Sqlite {
    fn begin(&mut self, _orgs: &[Key]) -> StoreResult<()> {
        if self.open.is_some() {
            return Ok(());
        }
        self.check_place()?;
        let turn = self.place.as_ref().map(|place| Turn::try_take(&place.file, wait_for_lock)).transpose()?;
        if let Some(None) = turn {
            return Err(StoreError::Other("another process has held the database's .lock file for 5 s".into()));
        }
        self.lock().map(drop).inspect_err(|_| self.rollback())
    }

    fn execute(&mut self, sql: &str, params: &[Param]) -> StoreResult<()> {
        if let Some(open) = &mut self.open {
            (self.has_written, open.has_changes) = (true, true);
            open.redo = open.redo.take().and_then(|redo| redo.add(sql, params));
        }
        execute(&self.connection, sql, params)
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
        let has_written = take(&mut self.has_written);
        let Some(open) = self.open.as_mut().filter(|_| self.is_serving) else { return self.commit_all().map(drop) };
        match &mut open.redo {
            _ if !has_written => {}
            Some(redo) => redo.sync()?,
            None => return self.commit_and_go_on(),
        }
        open.used_at = Instant::now();
        Ok(())
    }

    /// This undoes all of SQLite's transaction. The next one gets the part that was confirmed back from the redo log.
    fn rollback(&mut self) {
        (self.open, self.has_written) = (None, false);
        // This fails only where SQLite has already rolled back by itself, as it does on a full disk.
        let _ = execute(&self.connection, "ROLLBACK", &[]);
    }

    fn news(&mut self) -> StoreResult<News> {
        // Mail and deadlines in a log whose writer has died must not wait for the next call.
        if self.is_serving && self.open.is_none() && !self.pending()?.is_empty() {
            self.begin(&[])?;
        }
        let version = self.connection.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?;
        let has_changed = (replace(&mut self.data_version, version) != version) | take(&mut self.has_replayed);
        Ok(if has_changed { News::Unknown } else { News::Topics(Vec::new()) })
    }

    fn start_serving(&mut self, _wake: Box<dyn Fn() + Send>) -> StoreResult<()> {
        self.is_serving = true;
        // This syncs SQLite's log, which may end in a commit whose writer was killed just before its own sync.
        match self.query("PRAGMA wal_checkpoint(PASSIVE)", &[], &mut |_| Ok(())) {
            Err(StoreError::Full) => Ok(()),
            synced => synced,
        }
    }

    fn stop_serving(&mut self) -> StoreResult<()> {
        let removed = self.remove_log();
        self.rollback();
        match (removed, &self.place) {
            (Err(cause), Some(place)) if !self.pending()?.is_empty() => Err(StoreError::Other(format!(
                "{cause}, so some confirmed mail is only in {}. Keep that file with the database, or run `sortroom \
                backup` to another disk",
                place.redo().display()
            ))),
            _ => Ok(()),
        }
    }

    fn settle(&mut self) -> StoreResult<Option<Duration>> {
        let due_at = |open: &Open| match open.began_at + LONGEST_OPEN {
            end if open.has_changes => end,
            end => end.min(open.used_at + LONGEST_IDLE),
        };
        match self.open.as_ref().map(|open| due_at(open).saturating_duration_since(Instant::now())) {
            Some(Duration::ZERO) => self.commit_all().map(|_| None),
            later => Ok(later),
        }
    }
}

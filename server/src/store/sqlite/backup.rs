//! Copies of a SQLite store, and putting one back.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};
use tempfile::{NamedTempFile, TempDir};

use super::connection::{change_stamp, execute, is_ours, migrations_due, stamp};
use super::files::{Turn, beside, create_privately, folder_of, sync_folder_of};
use super::{Sqlite, redo};
use crate::ledger::Ledger;
use crate::store::{StoreError, StoreResult};
use crate::time::now_ms;

/// Writes the database as it is at one moment, while servers go on using it. `file` appears whole or not at all.
pub fn back_up(db: &Path, file: &Path) -> StoreResult<()> {
    if file.exists() {
        return Err(about(file, "it already exists; choose another name"));
    }
    if !folder_of(file).is_dir() {
        return Err(about(folder_of(file), "there is no such folder"));
    }
    let copy = NamedTempFile::new_in(folder_of(file)).map_err(|cause| about(folder_of(file), cause.kind()))?;
    snapshot(db, copy.path())?;
    copy.as_file().sync_all().map_err(|cause| about(file, cause))?;
    copy.persist_noclobber(file).map_err(|cause| about(file, cause.error))?;
    sync_folder_of(file).map_err(|cause| about(file, cause))
}

/// Puts a backup in the database's place. Returns where the database that was there has been moved to.
pub fn restore(db: &Path, file: &Path) -> StoreResult<Option<PathBuf>> {
    let failed = |cause: std::io::Error| about(db, cause);
    let existed = db.exists();
    if existed && !db.is_file() {
        return Err(about(db, "it is not a file; name the database itself"));
    }
    let db = &if existed { db.canonicalize().map_err(failed)? } else { db.to_owned() };
    // The lock file is made with the folder, and keeps any server from starting until this is done.
    create_privately(&db.with_added_extension("lock")).map_err(failed)?;
    let _turn = Turn::take(db).map_err(failed)?;
    if existed && is_in_use(db) {
        return Err(about(db, "a server or another program has it open; stop that first"));
    }

    let workshop = TempDir::new_in(folder_of(db)).map_err(failed)?;
    let copy = workshop.path().join("copy");
    create_privately(&copy).map_err(failed)?;
    snapshot(file, &copy)?;
    let mut ledger = Ledger::new(Box::new(Sqlite::open(&copy)?), None);
    match ledger.store.row("PRAGMA integrity_check(1)", &[], |row| Ok(row.text(0)?.to_owned()))? {
        Some(verdict) if verdict != "ok" => return Err(about(file, format!("it is damaged: {verdict}"))),
        _ => ledger.renew_epochs()?,
    }
    // Closing does this too, but would not tell of a failure.
    ledger.store.query("PRAGMA wal_checkpoint(TRUNCATE)", &[], &mut |_| Ok(()))?;
    drop(ledger);

    // The old logs go with the old database. Left here, they could be applied to the new one.
    let aside = db.with_added_extension(format!("replaced-{}", now_ms()));
    for suffix in ["", "-wal", "-shm", redo::SUFFIX] {
        let [from, to] = [db, &aside].map(|path| beside(path, suffix));
        if from.exists() {
            fs::rename(from, to).map_err(failed)?;
        }
    }
    File::options().write(true).open(&copy).and_then(|copy| copy.sync_all()).map_err(failed)?;
    fs::rename(&copy, db).and_then(|()| sync_folder_of(db)).map_err(failed)?;
    Ok(existed.then_some(aside))
}

/// `to` is an empty file. `from` is neither created nor migrated.
fn snapshot(from: &Path, to: &Path) -> StoreResult<()> {
    let redo = beside(&from.canonicalize().map_err(|cause| about(from, cause))?, redo::SUFFIX);
    let name = to.to_str().ok_or_else(|| about(to, "the name is not UTF-8"))?;
    let copy = || {
        // The log is read first. If a commit then overtakes it, the copy has all of it already, and another stamp.
        let mut log = Vec::new();
        redo::open(&redo)?.map(|mut file| file.read_to_end(&mut log)).transpose()?;
        let source = Connection::open_with_flags(from, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        if !is_ours(&source)? {
            return Err(StoreError::Other("this is not a sortroom database".into()));
        }
        source.execute("VACUUM INTO ?1", [name])?;
        catch_up(&Connection::open(to)?, &log)
    };
    copy().map_err(|error| if let StoreError::Other(cause) = error { about(from, cause) } else { error })
}

fn catch_up(copy: &Connection, log: &[u8]) -> StoreResult<()> {
    if !log.is_empty()
        && migrations_due(copy)?.is_some()
        && let Some(stamp) = stamp(copy)?
    {
        let transaction = copy.unchecked_transaction()?;
        redo::replay(&redo::pending(log, stamp)?, |sql, params| execute(copy, sql, params))?;
        change_stamp(copy)?;
        transaction.commit()?;
    }
    Ok(())
}

/// Each connection to a database with a write-ahead log holds a shared lock on it for as long as it is open.
fn is_in_use(db: &Path) -> bool {
    let locked = Connection::open_with_flags(db, OpenFlags::SQLITE_OPEN_READ_WRITE).and_then(|connection| {
        connection.busy_timeout(Duration::ZERO)?;
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    });
    // Any other failure means damage, which is what a restore is for.
    locked.is_err_and(|error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
}

fn about(path: &Path, cause: impl Display) -> StoreError {
    StoreError::Other(format!("{}: {cause}", path.display()))
}

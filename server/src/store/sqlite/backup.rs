//! Copies of a SQLite store, and putting one back.

use std::fmt::Display;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;
use tempfile::{NamedTempFile, TempDir};

use super::files::{LockFile, beside, create_privately, folder_of, sync_folder_of};
use super::migrate::{connect, have_alone, version};
use super::redo;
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
    let lock_file = LockFile::of(db).map_err(failed)?;
    let _held = lock_file.take().map_err(failed)?;

    let workshop = TempDir::new_in(folder_of(db)).map_err(failed)?;
    let copy = workshop.path().join("copy");
    create_privately(&copy).map_err(failed)?;
    snapshot(file, &copy)?;
    let restored = connect(&copy)?;
    match restored.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? {
        verdict if verdict != "ok" => return Err(about(file, format!("it is damaged: {verdict}"))),
        // Mail that was acked since the backup is unacked again, behind its reader's cursor.
        _ => restored.execute_batch("UPDATE orgs SET epoch = random() & 0xffffffffffff")?,
    }
    drop(restored);
    File::options().write(true).open(&copy).and_then(|copy| copy.sync_all()).map_err(failed)?;

    // The old database stays whole under its own name until one rename puts the new one there.
    let aside = db.with_added_extension(format!("replaced-{}", now_ms()));
    if existed {
        empty_logs(db)?;
    }
    let present = |suffix| Some([db, &aside].map(|path| beside(path, suffix))).filter(|[from, _]| from.exists());
    for [from, to] in [redo::SUFFIX, ""].into_iter().filter_map(present) {
        fs::hard_link(&from, &to)
            .or_else(|_| fs::copy(&from, &to).and_then(|_| File::open(&to)?.sync_all()))
            .map_err(failed)?;
    }
    // Only a database that is ruined or gone still has these. Left here, they could be applied to the new one.
    for [from, to] in ["-wal", "-shm", "-journal"].into_iter().filter_map(present) {
        fs::rename(from, to).map_err(failed)?;
    }
    sync_folder_of(db).and_then(|()| fs::rename(&copy, db)).and_then(|()| sync_folder_of(db)).map_err(failed)?;
    // The new database has no stamp for this, so it is void.
    let _ = fs::remove_file(beside(db, redo::SUFFIX));
    Ok(existed.then_some(aside))
}

/// `to` is an empty file. `from` is neither created nor migrated.
fn snapshot(from: &Path, to: &Path) -> StoreResult<()> {
    let log = beside(&from.canonicalize().map_err(|cause| about(from, cause))?, redo::SUFFIX);
    let name = to.to_str().ok_or_else(|| about(to, "the name is not UTF-8"))?;
    let copy = || {
        // The log is read first. If a commit then overtakes it, the copy has all of it already, and another stamp.
        let (log, source) = (redo::read(&log)?, connect(from)?);
        let version = version(&source)?.ok_or(StoreError::Other("this is not a sortroom database".into()))?;
        source.execute("VACUUM INTO ?1", [name])?;
        if version == 1 { redo::replay(&connect(to)?, &log) } else { Ok(()) }
    };
    copy().map_err(|error| if let StoreError::Other(cause) = error { about(from, cause) } else { error })
}

/// Leaves all of the database in its one file, unless it is ruined, which is what a restore is for.
fn empty_logs(db: &Path) -> StoreResult<()> {
    let mut connection = connect(db)?;
    let readable = connection.execute_batch("SELECT 1 FROM sqlite_schema LIMIT 0").err();
    if let Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) =
        readable.and_then(|error| error.sqlite_error_code())
    {
        return Ok(());
    }
    have_alone(&mut connection).map_err(|error| match error {
        StoreError::InUse => about(db, "a server or another program has it open; stop that first"),
        other => about(db, other),
    })
}

fn about(path: &Path, cause: impl Display) -> StoreError {
    StoreError::Other(format!("{}: {cause}", path.display()))
}

//! Brings a file to today's tables and layout. Each step is a transaction, so a kill at any point loses nothing.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};

use super::files::beside;
use super::{redo, wait_briefly, wait_for_lock};
use crate::store::{Announcement, Opening, StoreError, StoreResult};

const MIGRATIONS: &[M] = &[
    M::up(include_str!("../../../migrations/sqlite/1.sql")),
    M::up(concat!(
        include_str!("../../../migrations/sqlite/2.sql"),
        include_str!("../../../migrations/sqlite/2-runs.sql"),
        include_str!("../../../migrations/sqlite/2-feeds.sql"),
        include_str!("../../../migrations/sqlite/2-team.sql"),
        include_str!("../../../migrations/sqlite/2-files.sql"),
        include_str!("../../../migrations/sqlite/2-search.sql"),
    )),
];
/// "Srtm", which marks a file as ours.
const APPLICATION_ID: i64 = 0x5372_746d;
/// Smaller pages cost long text more system calls, and larger ones cost each commit more bytes. A prune can give space
/// back only with `auto_vacuum`.
const LAYOUT: &str = "PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL";

fn setting(connection: &Connection, name: &str) -> StoreResult<i64> {
    Ok(connection.pragma_query_value(None, name, |row| row.get(0))?)
}

/// The version of our tables in it, or none if it is not marked as ours.
pub fn version(connection: &Connection) -> StoreResult<Option<usize>> {
    let version = setting(connection, "user_version")? as usize;
    match setting(connection, "application_id")? == APPLICATION_ID {
        true if version > MIGRATIONS.len() => Err(StoreError::TooNew),
        is_ours => Ok(is_ours.then_some(version)),
    }
}

pub fn connect(path: &Path) -> StoreResult<Connection> {
    let mut connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_handler(Some(wait_for_lock))?;
    Ok(connection)
}

/// The caller holds the lock file.
pub fn prepare_file(path: &Path, opening: Opening) -> StoreResult<()> {
    let mut connection = connect(path)?;
    connection.execute_batch("PRAGMA fullfsync = ON")?;
    match version(&connection)? {
        None if connection.prepare("SELECT 1 FROM sqlite_schema")?.exists([])? => {
            Err(StoreError::Other("this is some other program's database".into()))
        }
        None | Some(0) if opening == Opening::Existing => Err(StoreError::Missing(path.display().to_string())),
        None | Some(0) => {
            connection.execute_batch(&format!("{LAYOUT}; PRAGMA application_id = {APPLICATION_ID}"))?;
            to_latest(&mut connection)
        }
        Some(version) if opening != Opening::Migrate => {
            if version < MIGRATIONS.len() {
                Err(StoreError::TooOld)
            } else {
                Ok(())
            }
        }
        Some(version) if version < MIGRATIONS.len() => {
            have_alone(&mut connection)?;
            let _announcement = Announcement::start();
            if version == 1 {
                let log = beside(&path.canonicalize()?, redo::SUFFIX);
                redo::replay(&connection, &redo::read(&log)?)?;
                // With its stamp gone it is void, so a failure here does no harm.
                let _ = std::fs::remove_file(log);
            }
            to_latest(&mut connection).map(|()| compact(&mut connection))
        }
        Some(_) if setting(&connection, "auto_vacuum")? == 0 => {
            let _announcement = Announcement::start();
            compact(&mut connection);
            Ok(())
        }
        Some(_) => Ok(()),
    }
}

/// Each connection to a database with a write-ahead log holds a shared lock on it for as long as it is open, so this
/// fails beside any other. It empties the log into the file, and keeps others out until the connection is closed.
pub fn have_alone(connection: &mut Connection) -> StoreResult<()> {
    connection.busy_handler(Some(wait_briefly))?;
    let alone = "PRAGMA journal_mode = DELETE; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK";
    connection.execute_batch(alone).map_err(|error| match error.into() {
        StoreError::Locked => StoreError::InUse,
        other => other,
    })
}

pub fn to_latest(connection: &mut Connection) -> StoreResult<()> {
    Migrations::from_slice(MIGRATIONS).to_latest(connection).map_err(|error| match error {
        rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
        other => StoreError::Other(other.to_string()),
    })
}

/// The database works without this, and the next start tries again.
fn compact(connection: &mut Connection) {
    if let Err(error) =
        have_alone(connection).and_then(|()| Ok(connection.execute_batch(&format!("{LAYOUT}; VACUUM"))?))
    {
        tracing::warn!(%error, "cannot compact the database, so pruning will not shrink it yet");
    }
}

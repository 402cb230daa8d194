//! The files of a SQLite store, apart from what is in them.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::Result;
use std::path::{Path, PathBuf};

use crate::store::{StoreError, StoreResult};

/// A path with SQLite's kind of suffix, such as `-wal`.
pub fn beside(db: &Path, suffix: &str) -> PathBuf {
    let mut name = db.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// SQLite gives its log the permissions of the database.
pub fn create_privately(path: &Path) -> Result<()> {
    // Closing any descriptor of a file drops the locks that this process holds on it, so one that exists is left alone.
    if path.exists() {
        return Ok(());
    }
    let mut folder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(folder_of(path))?;
    private_file(path).map(drop)
}

fn private_file(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

pub fn sync_folder_of(path: &Path) -> Result<()> {
    // Windows cannot open a folder as a file.
    if cfg!(unix) { File::open(folder_of(path))?.sync_all() } else { Ok(()) }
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

/// The paths of an open database and of its log, and which files were there when it was opened.
pub struct Location([(PathBuf, Option<FileId>); 2]);

impl Location {
    pub fn of(db: &Path) -> Result<Self> {
        let paths = [std::path::absolute(db)?, beside(&db.canonicalize()?, "-wal")];
        Ok(Self(paths.map(|path| (path.clone(), file_id(&path)))))
    }

    /// SQLite would go on committing to a file that no later start will open.
    pub fn check(&self) -> StoreResult<()> {
        match self.0.iter().find(|(path, id)| file_id(path) != *id) {
            Some((path, _)) => Err(StoreError::Moved(path.display().to_string())),
            None => Ok(()),
        }
    }
}

/// Held while a process waits for SQLite's write lock, which has no queue: a busy server, which gives that lock up and
/// takes it again at once, stops here until the waiter has had it.
pub struct LockFile(File);

pub struct Held<'a>(&'a File);

impl LockFile {
    /// `db` must have had its links resolved, so that every process queues on the same file.
    pub fn of(db: &Path) -> Result<Self> {
        private_file(&db.with_added_extension("lock")).map(Self)
    }

    /// Waits for as long as it takes, and says so if that is long.
    pub fn take(&self) -> Result<Held<'_>> {
        self.try_take(super::wait_for_lock).or_else(|_| {
            eprintln!(
                "Waiting for another process that holds the database's .lock file. It may be migrating, or stopped."
            );
            self.0.lock().map(|()| Held(&self.0))
        })
    }

    /// Tries again for as long as `wait` says to, given the number of tries so far.
    pub fn try_take(&self, wait: fn(i32) -> bool) -> StoreResult<Held<'_>> {
        let mut tries = 0;
        loop {
            match self.0.try_lock() {
                Ok(()) => return Ok(Held(&self.0)),
                Err(TryLockError::WouldBlock) if wait(tries) => tries += 1,
                Err(TryLockError::WouldBlock) => return Err(StoreError::Locked),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

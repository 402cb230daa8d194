//! The files of a SQLite store, apart from what is in them.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::Result;
use std::path::{Path, PathBuf};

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

pub fn private_file(path: &Path) -> Result<File> {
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
pub type FileId = (u64, u64);

#[cfg(unix)]
pub fn file_id(path: &Path) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Windows does not let a file that SQLite has open be moved or deleted.
#[cfg(not(unix))]
pub fn file_id(_path: &Path) -> Option<FileId> {
    None
}

/// Held while a process waits for SQLite's write lock, which has no queue: a busy server, which gives that lock up and
/// takes it again at once, stops here until the waiter has had it.
pub struct Turn(File);

/// `db` must have had its links resolved, so that every process queues on the same file.
impl Turn {
    /// Waits as long as it takes, since the holder may be migrating or restoring.
    pub fn take(db: &Path) -> Result<Self> {
        let file = private_file(&db.with_added_extension("lock"))?;
        file.lock()?;
        Ok(Self(file))
    }

    /// Tries again for as long as `wait` says to, given the number of tries so far.
    pub fn try_take(db: &Path, wait: fn(i32) -> bool) -> Result<Option<Self>> {
        let file = private_file(&db.with_added_extension("lock"))?;
        let mut tries = 0;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::WouldBlock) if wait(tries) => tries += 1,
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

impl Drop for Turn {
    /// Closing would not do, if a child that was forked meanwhile has a copy of the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

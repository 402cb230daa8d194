//! The files of a SQLite store, apart from what is in them.

use std::fs::{DirBuilder, File, OpenOptions};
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

impl Turn {
    pub fn take(db: &Path) -> Result<Self> {
        let file = private_file(&db.with_added_extension("lock"))?;
        file.lock()?;
        Ok(Self(file))
    }

    pub fn if_free(db: &Path) -> Result<Option<Self>> {
        let file = private_file(&db.with_added_extension("lock"))?;
        Ok(file.try_lock().ok().map(|()| Self(file)))
    }
}

impl Drop for Turn {
    /// Closing would not do, if a child that was forked meanwhile has a copy of the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

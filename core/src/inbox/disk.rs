//! What the inbox asks of a file system. Each method is one primitive step, so that a test can crash between any two.

use std::io;

/// What new ids and timestamps are made from.
pub trait Mint {
    /// Milliseconds since the Unix epoch.
    fn now_ms(&self) -> u64;
    /// Bits that no other process draws, not even a fork of this one.
    fn random(&self) -> u128;
}

/// The rules act on the error kinds `NotFound` and `AlreadyExists`, and report any other.
/// Whatever is created must be private to the user.
pub trait Disk: Mint + Send + Sync {
    fn open(&self, path: &str, mode: Mode) -> io::Result<Box<dyn File + '_>>;
    /// Creates the folder and those above it. One that is there already is no error.
    fn create_folders(&self, path: &str) -> io::Result<()>;
    /// Makes the names in a folder durable.
    fn sync_folder(&self, path: &str) -> io::Result<()>;
    /// Replaces `to` in one step.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    /// Makes a hard link, unless `to` exists.
    fn link(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, path: &str) -> io::Result<()>;
    fn real_path(&self, path: &str) -> io::Result<RealPath>;
    /// The [`File::identity`] of what has this name, if anything does.
    fn identity(&self, path: &str) -> io::Result<Option<u64>>;
    /// Blocks the thread.
    fn sleep(&self, ms: u64);
    /// Gives `to` the owner and permissions of `from`. Only a trim needs it.
    fn copy_access(&self, _from: &str, _to: &str) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    /// To read and to append. A missing file is created.
    Append,
    /// To write a file that must not exist yet.
    CreateNew,
}

/// An open file. Dropping it closes it.
pub trait File {
    fn size(&self) -> io::Result<u64>;
    /// One read, which may be short. It gives 0 at the end of the file.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;
    /// One write at the end of the file, which may be short.
    fn append(&self, bytes: &[u8]) -> io::Result<usize>;
    fn sync(&self) -> io::Result<()>;
    /// A number that no other file in its folder has while this one is open, such as its inode's.
    fn identity(&self) -> io::Result<u64>;
    /// Waits for a lock that ends when the file is closed or the process dies. Only a trim needs it.
    fn lock(&self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub struct RealPath {
    /// Absolute, with every symbolic link followed.
    pub path: String,
    /// False for a folder, and for a pipe or device, which could block whoever opens it.
    pub is_file: bool,
}

impl dyn File + '_ {
    /// Adds up to `len` bytes from `offset` to the buffer. Fewer come only at the end of the file.
    pub(super) fn read_onto(&self, buffer: &mut Vec<u8>, offset: u64, len: usize) -> io::Result<usize> {
        let start = buffer.len();
        buffer.resize(start + len, 0);
        let mut got = 0;
        while got < len {
            match self.read_at(offset + got as u64, &mut buffer[start + got..])? {
                0 => break,
                more => got += more,
            }
        }
        buffer.truncate(start + got);
        Ok(got)
    }

    pub(super) fn read_all(&self, limit: usize) -> io::Result<Vec<u8>> {
        self.read_from(0, limit)
    }

    pub(super) fn read_from(&self, offset: u64, limit: usize) -> io::Result<Vec<u8>> {
        let len = self.size()?.saturating_sub(offset);
        if len > limit as u64 {
            return Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)));
        }
        let mut bytes = Vec::new();
        self.read_onto(&mut bytes, offset, len as usize)?;
        Ok(bytes)
    }

    /// Appends in one write. `lines` begins with a newline, which is used only if the file lacks its last one.
    pub(super) fn append_lines(&self, size: u64, lines: &str) -> io::Result<()> {
        let mut last = [b'\n'];
        if size > 0 {
            self.read_at(size - 1, &mut last)?;
        }
        self.append_whole(&lines.as_bytes()[usize::from(last == [b'\n'])..])
    }

    /// A short write is never continued: another writer's line may already stand behind it.
    pub(super) fn append_whole(&self, bytes: &[u8]) -> io::Result<()> {
        match self.append(bytes)? {
            written if written == bytes.len() => Ok(()),
            written => Err(io::Error::other(format!(
                "only {written} of {} bytes were written; the disk may be full",
                bytes.len()
            ))),
        }
    }
}

/// Turns `NotFound` into `None`.
pub(super) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

//! This machine's files.

use std::fs;
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sortroom_core::inbox::{Disk, File, Mint, Mode, RealPath};

#[derive(Clone, Copy, Debug, Default)]
pub struct LocalDisk;

struct LocalFile(fs::File);

impl Mint for LocalDisk {
    fn now_ms(&self) -> u64 {
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
    }

    /// Straight from the operating system: a generator of our own would be copied by `fork`.
    fn random(&self) -> u128 {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).expect("the operating system supplies randomness");
        u128::from_le_bytes(bytes)
    }
}

impl Disk for LocalDisk {
    fn open(&self, path: &str, mode: Mode) -> io::Result<Box<dyn File + '_>> {
        let mut options = fs::OpenOptions::new();
        match mode {
            Mode::Read => options.read(true),
            Mode::Append => options.read(true).append(true).create(true),
            Mode::CreateNew => options.write(true).create_new(true),
        };
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        Ok(Box::new(LocalFile(options.open(path)?)))
    }

    fn create_folders(&self, path: &str) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(path)
    }

    fn sync_folder(&self, path: &str) -> io::Result<()> {
        // Windows does not open a folder as a file.
        if cfg!(windows) { Ok(()) } else { fs::File::open(path)?.sync_all() }
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn link(&self, from: &str, to: &str) -> io::Result<()> {
        fs::hard_link(from, to)
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn real_path(&self, path: &str) -> io::Result<RealPath> {
        // On Windows the standard library would give a `\\?\` path, where Node gives the usual form.
        let path = dunce::canonicalize(path)?;
        let is_file = fs::metadata(&path)?.is_file();
        let path = path.into_os_string().into_string().map_err(|_| io::Error::other("the path is not Unicode"))?;
        Ok(RealPath { path, is_file })
    }

    fn identity(&self, path: &str) -> io::Result<Option<u64>> {
        #[cfg(unix)]
        let identity = fs::metadata(path).map(|metadata| metadata.ino());
        #[cfg(windows)]
        let identity = self.open(path, Mode::Read).and_then(|file| file.identity());
        match identity {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            identity => identity.map(Some),
        }
    }

    fn sleep(&self, ms: u64) {
        std::thread::sleep(Duration::from_millis(ms));
    }

    fn copy_access(&self, from: &str, to: &str) -> io::Result<()> {
        let metadata = fs::metadata(from)?;
        #[cfg(unix)]
        std::os::unix::fs::chown(to, Some(metadata.uid()), Some(metadata.gid()))?;
        fs::set_permissions(to, metadata.permissions())
    }
}

impl File for LocalFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    #[cfg(unix)]
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        uninterrupted(|| std::os::unix::fs::FileExt::read_at(&self.0, buffer, offset))
    }

    #[cfg(windows)]
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        std::os::windows::fs::FileExt::seek_read(&self.0, buffer, offset)
    }

    fn append(&self, bytes: &[u8]) -> io::Result<usize> {
        uninterrupted(|| (&self.0).write(bytes))
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }

    #[cfg(unix)]
    fn identity(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.ino())
    }

    #[cfg(windows)]
    fn identity(&self) -> io::Result<u64> {
        Ok(winapi_util::file::information(&self.0)?.file_index())
    }

    fn lock(&self) -> io::Result<()> {
        self.0.lock()
    }
}

/// A call that a signal interrupted moved no bytes, so it is safe to repeat.
fn uninterrupted(mut call: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

//! sortroom's home folder, and the small private files that the command keeps in it.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sortroom::ProcessEnvironment;
use sortroom_core::environment::{decode_text, home_folder};
use tempfile::NamedTempFile;

#[derive(Clone)]
pub struct Home(pub PathBuf);

impl Home {
    pub fn find() -> Result<Self> {
        let folder = home_folder(&ProcessEnvironment).context("there is no home folder; set SORTROOM_HOME")?;
        Ok(Self(std::path::absolute(folder)?))
    }

    /// A JSON file, or the default if there is none.
    pub fn read<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let path = self.0.join(name);
        let parse = |bytes: Vec<u8>| Ok(serde_json::from_str(&decode_text(&bytes))?);
        let value: Result<T> = read_if_there(&path).and_then(|bytes| bytes.map_or_else(|| Ok(T::default()), parse));
        value.with_context(|| format!("cannot read {}; mend or delete it", path.display()))
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let path = self.0.join(name);
        save_privately(&path, &serde_json::to_string_pretty(value)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Creates it if need be.
    pub fn open(&self, name: &str) -> Result<File> {
        let path = self.0.join(name);
        make_folder_for(&path)?;
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options
            .read(true)
            .write(true)
            .truncate(false)
            .create(true)
            .open(&path)
            .with_context(|| format!("cannot open {}", path.display()))
    }

    /// Waits for the lock, which lasts as long as the file is open.
    pub fn lock(&self, name: &str) -> Result<File> {
        let file = self.open(name)?;
        file.lock()?;
        Ok(file)
    }

    /// `None` if another process has the lock.
    pub fn try_lock(&self, name: &str) -> Result<Option<File>> {
        let file = self.open(name)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

pub fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => Ok(Some(read?)),
    }
}

/// Replaces the file in one step, so that nobody reads half of it. It ends with a line break.
pub fn save_privately(path: &Path, text: &str) -> Result<()> {
    let mut file = NamedTempFile::new_in(make_folder_for(path)?)?;
    writeln!(file, "{text}")?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn make_folder_for(path: &Path) -> Result<&Path> {
    let folder = path.parent().context("it has no folder")?;
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

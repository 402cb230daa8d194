//! Reading and replacing somebody else's file.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::home::read_if_there;

pub fn read(path: &Path) -> Result<Option<String>> {
    read_if_there(path)?.map(|bytes| String::from_utf8(bytes).ok().context("it is not UTF-8 text")).transpose()
}

/// Renaming over a file would get past its owner's protection.
pub fn check_writable(path: &Path) -> Result<()> {
    ensure!(!path.metadata().is_ok_and(|file| file.permissions().readonly()), "it is read-only");
    ensure!(path.exists() || !path.is_symlink(), "it is a link to nothing");
    Ok(())
}

/// The folders that writing the file would create, innermost first.
pub fn missing_folders(path: &Path) -> Vec<PathBuf> {
    path.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Into::into).collect()
}

/// In one step. A link stays a link, and the file keeps its owner and permissions. `None` deletes it.
pub fn write(path: &Path, text: Option<&str>) -> Result<()> {
    let Some(text) = text else { return Ok(std::fs::remove_file(path)?) };
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = path.parent().context("it has no folder")?;
    std::fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, and for anybody else it is theirs already.
            let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        }
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

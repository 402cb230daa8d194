//! The home folder, the nodes in it, and the few ways in which files there are written.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use super::disk::if_found;
use super::draft::new_id;
use super::error::cannot;
use super::{Disk, Error, Mode, Result};
use crate::environment::{Environment, decode_text, home_folder};

const CHUNK_BYTES: usize = 64 << 10;
pub(super) const MAX_SIDE_FILE_BYTES: usize = 256 << 20;

/// The folder that holds every node.
#[derive(Clone)]
pub struct Home {
    pub(super) disk: Arc<dyn Disk>,
    pub(super) path: String,
    pub(super) chunk_bytes: usize,
}

/// One node's mail. It holds no file open and caches nothing, so any number may exist at once.
#[derive(Clone)]
pub struct Inbox {
    pub(super) home: Home,
    pub(super) node: String,
    pub(super) folder: String,
    /// Of `inbox.jsonl`.
    pub(super) path: String,
}

impl Home {
    pub fn new(disk: Arc<dyn Disk>, path: impl Into<String>) -> Self {
        Self { disk, path: path.into(), chunk_bytes: CHUNK_BYTES }
    }

    /// `SORTROOM_HOME`, else `~/.sortroom`.
    pub fn from_environment(disk: Arc<dyn Disk>, environment: &impl Environment) -> Result<Self> {
        let path = home_folder(environment).ok_or_else(|| Error::invalid("No home folder; set SORTROOM_HOME."))?;
        Ok(Self::new(disk, path))
    }

    /// Sets how much of an inbox is read at a time. No result depends on it.
    pub fn with_chunk_bytes(self, bytes: usize) -> Self {
        Self { chunk_bytes: bytes.max(1), ..self }
    }

    /// Touches no file: a node comes to exist with its first mail.
    pub fn inbox(&self, node: &str) -> Result<Inbox> {
        if !is_safe_segment(node) {
            return Err(Error::invalid(format!(
                "The node id {node:.300?} is not one folder name that every system allows. Use letters, digits, \
                 \"-\" and \"_\"."
            )));
        }
        let folder = [&self.path, "/nodes/", node].concat();
        Ok(Inbox { home: self.clone(), node: node.into(), path: [&folder, "/inbox.jsonl"].concat(), folder })
    }

    pub(super) fn read_text(&self, path: &str) -> Result<Option<String>> {
        let bytes = if_found(self.disk.open(path, Mode::Read).and_then(|file| file.read_all(MAX_SIDE_FILE_BYTES)));
        Ok(bytes.map_err(cannot("read", path))?.map(|bytes| decode_text(&bytes).into_owned()))
    }

    /// Creates a folder and makes its own name durable, and the names above it.
    ///
    /// It syncs even if the folder was there, since whoever created it may have died before syncing.
    pub(super) fn make_folder(&self, folder: &str) -> Result<()> {
        self.disk.create_folders(folder).map_err(cannot("create", folder))?;
        for (end, _) in folder.rmatch_indices('/') {
            let above = &folder[..end.max(1)];
            match self.disk.sync_folder(above) {
                // What lies above the home folder need not be ours to open, or on a file system that can sync.
                Err(_) if end < self.path.len() => {}
                other => other.map_err(cannot("sync", above))?,
            }
        }
        Ok(())
    }

    pub(super) fn sync_folder(&self, folder: &str) -> Result<()> {
        self.disk.sync_folder(folder).map_err(cannot("sync", folder))
    }

    /// Writes and syncs a file that must not exist yet.
    pub(super) fn write_new(&self, path: &str, text: &str) -> io::Result<()> {
        let file = self.disk.open(path, Mode::CreateNew)?;
        let written = file.append_whole(text.as_bytes()).and_then(|()| file.sync());
        drop(file);
        written.inspect_err(|_| self.discard(path))
    }

    /// Durably replaces a file, so that a reader sees all of the old text or all of the new.
    pub(super) fn replace(&self, folder: &str, path: &str, text: &str) -> Result<()> {
        let temporary = self.write_temporary(path, text)?;
        self.disk.rename(&temporary, path).inspect_err(|_| self.discard(&temporary)).map_err(cannot("write", path))?;
        self.sync_folder(folder)
    }

    /// Durably gives `path` this text, unless someone else was first.
    pub(super) fn claim(&self, folder: &str, path: &str, text: &str) -> Result<()> {
        let temporary = self.write_temporary(path, text)?;
        let linked = self.disk.link(&temporary, path);
        self.discard(&temporary);
        match linked {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(cannot("link", path)(error)),
            _ => self.sync_folder(folder),
        }
    }

    fn write_temporary(&self, beside: &str, text: &str) -> Result<String> {
        let path = format!("{beside}.{}.tmp", new_id(&*self.disk));
        self.write_new(&path, text).map_err(cannot("write", beside))?;
        Ok(path)
    }

    /// Nothing points to the file, so failing to remove it costs only space.
    fn discard(&self, path: &str) {
        let _ = self.disk.remove(path);
    }
}

impl Inbox {
    pub fn node(&self) -> &str {
        &self.node
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// The path of `inbox.jsonl`.
    pub fn path(&self) -> &str {
        &self.path
    }
}

/// Whether Linux, macOS and Windows would all take this as the name of one ordinary file or folder.
pub(super) fn is_safe_segment(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let is_device = matches!(
        stem.as_bytes(),
        b"CON" | b"PRN" | b"AUX" | b"NUL" | [b'C', b'O', b'M', b'1'..=b'9'] | [b'L', b'P', b'T', b'1'..=b'9']
    );
    (1..=255).contains(&name.len())
        && !is_device
        && !name.ends_with(['.', ' '])
        && !name.contains(|c: char| c.is_control() || "/\\:*?\"<>|\u{2028}\u{2029}\u{fffd}".contains(c))
}

//! How a trim puts a shorter file in the inbox's place, while readers and writers that take no lock go on.
//!
//! The trim names its copy `.next`, appends a seal to the old file, copies all that is before the seal, and renames
//! `.next` over the inbox. So only what is written while `.next` exists, or to a file that is no longer the inbox,
//! can be left behind. Everyone asks [`Inbox::is_current`] before relying on what is in a file: a reader that hears
//! no opens the inbox again, and a writer appends again if its lines are behind the seal.
//!
//! Whoever has waited too long for `.next` to go removes it. The trim's rename then fails, if it is alive at all.

use std::io;

use memchr::memmem;

use super::disk::if_found;
use super::{File, Inbox};

/// A blank line to every reader, since it stays in the inbox if the trim goes no further.
const SEAL: &[u8] = b"\t \t\n";
const NAP_MS: u64 = 5;
const MOST_NAPS: u32 = 400;
const MOST_OPENINGS: u32 = 10;

impl Inbox {
    /// Exists from the start of a trim until its rename is durable.
    pub(super) fn trim_path(&self) -> String {
        [&self.path, ".trim"].concat()
    }

    pub(super) fn next_path(&self) -> String {
        [&self.path, ".next"].concat()
    }

    /// Whether this open file is still the inbox. If so, what it held before this call will be in any that takes its place.
    /// With `sync`, no power cut can then bring back an earlier one.
    pub(super) fn is_current(&self, identity: u64, sync: bool) -> io::Result<bool> {
        let disk = &self.home.disk;
        if disk.identity(&self.trim_path())?.is_some() {
            self.wait_for_swap()?;
            if sync {
                disk.sync_folder(&self.folder)?;
            }
        }
        Ok(disk.identity(&self.path)? == Some(identity))
    }

    fn wait_for_swap(&self) -> io::Result<()> {
        let (disk, next) = (&self.home.disk, self.next_path());
        for _ in 0..MOST_NAPS {
            if disk.identity(&next)?.is_none() {
                return Ok(());
            }
            disk.sleep(NAP_MS);
        }
        if_found(disk.remove(&next)).map(drop)
    }

    /// Completes the copy at `path`, which stands for `old` up to `copied`, and makes it the inbox. It gives `false`
    /// if somebody would not wait.
    pub(super) fn swap(&self, old: &dyn File, copied: u64, copy: &dyn File, path: &str) -> io::Result<bool> {
        let (disk, next) = (&self.home.disk, self.next_path());
        disk.rename(path, &next)?;
        // Appends do not overlap, so the seal falls between two of them. An earlier trim's may lie before `unsealed`.
        let unsealed = old.size()?.saturating_sub(copied) as usize;
        old.append_whole(SEAL)?;
        let rest = old.read_from(copied, usize::MAX)?;
        let Some(seal) = rest.get(unsealed..).and_then(|end| memmem::find(end, SEAL)) else { return Ok(false) };
        copy.append_whole(&rest[..unsealed + seal])?;
        copy.sync()?;
        let was_edited = disk.identity(&self.path)? != Some(old.identity()?);
        Ok(!was_edited && if_found(disk.rename(&next, &self.path))?.is_some())
    }
}

/// Whether `lines`, which were appended at `offset` or later to what was then the inbox, are in its successor.
pub(super) fn were_copied(old: &dyn File, offset: u64, lines: &str) -> io::Result<bool> {
    let rest = old.read_from(offset, usize::MAX)?;
    Ok(memmem::find(&rest, lines.as_bytes()).is_some_and(|at| memmem::find(&rest[at..], SEAL).is_some()))
}

/// Repeats a step that gives `None` if the inbox was replaced under it.
pub(super) fn until_current<T>(mut step: impl FnMut() -> io::Result<Option<T>>) -> io::Result<T> {
    let outcome = (0..MOST_OPENINGS).find_map(|_| step().transpose());
    outcome.unwrap_or_else(|| Err(io::Error::other("it keeps being replaced")))
}

//! Dropping old entries that the cursor has passed, and their spilled bodies.
//!
//! `inbox.jsonl.trim` is locked, so that one trim runs at a time. It also lists the spilled files that are to go, so
//! that the next trim deletes them if this one is killed.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use serde::Serialize;

use super::disk::if_found;
use super::error::cannot;
use super::home::{MAX_SIDE_FILE_BYTES, is_safe_segment};
use super::read::Boundary;
use super::scan::Scanner;
use super::swap::until_current;
use super::trim_plan::Plan;
use super::{Error, File, Inbox, InboxCode, Mode, Result};

const MOST_ATTEMPTS: u32 = 3;

/// What a trim removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Trimmed {
    pub entries: u64,
    pub spilled_files: u64,
}

impl Inbox {
    /// Drops the entries before the cursor's own that are at least this old. Writers and a consumer may go on.
    pub fn trim(&self, older_than: Duration) -> Result<Trimmed> {
        let (disk, failed) = (&self.home.disk, cannot("trim", &self.path));
        if disk.identity(&self.path).map_err(failed)?.is_none() {
            return Ok(Trimmed::default());
        }
        let list = self.lock_trim().map_err(failed)?;
        let cutoff = Duration::from_millis(disk.now_ms()).checked_sub(older_than);
        let plan =
            (0..MOST_ATTEMPTS).find_map(|_| self.attempt_trim(cutoff, &*list).transpose()).unwrap_or_else(|| {
                let cause = "others changed it or would not wait, each time. Nothing was dropped; try again.";
                Err(Error::new(InboxCode::Disk, format!("Cannot trim {}: {cause}", self.path)))
            });
        let finish = || {
            self.discard_copy()?;
            disk.sync_folder(&self.folder)?;
            let deleted = match &plan {
                Ok(plan) => self.delete_spills(&*list, &plan.kept_spills)?,
                Err(_) if list.size()? > 0 => return Ok(0),
                Err(_) => 0,
            };
            disk.remove(&self.trim_path()).map(|()| deleted)
        };
        let deleted = finish().map_err(failed);
        Ok(Trimmed { entries: plan?.dropped, spilled_files: deleted? })
    }

    fn lock_trim(&self) -> io::Result<Box<dyn File + '_>> {
        let (disk, path) = (&self.home.disk, self.trim_path());
        until_current(|| {
            let file = disk.open(&path, Mode::Append)?;
            file.lock()?;
            // The trim that held the lock has removed the file, unless it was killed.
            Ok((disk.identity(&path)? == Some(file.identity()?)).then_some(file))
        })
    }

    /// `None` if it has to begin again.
    fn attempt_trim(&self, cutoff: Option<Duration>, list: &dyn File) -> Result<Option<Plan>> {
        let (disk, failed) = (&self.home.disk, cannot("trim", &self.path));
        self.discard_copy().map_err(failed)?;
        let old = disk.open(&self.path, Mode::Append).map_err(failed)?;
        let plan = Plan::new(self, cutoff)?;
        if plan.dropped == 0 {
            return Ok(Some(plan));
        }
        let prepare = || {
            let copy = disk.open(&self.copy_path(), Mode::CreateNew)?;
            disk.copy_access(&self.path, &self.copy_path())?;
            if !plan.dropped_spills.is_empty() {
                let names = plan.dropped_spills.iter().fold("\n".to_owned(), |names, name| names + name + "\n");
                list.append_lines(list.size()?, &names).and_then(|()| list.sync())?;
                disk.sync_folder(&self.folder)?;
            }
            // The long part is done before anyone has to wait.
            let copied = plan.copy(&*old, &*copy)?;
            copy.sync().map(|()| (copy, copied))
        };
        let (copy, copied) = prepare().map_err(failed)?;
        let cursor = self.stored_cursor()?;
        let was_set_back =
            self.start_after(&Scanner::open(self)?, cursor.as_deref(), Boundary::Cursor)? < plan.cursor_end;
        let is_swapped = !was_set_back && self.swap(&*old, copied, &*copy, &self.copy_path()).map_err(failed)?;
        Ok(is_swapped.then_some(plan))
    }

    fn delete_spills(&self, list: &dyn File, kept: &BTreeSet<String>) -> io::Result<u64> {
        let (disk, folder, mut deleted) = (&self.home.disk, format!("{}/messages", self.folder), 0);
        let names = list.read_all(MAX_SIDE_FILE_BYTES)?;
        for name in
            String::from_utf8_lossy(&names).lines().filter(|name| is_safe_segment(name) && !kept.contains(*name))
        {
            deleted += u64::from(if_found(disk.remove(&format!("{folder}/{name}")))?.is_some());
        }
        if_found(disk.sync_folder(&folder)).map(|_| deleted)
    }

    fn discard_copy(&self) -> io::Result<()> {
        [self.next_path(), self.copy_path()].iter().try_for_each(|path| if_found(self.home.disk.remove(path)).map(drop))
    }

    fn copy_path(&self) -> String {
        [&self.path, ".copy"].concat()
    }
}

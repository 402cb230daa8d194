//! The small files beside an inbox that say what has been dealt with: the cursor, `.canceled` and `.done`.

use std::collections::BTreeSet;

use super::id_list::trim;
use super::read::Boundary;
use super::scan::Scanner;
use super::{Error, IdList, Inbox, InboxCode, InboxKind, Result};

const CANCELED: &str = ".canceled";
const DONE: &str = ".done";

impl Inbox {
    /// The last entry that was dealt with, or `None` if none has been. It is an error if the inbox lacks it.
    pub fn read_cursor(&self) -> Result<Option<String>> {
        let cursor = self.stored_cursor()?;
        if let Some(id) = &cursor {
            self.end_of(&Scanner::open(self)?, id, Boundary::Cursor)?;
        }
        Ok(cursor)
    }

    pub(crate) fn stored_cursor(&self) -> Result<Option<String>> {
        let path = self.cursor_path();
        match self.home.read_text(&path)?.as_deref().map(trim) {
            Some("") => Err(Error::new(
                InboxCode::UnknownEntry,
                format!("{path} is empty. Put an entry_id in it, or delete it to read all mail again."),
            )),
            cursor => Ok(cursor.map(str::to_owned)),
        }
    }

    pub fn write_cursor(&self, entry_id: &str) -> Result<()> {
        self.end_of(&Scanner::open(self)?, entry_id, Boundary::NewCursor)?;
        self.store_cursor(entry_id)
    }

    /// For a caller that knows the entry to be there, since a search costs as much as the backlog behind it.
    pub(crate) fn store_cursor(&self, entry_id: &str) -> Result<()> {
        self.sync()?;
        self.home.replace(&self.folder, &self.cursor_path(), entry_id)
    }

    pub(super) fn cursor_path(&self) -> String {
        [&self.path, ".cursor"].concat()
    }

    pub fn canceled_ids(&self) -> Result<BTreeSet<String>> {
        self.canceled_list().read_all()
    }

    /// Cancels each pending entry of kind `message` from `human`, and gives their ids.
    pub fn cancel_pending_human_messages(&self) -> Result<Vec<String>> {
        let cursor = self.stored_cursor()?;
        let settled = self.settled_ids()?;
        let mut ids = Vec::new();
        self.each_line(cursor.as_deref(), None, &mut |line| {
            let is_human = line.kind == InboxKind::Message && line.shown().from.as_deref() == Some("human");
            if is_human && !settled.contains(&*line.id()) {
                ids.push(line.id().into_owned());
            }
        })?;
        self.add_ids(CANCELED, &ids)?;
        Ok(ids)
    }

    /// Entries that were dealt with while an earlier one still held the cursor back.
    pub fn done_ids(&self) -> Result<BTreeSet<String>> {
        self.done_list().read_all()
    }

    /// Durably adds to [`Self::done_ids`].
    pub fn mark_done(&self, ids: &[impl AsRef<str>]) -> Result<()> {
        self.add_ids(DONE, ids)
    }

    /// Replaces [`Self::done_ids`], so that the consumer can drop those that the cursor has passed.
    pub fn replace_done(&self, ids: &[impl AsRef<str>]) -> Result<()> {
        self.home.replace(&self.folder, &[&self.path, DONE].concat(), &id_lines(ids)[1..])
    }

    /// Those that are done or canceled.
    pub fn settled_ids(&self) -> Result<BTreeSet<String>> {
        let mut ids = self.canceled_ids()?;
        ids.append(&mut self.done_ids()?);
        Ok(ids)
    }

    pub(crate) fn canceled_list(&self) -> IdList {
        IdList::new(&self.home, [&self.path, CANCELED].concat())
    }

    pub(crate) fn done_list(&self) -> IdList {
        IdList::new(&self.home, [&self.path, DONE].concat())
    }

    fn add_ids(&self, suffix: &str, ids: &[impl AsRef<str>]) -> Result<()> {
        if ids.is_empty() { Ok(()) } else { self.append_lines(&[&self.path, suffix].concat(), &id_lines(ids), true) }
    }
}

fn id_lines(ids: &[impl AsRef<str>]) -> String {
    ids.iter().fold("\n".to_owned(), |lines, id| lines + id.as_ref() + "\n")
}

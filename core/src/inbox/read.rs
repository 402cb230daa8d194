//! Reading entries: after a cursor, between two ids, as a digest, or as they arrive.

use std::ops::ControlFlow::{Break, Continue};

use super::line::Line;
use super::scan::{Found, Scanner};
use super::{Digest, Entry, Error, Inbox, InboxCode, Result};
use crate::postoffice::wire::records;

records! {
    /// A line of an inbox that holds something other than whole entries.
    pub struct Damage {
        /// Counted from 1.
        pub line: u64,
        pub reason: String,
    }

    /// The state of an inbox.
    pub struct Inspection {
        /// How many entries it holds.
        pub entries: u64,
        /// How many are past the cursor, and neither done nor canceled.
        pub pending: u64,
        pub damaged: Vec<Damage>,
    }
}

/// How far a consumer has read. It lives in memory; the cursor is what outlasts a restart.
#[derive(Clone, Debug, Default)]
pub struct Tail {
    last_id: Option<String>,
    /// Where that entry ended. If it has moved, an editor rewrote the file and the offsets are stale.
    last_end: u64,
    resume: u64,
    size: Option<u64>,
}

impl Tail {
    /// Starts after this entry, or at the beginning.
    pub fn after(cursor: Option<&str>) -> Self {
        Self { last_id: cursor.map(str::to_owned), ..Self::default() }
    }
}

/// What has come since the last look.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct News {
    /// In file order. Death notices that lost their race are left out, so a cursor simply moves over them.
    pub entries: Vec<Entry>,
    pub damaged: Vec<Damage>,
}

#[derive(Clone, Copy)]
pub(super) enum Boundary {
    Cursor,
    NewCursor,
    Range,
}

impl Inbox {
    /// Every entry after `cursor`, or all of them, in file order. Canceled and done ones are among them.
    pub fn read_since(&self, cursor: Option<&str>) -> Result<Vec<Entry>> {
        self.collect(cursor, None)
    }

    /// The entries after `after`, up to and including `through`.
    pub fn read_range(&self, after: Option<&str>, through: &str) -> Result<Vec<Entry>> {
        self.collect(after, Some(through))
    }

    /// The digest of [`Self::read_since`], without building the entries.
    pub fn digest_since(&self, cursor: Option<&str>) -> Result<String> {
        let mut digest = Digest::reading(&self.home);
        self.each_line(cursor, None, &mut |line| digest.push(&line.shown()))?;
        Ok(digest.text())
    }

    /// Gives each new entry and each new damaged line once, and moves `tail` on unless it fails.
    pub fn read_news(&self, tail: &mut Tail) -> Result<News> {
        let scanner = Scanner::open(self)?;
        if tail.size == Some(scanner.size) {
            return Ok(News::default());
        }
        let mut last_end = self.start_after(&scanner, tail.last_id.as_deref(), Boundary::Cursor)?;
        let is_unmoved = tail.last_id.is_some() && last_end == tail.last_end && tail.resume <= scanner.size;
        let mut entries = Vec::new();
        let mut flaws = Vec::new();
        // Entries are always read from the last one seen. The remembered offset only keeps old damage from repeating.
        let reported = if is_unmoved || tail.last_id.is_none() { tail.resume } else { 0 };
        let resume = scanner.forward(last_end, &mut |found| {
            match found {
                Found::Entry { line, .. } if self.is_losing_notice(line)? => {}
                Found::Entry { line, end } => {
                    entries.push(Entry::from_line(line));
                    last_end = end;
                }
                Found::Damage { offset, reason } if offset >= reported => flaws.push((offset, reason)),
                Found::Damage { .. } => {}
            }
            Ok(Continue(()))
        })?;
        let damaged = numbered(&scanner, &flaws)?;
        let last_id = entries.last().map(|entry| entry.entry_id.clone()).or(tail.last_id.take());
        *tail = Tail { last_id, last_end, resume, size: Some(scanner.size) };
        Ok(News { entries, damaged })
    }

    /// Reads the whole file.
    pub fn inspect(&self) -> Result<Inspection> {
        // The cursor is read first, so that its entry is in the file as the scanner finds it.
        let cursor = self.stored_cursor()?;
        let settled = self.settled_ids()?;
        let scanner = Scanner::open(self)?;
        let cursor_end = self.start_after(&scanner, cursor.as_deref(), Boundary::Cursor)?;
        let (mut entries, mut pending, mut flaws) = (0, 0, Vec::new());
        scanner.forward(0, &mut |found| {
            match found {
                Found::Entry { line, .. } if self.is_losing_notice(line)? => {}
                Found::Entry { line, end } => {
                    entries += 1;
                    pending += u64::from(end > cursor_end && !settled.contains(&*line.id()));
                }
                Found::Damage { offset, reason } => flaws.push((offset, reason)),
            }
            Ok(Continue(()))
        })?;
        Ok(Inspection { entries, pending, damaged: numbered(&scanner, &flaws)? })
    }

    fn collect(&self, after: Option<&str>, through: Option<&str>) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        self.each_line(after, through, &mut |line| entries.push(Entry::from_line(line)))?;
        Ok(entries)
    }

    pub(super) fn each_line(
        &self,
        after: Option<&str>,
        through: Option<&str>,
        visit: &mut dyn FnMut(&Line),
    ) -> Result<()> {
        let scanner = Scanner::open(self)?;
        let start = self.start_after(&scanner, after, through.map_or(Boundary::Cursor, |_| Boundary::Range))?;
        let stop = through.map_or(Ok(u64::MAX), |id| self.end_of(&scanner, id, Boundary::Range))?;
        if let (Some(after), Some(through), true) = (after, through, stop < start) {
            return Err(Error::invalid(format!("The range is backward: {through:?} comes before {after:?}.")));
        }
        scanner.forward(start, &mut |found| {
            match found {
                Found::Entry { end, .. } if end > stop => return Ok(Break(())),
                Found::Entry { line, .. } if !self.is_losing_notice(line)? => visit(line),
                _ => {}
            }
            Ok(Continue(()))
        })?;
        Ok(())
    }

    fn start_after(&self, scanner: &Scanner, id: Option<&str>, boundary: Boundary) -> Result<u64> {
        id.map_or(Ok(0), |id| self.end_of(scanner, id, boundary))
    }

    pub(super) fn end_of(&self, scanner: &Scanner, id: &str, boundary: Boundary) -> Result<u64> {
        scanner.locate(id)?.ok_or_else(|| {
            let missing = format!("{id:.200?} is not an entry in {}", self.path);
            let message = match boundary {
                Boundary::Range => format!("The range boundary {missing}."),
                Boundary::NewCursor => format!("The cursor was not moved: {missing}."),
                Boundary::Cursor => format!(
                    "The cursor {missing}. To recover, set the cursor to the last entry that was dealt with, or \
                     delete {} to read all mail again.",
                    self.cursor_path()
                ),
            };
            Error::new(InboxCode::UnknownEntry, message)
        })
    }
}

/// Turns offsets into line numbers, one to a line. This reads the file from its start, but only if there is damage.
fn numbered(scanner: &Scanner, flaws: &[(u64, &str)]) -> Result<Vec<Damage>> {
    let mut damaged: Vec<Damage> = Vec::new();
    let (mut counted, mut line) = (0, 1);
    for &(offset, reason) in flaws {
        line += scanner.count_newlines(counted, offset)?;
        counted = offset;
        if damaged.last().is_none_or(|last| last.line != line) {
            damaged.push(Damage { line, reason: reason.into() });
        }
    }
    Ok(damaged)
}

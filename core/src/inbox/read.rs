//! Reading entries: after a cursor, between two ids, as a digest, or as they arrive.

use std::ops::ControlFlow::{Break, Continue};

use super::inspect::{Flaws, numbered};
use super::line::Line;
use super::scan::{Found, Scanner};
use super::{Damage, Digest, Entry, Error, Inbox, InboxCode, Result, coalesce};

/// How far a consumer has read. It lives in memory; the cursor is what outlasts a restart.
#[derive(Clone, Debug, Default)]
pub struct Tail {
    last_id: Option<String>,
    /// Where that entry ended. If it has moved, an editor rewrote the file and the offsets are stale.
    last_end: u64,
    resume: u64,
    /// The identity and size of the file at the last look.
    file: Option<(u64, u64)>,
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
    /// The last entry that was seen has moved, so those before it may have changed or gone.
    pub was_rewritten: bool,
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

    /// The digest of [`Self::read_since`], without building the entries. It also tells of damaged lines.
    pub fn digest_since(&self, cursor: Option<&str>) -> Result<String> {
        let mut digest = Digest::reading(&self.home);
        let damaged = self.each_line(cursor, None, &mut |line| digest.push(&line.shown()))?;
        Ok(digest.text() + &self.damage_note(damaged))
    }

    /// The entries past the stored cursor that are neither done nor canceled, and their digest.
    pub fn peek(&self) -> Result<(Vec<Entry>, String)> {
        let (settled, mut entries) = (self.settled_ids()?, Vec::new());
        let damaged = self.each_line(self.stored_cursor()?.as_deref(), None, &mut |line| {
            entries.extend((!settled.contains(&*line.id())).then(|| Entry::from_line(line)));
        })?;
        let digest = coalesce(&self.home, &entries) + &self.damage_note(damaged);
        Ok((entries, digest))
    }

    /// Gives each new entry and each new damaged line once, and moves `tail` on unless it fails.
    pub fn read_news(&self, tail: &mut Tail) -> Result<News> {
        let scanner = Scanner::open(self)?;
        let file = Some((scanner.identity, scanner.size));
        if tail.file == file {
            return Ok(News::default());
        }
        let mut last_end = self.start_after(&scanner, tail.last_id.as_deref(), Boundary::Cursor)?;
        let is_unmoved = tail.last_id.is_some() && last_end == tail.last_end && tail.resume <= scanner.size;
        let was_rewritten = tail.file.is_some() && tail.last_id.is_some() && !is_unmoved;
        let mut entries = Vec::new();
        let mut flaws = Flaws::new();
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
        let damaged = numbered(&scanner, 0, &flaws)?;
        let last_id = entries.last().map(|entry| entry.entry_id.clone()).or(tail.last_id.take());
        *tail = Tail { last_id, last_end, resume, file };
        Ok(News { entries, damaged, was_rewritten })
    }

    fn collect(&self, after: Option<&str>, through: Option<&str>) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        self.each_line(after, through, &mut |line| entries.push(Entry::from_line(line)))?;
        Ok(entries)
    }

    /// Gives the number of damaged lines that it passed.
    pub(super) fn each_line(
        &self,
        after: Option<&str>,
        through: Option<&str>,
        visit: &mut dyn FnMut(&Line),
    ) -> Result<usize> {
        let scanner = Scanner::open(self)?;
        let start = self.start_after(&scanner, after, through.map_or(Boundary::Cursor, |_| Boundary::Range))?;
        let stop = through.map_or(Ok(u64::MAX), |id| self.end_of(&scanner, id, Boundary::Range))?;
        if let (Some(after), Some(through), true) = (after, through, stop < start) {
            return Err(Error::invalid(format!("The range is backward: {through:?} comes before {after:?}.")));
        }
        let mut flaws = Flaws::new();
        scanner.forward(start, &mut |found| {
            match found {
                Found::Entry { end, .. } if end > stop => return Ok(Break(())),
                Found::Entry { line, .. } if !self.is_losing_notice(line)? => visit(line),
                Found::Entry { .. } => {}
                Found::Damage { offset, reason } => flaws.push((offset, reason)),
            }
            Ok(Continue(()))
        })?;
        Ok(numbered(&scanner, start, &flaws)?.len())
    }

    pub(super) fn start_after(&self, scanner: &Scanner, id: Option<&str>, boundary: Boundary) -> Result<u64> {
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

//! Which parts of an inbox a trim keeps. Damaged lines and entries with no readable time are among them.

use std::collections::BTreeSet;
use std::io;
use std::ops::ControlFlow::Continue;
use std::ops::Range;
use std::time::{Duration, UNIX_EPOCH};

use super::read::Boundary;
use super::scan::{Found, Scanner};
use super::{Error, File, Inbox, Result};
use crate::json::Members;

const COPY_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Plan {
    pub dropped: u64,
    pub cursor_end: u64,
    /// The names in `messages/` that entries point to. One that was appended again shares its file.
    pub dropped_spills: BTreeSet<String>,
    pub kept_spills: BTreeSet<String>,
    /// What lies between dropped entries, and where all that follows the last one begins.
    kept: Vec<Range<u64>>,
    kept_from: Option<u64>,
}

impl Plan {
    /// `cutoff` is the newest time that is dropped, from the Unix epoch.
    pub fn new(inbox: &Inbox, cutoff: Option<Duration>) -> Result<Self> {
        let cursor = inbox.stored_cursor()?;
        let scanner = Scanner::open(inbox)?;
        if scanner.is_converted() {
            return Err(Error::invalid(format!("{} is in UTF-16. Save it as UTF-8, and then trim it.", inbox.path)));
        }
        let cursor_end = inbox.start_after(&scanner, cursor.as_deref(), Boundary::Cursor)?;
        let mut plan = Self { cursor_end, ..Self::default() };
        scanner.forward(0, &mut |found| {
            match found {
                Found::Entry { line, end } => plan.add_entry(&line.json(), end - line.size() as u64..end, cutoff),
                Found::Damage { offset, .. } => plan.keep(offset),
            }
            Ok(Continue(()))
        })?;
        Ok(plan)
    }

    fn add_entry(&mut self, json: &str, bytes: Range<u64>, cutoff: Option<Duration>) {
        let entry = serde_json::from_str(json).unwrap_or(Members(Vec::new()));
        let time = entry.read::<String>("ts").and_then(|ts| humantime::parse_rfc3339_weak(&ts).ok());
        let is_old = time.zip(cutoff).is_some_and(|(time, cutoff)| time <= UNIX_EPOCH + cutoff);
        let spills = ["ref", "original_ref"].into_iter().filter_map(|field| spill_name(&entry.read::<String>(field)?));
        if is_old && bytes.end < self.cursor_end {
            self.dropped += 1;
            self.dropped_spills.extend(spills);
            self.kept.extend(self.kept_from.take().map(|start| start..bytes.start));
        } else {
            self.kept_spills.extend(spills);
            self.keep(bytes.start);
        }
    }

    fn keep(&mut self, offset: u64) {
        self.kept_from.get_or_insert(offset);
    }

    /// Copies what is kept, up to the present end of `old`, and gives that end.
    pub fn copy(&self, old: &dyn File, copy: &dyn File) -> io::Result<u64> {
        for range in &self.kept {
            if copy_range(old, copy, range.clone())? != Some(b'\n') {
                copy.append_whole(b"\n")?;
            }
        }
        let end = old.size()?;
        copy_range(old, copy, self.kept_from.unwrap_or(end)..end).map(|_| end)
    }
}

/// Gives the last byte.
fn copy_range(old: &dyn File, copy: &dyn File, range: Range<u64>) -> io::Result<Option<u8>> {
    let mut bytes = Vec::new();
    for start in range.clone().step_by(COPY_BYTES as usize) {
        bytes.clear();
        old.read_onto(&mut bytes, start, (range.end - start).min(COPY_BYTES) as usize)?;
        copy.append_whole(&bytes)?;
    }
    Ok(bytes.last().copied())
}

/// Only the name is taken from a ref, since its sender chose it and the home folder may have moved.
fn spill_name(reference: &str) -> Option<String> {
    let mut parts = reference.rsplit(['/', '\\']);
    let name = parts.next()?;
    (parts.next()? == "messages" && !name.contains(['\n', '\r'])).then(|| name.into())
}

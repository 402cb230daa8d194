//! What is wrong in an inbox: lines that cannot be read, and entries that its consumer keeps failing on.

use std::collections::BTreeMap;
use std::ops::ControlFlow::Continue;

use super::read::Boundary;
use super::scan::{Found, Scanner};
use super::{Inbox, Result, SHARED_TRIES};
use crate::postoffice::wire::records;

records! {
    /// A line of an inbox that holds something other than whole entries.
    pub struct Damage {
        /// Counted from 1.
        pub line: u64,
        pub reason: String,
    }

    /// A pending entry that a mailbox has handed out three times or more.
    pub struct FailingEntry {
        pub entry_id: String,
        pub label: String,
        pub tries: u32,
    }

    /// The state of an inbox.
    pub struct Inspection {
        /// How many entries it holds.
        pub entries: u64,
        /// How many are past the cursor, and neither done nor canceled.
        pub pending: u64,
        pub damaged: Vec<Damage>,
        optional:
        /// Left out if there are none.
        pub failing: Vec<FailingEntry>,
    }
}

/// Where damage begins, and why it is no entry.
pub(super) type Flaws = Vec<(u64, &'static str)>;

impl Inbox {
    /// Reads the whole file.
    pub fn inspect(&self) -> Result<Inspection> {
        let settled = self.settled_ids()?;
        let tries: BTreeMap<_, _> = self.read_tries()?.into_iter().map(|tried| (tried.entry_id, tried.tries)).collect();
        // The cursor is read first, so that its entry is in the file as the scanner finds it.
        let cursor = self.stored_cursor()?;
        let scanner = Scanner::open(self)?;
        let cursor_end = self.start_after(&scanner, cursor.as_deref(), Boundary::Cursor)?;
        let (mut entries, mut pending, mut flaws, mut failing) = (0, 0, Flaws::new(), Vec::new());
        scanner.forward(0, &mut |found| {
            match found {
                Found::Entry { line, .. } if self.is_losing_notice(line)? => {}
                Found::Entry { line, end } if end <= cursor_end || settled.contains(&*line.id()) => entries += 1,
                Found::Entry { line, .. } => {
                    (entries, pending) = (entries + 1, pending + 1);
                    if let Some(&tries @ SHARED_TRIES..) = tries.get(&*line.id()) {
                        failing.push(FailingEntry {
                            entry_id: line.id().into(),
                            label: line.shown().label.into(),
                            tries,
                        });
                    }
                }
                Found::Damage { offset, reason } => flaws.push((offset, reason)),
            }
            Ok(Continue(()))
        })?;
        let failing = Some(failing).filter(|failing| !failing.is_empty());
        Ok(Inspection { entries, pending, damaged: numbered(&scanner, 0, &flaws)?, failing })
    }

    /// What follows a digest that was made from this inbox, if so many of the lines that it covers are damaged.
    pub(crate) fn damage_note(&self, lines: usize) -> String {
        let is_plain = self.node.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
        let node = if is_plain { self.node.clone() } else { format!("'{}'", self.node.replace('\'', r"'\''")) };
        let (noun, pronoun) = match lines {
            0 => return String::new(),
            1 => ("line", "it"),
            _ => ("lines", "them"),
        };
        format!("\n\n{lines} {noun} of the inbox could not be read. To see {pronoun}, run: sortroom inbox check {node}")
    }
}

/// Turns offsets into line numbers, one to a line, counting from `start`. It reads the file only if there is damage.
pub(super) fn numbered(scanner: &Scanner, start: u64, flaws: &Flaws) -> Result<Vec<Damage>> {
    let mut damaged: Vec<Damage> = Vec::new();
    let (mut counted, mut line) = (start, 1);
    for &(offset, reason) in flaws {
        line += scanner.count_newlines(counted, offset)?;
        counted = offset;
        if damaged.last().is_none_or(|last| last.line != line) {
            damaged.push(Damage { line, reason: reason.into() });
        }
    }
    Ok(damaged)
}

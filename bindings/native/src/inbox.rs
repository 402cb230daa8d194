//! An agent's mail on this machine's disk. These calls block, and need no runtime.
//!
//! ```
//! use sortroom::inbox::{self, Draft};
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path().to_str().unwrap();
//! let inbox = inbox::home_at(folder).inbox("planner")?;
//! let entry = inbox.append(&Draft::message("human", "Ship it."))?;
//! let digest = inbox.digest_since(inbox.read_cursor()?.as_deref())?;
//! assert_eq!(digest, "From human — 1 update:\n  [message]\n    Ship it.");
//! inbox.write_cursor(&entry.entry_id)?;
//! assert_eq!(inbox.inspect()?.pending, 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::sync::Arc;

pub use sortroom_core::inbox::{
    Clip, Damage, Digest, Draft, Entry, Error, FailingEntry, Home, Inbox, InboxCode, InboxKind, Inspection, News,
    PushedReport, Report, Result, Shown, Tail, Trimmed, clip_body, coalesce,
};

pub use crate::disk::LocalDisk;
use crate::environment::ProcessEnvironment;

/// The usual home folder: `SORTROOM_HOME`, else `~/.sortroom`.
pub fn home() -> Result<Home> {
    Home::from_environment(Arc::new(LocalDisk), &ProcessEnvironment)
}

pub fn home_at(folder: impl Into<String>) -> Home {
    Home::new(Arc::new(LocalDisk), folder)
}

/// A node's inbox in the usual home folder.
pub fn open(node: &str) -> Result<Inbox> {
    home()?.inbox(node)
}

/// Gives a draft its id and time, and stores nothing.
pub fn finalize(draft: &Draft) -> Result<Entry> {
    sortroom_core::inbox::finalize(&LocalDisk, draft)
}

//! An agent's mail on its own disk, and the digest in which its model sees it.
//!
//! A node has many writers and one consumer, and none of them takes a lock. Three things stand in for one: an entry
//! is a single append, a small file is replaced by a rename, and a race is decided by who makes a hard link first.
//! Only a trim rewrites the inbox, and `swap` says how it gets along with the others.

mod append;
mod clip;
mod digest;
mod disk;
mod draft;
mod entry;
mod error;
mod home;
mod id_list;
mod inspect;
mod line;
mod marks;
mod memory;
mod read;
mod report;
mod scan;
pub mod surface;
mod swap;
mod tries;
mod trim;
mod trim_plan;
mod wait;

pub use clip::{Clip, clip_body, first_units, label_of, utf16_len};
pub(crate) use digest::looks_like_structure;
pub use digest::{Digest, Layout, Shown, coalesce};
pub use disk::{Disk, File, Mint, Mode, RealPath};
pub use draft::{Draft, finalize};
pub use entry::{Entry, InboxKind};
pub use error::{Error, InboxCode, Result};
pub use home::{Home, Inbox};
pub(crate) use id_list::IdList;
pub use inspect::{Damage, FailingEntry, Inspection};
pub use memory::MemoryDisk;
pub use read::{News, Tail};
pub use report::{PushedReport, Report, report_body};
pub(crate) use tries::{SHARED_TRIES, Tried};
pub use trim::Trimmed;

pub const MAX_LINE_BYTES: usize = 1 << 20;
/// The most that a spilled body or a report's body may hold.
pub const MAX_BODY_BYTES: usize = 16 << 20;

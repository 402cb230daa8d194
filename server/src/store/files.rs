//! The rows that a store keeps of a file.

use std::collections::BTreeMap;

use axum::body::Bytes;
use sortroom_core::postoffice::wire::Attachment;

use super::{Id, Key};

/// A file is stored, and travels, in pieces of this size. Mail waits behind a few of them at most.
pub const PIECE_BYTES: usize = 512 << 10;

#[derive(Clone)]
pub struct File {
    pub id: Id,
    pub uploader: Key,
    pub name: String,
    pub media_type: String,
    pub size: i64,
    pub hash: String,
    pub created_at: i64,
}

impl File {
    pub fn attachment(&self) -> Attachment {
        let (name, r#type) = (self.name.clone(), self.media_type.clone());
        Attachment { id: self.id.to_string(), name, r#type, size: self.size as u64 }
    }
}

/// An empty file has one too.
pub fn pieces_in(size: u64) -> i64 {
    size.div_ceil(PIECE_BYTES as u64).max(1) as i64
}

/// A file, and the agent that asks for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileKey(pub Key, pub Key);

/// A file, and the number of one of its pieces.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PieceKey(pub Key, pub i64);

pub struct FoundFile {
    pub file: File,
    pub is_carried: bool,
    /// The agent uploaded it, or it is carried in one of the agent's threads, other than by another's delayed message.
    pub has_reached_agent: bool,
}

/// A message's origin, and whether it is its run that has the files.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Carrier(pub Key, pub bool);

#[derive(Default)]
pub struct FileChanges {
    pub new_pieces: Vec<(PieceKey, Bytes)>,
    pub new_files: Vec<File>,
    /// The thread and the files of each, in place of any that it had.
    pub carriers: BTreeMap<Carrier, (Key, Vec<Key>)>,
    /// Their pieces stay.
    pub deleted_files: Vec<Key>,
    /// Each takes its file's later pieces with it.
    pub deleted_pieces: Vec<PieceKey>,
}

impl FileChanges {
    pub fn replaced_carriers(&self) -> impl Iterator<Item = [i64; 2]> {
        self.carriers.keys().map(|Carrier(origin, by_run)| [*origin, i64::from(*by_run)])
    }

    /// As the columns of the table.
    pub fn carrier_rows(&self) -> impl Iterator<Item = [i64; 4]> {
        self.carriers.iter().flat_map(|(&Carrier(origin, by_run), (thread, files))| {
            files.iter().map(move |file| [origin, by_run.into(), *file, *thread])
        })
    }
}

/// What pruning needs to know of a file.
pub struct FileAge {
    pub key: Key,
    pub created_at: i64,
    pub was_carried: bool,
    /// The present keys of the messages that carry it.
    pub carriers: Vec<Key>,
}

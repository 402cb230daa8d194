//! Files and their pieces, which are remembered for one transaction only.

use axum::body::Bytes;
use sortroom_core::postoffice::wire::Attachment;

use super::Records;
use crate::id::org_of;
use crate::store::{Carrier, FileKey, FoundFile, Id, Key, PieceKey};

impl Records {
    pub fn file(&self, key: Key, agent: Key) -> Option<&FoundFile> {
        self.get(&self.current.files, &FileKey(key, agent), |lookups| &mut lookups.files)?.as_ref()
    }

    pub fn piece(&self, key: PieceKey) -> Option<&Bytes> {
        self.get(&self.current.pieces, &key, |lookups| &mut lookups.pieces)?.as_ref()
    }

    /// Keeps these files for as long as the carrier is stored, in place of any that it had.
    pub fn carry(&mut self, carrier: Carrier, thread: Key, attachments: &[Attachment]) {
        if attachments.is_empty() {
            return;
        }
        let ids = attachments.iter().filter_map(|attachment| Id::parse(&attachment.id, org_of(thread)));
        let mut files: Vec<Key> = ids.map(|id| id.key).collect();
        files.sort_unstable();
        files.dedup();
        self.changes(thread).files.carriers.insert(carrier, (thread, files));
    }
}

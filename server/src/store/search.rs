//! What the search index asks of a database. It keeps the pages, and knows nothing of what is in them.

use super::{Key, StoreResult};

/// The keys that a segment covers, both included. It is known by the first.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub first: Key,
    pub last: Key,
}

/// What is indexed of a message.
pub struct Indexable {
    pub key: Key,
    pub thread: Key,
    pub sender: Key,
    pub recipient: Key,
    pub doc: String,
    /// A JSON string.
    pub body: Option<String>,
}

/// Reads work outside a transaction too.
pub trait SearchStore {
    /// The organisation's last segments that begin below the key, newest first.
    fn segments(&mut self, org: Key, below: Key, limit: usize) -> StoreResult<Vec<Span>>;
    /// For each segment and number. One that is not stored is empty.
    fn pages(&mut self, asked: &[(Key, i64)]) -> StoreResult<Vec<Vec<u8>>>;
    /// Replaces any segment with its first key. Without a list of pages, it only deletes that.
    fn put_segment(&mut self, span: Span, pages: Option<&[(i64, Vec<u8>)]>) -> StoreResult<()>;
    /// The span's first messages, up to the one at which their docs and bodies come to `max_bytes`.
    fn indexables(&mut self, span: Span, limit: usize, max_bytes: usize) -> StoreResult<Vec<Indexable>>;
    /// In order.
    fn message_keys(&mut self, span: Span) -> StoreResult<Vec<Key>>;
    /// The agent's last threads below the key, newest first.
    fn threads_of(&mut self, agent: Key, below: Key, limit: usize) -> StoreResult<Vec<Key>>;
}

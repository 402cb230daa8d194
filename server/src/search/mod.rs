//! Finding messages by their words, in the same way on every store.
//!
//! Nothing here runs when mail is sent. The [`Index`] follows behind in steps. It holds only hashes, and says which
//! messages may match; the [`Query`] then reads each of those, and decides.

mod candidates;
mod index;
mod query;
mod segment;
mod terms;
mod texts;
mod words;

pub use candidates::Candidates;
pub use index::Index;
pub use query::Query;
pub use segment::Segment;
pub use terms::Term;
pub use texts::texts_of;

//! What the index files a message under.

use std::ops::ControlFlow;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::texts::texts_of;
use super::words::each_word;
use crate::store::{Indexable, Key};

/// A hash. Two things that share one cost a search a look at a message that does not match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term(pub(super) u32);

impl Term {
    fn new(bytes: &[u8], seed: u64) -> Self {
        Self(xxh3_64_with_seed(bytes, seed) as u32)
    }

    pub(super) fn word(folded: &str) -> Self {
        Self::new(folded.as_bytes(), 0)
    }

    /// This character of an unspaced script, and the next. Most single ones are too common to narrow a search.
    pub(super) fn followed_by(self, folded: &str) -> Self {
        Self::new(folded.as_bytes(), 1 << 32 | u64::from(self.0))
    }

    pub fn sender(agent: Key) -> Self {
        Self::new(&agent.to_le_bytes(), 1)
    }

    pub fn recipient(agent: Key) -> Self {
        Self::new(&agent.to_le_bytes(), 2)
    }
}

/// Each once.
pub fn terms_of(message: &Indexable) -> Vec<Term> {
    let mut terms = Vec::with_capacity(64);
    terms.extend([Term::sender(message.sender), Term::recipient(message.recipient)]);
    for text in texts_of(&message.doc, message.body.as_deref()) {
        let mut before = Term(0);
        let _ = each_word(&text, |word| {
            terms.extend(word.forms().map(Term::word));
            if word.is_unspaced {
                terms.extend(word.is_joined.then(|| before.followed_by(&word.folded)));
                before = Term::word(&word.folded);
            }
            ControlFlow::Continue(())
        });
    }
    terms.sort_unstable();
    terms.dedup();
    terms
}

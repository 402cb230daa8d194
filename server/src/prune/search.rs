//! Takes the messages that are gone out of the search index.

use super::politely;
use crate::admin::Admin;
use crate::id::KEYS_PER_ORG;
use crate::search::Segment;
use crate::store::{Key, StoreResult};
use crate::time::Now;

impl Admin<'_> {
    /// A segment that is out of date only names too many messages, so the work needs no transaction until it is written.
    pub(super) fn prune_index(&mut self, org: Key, now: Now) -> StoreResult<()> {
        let spans = self.0.store.search().segments(org, org + KEYS_PER_ORG, i32::MAX as usize)?;
        for (age, span) in spans.into_iter().enumerate() {
            let store = self.0.store.search();
            let kept = store.message_keys(span)?;
            let Some(narrowed) = Segment::narrowed(store, span.first, &kept)? else { continue };
            // The newest stays even if it is empty, since it says how far the index has got.
            let pages = (age == 0 || !narrowed.messages.is_empty()).then(|| narrowed.into_pages());
            politely(|| {
                self.0.transaction([org], now, |records| records.store.search().put_segment(span, pages.as_deref()))
            })?;
        }
        Ok(())
    }
}

//! `changes.watch` and `messages.count`, which tell any agent how busy its organisation is and nothing of the mail.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::wire::{ChangesReply, ChangesWatch, MessageCounts, MessagesCount};

use super::{Answer, Ruling, Verbs};
use crate::records::Unready;
use crate::store::{Feed, FeedQuery, MINUTE_MS, Topic};
use crate::time::iso;

const DEFAULT_MINUTES: u32 = 60;

impl Verbs<'_> {
    pub(super) fn watch_changes(&mut self, watch: &ChangesWatch) -> Ruling<Answer> {
        self.records.ready()?;
        let version = format!("{:x}", self.records.next_stamp(self.caller.org));
        let awaiting = (watch.version.as_ref() == Some(&version)).then_some(Topic::Org(self.caller.org));
        let reply = ChangesReply { version, now: self.records.now_iso.clone(), ignored: None };
        Ok(Answer { awaiting, ..to_text(&reply).into() })
    }

    pub(super) fn count_messages(&self, count: &MessagesCount) -> Ruling<String> {
        let mut counts = vec![0; count.minutes.unwrap_or(DEFAULT_MINUTES) as usize];
        let end = self.records.now.wall / MINUTE_MS + 1;
        let first = end - counts.len() as i64;
        let query =
            FeedQuery { feed: Feed::Traffic, agent: self.caller.org, before: (end, 0), limit: 2 * counts.len() };
        for (minute, messages) in self.records.feed(&query).ok_or(Unready)? {
            if let Some(count) = usize::try_from(minute - first).ok().and_then(|place| counts.get_mut(place)) {
                *count += *messages as u64;
            }
        }
        Ok(to_text(&MessageCounts { since: iso(first * MINUTE_MS), counts, ignored: None }))
    }
}

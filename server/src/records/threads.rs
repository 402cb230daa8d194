//! Threads, and offers to hand them over.

use sortroom_core::postoffice::wire::HandoffStatus;

use super::{ROW_BYTES, Records};
use crate::id::org_of;
use crate::store::{Handoff, Id, Key, Thread, Topic};

pub(super) fn size(thread: &Thread) -> usize {
    thread.subject.len() + thread.intent.as_ref().map_or(0, String::len) + 32 * thread.participants.len()
}

impl Records {
    pub fn thread(&self, key: Key) -> Option<&Thread> {
        self.get(&self.rows.threads, &key, |lookups| &mut lookups.threads)?.as_ref()
    }

    pub fn find_thread(&self, org: Key, text: &str) -> Option<&Thread> {
        Id::parse(text, org).and_then(|id| self.thread(id.key).filter(|thread| thread.id == id))
    }

    pub fn last_message_at(&self, thread: Key) -> Option<i64> {
        *self.get(&self.rows.last_messages, &thread, |lookups| &mut lookups.last_messages)?
    }

    pub fn add_thread(&mut self, opener: Key, subject: String, project: Option<String>, intent: Option<String>) -> Id {
        let (id, created_at) = (self.new_id(org_of(opener)), self.now.wall);
        let participants = Default::default();
        self.put_thread(Thread {
            id,
            subject,
            project,
            intent,
            owner: opener,
            created_at,
            handoff: None,
            participants,
        });
        self.rows.last_messages.insert(id.key, None);
        self.join(id.key, opener, id.key);
        id
    }

    /// The thread has been looked up.
    pub fn change_thread(&mut self, key: Key, change: impl FnOnce(&mut Thread)) {
        if let Some(Some(mut thread)) = self.rows.threads.remove(&key) {
            change(&mut thread);
            self.put_thread(thread);
        }
    }

    fn put_thread(&mut self, thread: Thread) {
        let key = thread.id.key;
        self.touch(Topic::Org(org_of(key)));
        self.rows.bytes += ROW_BYTES + size(&thread);
        self.changes(key).threads.insert(key, thread.clone());
        self.rows.threads.insert(key, Some(thread));
    }

    /// The thread has been looked up.
    pub fn join(&mut self, thread: Key, agent: Key, by: Key) {
        let Some(Some(Thread { participants, .. })) = self.rows.threads.get_mut(&thread) else { return };
        if let std::collections::btree_map::Entry::Vacant(place) = participants.entry(agent) {
            place.insert(by);
            self.changes(thread).participants.push([thread, agent, by]);
            self.current.pages.note(thread, None);
        }
    }

    pub fn handoff(&self, key: Key) -> Option<&Handoff> {
        self.get(&self.rows.handoffs, &key, |lookups| &mut lookups.handoffs)?.as_ref()
    }

    pub fn put_handoff(&mut self, handoff: Handoff) {
        let key = handoff.id.key;
        if handoff.status == HandoffStatus::Open {
            self.note_deadline(handoff.deadline_at);
        }
        self.touch(Topic::Org(org_of(key)));
        self.current.pages.note(key, None);
        self.rows.bytes += ROW_BYTES + 32 * handoff.offers.len();
        self.changes(key).handoffs.insert(key, handoff.clone());
        self.rows.handoffs.insert(key, Some(handoff));
    }
}

//! The entries past the cursor, and how far each has come. The files are the truth, and this follows them.

use std::collections::{BTreeSet, VecDeque};

use super::mail::message_id_of;
use crate::inbox::{Damage, Entry, Inbox, InboxCode, Result, Tail};

pub(super) struct Slot {
    pub id: String,
    /// `None` once it is done or canceled.
    pub entry: Option<Entry>,
    /// Its id at the post office, if it came from there.
    message: Option<String>,
    is_acked: bool,
}

impl Slot {
    fn owed_ack(&self) -> Option<&String> {
        self.message.as_ref().filter(|_| self.entry.is_none() && !self.is_acked)
    }

    fn is_finished(&self) -> bool {
        self.entry.is_none() && self.owed_ack().is_none()
    }
}

pub(super) struct Window {
    pub inbox: Inbox,
    cursor: Option<String>,
    pub slots: VecDeque<Slot>,
    /// Damage that no batch has told of yet.
    pub warnings: Vec<Damage>,
    /// Counts the times that entries came or came back, so that a waiter can tell.
    pub arrivals: u64,
    /// Counts the times that all was read anew. What was concluded from an earlier reading no longer holds.
    pub reading: u64,
    /// `None` until the files have been read, and again once they prove to have changed under us.
    tail: Option<Tail>,
    /// The messages that the cursor has passed since the last read was sent. Its reply may still hold them.
    passed: BTreeSet<String>,
}

impl Window {
    pub fn new(inbox: Inbox) -> Self {
        Self {
            inbox,
            cursor: None,
            slots: VecDeque::new(),
            warnings: Vec::new(),
            arrivals: 0,
            reading: 0,
            tail: None,
            passed: BTreeSet::new(),
        }
    }

    /// Takes in what was appended. With nothing new, it costs one look at the file's size.
    pub fn follow(&mut self) -> Result<()> {
        let Some(tail) = &mut self.tail else { return self.refresh() };
        let news = match self.inbox.read_news(tail) {
            // The inbox was replaced or deleted.
            Err(error) if error.code == InboxCode::UnknownEntry && !self.slots.is_empty() => {
                self.tail = None;
                return self.refresh();
            }
            news => news?,
        };
        self.warnings.extend(news.damaged);
        self.arrivals += u64::from(!news.entries.is_empty());
        self.slots.extend(news.entries.into_iter().map(|entry| Slot {
            id: entry.entry_id.clone(),
            message: message_id_of(&entry),
            entry: Some(entry),
            is_acked: false,
        }));
        Ok(())
    }

    /// Also takes in what others did to the cursor and the marks.
    pub fn refresh(&mut self) -> Result<()> {
        let cursor = self.inbox.stored_cursor()?;
        if self.tail.is_none() || cursor != self.cursor {
            self.tail = Some(Tail::after(cursor.as_deref()));
            self.cursor = cursor;
            self.slots.clear();
            self.warnings.clear();
            self.reading += 1;
        }
        self.follow()?;
        if !self.slots.is_empty() {
            let settled = self.inbox.settled_ids()?;
            self.settle(&settled);
        }
        Ok(())
    }

    /// Durably marks as done those of `ids` that are past the cursor, and says whether any came from the post office.
    pub fn mark_done(&mut self, ids: &BTreeSet<String>) -> Result<bool> {
        let own: Vec<_> = self.slots.iter().filter(|slot| ids.contains(&slot.id)).collect();
        let has_remote = own.iter().any(|slot| slot.message.is_some());
        self.inbox.mark_done(&own.iter().map(|slot| &slot.id).collect::<Vec<_>>())?;
        self.settle(ids);
        Ok(has_remote)
    }

    fn settle(&mut self, ids: &BTreeSet<String>) {
        self.slots.iter_mut().filter(|slot| ids.contains(&slot.id)).for_each(|slot| slot.entry = None);
    }

    /// The messages that are done or canceled, and not known to be acked.
    pub fn owed_acks(&self) -> impl Iterator<Item = &String> {
        self.slots.iter().filter_map(Slot::owed_ack)
    }

    pub fn set_acked(&mut self, messages: &BTreeSet<&str>, is_acked: bool) {
        let is_named = |slot: &&mut Slot| slot.message.as_deref().is_some_and(|id| messages.contains(id));
        self.slots.iter_mut().filter(is_named).for_each(|slot| slot.is_acked = is_acked);
    }

    /// Moves the cursor over the longest prefix that is finished.
    pub fn advance(&mut self) -> Result<()> {
        let mut count = self.slots.iter().take_while(|slot| slot.is_finished()).count();
        // If someone copied a line, a cursor with its id would stand for the later copy, and skip all between.
        while count > 0 && self.slots.range(count..).any(|later| later.id == self.slots[count - 1].id) {
            count -= 1;
        }
        let Some(last) = count.checked_sub(1).map(|at| self.slots[at].id.clone()) else { return Ok(()) };
        self.inbox.write_cursor(&last)?;
        self.cursor = Some(last);
        self.passed.extend(self.slots.drain(..count).filter_map(|slot| slot.message));

        let done = self.inbox.done_ids()?;
        if done.is_empty() {
            return Ok(());
        }
        let still_ahead: Vec<_> = self.slots.iter().map(|slot| &slot.id).filter(|id| done.contains(*id)).collect();
        self.inbox.replace_done(&still_ahead)
    }

    /// Call it as a read is sent: from now on [`Self::unknown`] judges by the cursor as it stands.
    pub fn begin_read(&mut self) {
        self.passed.clear();
    }

    /// Those of `messages` that were not past the cursor when the read was sent, and have not been appended since.
    pub fn unknown<'a>(&self, mut messages: BTreeSet<&'a str>) -> BTreeSet<&'a str> {
        for known in self.slots.iter().filter_map(|slot| slot.message.as_ref()).chain(&self.passed) {
            messages.remove(&**known);
        }
        messages
    }
}

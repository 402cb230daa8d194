//! Keeps the entries past the cursor in step with the files, which are the truth. It reads only what is new in them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::slots::{Event, Slots};
use super::tries::Tries;
use crate::host::Host;
use crate::inbox::{Damage, IdList, Inbox, InboxCode, News, Result, Tail};

pub(super) struct Window {
    pub inbox: Inbox,
    cursor: Option<String>,
    pub slots: Slots,
    /// Damage that no batch has told of yet.
    pub warnings: Vec<Damage>,
    /// Counts the times that entries came or came back, so that a waiter can tell.
    pub arrivals: u64,
    /// Counts the times that all was read anew. What was concluded from an earlier reading no longer holds.
    pub reading: u64,
    /// `None` until the files have been read, and again once they prove to have changed under us.
    tail: Option<Tail>,
    canceled: IdList,
    done: IdList,
    /// How many entries the cursor has passed since `.done` was rewritten without those.
    stale_done: usize,
    tries: Tries,
    /// The entries that are in a batch, which stay there if all is read anew.
    out: BTreeSet<String>,
    /// The messages that the cursor has passed since the last read was sent. Its reply may still hold them.
    passed: BTreeSet<String>,
}

impl Window {
    pub fn new(host: Arc<dyn Host>, inbox: Inbox) -> Self {
        Self {
            cursor: None,
            slots: Slots::default(),
            warnings: Vec::new(),
            arrivals: 0,
            reading: 0,
            tail: None,
            canceled: inbox.canceled_list(),
            done: inbox.done_list(),
            stale_done: 0,
            tries: Tries::new(host, inbox.clone()),
            out: BTreeSet::new(),
            passed: BTreeSet::new(),
            inbox,
        }
    }

    /// Takes in what was appended. With nothing new, it costs one look at the file.
    pub fn follow(&mut self) -> Result<()> {
        match self.tail.as_mut().map(|tail| self.inbox.read_news(tail)) {
            Some(Ok(news)) if !news.was_rewritten => self.take_in(news),
            Some(Err(error)) if error.code != InboxCode::UnknownEntry => return Err(error),
            // The inbox was edited, trimmed, replaced or deleted.
            _ => self.read_anew()?,
        }
        Ok(())
    }

    /// Also takes in what others did to the cursor and the marks.
    pub fn refresh(&mut self) -> Result<()> {
        if self.inbox.stored_cursor()? != self.cursor {
            self.tail = None;
        }
        self.follow()?;
        if !self.slots.is_empty() {
            self.canceled.follow()?.iter().for_each(|id| self.settle(id));
            self.done.follow()?.iter().for_each(|id| self.settle(id));
        }
        self.tries.compact();
        Ok(())
    }

    fn read_anew(&mut self) -> Result<()> {
        (self.tail, self.slots, self.warnings) = Default::default();
        self.reading += 1;
        self.cursor = self.inbox.stored_cursor()?;
        let mut tail = Tail::after(self.cursor.as_deref());
        let news = self.inbox.read_news(&mut tail)?;
        self.canceled.follow()?;
        self.done.follow()?;
        self.tries.load()?;
        self.take_in(news);
        self.tries.by_entry.retain(|id, _| self.slots.has_entry(id));
        (self.tail, self.stale_done) = (Some(tail), self.done.ids.len());
        Ok(())
    }

    fn take_in(&mut self, news: News) {
        self.warnings.extend(news.damaged);
        self.arrivals += u64::from(!news.entries.is_empty());
        for entry in news.entries {
            let id = entry.entry_id.clone();
            let place = self.slots.push(entry);
            if self.done.ids.contains(&id) || self.canceled.ids.contains(&id) {
                self.settle(&id);
            } else if !self.out.contains(&id) {
                self.slots.apply(place, self.tries.offer(&id));
            }
        }
    }

    /// Counts a try of each, and gives the most that any has had.
    pub fn hand_out(&mut self, ids: &BTreeSet<String>) -> u32 {
        ids.iter().for_each(|id| self.slots.apply_to_entry(id, Event::HandedOut));
        self.out.extend(ids.iter().cloned());
        self.tries.begin(ids)
    }

    pub fn release(&mut self, ids: &BTreeSet<String>) {
        self.tries.fail(ids);
        for id in ids {
            self.out.remove(id);
            self.slots.apply_to_entry(id, self.tries.offer(id));
        }
        self.arrivals += 1;
    }

    /// Durably marks as done those of `ids` that are past the cursor.
    pub fn mark_done(&mut self, ids: &BTreeSet<String>) -> Result<()> {
        self.inbox.mark_done(&ids.iter().filter(|id| self.slots.has_entry(id)).collect::<Vec<_>>())?;
        ids.iter().for_each(|id| self.settle(id));
        Ok(())
    }

    fn settle(&mut self, id: &str) {
        self.slots.apply_to_entry(id, Event::Settled);
        self.out.remove(id);
        self.tries.by_entry.remove(id);
    }

    /// Moves the cursor over the longest prefix that is finished. Call it straight after [`Self::refresh`], which has
    /// seen that the entries are still in the file.
    pub fn advance(&mut self) -> Result<()> {
        let finished = self.slots.finished();
        let Some(last) = finished.clone().next_back() else { return Ok(()) };
        let id = self.slots.entry(last).entry_id.clone();
        self.inbox.store_cursor(&id)?;
        self.cursor = Some(id);
        self.stale_done += finished.len();
        self.passed.extend(finished.filter_map(|_| self.slots.pop()));

        // Another thread may have committed since the refresh.
        self.done.follow()?.iter().for_each(|id| self.settle(id));
        if !self.done.ids.is_empty() && 2 * self.stale_done >= self.done.ids.len() {
            self.done.ids.retain(|id| self.slots.has_entry(id));
            self.inbox.replace_done(&Vec::from_iter(&self.done.ids))?;
            self.stale_done = 0;
        }
        Ok(())
    }

    /// Call it as a read is sent: from now on [`Self::knows`] judges by the cursor as it stands.
    pub fn begin_read(&mut self) {
        self.passed.clear();
    }

    /// Whether this message was past the cursor when the read was sent, or has been appended since.
    pub fn knows(&self, message: &str) -> bool {
        self.slots.has_message(message) || self.passed.contains(message)
    }
}

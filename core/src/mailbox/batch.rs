//! Entries that are out with the agent.

use std::collections::BTreeSet;
use std::mem::take;

use super::fetched::PulledOutcome;
use super::fill::fill;
use super::mail::outcome_id_of;
use super::{Mailbox, State};
use crate::inbox::{Damage, Entry, InboxKind, Result, utf16_len};
use crate::postoffice::wire::{Tier, words};

const FIRST_RELEASE_PAUSE_MS: u64 = 10;
const LONGEST_RELEASE_PAUSE_MS: u64 = 1000;

words! {
    /// How a batch should reach the agent: by stopping its turn, at the turn's next step, or once the turn is over.
    pub enum BatchDelivery { Interrupt = "interrupt", Steer = "steer", FollowUp = "followUp" }
}

/// Mail to deal with. Dropping it without [`Batch::commit`] releases it.
#[derive(Debug)]
pub struct Batch {
    /// By tier, then fewest tries first, then in file order. Those that the digest only counts are here too.
    pub entries: Vec<Entry>,
    pub digest: String,
    /// Lines of the inbox that had to be skipped.
    pub warnings: Vec<Damage>,
    pub delivery: BatchDelivery,
    /// The most times that any of its entries has been handed out, this time included.
    pub tries: u32,
    ids: BTreeSet<String>,
    ticket: Ticket,
}

impl Batch {
    pub(super) fn new(Contents { entries, digest, warnings, delivery, tries }: Contents, ticket: Ticket) -> Self {
        Self { ids: ids_of(&entries), entries, digest, warnings, delivery, tries, ticket }
    }

    /// Records that these entries are dealt with, and acks those from the post office. Only the disk can fail it.
    pub async fn commit(&self) -> Result<()> {
        self.ticket.mailbox.commit(self.ticket.number, self.ids.clone()).await
    }

    /// Makes the entries pending again, unless they were committed.
    pub fn release(self) {}
}

pub(super) struct Contents {
    pub entries: Vec<Entry>,
    pub digest: String,
    pub warnings: Vec<Damage>,
    pub delivery: BatchDelivery,
    pub tries: u32,
}

#[derive(Default)]
pub(super) struct Held {
    ids: BTreeSet<String>,
    warnings: Vec<Damage>,
}

#[derive(Debug)]
pub(super) struct Ticket {
    pub mailbox: Mailbox,
    pub number: u32,
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.mailbox.release(self.number);
    }
}

fn ids_of(entries: &[Entry]) -> BTreeSet<String> {
    entries.iter().map(|entry| entry.entry_id.clone()).collect()
}

impl Mailbox {
    /// For shells: the number under which a call of `next` will hold its batch. Since it is drawn before the call,
    /// a caller that gives up can release the batch without ever having seen it.
    pub fn ticket(&self) -> u32 {
        let mut state = self.state();
        let ticket = state.last_ticket.wrapping_add(1);
        state.last_ticket = ticket;
        state.tickets.insert(ticket, Held::default());
        ticket
    }

    /// For shells: makes whatever this ticket holds pending again.
    pub fn release(&self, ticket: u32) {
        let mut state = self.state();
        if let Some(held) = state.tickets.remove(&ticket).filter(|held| !held.ids.is_empty()) {
            state.window.warnings.splice(..0, held.warnings);
            state.window.release(&held.ids);
            state.release_pause.lengthen(self.host(), FIRST_RELEASE_PAUSE_MS, LONGEST_RELEASE_PAUSE_MS);
            state.activity.ring();
        }
    }
}

impl State {
    /// The next batch, now held under `ticket`, or `None` if nothing is due. If it would have outcomes that need a
    /// check, it gives those instead and changes nothing.
    pub(super) fn hand_out(
        &mut self,
        ticket: u32,
        is_busy: bool,
        budget: usize,
        needs_check: &dyn Fn(&str) -> bool,
    ) -> std::result::Result<Option<Contents>, Vec<PulledOutcome>> {
        let window = &mut self.window;
        let is_due = window.slots.due.first().is_some() && (is_busy || window.slots.due.is_worth_waking_for());
        let Some(held) = self.tickets.get_mut(&ticket).filter(|_| is_due) else { return Ok(None) };
        let note = window.inbox.damage_note(window.warnings.len());
        let (entries, digest) = fill(&window.inbox, &window.slots, budget.saturating_sub(utf16_len(&note)));
        let unchecked = |entry: &Entry| {
            let message = outcome_id_of(entry).filter(|message| needs_check(message))?;
            Some(PulledOutcome { entry: entry.entry_id.clone(), message })
        };
        let unchecked: Vec<_> = entries.iter().filter_map(unchecked).collect();
        if !unchecked.is_empty() {
            return Err(unchecked);
        }
        let warnings = take(&mut window.warnings);
        let delivery =
            entries.iter().filter(|_| is_busy).map(delivery_when_busy).min().unwrap_or(BatchDelivery::FollowUp);
        *held = Held { ids: ids_of(&entries), warnings: warnings.clone() };
        let tries = window.hand_out(&held.ids);
        Ok(Some(Contents { entries, digest: digest + &note, warnings, delivery, tries }))
    }
}

fn delivery_when_busy(entry: &Entry) -> BatchDelivery {
    match (entry.tier, entry.kind) {
        (Tier::Critical, _) => BatchDelivery::Interrupt,
        (Tier::Urgent, _) | (_, InboxKind::Final) => BatchDelivery::Steer,
        _ => BatchDelivery::FollowUp,
    }
}

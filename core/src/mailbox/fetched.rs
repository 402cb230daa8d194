//! Outcomes that the agent fetched and acked by other means, after they had been pulled into its inbox.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::Mailbox;
use super::batch::Contents;
use super::slots::Event;
use crate::host::within;
use crate::inbox::Result;
use crate::postoffice::wire::{MessageStatus, MessagesPage, MessagesRead};
use crate::postoffice::{Client, Verb};

/// Past this the outcomes are announced, since a repeat costs less than a wait.
const CHECK_MS: u64 = 2000;

/// An entry that tells of a run's outcome, and its id at the post office.
pub(super) struct PulledOutcome {
    pub entry: String,
    pub message: String,
}

impl Mailbox {
    /// The next batch, less the outcomes that the post office says are acked.
    pub(super) async fn hand_out(&self, ticket: u32, is_busy: bool) -> Result<Option<Contents>> {
        let mut checked = BTreeSet::new();
        let mut office = self.0.office.as_ref().filter(|_| self.state().pulling.pause.error.is_none());
        loop {
            let needs_check = |message: &str| office.is_some() && !checked.contains(message);
            let outcomes = match self.state().hand_out(ticket, is_busy, self.0.settings.budget, &needs_check) {
                Ok(contents) => return Ok(contents),
                Err(outcomes) => outcomes,
            };
            let Some(asked) = office else { continue };
            let checks = join_all(outcomes.iter().map(|outcome| is_acked(asked, &outcome.message)));
            let Some(verdicts) = within(self.host(), CHECK_MS, checks).await else {
                office = None;
                continue;
            };
            let acked: Vec<_> = outcomes.iter().zip(verdicts).filter_map(|(it, is_so)| is_so.then_some(it)).collect();
            if !acked.is_empty() {
                let window = &mut self.state().window;
                window.mark_done(&acked.iter().map(|outcome| outcome.entry.clone()).collect())?;
                acked.iter().for_each(|outcome| window.slots.apply_to_message(&outcome.message, Event::Acked));
            }
            checked.extend(outcomes.into_iter().map(|outcome| outcome.message));
            self.look()?;
        }
    }
}

/// Only the post office's word counts: a message that it cannot find may never have been seen.
async fn is_acked(office: &Client, message: &str) -> bool {
    let (id, status) = (Some(message.into()), Some(MessageStatus::Acked.word().into()));
    let read = MessagesRead { id, status, peek: Some(true), bodies: Some(false), ..MessagesRead::default() };
    office.ask::<MessagesPage>(Verb::MessagesRead, &read).await.is_ok_and(|page| !page.messages.is_empty())
}

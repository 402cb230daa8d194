//! Finishing with entries: mark them done, ack them, and only then move the cursor.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::Mailbox;
use super::pause::Pause;
use super::slots::Event;
use super::window::Window;
use crate::host::{until, within};
use crate::inbox::Result;
use crate::postoffice::{Client, Code};

/// How long a commit waits for its acks. Any that take longer go on without it.
const ACK_WAIT_MS: u64 = 2000;
/// A plain server gets each as a request of its own.
const ACKS_AT_ONCE: usize = 64;

impl Mailbox {
    pub(super) fn commit(&self, ticket: u32, ids: BTreeSet<String>) -> impl Future<Output = Result<()>> + use<> {
        let (call, mailbox) = (self.call(), self.clone());
        async move {
            let _call = call;
            mailbox.look()?;
            mailbox.state().window.mark_done(&ids)?;
            mailbox.state().tickets.remove(&ticket);
            mailbox.state().release_pause = Pause::default();
            if mailbox.state().window.slots.has_remote(&ids) {
                within(mailbox.host(), ACK_WAIT_MS, mailbox.ack_owed()).await;
            }
            mailbox.take_in(Window::refresh)?;
            mailbox.state().window.advance()
        }
    }

    /// Sends the acks that a crash, a failure or a cancellation left owing. Never ends, unless there is no post office.
    pub(super) async fn keep_acking(&self) {
        while self.0.office.is_some() {
            self.once(|state| !state.is_closed && state.window.slots.owed_acks(0).next().is_some()).await;
            let pause_ms = self.state().ack_pause.left_ms(self.host());
            if pause_ms > 0 {
                let is_over = self.once(|state| state.ack_pause.error.is_none());
                until(is_over, self.host().sleep(pause_ms)).await;
            }
            // Behind a round that is still out, each call of `next` would otherwise queue another.
            drop(self.0.acking.lock().await);
            self.ack_if_due().await;
        }
    }

    pub(super) async fn ack_if_due(&self) {
        let is_due = self.state().ack_pause.left_ms(self.host()) == 0 && self.0.acking.try_lock().is_some();
        if is_due {
            self.ack_owed().await;
        }
    }

    async fn ack_owed(&self) {
        let is_owing = self.state().window.slots.owed_acks(0).next().is_some();
        if let Some(office) = self.0.office.clone().filter(|_| is_owing) {
            let mailbox = self.clone();
            let _ = self.start_request(async move { mailbox.ack_round(&office).await }).await;
        }
    }

    async fn ack_round(&self, office: &Client) {
        let _only_round = self.0.acking.lock().await;
        let (mut failure, mut from) = (None, 0);
        loop {
            let owned = |(place, message): (_, &String)| (place, message.clone());
            let owed: Vec<_> = self.state().window.slots.owed_acks(from).take(ACKS_AT_ONCE).map(owned).collect();
            let Some((last, _)) = owed.last() else { break };
            from = last + 1;
            // The client joins these into one call, and tells them apart again if that is refused.
            let replies = join_all(owed.iter().map(|(_, message)| office.ack(vec![message.clone()]))).await;
            for ((_, message), reply) in owed.iter().zip(replies) {
                match reply {
                    // Any other 404 may be a proxy's, and says nothing about the message.
                    Err(error) if !error.has_reason("unknown_message") => failure = Some(error),
                    _ => self.state().window.slots.apply_to_message(message, Event::Acked),
                }
            }
            // Unless the fault may lie with those messages, the rest would fare no better.
            if failure.as_ref().is_some_and(|error| !matches!(error.code, Code::Rejected | Code::NotFound)) {
                break;
            }
        }
        // This moves the cursor. If the disk fails, whoever calls next hears of it.
        let _ = self.look();
        let state = &mut *self.state();
        match failure {
            Some(error) => state.ack_pause.fail(self.host(), error, state.pulling.is_plain),
            None => state.ack_pause = Pause::default(),
        }
    }
}

//! Lets a client wait for thousands of runs, though each waiting read counts as one of the server's connections.
//!
//! The first few waits have a read each. The rest share one, which follows the caller's mail for replies to their runs.

use std::collections::VecDeque;

use futures_channel::oneshot;
use rustc_hash::FxHashMap;

use super::wire::{MailBox, MessagesPage, MessagesRead, Order};
use super::{Client, Code, MAX_PAGE_ROWS, MAX_WAIT_MS, Verb};
use crate::host::{backoff_ms, lock, until};

const MAX_HOLDS: usize = 128;
const MAX_TURNS: usize = 64;
const FIRST_PAUSE_MS: u64 = 100;
const LONGEST_PAUSE_MS: u64 = 2000;

#[derive(Default)]
pub(super) struct Holds {
    held: usize,
    turns: usize,
    queue: VecDeque<oneshot::Sender<Turn>>,
    /// By the id of a message. Dropping a sender tells its listener.
    listeners: FxHashMap<String, Vec<oneshot::Sender<()>>>,
    listening: usize,
    /// Dropped to end the shared read.
    following: Option<oneshot::Sender<()>>,
}

/// The right to a waiting read of one's own.
pub(crate) struct Hold<'a>(&'a Client);

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        lock(&self.0.0.holds).held -= 1;
    }
}

/// The right to make a call that thousands may want to make at once, and that by POST would each open a connection.
pub(crate) struct Turn(Client);

impl Drop for Turn {
    fn drop(&mut self) {
        let mut holds = lock(&self.0.0.holds);
        let next = std::iter::from_fn(|| holds.queue.pop_front()).find(|next| !next.is_canceled());
        holds.turns -= usize::from(next.is_none());
        drop(holds);
        if let Some(next) = next {
            let _ = next.send(Turn(self.0.clone()));
        }
    }
}

/// An interest in the replies to one message. The shared read goes on while there is any.
pub(crate) struct Listener<'a> {
    client: &'a Client,
    message: &'a str,
}

impl Listener<'_> {
    /// Ready once a reply has come since this call, or may have been missed.
    pub fn next_reply(&self) -> oneshot::Receiver<()> {
        let (sender, told) = oneshot::channel();
        let holds = &mut *lock(&self.client.0.holds);
        let senders = holds.listeners.entry(self.message.into()).or_default();
        senders.retain(|sender| !sender.is_canceled());
        senders.push(sender);
        told
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        let holds = &mut *lock(&self.client.0.holds);
        if holds.listeners.get(self.message).is_some_and(|senders| senders.iter().all(oneshot::Sender::is_canceled)) {
            holds.listeners.remove(self.message);
        }
        holds.listening -= 1;
        holds.following.take_if(|_| holds.listening == 0);
    }
}

impl Client {
    pub(crate) fn hold(&self) -> Option<Hold<'_>> {
        let holds = &mut *lock(&self.0.holds);
        (holds.held < MAX_HOLDS).then(|| {
            holds.held += 1;
            Hold(self)
        })
    }

    pub(crate) async fn turn(&self) -> Option<Turn> {
        let turn = {
            let holds = &mut *lock(&self.0.holds);
            if holds.turns < MAX_TURNS {
                holds.turns += 1;
                return Some(Turn(self.clone()));
            }
            let (sender, turn) = oneshot::channel();
            holds.queue.push_back(sender);
            turn
        };
        turn.await.ok()
    }

    pub(crate) fn listen<'a>(&'a self, message: &'a str) -> Listener<'a> {
        let mut holds = lock(&self.0.holds);
        holds.listening += 1;
        // A runtime that shuts down takes the shared read with it.
        if holds.following.as_ref().is_none_or(oneshot::Sender::is_canceled) {
            let (client, (following, stop)) = (self.clone(), oneshot::channel());
            holds.following = Some(following);
            drop(holds);
            self.host().spawn(Box::pin(async move {
                until(stop, Box::pin(client.follow_replies())).await;
            }));
        }
        Listener { client: self, message }
    }

    /// Never ends.
    async fn follow_replies(&self) {
        let (host, mut after, mut failures) = (&**self.host(), None::<String>, 0);
        loop {
            let read = MessagesRead { r#box: Some(MailBox::Received), bodies: Some(false), ..MessagesRead::default() };
            let read = match after.clone() {
                None => MessagesRead { order: Some(Order::Newest), limit: Some(1), ..read },
                after => MessagesRead { after, limit: Some(MAX_PAGE_ROWS.into()), wait_ms: Some(MAX_WAIT_MS), ..read },
            };
            let sent_ms = host.steady_ms();
            let page = self.ask::<MessagesPage>(Verb::MessagesRead, &read).await;
            // A server that is down, or on its way there, answers at once.
            let has_waited = host.steady_ms().saturating_sub(sent_ms) > LONGEST_PAUSE_MS;
            let is_fruitless =
                !page.as_ref().is_ok_and(|page| has_waited || after.is_none() || !page.messages.is_empty());
            match page {
                Ok(page) if after.replace(page.cursor.clone()).is_some() => {
                    let listeners = &mut lock(&self.0.holds).listeners;
                    page.messages.iter().flat_map(|it| &it.reply_to).for_each(|id| drop(listeners.remove(id)));
                }
                Err(error) if error.code == Code::Unavailable => {}
                // It has only just found its place, or has lost it, so each listener must look for itself.
                page => {
                    after = after.filter(|_| page.is_ok());
                    lock(&self.0.holds).listeners.clear();
                }
            }
            failures = if is_fruitless { failures + 1 } else { 0 };
            if is_fruitless {
                host.sleep(backoff_ms(host, FIRST_PAUSE_MS, LONGEST_PAUSE_MS, failures)).await;
            }
        }
    }
}

//! Waiting reads by POST. Each holds a connection, so when there are thousands they take turns.

use std::collections::VecDeque;

use futures_channel::oneshot;

use super::Client;
use crate::host::lock;

const MAX_HOLDS: usize = 256;
/// Once half are taken the rest wait only this long, so that every read has its turn.
const BRIEF_WAIT_MS: u64 = 1000;

#[derive(Default)]
pub(super) struct Holds {
    taken: usize,
    queue: VecDeque<oneshot::Sender<Hold>>,
}

/// The right to hold a connection.
pub(crate) struct Hold(Client);

impl Drop for Hold {
    fn drop(&mut self) {
        let mut holds = lock(&self.0.0.holds);
        let next = std::iter::from_fn(|| holds.queue.pop_front()).find(|next| !next.is_canceled());
        holds.taken -= usize::from(next.is_none());
        drop(holds);
        if let Some(next) = next {
            let _ = next.send(Hold(self.0.clone()));
        }
    }
}

impl Client {
    /// What to keep while a read waits, and for how long it may. A socket has room for any number.
    pub(crate) async fn room_to_wait(&self, wait_ms: u64) -> (Option<Hold>, u64) {
        let has_socket = || self.link().is_ok_and(|link| link.socket().is_some());
        if wait_ms == 0 || has_socket() {
            return (None, wait_ms);
        }
        let turn = {
            let holds = &mut *lock(&self.0.holds);
            if holds.taken < MAX_HOLDS {
                holds.taken += 1;
                let wait_ms = if holds.taken <= MAX_HOLDS / 2 { wait_ms } else { wait_ms.min(BRIEF_WAIT_MS) };
                return (Some(Hold(self.clone())), wait_ms);
            }
            let (sender, turn) = oneshot::channel();
            holds.queue.push_back(sender);
            turn
        };
        let hold = turn.await.ok();
        if has_socket() { (None, wait_ms) } else { (hold, wait_ms.min(BRIEF_WAIT_MS)) }
    }
}

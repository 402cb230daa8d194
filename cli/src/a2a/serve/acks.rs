//! Acks the outcomes that callers have seen. If that fails, the mail only stays unacked.

use std::collections::HashMap;
use std::mem::take;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use sortroom::wire::Run;
use sortroom_core::host::lock;

use super::caller::Caller;
use crate::a2a::mail::Note;

/// Each ack is a sync that the caller's next task would wait for, so those that come this close together share one.
const PAUSE: Duration = Duration::from_millis(50);
const MAX_IDS: usize = 1000;

/// For each token that has just acked, the messages that are next.
pub type Acks = Arc<Mutex<HashMap<String, Vec<String>>>>;

impl Caller {
    /// A run that did not come by A2A may have someone waiting for that mail.
    pub fn ack_outcome(self: &Arc<Self>, run: &Run) {
        let Some(message) = run.outcome_message.clone().filter(|_| Note::within(run.meta.as_ref()).is_some()) else {
            return;
        };
        let mut acks = lock(&self.acks);
        match acks.get_mut(&self.token) {
            Some(next) => next.push(message),
            None => {
                acks.insert(self.token.clone(), Vec::new());
                tokio::spawn(self.clone().keep_acking(vec![message]));
            }
        }
    }

    async fn ack_all(&self, ids: &[String]) -> bool {
        self.call::<Value>(&json!({ "verb": "messages.ack", "messages": ids })).await.is_ok()
    }

    async fn keep_acking(self: Arc<Self>, mut messages: Vec<String>) {
        while !messages.is_empty() {
            for ids in messages.chunks(MAX_IDS) {
                // One id that has been pruned fails the whole list.
                if !self.ack_all(ids).await && ids.len() > 1 {
                    for id in ids.chunks(1) {
                        self.ack_all(id).await;
                    }
                }
            }
            tokio::time::sleep(PAUSE).await;
            let mut acks = lock(&self.acks);
            messages = acks.get_mut(&self.token).map(take).unwrap_or_default();
            if messages.is_empty() {
                acks.remove(&self.token);
            }
        }
    }
}

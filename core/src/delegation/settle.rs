//! Writes a run's ending into the host's chat, once.

use std::sync::{Arc, Mutex};

use futures_util::lock::Mutex as AsyncMutex;
use rustc_hash::FxHashMap;

use super::DetachedDelegationOutcome;
use crate::host::{BoxFuture, lock};
use crate::postoffice::wire::{records, words};

words! {
    pub enum Executed { Executed = "executed" }

    pub enum Assistant { Assistant = "assistant" }
}

records! {
    /// Where in the host's own chat a run was asked for.
    #[serde(rename_all = "camelCase")]
    pub struct DetachedDelivery {
        pub thread_id: String,
        pub tool_call_id: String,
    }

    #[serde(rename_all = "camelCase")]
    pub struct ToolCallUpdate {
        pub tool_call_id: String,
        pub status: Executed,
        pub output: DetachedDelegationOutcome,
        optional:
        /// The run that made the tool call: the `parentRunId`.
        pub run_id: String,
    }

    #[serde(rename_all = "camelCase")]
    pub struct ChatMessage {
        pub thread_id: String,
        pub role: Assistant,
        pub content: String,
        pub agent_name: String,
        /// The detached run. Keep it with the message: it is how a second settle knows to stop.
        pub run_id: String,
    }
}

/// The host's own record of its chats. An error is given in words.
pub trait ChatStore: Send + Sync {
    /// The run ids on a thread's messages, or `None` if the thread is gone.
    fn run_ids<'a>(&'a self, thread_id: &'a str) -> BoxFuture<'a, Result<Option<Vec<String>>, String>>;
    fn update_tool_call(&self, update: ToolCallUpdate) -> BoxFuture<'_, Result<(), String>>;
    fn append_message(&self, message: ChatMessage) -> BoxFuture<'_, Result<(), String>>;
}

#[derive(Clone, Debug)]
pub struct Settlement {
    pub delivery: DetachedDelivery,
    pub parent_run_id: Option<String>,
    pub outcome: DetachedDelegationOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settled {
    Now,
    Earlier,
    ThreadIsGone,
}

/// Does nothing if the thread is gone or already has this run's message, so it is safe to repeat after any failure.
pub async fn settle(store: &dyn ChatStore, settlement: &Settlement) -> Result<Settled, String> {
    let Settlement { delivery, parent_run_id, outcome } = settlement;
    let queue = RunQueue::join(&outcome.run_id);
    let _turn = queue.turn.lock().await;
    match store.run_ids(&delivery.thread_id).await? {
        None => return Ok(Settled::ThreadIsGone),
        Some(run_ids) if run_ids.contains(&outcome.run_id) => return Ok(Settled::Earlier),
        Some(_) => {}
    }
    // The message is what marks the run as settled, so it is written last.
    let update = ToolCallUpdate {
        tool_call_id: delivery.tool_call_id.clone(),
        status: Executed::Executed,
        output: outcome.clone(),
        run_id: parent_run_id.clone(),
    };
    store.update_tool_call(update).await?;
    let message = ChatMessage {
        thread_id: delivery.thread_id.clone(),
        role: Assistant::Assistant,
        content: outcome.announcement(),
        agent_name: outcome.agent.clone(),
        run_id: outcome.run_id.clone(),
    };
    store.append_message(message).await.map(|()| Settled::Now)
}

type Turn = Arc<AsyncMutex<()>>;

/// For each run that is being settled in this process, its lock and how many want it.
static QUEUES: Mutex<FxHashMap<String, (Turn, usize)>> = Mutex::new(FxHashMap::with_hasher(rustc_hash::FxBuildHasher));

struct RunQueue<'a> {
    run_id: &'a str,
    turn: Turn,
}

impl<'a> RunQueue<'a> {
    fn join(run_id: &'a str) -> Self {
        let mut queues = lock(&QUEUES);
        let (turn, members) = queues.entry(run_id.to_owned()).or_default();
        *members += 1;
        Self { run_id, turn: turn.clone() }
    }
}

impl Drop for RunQueue<'_> {
    fn drop(&mut self) {
        let mut queues = lock(&QUEUES);
        match queues.get_mut(self.run_id) {
            Some((_, members)) if *members > 1 => *members -= 1,
            _ => drop(queues.remove(self.run_id)),
        }
    }
}

//! What the agents do. Each program may be killed anywhere, and goes on from what [`Facts`] remembers.

use std::collections::{BTreeMap, BTreeSet};
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::{Value, json};
use sortroom_core::delegation::{
    self, ChatMessage, ChatStore, Delegate, DetachedDelivery, ToolCallUpdate, WorkOptions,
};
use sortroom_core::host::{BoxFuture, lock};
use sortroom_core::inbox::{Draft, InboxKind};
use sortroom_core::mailbox::Settings;
use sortroom_core::postoffice::Verb;
use sortroom_core::postoffice::wire::{Message, Tier};

use crate::world::{Process, inbox_on};

pub const LEAD: &str = "lead";
pub const BUILDER: &str = "builder";
/// Its messages can be canceled.
pub const HUMAN: &str = "human";
pub const PEER: &str = "peer";
pub const SENDS_EACH: usize = 8;
pub const LOCAL_APPENDS: usize = 8;
pub const RUNS: usize = 6;
pub const LEASE_MS: u64 = 1500;

/// What the agents have been told and have done. It stands for their own durable records.
#[derive(Default)]
pub struct Facts {
    /// By sender, the ids of the messages whose send succeeded.
    pub confirmed: BTreeMap<&'static str, Vec<String>>,
    /// The entries whose append succeeded.
    pub appended: Vec<String>,
    pub runs: Vec<String>,
    /// The entries that an agent has dealt with, and so has begun to commit.
    pub dealt_with: BTreeSet<String>,
    /// Those whose commit has returned.
    pub committed: BTreeSet<String>,
    pub canceled: BTreeSet<String>,
    pub chat: Vec<ChatMessage>,
    pub tool_calls: BTreeMap<String, ToolCallUpdate>,
}

pub type Shared = Arc<Mutex<Facts>>;

fn any_tier(process: &Process) -> Tier {
    Tier::ALL[process.below(4) as usize]
}

pub async fn send(process: Process, facts: Shared, from: &'static str) {
    loop {
        let index = lock(&facts).confirmed.entry(from).or_default().len();
        if index == SENDS_EACH {
            return;
        }
        process.host.sleep(process.below(2) * process.below(700)).await;
        let Ok(is_ours) = process.client.server_is_ours().await else { continue };
        let open = json!({ "subject": from, "idempotency_key": from });
        let Ok(opened) = process.client.ask::<Value>(Verb::ThreadsOpen, &open).await else { continue };
        let send = json!({
            "to": if index.is_multiple_of(3) { BUILDER } else { LEAD },
            "thread": opened["thread"]["id"],
            "summary": format!("Message {index}"),
            "idempotency_key": index.to_string(),
            "tier": is_ours.then_some(Tier::ALL[(index + from.len()) % 4]),
            "body": (is_ours && index == 5).then(|| "Too long to stay inline.\n".repeat(20)),
        });
        if let Ok(reply) = process.client.ask::<Value>(Verb::MessagesSend, &send).await {
            lock(&facts).confirmed.entry(from).or_default().push(reply["message"]["id"].as_str().unwrap().into());
        }
    }
}

pub async fn append(process: Process, facts: Shared) {
    while lock(&facts).appended.len() < LOCAL_APPENDS {
        process.host.sleep(process.below(2) * process.below(900)).await;
        let kind = if process.below(3) == 0 { InboxKind::Message } else { InboxKind::Update };
        let draft = Draft { kind, tier: any_tier(&process), ..Draft::message(HUMAN, "A local note") };
        if let Ok(entry) = process.inbox.append(&draft) {
            lock(&facts).appended.push(entry.entry_id);
        }
        if process.below(5) == 0 {
            let _ = process.inbox.cancel_pending_human_messages();
            // One that died before its sync may take effect, and a power cut may then erase the record of it.
            let written = inbox_on(process.disk.spawn(), LEAD).canceled_ids().unwrap();
            lock(&facts).canceled.extend(written);
        }
    }
}

/// Takes up to three batches at a time, and commits or releases them in any order.
pub async fn consume(process: Process, facts: Shared) {
    let mailbox = process.mailbox(Settings { budget: 150 << process.below(5), runs: false });
    let mut out = Vec::new();
    loop {
        let timeout = Duration::from_millis([0, 1, 300, 3000][process.below(4) as usize]);
        let Ok(batch) = mailbox.next_while(Some(timeout), || process.below(2) == 0).await else { return };
        for id in batch.iter().flat_map(|batch| &batch.entries).map(|entry| &entry.entry_id) {
            assert!(!lock(&facts).committed.contains(id), "entry {id} came again after its commit");
            let mut held = out.iter().flat_map(|batch: &sortroom_core::mailbox::Batch| &batch.entries);
            assert!(held.all(|entry| entry.entry_id != *id), "entry {id} is in two batches at once");
        }
        out.extend(batch);
        while out.len() > process.below(3) as usize {
            let batch = out.swap_remove(process.below(out.len() as u64) as usize);
            process.host.sleep(process.below(2) * process.below(200)).await;
            if process.below(6) > 0 {
                let ids = || batch.entries.iter().map(|entry| entry.entry_id.clone());
                lock(&facts).dealt_with.extend(ids());
                let Ok(()) = batch.commit().await else { return };
                lock(&facts).committed.extend(ids());
            }
        }
    }
}

/// A call that was cut short is made again, as a replayed tool call would be.
pub async fn delegate(process: Process, facts: Shared) {
    loop {
        let index = lock(&facts).runs.len();
        if index == RUNS {
            return;
        }
        process.host.sleep(process.below(600)).await;
        let delivery = DetachedDelivery { thread_id: "chat".into(), tool_call_id: format!("call {index}") };
        let goes_to_chat = !index.is_multiple_of(3);
        let input = Delegate {
            to: BUILDER.into(),
            summary: format!("Task {index}"),
            deadline_ms: Some(if index < 2 { 1200 } else { 3_600_000 }),
            delivery: goes_to_chat.then_some(delivery),
            idempotency_key: (!goes_to_chat).then(|| format!("task {index}")),
            ..Delegate::default()
        };
        let Ok(receipt) = delegation::delegate(&process.client, input).await else { continue };
        lock(&facts).runs.push(receipt.run_id.clone());
        if process.below(4) == 0 {
            process.host.sleep(process.below(800)).await;
            let _ = delegation::cancel(&process.client, &receipt.run_id).await;
        }
    }
}

pub async fn work(process: Process) {
    let handler = |request: Message, _| {
        let fails = process.below(6) == 0;
        let answer = if fails { Err("It broke.".into()) } else { Ok(format!("The answer to {}", request.id)) };
        process.host.sleep(process.below(2) * process.below(2000)).map(|()| answer).boxed()
    };
    let options =
        WorkOptions { concurrency: Some(1 + process.below(3) as usize), lease_ms: Some(LEASE_MS), max_waiting: None };
    delegation::work(&process.client, &handler, options, &|_| {}, pending::<()>()).await.unwrap();
}

pub async fn deliver(process: Process, facts: Shared) {
    let chat = Chat { process: process.clone(), facts };
    delegation::deliver_outcomes(&process.client, &chat, &|_| {}, pending::<()>()).await.unwrap();
}

struct Chat {
    process: Process,
    facts: Shared,
}

impl Chat {
    /// The process may die before the access or after it, and the store may fail either side of it too.
    async fn access<T>(&self, access: impl FnOnce(&mut Facts) -> T) -> Result<T, String> {
        let hazard = || async {
            self.process.host.sleep(self.process.below(20)).await;
            if self.process.below(20) == 0 { Err("The store is busy.".to_owned()) } else { Ok(()) }
        };
        hazard().await?;
        let value = access(&mut lock(&self.facts));
        hazard().await.map(|()| value)
    }
}

impl ChatStore for Chat {
    fn run_ids<'a>(&'a self, _thread_id: &'a str) -> BoxFuture<'a, Result<Option<Vec<String>>, String>> {
        self.access(|facts| Some(facts.chat.iter().map(|message| message.run_id.clone()).collect())).boxed()
    }

    fn update_tool_call(&self, update: ToolCallUpdate) -> BoxFuture<'_, Result<(), String>> {
        self.access(|facts| drop(facts.tool_calls.insert(update.output.run_id.clone(), update))).boxed()
    }

    fn append_message(&self, message: ChatMessage) -> BoxFuture<'_, Result<(), String>> {
        self.access(|facts| facts.chat.push(message)).boxed()
    }
}

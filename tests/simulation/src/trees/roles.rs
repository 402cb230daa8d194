//! What the agents do. Each program may be killed anywhere, and goes on from what [`Facts`] remembers.

use std::collections::{BTreeMap, BTreeSet};
use std::future::pending;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::{Value, json};
use sortroom_core::delegation::{self, DetachedDelegationOutcome, RunHandle, Setback, WorkOptions};
use sortroom_core::host::lock;
use sortroom_core::postoffice::wire::{Message, MessagesRead};
use sortroom_core::postoffice::{Code, Verb};

use super::plan::Task;
use crate::roles::{HUMAN, LEASE_MS};
use crate::world::Process;

pub const LETTERS: usize = 6;
const FIRST_RETRY_PAUSE_MS: u64 = 1000;

#[derive(Default)]
pub struct Facts {
    /// What `ask` gave for each root.
    pub outcomes: BTreeMap<u64, DetachedDelegationOutcome>,
    /// The id of each letter that has been sent.
    pub letters: Vec<String>,
    /// Of the first letter, once that is known.
    pub was_withdrawn: Option<bool>,
    pub letters_read: BTreeSet<String>,
    /// What came before it was due, which only a clock that was set can excuse.
    pub early: Vec<String>,
    due_at: BTreeMap<String, u64>,
    put_offs: BTreeMap<String, u32>,
}

pub type Shared = Arc<Mutex<Facts>>;

impl Facts {
    fn expect_in(&mut self, process: &Process, what: String, ms: Option<u64>) {
        self.due_at.entry(what).or_insert(process.host.steady_ms() + ms.unwrap_or(0));
    }

    fn came(&mut self, process: &Process, what: String) {
        if self.due_at.get(&what).is_some_and(|due_at| process.host.steady_ms() < *due_at) {
            self.early.push(what);
        }
    }
}

pub async fn order(process: Process, facts: Shared, root: Task) {
    process.host.sleep(process.below(2000)).await;
    lock(&facts).expect_in(&process, format!("task {}", root.number), root.delay_ms);
    while root.is_cancelled && !lock(&facts).outcomes.contains_key(&root.number) {
        let Ok(receipt) = delegation::delegate(&process.client, root.input(0)).await else { continue };
        process.host.sleep(process.below(2000)).await;
        if !delegation::cancel(&process.client, &receipt.run_id).await.is_err_and(|e| e.code == Code::Unavailable) {
            break;
        }
    }
    let outcome = loop {
        match delegation::ask(&process.client, root.input(0)).await {
            // It gives up on a run that it cannot start within its deadline.
            Err(error) if error.code == Code::Unavailable && root.short_deadline_ms.is_some() => {}
            outcome => break outcome.unwrap(),
        }
    };
    let earlier = lock(&facts).outcomes.insert(root.number, outcome.clone());
    assert!(earlier.is_none_or(|earlier| earlier == outcome), "a root had two outcomes");
}

pub async fn work(process: Process, facts: Shared, slots: usize) {
    // Each handler that is not waiting holds a clone.
    let busy = Arc::new(());
    let handler = |request: Message, run: RunHandle| {
        let (process, facts, busy) = (process.clone(), facts.clone(), Arc::downgrade(&busy));
        let toil = move |process: &Process| {
            let (slot, pause) = (busy.upgrade(), process.host.sleep(process.below(2) * process.below(400)));
            assert!(busy.strong_count() <= slots + 1, "more than {slots} handlers are at work");
            pause.map(|()| drop(slot))
        };
        async move {
            let task = Task::of(&request.meta.as_ref().unwrap().parse().unwrap());
            note_start(&process, &mut lock(&facts), &request, task);
            toil(&process).await;
            let answer = start_children(&process, &facts, &run, task).await;
            toil(&process).await;
            setback(&process, &mut lock(&facts), &request, task).map_or(Ok(answer), Err)
        }
        .boxed()
    };
    let options = WorkOptions { concurrency: Some(slots), lease_ms: Some(LEASE_MS), ..WorkOptions::default() };
    delegation::work(&process.client, &handler, options, &|_| {}, pending::<()>()).await.unwrap();
}

fn note_start(process: &Process, facts: &mut Facts, request: &Message, task: Task) {
    let (id, retried) = (&request.id, request.retried.unwrap_or(0));
    assert!(retried <= task.retries, "run {id} was tried again {retried} times: {task:?}");
    facts.came(process, format!("task {}", task.number));
    facts.came(process, format!("run {id}, retry {retried}"));
    facts.came(process, put_off(facts, request));
}

/// A lapse, which changes `attempts`, brings a run back sooner than its handler had meant to ask for.
fn put_off(facts: &Facts, request: &Message) -> String {
    format!("run {}, attempt {:?}, put off {:?}", request.id, request.attempts, facts.put_offs.get(&request.id))
}

fn setback(process: &Process, facts: &mut Facts, request: &Message, task: Task) -> Option<Setback> {
    let (put_offs, retried) = (facts.put_offs.entry(request.id.clone()).or_default(), request.retried.unwrap_or(0));
    if *put_offs < task.put_offs && task.children().is_empty() {
        *put_offs += 1;
        let ms = process.below(1000);
        facts.expect_in(process, put_off(facts, request), Some(ms));
        return Some(Setback::RetryLater(ms));
    }
    (retried < task.throws).then(|| {
        let retry = format!("run {}, retry {}", request.id, retried + 1);
        facts.expect_in(process, retry, Some(FIRST_RETRY_PAUSE_MS << retried));
        Setback::Failed(format!("Throw {retried}"))
    })
}

/// Gives a line for each child: its id, and its status if it was awaited.
async fn start_children(process: &Process, facts: &Shared, run: &RunHandle, task: Task) -> String {
    let start = |child: Task| async move {
        lock(facts).expect_in(process, format!("task {}", child.number), child.delay_ms);
        let input = child.input(process.host.random());
        let line = match child.is_awaited {
            true => run.ask(input).await.map(|outcome| format!("{} {}\n", outcome.run_id, outcome.status)),
            false => run.delegate(input).await.map(|receipt| format!("{}\n", receipt.run_id)),
        };
        match line {
            Ok(line) => line,
            // The worker is about to stop this handler.
            Err(error) if error.has_reason("run_settled") || error.has_reason("lease_lost") => pending().await,
            Err(error) => panic!("{error}"),
        }
    };
    join_all(task.children().into_iter().map(start)).await.concat()
}

/// Every other letter has no delay, and takes the reader's cursor past those that have.
pub async fn send_letters(process: Process, facts: Shared) {
    while let index @ ..LETTERS = { lock(&facts).letters.len() } {
        let (summary, delay_ms) = (format!("letter {index}"), index.is_multiple_of(2).then_some(2000));
        lock(&facts).expect_in(&process, summary.clone(), delay_ms);
        let send = json!({ "to": HUMAN, "subject": "Letters", "summary": summary, "idempotency_key": summary, "delay_ms": delay_ms });
        let Ok(reply) = process.client.ask::<Value>(Verb::MessagesSend, &send).await else { continue };
        lock(&facts).letters.push(reply["message"]["id"].as_str().unwrap().into());
    }
}

/// Tries for the first letter, at about the time when that is due.
pub async fn withdraw_letter(process: Process, facts: Shared) {
    while lock(&facts).was_withdrawn.is_none() {
        process.host.sleep(1 + process.below(2500)).await;
        let Some(id) = lock(&facts).letters.first().cloned() else { continue };
        let withdrawal = delegation::withdraw(&process.client, &id).await;
        lock(&facts).was_withdrawn = match withdrawal {
            Err(error) if error.code == Code::Unavailable => None,
            Err(error) if error.has_reason("already_delivered") => Some(false),
            // An earlier try did it, and its reply was lost.
            Err(error) if error.has_reason("unknown_message") => Some(true),
            withdrawal => Some(withdrawal.map(|_| true).unwrap()),
        };
    }
}

pub async fn read_letters(process: Process, facts: Shared) {
    let (mut mail, mut seen) = (process.client.incoming(&MessagesRead::default()), BTreeSet::new());
    loop {
        let Ok(page) = mail.next_page().await else { continue };
        for letter in page.messages {
            assert!(seen.insert(letter.id.clone()), "{} came twice", letter.summary);
            lock(&facts).came(&process, letter.summary);
            lock(&facts).letters_read.insert(letter.id.clone());
            while process.client.ack(vec![letter.id.clone()]).await.is_err() {}
        }
    }
}

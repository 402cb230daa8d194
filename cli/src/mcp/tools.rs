//! The tools. Every word of their documentation here is sent to the model, and the list must stay under 6,000 bytes.
//!
//! None takes a path: `/mcp` runs inside the server, and a coding agent's own file permissions must hold.

mod runs;

use std::sync::LazyLock;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use sortroom::Error;
use sortroom::wire::{self, MessagesSend, Outcome, SendIntent, Tier};
use sortroom_core::history::DEFAULT_BUDGET;
use sortroom_core::host::BoxFuture;

use super::arguments::parse;
use super::caller::Caller;
use super::schema::flat;
use crate::actions::{Answer, Look, recipients};

/// Clients give up on a call near 60 s.
const MAX_WAIT_SECONDS: f64 = 45.0;
/// Coding agents cut a longer result, or move it to a file.
const MESSAGE_BUDGET: usize = 30_000;
const MAX_BUDGET: usize = 100_000;

type Result<T = Answer> = std::result::Result<T, Error>;

/// Declares each tool's name, its annotations, its description and its arguments.
macro_rules! tools {
    ($($name:literal, $effect:ident, $description:literal, $arguments:ident { $($fields:tt)* })*) => {
        $(
            #[derive(Deserialize, JsonSchema)]
            struct $arguments { $($fields)* }
        )*

        pub fn list() -> Vec<Tool> {
            vec![$(Tool::new($name, $description, flat::<$arguments>()).with_annotations($effect())),*]
        }

        /// `None` if there is no such tool.
        pub fn call<'a>(caller: &'a Caller, name: &str, arguments: JsonObject) -> Option<BoxFuture<'a, Result>> {
            match name {
                $($name => Some(Box::pin(async move {
                    static SCHEMA: LazyLock<JsonObject> = LazyLock::new(flat::<$arguments>);
                    parse::<$arguments>($name, &SCHEMA, arguments)?.run(caller).await
                })),)*
                _ => None,
            }
        }
    };
}

tools! {
    "agents", looks, "Who you can write to, what each is for, and who is online.", Agents {}

    "status", looks,
    "What you own, are offered, must finish and are waiting for. Call it first after losing context.",
    Status {}

    "send", writes, "Send mail. Any answer comes as mail.", Send {
        /// A name, names with commas between, @group, or * for all.
        to: Option<String>,
        /// Up to 2048 characters; more goes in body.
        summary: String,
        body: Option<String>,
        /// Omit to open a new thread.
        thread: Option<String>,
        /// The message you answer. Sets to and thread.
        reply_to: Option<String>,
        intent: Option<SendIntent>,
        tier: Option<Tier>,
        delay_seconds: Option<f64>,
        /// Ids from mail or `sortroom upload`.
        attachments: Option<Vec<String>>,
    }

    "withdraw", writes, "Take back delayed mail.", Withdraw {
        id: String,
    }

    "mail", writes, "Your unacked mail, most pressing first. It comes back until you ack it.", Mail {
        /// For new mail. At most 45.
        wait_seconds: Option<f64>,
        thread: Option<String>,
    }

    "ack", writes_once, "Mark mail as dealt with, after you have acted on it.", Ack {
        /// The ids after message= in your mail.
        ids: Vec<String>,
    }

    "history", looks, "A thread's latest messages in time order, or the message id in full.", History {
        thread: Option<String>,
        id: Option<String>,
        /// Characters to return. Default 8000, or 30000 with id.
        budget: Option<usize>,
        /// With id: where to go on from.
        offset: Option<usize>,
    }

    "search", looks, "Find past mail in your threads, newest first.", Search {
        /// Every word must match, in any case.
        query: String,
        thread: Option<String>,
        from: Option<String>,
        to: Option<String>,
        /// From the last result, for more.
        after: Option<String>,
    }

    "handoff_request", writes, "Offer a thread you own to another agent. It is yours until they accept.", Offer {
        thread: String,
        /// Default: the thread's other participants.
        to: Option<String>,
        /// What the next owner needs to know.
        summary: Option<String>,
    }

    "handoff_respond", writes, "Accept or decline a thread offered to you. Accepting makes you its owner.", Respond {
        thread: String,
        accept: bool,
        summary: Option<String>,
    }

    "delegate", writes, "Start a run: a task for another agent. Its one outcome comes as mail, even if it fails.",
    Delegate {
        to: String,
        /// The task.
        summary: String,
        body: Option<String>,
        thread: Option<String>,
        /// Default 3600.
        deadline_seconds: Option<f64>,
        delay_seconds: Option<f64>,
        retries: Option<u32>,
        /// A run of yours that this is part of.
        parent: Option<String>,
        /// A repeat gives the same run.
        key: Option<String>,
        attachments: Option<Vec<String>>,
    }

    "outcome", writes, "Wait for a run's answer and ack it, or see its progress.", Await {
        run: String,
        wait_seconds: Option<f64>,
    }

    "progress", writes, "Say how far you are with a run given to you.", Progress {
        run: String,
        text: String,
    }

    "finish", writes, "End a run: delivered or failed if it was given to you, cancelled if you started it.", Finish {
        /// The id of the message that asked for it.
        run: String,
        outcome: Outcome,
        /// The answer, or the reason.
        text: Option<String>,
        attachments: Option<Vec<String>>,
    }
}

/// No tool reaches past the post office. Codex asks for approval of one that might.
fn looks() -> ToolAnnotations {
    ToolAnnotations::new().read_only(true).open_world(false)
}

/// No tool deletes anything: acked mail and ended runs stay in their threads.
fn writes() -> ToolAnnotations {
    ToolAnnotations::new().destructive(false).open_world(false)
}

fn writes_once() -> ToolAnnotations {
    writes().idempotent(true)
}

fn wait_ms(seconds: Option<f64>) -> u64 {
    (seconds.unwrap_or(0.0).clamp(0.0, MAX_WAIT_SECONDS) * 1000.0) as u64
}

fn milliseconds(field: &str, seconds: Option<f64>) -> Result<Option<u64>> {
    match seconds {
        Some(..0.0) => Err(Error::rejected(format!("`{field}` cannot be negative."))),
        _ => Ok(seconds.map(|seconds| (seconds * 1000.0) as u64)),
    }
}

impl Agents {
    async fn run(self, caller: &Caller) -> Result {
        caller.actions.agents().await
    }
}

impl Status {
    async fn run(self, caller: &Caller) -> Result {
        caller.actions.status().await
    }
}

impl Send {
    async fn run(self, caller: &Caller) -> Result {
        let Self { to, summary, body, thread, reply_to, intent, tier, delay_seconds, attachments } = self;
        if to.is_none() && reply_to.is_none() {
            return Err(Error::rejected("`to` is required, unless `reply_to` is given."));
        }
        let (to, summary) = (to.as_deref().map(recipients), Some(summary));
        let delay_ms = milliseconds("delay_seconds", delay_seconds)?;
        let send = MessagesSend { to, summary, body, thread, reply_to, intent, tier, ..Default::default() };
        caller.actions.send(MessagesSend { delay_ms, attachments, break_loops: Some(true), ..send }).await
    }
}

impl Withdraw {
    async fn run(self, caller: &Caller) -> Result {
        caller.actions.withdraw(&self.id).await
    }
}

impl Mail {
    async fn run(self, caller: &Caller) -> Result {
        let (wait_ms, is_in_server) = (wait_ms(self.wait_seconds), caller.is_in_server);
        let look = Look { thread: self.thread, wait_ms, is_in_server, budget: DEFAULT_BUDGET, only_new: false };
        caller.waiting(wait_ms, caller.actions.mail(&look)).await
    }
}

impl Ack {
    async fn run(self, caller: &Caller) -> Result {
        caller.actions.ack(self.ids).await
    }
}

impl History {
    async fn run(self, caller: &Caller) -> Result {
        let budget = |default| self.budget.unwrap_or(default).min(MAX_BUDGET);
        let offset = self.offset.unwrap_or(0);
        match (self.thread, self.id) {
            (thread, Some(id)) => caller.actions.message(thread, &id, offset, budget(MESSAGE_BUDGET)).await,
            (Some(_), None) if offset > 0 => {
                Err(Error::rejected("`offset` goes with a message's `id`. For more of a thread, raise `budget`."))
            }
            (Some(thread), None) => caller.actions.history(&thread, budget(DEFAULT_BUDGET)).await,
            (None, None) => Err(Error::rejected("Give a `thread`, which `status` lists, or a message's `id`.")),
        }
    }
}

impl Search {
    async fn run(self, caller: &Caller) -> Result {
        let Self { query, thread, from, to, after } = self;
        caller.actions.search(wire::MessagesSearch { query, thread, from, to, after, limit: None }).await
    }
}

impl Offer {
    async fn run(self, caller: &Caller) -> Result {
        let Self { thread, to, summary } = self;
        caller.actions.handoff_request(wire::HandoffRequest { thread, to, summary, ..Default::default() }).await
    }
}

impl Respond {
    async fn run(self, caller: &Caller) -> Result {
        let Self { thread, accept, summary } = self;
        caller.actions.handoff_respond(wire::HandoffRespond { thread, accept, summary, ..Default::default() }).await
    }
}

//! The ten tools. Every word of their documentation here is sent to the model, and the list must stay under 5 KB.

use std::sync::LazyLock;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use sortroom::wire::{self, MessagesSend, Outcome, SendIntent, Tier};
use sortroom::{Code, Error, delegation};
use sortroom_core::history::DEFAULT_BUDGET;
use sortroom_core::host::{BoxFuture, until};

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
    "agents", looks, "List the agents you can write to, what each is for, and who is online.", Agents {}

    "status", looks,
    "What you own, are offered, must finish and are waiting for. Call it first after losing context.",
    Status {}

    "send", writes, "Send mail. It returns at once; any answer comes as mail.", Send {
        /// A name, names with commas between, @group, or * for everyone. Required unless reply_to is given.
        to: Option<String>,
        /// The message, up to 2048 characters.
        summary: String,
        /// Longer text.
        body: Option<String>,
        /// Omit to open a new thread.
        thread: Option<String>,
        /// The id of the message you are answering. Sets to and thread.
        reply_to: Option<String>,
        #[schemars(description = "")]
        intent: Option<SendIntent>,
        #[schemars(description = "")]
        tier: Option<Tier>,
    }

    "mail", writes, "Your unacked mail, most pressing first. It comes back until you ack it.", Mail {
        /// Wait this long for new mail. At most 45.
        wait_seconds: Option<f64>,
        /// Only this thread's.
        thread: Option<String>,
    }

    "ack", writes_once, "Mark mail as dealt with, after you have acted on it.", Ack {
        /// The ids after message= in your mail.
        ids: Vec<String>,
    }

    "history", looks, "A thread's latest messages in time order, or one message in full.", History {
        thread: Option<String>,
        /// A message to show in full.
        id: Option<String>,
        /// Characters to return. Default 8000, or 30000 with id.
        budget: Option<usize>,
        /// With id: where to go on from.
        offset: Option<usize>,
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

    "delegate", writes,
    "Start a run: a task for another agent. Exactly one outcome comes later as mail, even if it never answers.",
    Delegate {
        to: String,
        /// The task.
        summary: String,
        /// Longer text.
        body: Option<String>,
        /// Omit to open a new thread.
        thread: Option<String>,
        /// The run fails after this long. Default 3600.
        deadline_seconds: Option<f64>,
    }

    "finish", writes, "End a run: delivered or failed if it was given to you, cancelled if you started it.", Finish {
        /// The run's id, which is the id of the message that asked for it.
        run: String,
        #[schemars(description = "")]
        outcome: Outcome,
        /// The answer, or the reason.
        text: Option<String>,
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
        let Self { to, summary, body, thread, reply_to, intent, tier } = self;
        if to.is_none() && reply_to.is_none() {
            return Err(Error::rejected("`to` is required, unless `reply_to` is given."));
        }
        let (to, summary, break_loops) = (to.as_deref().map(recipients), Some(summary), Some(true));
        caller
            .actions
            .send(MessagesSend { to, summary, body, thread, reply_to, intent, tier, break_loops, ..Default::default() })
            .await
    }
}

impl Mail {
    async fn run(self, caller: &Caller) -> Result {
        let wait_ms = (self.wait_seconds.unwrap_or(0.0).clamp(0.0, MAX_WAIT_SECONDS) * 1000.0) as u64;
        let is_in_server = caller.is_in_server;
        let look = Look { thread: self.thread, wait_ms, is_in_server, budget: DEFAULT_BUDGET, only_new: false };
        let mail = caller.actions.mail(&look);
        if wait_ms == 0 {
            return mail.await;
        }
        let left = || Err(Error::new(Code::Unavailable, "The wait was given up, since the input was closed."));
        until(caller.leaves(), mail).await.unwrap_or_else(left)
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

impl Delegate {
    async fn run(self, caller: &Caller) -> Result {
        let Self { to, summary, body, thread, deadline_seconds } = self;
        let deadline_ms = deadline_seconds.map(|seconds| (seconds * 1000.0) as u64);
        caller
            .actions
            .delegate(delegation::Delegate { to, summary, body, thread, deadline_ms, ..Default::default() })
            .await
    }
}

impl Finish {
    async fn run(self, caller: &Caller) -> Result {
        caller.actions.finish(&self.run, self.outcome, self.text.unwrap_or_default()).await
    }
}

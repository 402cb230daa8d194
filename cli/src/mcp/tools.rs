//! The ten tools. Every word of their documentation here is sent to the model, and the list must stay under 6 KB.

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sortroom::wire::{self, MessagesSend, Outcome, SendIntent, Tier};
use sortroom::{Error, delegation};
use sortroom_core::history::DEFAULT_BUDGET;
use sortroom_core::host::BoxFuture;

use super::schema::flat;
use crate::actions::{Actions, Answer, Look, recipients};

/// Clients give up on a call near 60 s.
const MAX_WAIT_SECONDS: f64 = 45.0;
const MAX_BUDGET: usize = 100_000;

type Result<T = Answer> = std::result::Result<T, Error>;

/// Declares each tool's name, whether it only looks, its description and its arguments.
macro_rules! tools {
    ($($name:literal, $effect:ident, $description:literal, $arguments:ident { $($fields:tt)* })*) => {
        $(
            #[derive(Deserialize, JsonSchema)]
            #[serde(deny_unknown_fields)]
            struct $arguments { $($fields)* }
        )*

        pub fn list() -> Vec<Tool> {
            vec![$(Tool::new($name, $description, flat::<$arguments>()).with_annotations($effect())),*]
        }

        /// `None` if there is no such tool.
        pub fn call(actions: Actions, name: &str, arguments: JsonObject) -> Option<BoxFuture<'static, Result>> {
            match name {
                $($name => Some(Box::pin(async move { parse::<$arguments>(arguments)?.run(&actions).await })),)*
                _ => None,
            }
        }
    };
}

tools! {
    "agents", looks, "List the agents you can write to, and who is online.", Agents {}

    "status", looks,
    "What you own, are offered, must finish and are waiting for. Call it first after losing context.",
    Status {}

    "send", writes, "Send mail. It returns at once; any answer comes as mail.", Send {
        /// A name, names with commas between, or * for everyone. Required unless reply_to is given.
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

    "mail", looks, "Your unacked mail, most pressing first. It comes back until you ack it.", Mail {
        /// If there is none, wait this long for some. At most 45.
        wait_seconds: Option<f64>,
        /// Only this thread's.
        thread: Option<String>,
    }

    "ack", writes, "Mark mail as dealt with, after you have acted on it.", Ack {
        /// The ids after message= in your mail.
        ids: Vec<String>,
    }

    "history", looks, "A thread's latest messages in time order, or one message in full.", History {
        thread: Option<String>,
        /// A message to show in full.
        id: Option<String>,
        /// Characters to return. Default 8000.
        budget: Option<usize>,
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

fn looks() -> ToolAnnotations {
    ToolAnnotations::new().read_only(true)
}

fn writes() -> ToolAnnotations {
    ToolAnnotations::new().destructive(false)
}

/// Models often fill an optional field with an empty text in place of leaving it out.
fn parse<Arguments: DeserializeOwned>(mut arguments: JsonObject) -> Result<Arguments> {
    arguments.retain(|_, value| value != "");
    serde_path_to_error::deserialize(serde_json::Value::Object(arguments))
        .map_err(|cause| Error::rejected(format!("The arguments are wrong: {:.500}.", cause.to_string())))
}

impl Agents {
    async fn run(self, actions: &Actions) -> Result {
        actions.agents().await
    }
}

impl Status {
    async fn run(self, actions: &Actions) -> Result {
        actions.status().await
    }
}

impl Send {
    async fn run(self, actions: &Actions) -> Result {
        let Self { to, summary, body, thread, reply_to, intent, tier } = self;
        if to.is_none() && reply_to.is_none() {
            return Err(Error::rejected("`to` is required, unless `reply_to` is given."));
        }
        let (to, summary) = (to.as_deref().map(recipients), Some(summary));
        actions
            .send(MessagesSend { to, summary, body, thread, reply_to, intent, tier, ..Default::default() }, None)
            .await
    }
}

impl Mail {
    async fn run(self, actions: &Actions) -> Result {
        let wait_ms = (self.wait_seconds.unwrap_or(0.0).clamp(0.0, MAX_WAIT_SECONDS) * 1000.0) as u64;
        let look = Look { thread: self.thread, wait_ms, budget: DEFAULT_BUDGET, only_new: false };
        let delivery = actions.peek(&look).await?;
        // The mark tells senders that their mail was seen. Failing to make it is no reason to withhold the mail.
        let _ = actions.mark_read(&delivery).await;
        Ok(delivery.answer(actions))
    }
}

impl Ack {
    async fn run(self, actions: &Actions) -> Result {
        actions.ack(self.ids).await
    }
}

impl History {
    async fn run(self, actions: &Actions) -> Result {
        match (self.thread, self.id) {
            (thread, Some(id)) => actions.message(thread, &id).await,
            (Some(thread), None) => {
                actions.history(&thread, self.budget.unwrap_or(DEFAULT_BUDGET).min(MAX_BUDGET)).await
            }
            (None, None) => Err(Error::rejected("Give a `thread`, which `status` lists, or a message's `id`.")),
        }
    }
}

impl Offer {
    async fn run(self, actions: &Actions) -> Result {
        let Self { thread, to, summary } = self;
        actions.handoff_request(wire::HandoffRequest { thread, to, summary, ..Default::default() }).await
    }
}

impl Respond {
    async fn run(self, actions: &Actions) -> Result {
        let Self { thread, accept, summary } = self;
        actions.handoff_respond(wire::HandoffRespond { thread, accept, summary, idempotency_key: None }).await
    }
}

impl Delegate {
    async fn run(self, actions: &Actions) -> Result {
        let Self { to, summary, body, thread, deadline_seconds } = self;
        let deadline_ms = deadline_seconds.map(|seconds| (seconds * 1000.0) as u64);
        actions.delegate(delegation::Delegate { to, summary, body, thread, deadline_ms, ..Default::default() }).await
    }
}

impl Finish {
    async fn run(self, actions: &Actions) -> Result {
        actions.finish(&self.run, self.outcome, self.text.unwrap_or_default()).await
    }
}

//! The verbs, and what the client must know about each. A plain server has only the first seven.

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Reads,
    /// It reads, and may be held for `wait_ms`.
    Waits,
    /// A repeat does no more than the first did.
    Changes,
    /// It makes something new each time, and so carries an idempotency key.
    Creates,
}

macro_rules! verbs {
    ($($verb:ident = $name:literal, $effect:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Verb { $($verb),* }

        impl Verb {
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$verb),*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            fn effect(self) -> Effect {
                [$(Effect::$effect),*][self as usize]
            }
        }
    };
}

// The server stores a verb as its place in this list, so the order must stay.
verbs! {
    AgentsList = "agents.list", Reads;
    ThreadsOpen = "threads.open", Creates;
    MessagesSend = "messages.send", Creates;
    MessagesRead = "messages.read", Waits;
    MessagesAck = "messages.ack", Changes;
    HandoffRequest = "handoff.request", Creates;
    HandoffRespond = "handoff.respond", Creates;
    MessagesWithdraw = "messages.withdraw", Creates;
    RunsProgress = "runs.progress", Changes;
    RunsRetry = "runs.retry", Changes;
    RunsAttach = "runs.attach", Changes;
    RunsWatch = "runs.watch", Waits;
    AgentsCreate = "agents.create", Creates;
    AgentsUpdate = "agents.update", Creates;
    AgentsRetire = "agents.retire", Creates;
    ChangesWatch = "changes.watch", Waits;
    ThreadsList = "threads.list", Reads;
    RunsList = "runs.list", Reads;
    FailuresList = "failures.list", Reads;
    MessagesCount = "messages.count", Reads;
    MessagesSearch = "messages.search", Reads;
}

impl Verb {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|verb| verb.name() == name)
    }

    pub fn creates(self) -> bool {
        self.effect() == Effect::Creates
    }

    pub fn writes(self) -> bool {
        matches!(self.effect(), Effect::Changes | Effect::Creates)
    }

    pub(super) fn waits(self) -> bool {
        self.effect() == Effect::Waits
    }

    pub(super) fn batches(self) -> bool {
        matches!(self, Self::MessagesSend | Self::MessagesAck)
    }

    /// Whether a plain server would drop or misread this field, given as JSON text.
    pub(super) fn needs_our_server(self, field: &str, value: &str) -> bool {
        match self {
            Self::AgentsList => field == "stats",
            Self::MessagesSend if field == "to" => value.starts_with('[') || value == r#""*""#,
            Self::MessagesSend => [
                "subject",
                "tier",
                "body",
                "meta",
                "reply_to",
                "outcome",
                "deadline_ms",
                "delay_ms",
                "retries",
                "parent",
                "attachments",
                "traceparent",
                "notify_after_ms",
                "break_loops",
            ]
            .contains(&field),
            Self::MessagesRead => [
                "wait_ms", "after", "peek", "box", "view", "id", "from", "to", "order", "bodies", "lease_ms", "renew",
                "release", "working", "tier", "parent",
            ]
            .contains(&field),
            Self::HandoffRequest => field == "deadline_ms",
            Self::HandoffRespond => field == "handoff",
            Self::ThreadsOpen | Self::MessagesAck => false,
            _ => true,
        }
    }
}

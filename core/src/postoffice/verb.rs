//! The seven verbs, and what the client must know about each.

// The server stores a verb as its place in this list, so the order must stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    AgentsList,
    ThreadsOpen,
    MessagesSend,
    MessagesRead,
    MessagesAck,
    HandoffRequest,
    HandoffRespond,
}

impl Verb {
    pub const ALL: [Self; 7] = [
        Self::AgentsList,
        Self::ThreadsOpen,
        Self::MessagesSend,
        Self::MessagesRead,
        Self::MessagesAck,
        Self::HandoffRequest,
        Self::HandoffRespond,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::AgentsList => "agents.list",
            Self::ThreadsOpen => "threads.open",
            Self::MessagesSend => "messages.send",
            Self::MessagesRead => "messages.read",
            Self::MessagesAck => "messages.ack",
            Self::HandoffRequest => "handoff.request",
            Self::HandoffRespond => "handoff.respond",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|verb| verb.name() == name)
    }

    /// The four verbs that make something new each time, and so carry an idempotency key.
    pub fn creates(self) -> bool {
        matches!(self, Self::ThreadsOpen | Self::MessagesSend | Self::HandoffRequest | Self::HandoffRespond)
    }

    pub(super) fn writes(self) -> bool {
        self.creates() || self == Self::MessagesAck
    }

    pub(super) fn batches(self) -> bool {
        matches!(self, Self::MessagesSend | Self::MessagesAck)
    }

    /// Whether a plain server would drop or misread this field, given as JSON text.
    pub(super) fn needs_our_server(self, field: &str, value: &str) -> bool {
        match self {
            Self::AgentsList => field == "stats",
            Self::MessagesSend if field == "to" => value.starts_with('[') || value == r#""*""#,
            Self::MessagesSend => {
                ["subject", "tier", "body", "meta", "reply_to", "outcome", "deadline_ms"].contains(&field)
            }
            Self::MessagesRead => [
                "wait_ms", "after", "peek", "box", "view", "id", "from", "to", "order", "bodies", "lease_ms", "renew",
                "release", "working", "tier",
            ]
            .contains(&field),
            Self::HandoffRequest => field == "deadline_ms",
            Self::ThreadsOpen | Self::MessagesAck | Self::HandoffRespond => false,
        }
    }
}

//! What the verbs that make, change and retire agents take and give.

use super::{Agent, records};

records! {
    #[derive(Default)]
    pub struct AgentsCreate {
        /// 1 to 64 letters, digits, `.`, `_` or `-`.
        pub name: String,
        optional:
        /// What it is for, in up to 1,024 characters.
        pub description: String,
        /// Up to 32, each named as an agent is.
        pub groups: Vec<String>,
        /// Those of its token, all of which the caller must have. Default: read and write.
        pub scopes: Vec<String>,
        /// A repeat with this key gives the same agent and another token, until one is used. Generated if unset.
        pub idempotency_key: String,
    }

    #[derive(Default)]
    pub struct AgentsUpdate {
        optional:
        /// Default: the caller.
        pub name: String,
        /// An empty one removes it.
        pub description: String,
        /// Takes the place of all its groups.
        pub groups: Vec<String>,
        /// A repeat with this key within 24 hours returns the first success. Generated if unset.
        pub idempotency_key: String,
    }

    #[derive(Default)]
    pub struct AgentsRetire {
        pub name: String,
        optional:
        /// The agent that gets its unacked mail, open runs and threads. Without one, the senders are told.
        pub forward_to: String,
        /// A repeat with this key within 24 hours returns the first success. Generated if unset.
        pub idempotency_key: String,
    }

    pub struct AgentReply {
        pub agent: Agent,
        optional:
        pub ignored: Vec<String>,
    }

    pub struct NewAgentReply {
        pub agent: Agent,
        /// Shown this once. It expires when the caller's does.
        pub token: String,
        optional:
        pub ignored: Vec<String>,
    }
}

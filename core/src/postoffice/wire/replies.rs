//! What each verb returns. `ignored` names the fields of the call that the server does not know.

use super::{Agent, Handoff, Message, Run, Thread, records};

records! {
    pub struct AgentsReply {
        /// The caller's name.
        #[serde(rename = "self")]
        pub caller: String,
        /// What the caller's token may do.
        pub scopes: Vec<String>,
        /// Every agent of the organisation that can be addressed.
        pub agents: Vec<Agent>,
        optional:
        pub ignored: Vec<String>,
    }

    pub struct ThreadReply {
        pub thread: Thread,
        optional:
        pub ignored: Vec<String>,
    }

    pub struct MessageReply {
        pub message: Message,
        optional:
        /// After a send to a list, a group or `"*"`: one for each recipient, without the `body` that they share.
        pub messages: Vec<Message>,
        /// After a send: the recipients that are not online, if there are any.
        pub offline: Vec<String>,
        /// After a send with `break_loops`: the turns that came before it, once those are 15 or more.
        pub turns: u32,
        pub ignored: Vec<String>,
    }

    pub struct MessagesPage {
        pub messages: Vec<Message>,
        pub cursor: String,
        optional:
        pub ignored: Vec<String>,
    }

    pub struct ThreadsPage {
        pub threads: Vec<Thread>,
        pub cursor: String,
        optional:
        pub ignored: Vec<String>,
    }

    pub struct HandoffsPage {
        pub handoffs: Vec<Handoff>,
        pub cursor: String,
        optional:
        pub ignored: Vec<String>,
    }

    pub struct RunsPage {
        pub runs: Vec<Run>,
        pub cursor: String,
        optional:
        pub ignored: Vec<String>,
    }

    pub struct HandoffReply {
        pub handoff: Handoff,
        optional:
        pub ignored: Vec<String>,
    }

    pub struct HandoffResponseReply {
        pub handoff: Handoff,
        pub thread: Thread,
        optional:
        pub ignored: Vec<String>,
    }
}

//! What to do next, in the terms of whoever is asking.

use sortroom::{Code, Error};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    Command,
    Tool,
}

impl Voice {
    /// How its reader would call the command or tool of this name.
    pub fn name(self, action: &str) -> String {
        match self {
            Self::Command => format!("`sortroom {}`", action.replace('_', " ")),
            Self::Tool => format!("the `{action}` tool"),
        }
    }

    pub fn clip_note(self) -> &'static str {
        match self {
            Self::Command => "for the rest: sortroom history THREAD --id MESSAGE",
            Self::Tool => "for the rest, call `history` with this thread and the message's id",
        }
    }

    /// How to get the part of a message that starts at `offset`.
    pub fn go_on(self, offset: usize) -> String {
        match self {
            Self::Command => format!("(There is more. To go on, run this again with --offset {offset})"),
            Self::Tool => format!("(There is more. To go on, call `history` again with this id and offset={offset})"),
        }
    }

    pub fn how_to_finish(self, run: &str) -> String {
        match self {
            Self::Command => format!("To end it, run `sortroom finish {run} TEXT`."),
            Self::Tool => "To end it, call the `finish` tool with this run, an outcome and your answer as text.".into(),
        }
    }

    pub fn how_to_download(self) -> &'static str {
        match self {
            Self::Command => "To fetch an attachment, run `sortroom download ID --output FILE`.",
            Self::Tool => "To fetch an attachment, run `sortroom download ID --output FILE --as YOUR_NAME` in a shell.",
        }
    }

    /// The failure, and on a second line what to do about it.
    pub fn explain(self, error: &Error) -> String {
        match self.advice(error) {
            Some(advice) => format!("{error}\n{advice}"),
            None => error.to_string(),
        }
    }

    fn advice(self, error: &Error) -> Option<String> {
        let [agents, status, mail, send] = ["agents", "status", "mail", "send"].map(|action| self.name(action));
        let (is_tool, hint) = (self == Self::Tool, error.hint.as_deref().unwrap_or_default());
        Some(match (error.reason.as_deref().unwrap_or_default(), error.code) {
            ("unknown_recipient" | "unknown_agent", _) => format!("Use a name from {agents}."),
            ("agent_retired", _) => format!("See who is there now with {agents}."),
            ("loop_broken", _) => "Stop answering, ack the mail, and tell the user where things stand.".into(),
            ("unknown_thread", _) => {
                format!("Use a thread id from {mail} or {status}. Sending without a thread opens a new one.")
            }
            ("unknown_message", _) => format!("Use the id after `message=` in your own mail, as {mail} shows it."),
            ("unknown_run", _) => format!("Use a run id from {status}. Answer other mail with {send}."),
            ("run_settled", _) => format!("Stop work on this run. Anything more can be said with {send}."),
            ("lease_lost", _) => "Stop work on this run, which another worker has now.".into(),
            ("already_delivered", _) => format!("It cannot be taken back. Say what has changed with {send}."),
            ("unknown_file", _) if is_tool => {
                "Use an attachment's id, not a path. `sortroom upload FILE --as YOUR_NAME` in a shell gives one.".into()
            }
            ("not_your_run" | "not_owner", _) => format!("See what is yours with {status}, or ask with {send}."),
            ("unknown_handoff" | "not_offered" | "handoff_closed" | "already_declined", _) => {
                format!("Do not take the thread over. See the offers that are open to you with {status}.")
            }
            (_, Code::Unavailable) if error.maybe_applied => {
                format!("It may have been done. Look with {status} or {} before trying again.", self.name("history"))
            }
            (_, Code::Unavailable) if is_tool => {
                format!("Nothing was changed. Try once more; if that fails, tell the user. {hint}").trim_end().into()
            }
            (_, Code::NotConfigured | Code::Unauthorized | Code::Forbidden) if is_tool => {
                format!("Trying again will not help. Tell the user this. {hint}")
            }
            (_, Code::Rejected | Code::NotFound) if is_tool => "Correct the arguments and call again.".into(),
            _ => return error.hint.clone(),
        })
    }
}

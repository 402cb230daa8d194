//! Turns a verb and a payload into the flat JSON body of one call.

use std::ops::Range;

use super::files::FileRequest;
use super::{Error, MAX_REQUEST_BYTES, MAX_WAIT_MS, Verb};
use crate::json::{Members, mend_surrogates, to_text};

/// A shorter body is cheaper to carry back than to put back.
const SHORTEST_UNECHOED_BYTES: usize = 256;
const NO_ECHO: &str = r#","echo":false}"#;

pub(super) struct Request {
    pub verb: Verb,
    pub body: String,
    /// The first field that only our server understands.
    pub extension: Option<String>,
    /// How long the server may hold the call.
    pub wait_ms: u64,
    /// A read filtered to `sent` returns each message once, so a repeat would hide what the lost reply held.
    pub repeatable: bool,
    /// Where in `body` a send has a long text that need not come back.
    pub long_text: Option<Range<usize>>,
    /// Is sent in place of `body`.
    pub file: Option<Box<FileRequest>>,
}

impl Request {
    /// `payload` is the text of a JSON object. `new_key` is asked only for a write that brings no key of its own.
    pub fn new(verb: Verb, payload: &str, new_key: impl FnOnce() -> String) -> Result<Self, Error> {
        let name = verb.name();
        let mut members: Members = serde_json::from_str(payload)
            .map_err(|cause| Error::rejected(format!("The payload of {name} must be a JSON object: {cause}.")))?;
        members.0.retain(|(field, value)| field != "verb" && value.get() != "null");

        let mut body = String::with_capacity(payload.len() + 128);
        body.extend([r#"{"verb":""#, name, "\""]);
        let mut long_text = None;
        for (field, value) in &members.0 {
            if field.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                body.extend([",\"", field, "\":", value.get()]);
            } else {
                body.extend([",", &to_text(field), ":", value.get()]);
            }
            if field == "body" {
                let is_long = value.get().len() >= SHORTEST_UNECHOED_BYTES && value.get().starts_with('"');
                long_text = is_long.then(|| body.len() - value.get().len()..body.len());
            }
        }
        if verb.creates() && members.get("idempotency_key").is_none() {
            body.extend([r#","idempotency_key":""#, &new_key(), "\""]);
        }
        body.push('}');
        check_size(verb, &body)?;

        let extension = members.0.iter().find(|(field, value)| verb.needs_our_server(field, value.get()));
        Ok(Self {
            verb,
            body,
            extension: extension.map(|(field, _)| field.to_string()),
            wait_ms: members.read::<u64>("wait_ms").filter(|_| verb.waits()).unwrap_or(0).min(MAX_WAIT_MS),
            repeatable: verb != Verb::MessagesRead || members.read::<String>("status").as_deref() != Some("sent"),
            long_text: long_text.filter(|_| verb == Verb::MessagesSend && members.get("echo").is_none()),
            file: None,
        })
    }

    pub fn bare(verb: Verb, body: String) -> Self {
        Self { verb, body, extension: None, wait_ms: 0, repeatable: true, long_text: None, file: None }
    }

    /// Marks `read` and acks `ids` in one call, on a server that takes lists.
    pub fn acks(ids: &[String], read: &[String]) -> Result<Self, Error> {
        let verb = Verb::MessagesAck;
        let body =
            [r#"{"verb":"messages.ack","messages":"#, &to_text(ids), r#","read":"#, &to_text(read), "}"].concat();
        check_size(verb, &body)?;
        Ok(Self::bare(verb, body))
    }

    /// Asks the server to leave the long text out of its reply, if there is one, and says where it is.
    pub fn decline_echo(&mut self) -> Option<Range<usize>> {
        let text = self.long_text.take().filter(|_| self.body.len() + NO_ECHO.len() <= MAX_REQUEST_BYTES)?;
        self.body.pop();
        self.body.push_str(NO_ECHO);
        Some(text)
    }
}

fn check_size(verb: Verb, body: &str) -> Result<(), Error> {
    let too_large = || format!("{} is {} bytes; the limit for a request is 4 MiB.", verb.name(), body.len());
    if body.len() > MAX_REQUEST_BYTES { Err(Error::rejected(too_large())) } else { Ok(()) }
}

/// The reply to a send as it would have been with its echo. `text` is the JSON of the body that was sent.
pub(super) fn with_echo(reply: String, text: &str) -> String {
    let message = serde_json::from_str::<Members>(&reply).ok().and_then(|reply| reply.get("message"));
    let lacks_body = |message: &&str| {
        serde_json::from_str::<Members>(message)
            .is_ok_and(|fields| !fields.0.is_empty() && fields.get("body").is_none())
    };
    let Some(message) = message.map(|message| message.get()).filter(lacks_body) else { return reply };
    let closing_brace = message.as_ptr().addr() - reply.as_ptr().addr() + message.len() - 1;
    let (before, after) = reply.split_at(closing_brace);
    [before, r#","body":"#, &mend_surrogates(text), after].concat()
}

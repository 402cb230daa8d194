//! Turns a verb and a payload into the flat JSON body of one call.

use super::{Error, MAX_REQUEST_BYTES, MAX_WAIT_MS, Verb};
use crate::json::{Members, to_text};

pub(super) struct Request {
    pub verb: Verb,
    pub body: String,
    /// The first field that only our server understands.
    pub extension: Option<String>,
    /// How long the server may hold the call.
    pub wait_ms: u64,
    /// A read filtered to `sent` returns each message once, so a repeat would hide what the lost reply held.
    pub repeatable: bool,
}

impl Request {
    /// `payload` is the text of a JSON object. `new_key` is asked only for a write that brings no key of its own.
    pub fn new(verb: Verb, payload: &str, new_key: impl FnOnce() -> String) -> Result<Self, Error> {
        let name = verb.name();
        let mut members: Members = serde_json::from_str(payload)
            .map_err(|cause| Error::rejected(format!("The payload of {name} must be a JSON object: {cause}.")))?;
        members.0.retain(|(field, value)| field != "verb" && value.get() != "null");

        let mut body = String::with_capacity(payload.len() + 96);
        body.extend([r#"{"verb":""#, name, "\""]);
        for (field, value) in &members.0 {
            if field.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                body.extend([",\"", field, "\":", value.get()]);
            } else {
                body.extend([",", &to_text(field), ":", value.get()]);
            }
        }
        if verb.creates() && members.get("idempotency_key").is_none() {
            body.extend([r#","idempotency_key":""#, &new_key(), "\""]);
        }
        body.push('}');
        if body.len() > MAX_REQUEST_BYTES {
            return Err(Error::rejected(format!("{name} is {} bytes; the limit for a request is 4 MiB.", body.len())));
        }

        let extension = members.0.iter().find(|(field, value)| verb.needs_our_server(field, value.get()));
        let is_read = verb == Verb::MessagesRead;
        Ok(Self {
            verb,
            body,
            extension: extension.map(|(field, _)| field.to_string()),
            wait_ms: members.read::<u64>("wait_ms").filter(|_| is_read).unwrap_or(0).min(MAX_WAIT_MS),
            repeatable: !is_read || members.read::<String>("status").as_deref() != Some("sent"),
        })
    }
}

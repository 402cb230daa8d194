//! Starts a run for a message.

use serde::Deserialize;
use serde_json::{Value, json};
use sortroom::wire::{MessageReply, ThreadReply};

use super::caller::Caller;
use super::fault::{Fault, Kind, Refusal};
use crate::a2a::MAX_FILES;
use crate::a2a::json::{Metadata, maybe_quoted, or_default};
use crate::a2a::mail::{File, Note, Packed, headline, pack};
use crate::a2a::model::Message;

/// As long as a `messageId` is remembered, so that a repeat cannot start a second run while the first is open.
const DEFAULT_DEADLINE_MS: u64 = 24 * 3_600_000;
const MAX_ID_BYTES: usize = 512;

#[derive(Deserialize)]
pub struct SendParams {
    message: Message,
    #[serde(default, deserialize_with = "or_default")]
    pub configuration: Configuration,
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Configuration {
    #[serde(alias = "history_length", deserialize_with = "maybe_quoted")]
    pub history_length: Option<u32>,
    #[serde(alias = "return_immediately")]
    return_immediately: Option<bool>,
    blocking: Option<bool>,
    #[serde(alias = "task_push_notification_config", alias = "pushNotificationConfig")]
    #[serde(alias = "push_notification_config")]
    task_push_notification_config: Option<Value>,
}

impl Configuration {
    pub fn waits(&self) -> bool {
        self.return_immediately != Some(true) && self.blocking != Some(false)
    }
}

impl SendParams {
    fn check(&self) -> Result<(), Fault> {
        let Message { message_id, context_id, role, parts, .. } = &self.message;
        let required = [("messageId", message_id.is_empty()), ("role", role.is_none()), ("parts", parts.is_empty())];
        if let Some((field, _)) = required.into_iter().find(|(_, is_missing)| *is_missing) {
            return Err(Fault::invalid(format!("`message.{field}` is required.")));
        }
        if message_id.len().max(context_id.len()) > MAX_ID_BYTES {
            return Err(Fault::invalid(format!(
                "`messageId` or `contextId` is over the limit of {MAX_ID_BYTES} bytes."
            )));
        }
        self.configuration.task_push_notification_config.as_ref().map_or(Ok(()), |_| Err(Fault::no_push()))
    }

    fn deadline_ms(&self) -> Result<u64, Fault> {
        // In metadata every number is a float.
        match self.metadata.as_ref().and_then(|metadata| metadata.get("deadlineMs")).map(Value::as_f64) {
            None => Ok(DEFAULT_DEADLINE_MS),
            Some(ms) => ms.map(|ms| ms as u64).ok_or_else(|| Fault::invalid("`metadata.deadlineMs` must be a number.")),
        }
    }
}

impl Caller {
    /// The id of the run, which is an earlier one if the `messageId` is.
    pub async fn start(&self, params: SendParams, traceparent: Option<String>) -> Result<String, Fault> {
        params.check()?;
        // To a send these would stand for several agents.
        if self.agent.starts_with(['*', '@']) {
            return Err(Fault::no_agent(&self.agent));
        }
        let (deadline_ms, SendParams { message, metadata, .. }) = (params.deadline_ms()?, params);
        if !message.task_id.is_empty() {
            self.run(&message.task_id).await?;
            return Err(Fault::new(
                Kind::Unsupported,
                "A task takes one message. Start another, with its `contextId`.",
            ));
        }
        let Packed { summary, body, request, context_refs, files, outlines } = pack(message.parts, &self.files_url());
        let (context, key) = (message.context_id, format!("a2a {} {}", self.agent.to_lowercase(), message.message_id));
        let note = Note {
            message_id: message.message_id,
            agent: self.agent.clone(),
            context_id: None,
            metadata: message.metadata,
            request_metadata: metadata,
            extensions: message.extensions,
            reference_task_ids: message.reference_task_ids,
            parts: outlines,
        };
        let attachments = self.upload(files).await?;
        let (place, place_text) =
            if context.is_empty() { ("subject", headline(&summary)) } else { ("thread", context.clone()) };
        let mut send = json!({
            "verb": "messages.send", "to": self.agent, "intent": "request", place: place_text, "summary": summary,
            "body": body, "request": request, "context_refs": context_refs, "attachments": attachments,
            "meta": { "a2a": note }, "deadline_ms": deadline_ms, "traceparent": traceparent, "idempotency_key": key,
            "echo": false,
        });
        loop {
            match self.call::<MessageReply>(&send).await {
                Ok(reply) => return Ok(reply.message.id),
                Err(Refusal { earlier: Some(id), .. }) => return Ok(id),
                Err(refusal) if refusal.error == "unknown_thread" && send["thread"] == context => {
                    send["thread"] = self.thread_for(&context).await?.into();
                    send["meta"]["a2a"]["contextId"] = context.as_str().into();
                }
                // W3C says to go on without a trace context that cannot be read.
                Err(refusal) if refusal.detail.starts_with("`traceparent`") => send["traceparent"] = Value::Null,
                Err(refusal) => return Err(refusal.into()),
            }
        }
    }

    /// The thread of a context whose id the caller made up.
    async fn thread_for(&self, context: &str) -> Result<String, Fault> {
        let (subject, key) =
            (headline(&format!("A2A context {context}")), format!("a2a {} {context}", self.agent.to_lowercase()));
        let open = json!({ "verb": "threads.open", "subject": subject, "idempotency_key": key });
        Ok(self.call::<ThreadReply>(&open).await?.thread.id)
    }

    async fn upload(&self, files: Vec<File>) -> Result<Option<Vec<String>>, Fault> {
        if files.len() > MAX_FILES {
            return Err(Fault::invalid(format!("The message has {} files; the limit is {MAX_FILES}.", files.len())));
        }
        let mut ids = Vec::new();
        for file in files {
            ids.push(match file {
                File::Stored(id) => id,
                File::New(bytes, labels) => {
                    let (name, media_type) = (Some(&*labels.filename), Some(&*labels.media_type));
                    let mut upload = self.scheduler.upload(&self.token, name, media_type).await?;
                    upload.write(&bytes).await?;
                    upload.finish().await?.id
                }
            });
        }
        Ok(Some(ids).filter(|ids| !ids.is_empty()))
    }
}

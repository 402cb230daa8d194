//! One run, from sending it to the agent until its task has stopped.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use sortroom::Json;
use sortroom::delegation::{RunHandle, Standing};
use sortroom::wire;
use sortroom_core::postoffice::MAX_SUMMARY_CHARS;
use tokio::time::{sleep, timeout};

use super::answer::{deliver, said};
use super::card::Interface;
use super::remote::Events;
use super::{Bridge, Trouble};
use crate::a2a::event::Event;
use crate::a2a::json::object;
use crate::a2a::mail::{Note, unpack};
use crate::a2a::model::{Message, Status, Task};
use crate::a2a::part::Content;
use crate::a2a::state::State;
use crate::a2a::{Method, Version};

/// A task that lasts this long has its id stored, though it has no progress to go with it.
const QUIET: Duration = Duration::from_secs(1);
const LONGEST_POLL_PAUSE: Duration = Duration::from_secs(2);
const CANCEL_PATIENCE: Duration = Duration::from_secs(30);
const STUCK: &str = "The A2A agent's stream broke off, and its task has not changed since. It may have crashed.";

pub struct Job {
    bridge: Bridge,
    request: wire::Message,
    run: RunHandle,
    /// It is the same until the run is tried again after a failure, so that an agent can tell a repeat.
    message_id: String,
    interface: Option<Interface>,
    events: Events,
    task: Task,
    /// The progress that was last stored.
    reported: Option<(String, Value)>,
    /// The task's status when its stream broke off.
    cut_at: Option<Status>,
}

impl Job {
    pub fn new(bridge: Bridge, request: wire::Message, run: RunHandle) -> Self {
        let message_id = format!("{}.{}", request.id, request.retried.unwrap_or(0));
        let (events, task) = (stream::empty().boxed(), Task::default());
        Self { bridge, request, run, message_id, interface: None, events, task, reported: None, cut_at: None }
    }

    pub async fn carry_out(&mut self) -> Result<String, Trouble> {
        let interface = self.bridge.remote.interface().await?;
        self.interface = Some(interface.clone());
        if !self.resume().await? {
            self.send(&interface).await?;
        }
        match self.follow().await {
            // A plain send tells an agent that is down from one that throws, which must not be called again for ever.
            Err(Trouble::Cut) => {
                self.send(&Interface { streams: false, ..interface }).await?;
                self.follow().await?;
            }
            followed => followed?,
        }
        if matches!(self.task.status.state, State::InputRequired | State::AuthRequired) {
            self.call(Method::Cancel, json!({ "id": self.task.id })).next().await;
        }
        deliver(std::mem::take(&mut self.task), &self.bridge.office, &self.run).await
    }

    /// Takes up the task that an earlier worker left in the run's progress, if the agent still has it.
    async fn resume(&mut self) -> Result<bool, Trouble> {
        let Standing::Started(receipt) = self.bridge.office.outcome(&self.request.id, 0).await? else {
            return Err(Trouble::Failed("The run has already ended.".into()));
        };
        let data: Value = receipt.progress.and_then(|progress| progress.data?.parse().ok()).unwrap_or_default();
        let Some(id) = data["a2a"]["taskId"].as_str().filter(|_| data["a2a"]["messageId"] == *self.message_id) else {
            return Ok(false);
        };
        match self.call(Method::Get, json!({ "id": id })).next().await.transpose() {
            Ok(event) => Ok(event.map(|event| self.take(event)).is_some()),
            Err(Trouble::Forgotten) => Ok(false),
            Err(trouble) => Err(trouble),
        }
    }

    async fn send(&mut self, to: &Interface) -> Result<(), Trouble> {
        let mut files = Vec::new();
        for file in self.request.attachments.iter().flatten() {
            files.push(Content::Raw(self.bridge.office.download(&file.id).await?));
        }
        // The ids of the post office's tasks mean nothing to the agent.
        let (message_id, task_id, reference_task_ids) = (self.message_id.clone(), String::new(), Vec::new());
        let mut message = Message { message_id, task_id, reference_task_ids, ..unpack(&self.request, files) };
        // Unlike an id that a caller made up, a thread's cannot be another caller's too.
        message.context_id.clone_from(&self.request.thread);
        let configuration =
            (!to.streams).then(|| to.version.pick(json!({ "returnImmediately": true }), json!({ "blocking": false })));
        let metadata = Note::within(self.request.meta.as_ref()).and_then(|note| note.request_metadata);
        let params = [
            ("message", message.written(to.version)),
            ("configuration", configuration.into()),
            ("metadata", metadata.into()),
        ];
        self.events = self.call(if to.streams { Method::Stream } else { Method::Send }, object(params));
        Ok(())
    }

    fn call(&self, method: Method, params: Value) -> Events {
        let call = |to| self.bridge.remote.call(to, method, params, self.request.traceparent.as_deref());
        self.interface.as_ref().map_or_else(|| stream::empty().boxed(), call)
    }

    /// Reads the stream for as long as there is one, and then polls.
    async fn follow(&mut self) -> Result<(), Trouble> {
        let (began, mut is_polling) = (Instant::now(), false);
        while self.task.status.state.is_under_way() {
            self.report(began.elapsed() >= QUIET).await;
            let Ok(next) = timeout(QUIET, self.events.next()).await else { continue };
            match next {
                Some(Ok(event)) => self.take(event),
                // A stream may break, or end in an error, and leave the task to go on. Asking for it will tell.
                Some(Err(Trouble::Cut | Trouble::Failed(_))) if !is_polling && !self.task.id.is_empty() => {
                    (self.events, self.cut_at) = (stream::empty().boxed(), Some(self.task.status.clone()));
                }
                Some(Err(trouble)) => {
                    self.report(true).await;
                    return Err(trouble);
                }
                None if self.task.id.is_empty() => {
                    return Err(Trouble::Failed("The A2A agent gave no task or message.".into()));
                }
                None => {
                    sleep((began.elapsed() / 4).clamp(Duration::from_millis(20), LONGEST_POLL_PAUSE)).await;
                    (self.events, is_polling) = (self.call(Method::Get, json!({ "id": self.task.id })), true);
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, event: Event) {
        let task = &mut self.task;
        match event {
            Event::Task(whole) => *task = whole,
            Event::Message(message) => (task.status.state, task.status.message) = (State::Completed, Some(message)),
            Event::Status(of, status) => (task.id, task.status) = (of.task_id, status),
            Event::Artifact(of, artifact) => {
                task.id = of.task_id;
                match task.artifacts.iter_mut().rev().find(|known| known.artifact_id == artifact.artifact_id) {
                    Some(known) if of.append => known.parts.extend(artifact.parts),
                    Some(known) => *known = artifact,
                    None => task.artifacts.push(artifact),
                }
            }
        }
    }

    /// Stores the agent's latest words as progress, and beside them the task's id.
    async fn report(&mut self, even_unasked: bool) {
        let (mut text, data) = said(self.task.status.message.as_ref());
        if self.cut_at.as_ref() == Some(&self.task.status) {
            text = STUCK.into();
        }
        let is_news = !text.is_empty() || data.is_some() || even_unasked && self.reported.is_none();
        if self.task.id.is_empty() || !is_news {
            return;
        }
        let text = if text.is_empty() { self.task.status.state.name(Version::Old) } else { &text };
        let ids = json!({ "a2a": { "messageId": self.message_id, "taskId": self.task.id } });
        let mut all =
            data.map(|data| if data.is_object() { data } else { json!({ "value": data }) }).unwrap_or_default();
        all["a2a"] = ids["a2a"].clone();
        let report = (text.chars().take(MAX_SUMMARY_CHARS).collect::<String>(), all);
        if self.reported.as_ref() != Some(&report) {
            // The agent's data may be over the limit.
            if self.run.progress(report.0.clone(), Json::new(&report.1).ok()).await.is_err() {
                let _ = self.run.progress(report.0.clone(), Json::new(&ids).ok()).await;
            }
            self.reported = Some(report);
        }
    }

    /// Cancels the task if the run has ended. If the run has only left this worker, the next takes the task up.
    pub async fn abandon(mut self) {
        let cancel = async {
            let wait_ms = CANCEL_PATIENCE.as_millis() as u64 / 3;
            let Ok(Standing::Ended(_)) = self.bridge.office.outcome(&self.request.id, wait_ms).await else { return };
            while self.task.id.is_empty() {
                let Some(Ok(event)) = self.events.next().await else { return };
                self.take(event);
            }
            self.call(Method::Cancel, json!({ "id": self.task.id })).next().await;
        };
        let _ = timeout(CANCEL_PATIENCE, cancel).await;
    }
}

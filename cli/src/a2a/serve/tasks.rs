//! A run as a task, and its changes as events.

use std::sync::Arc;

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde_json::json;
use sortroom::wire::{self, Attachment, Run, RunStatus, Stage};

use super::caller::{Caller, Page};
use super::fault::Fault;
use crate::a2a::event::{Event, Update};
use crate::a2a::mail::{context_id, unpack};
use crate::a2a::model::{Artifact, Message, Role, Status, Task};
use crate::a2a::part::{Content, Part};
use crate::a2a::state::State;

/// The files of one reply, before they are given by URL instead. The JavaScript SDK refuses an event over 4 MiB.
pub const INLINE_BYTES: u64 = 2 << 20;

pub fn status(run: &Run) -> Status {
    let progress = run.progress.as_ref().filter(|_| run.status == RunStatus::Started);
    let state = match (run.status, run.stage) {
        (RunStatus::Delivered, _) => State::Completed,
        (RunStatus::Failed, _) => State::Failed,
        (RunStatus::Cancelled, _) => State::Canceled,
        (_, Some(Stage::Working | Stage::Waiting)) => State::Working,
        // An agent that works from its mail holds no lease.
        (_, Some(Stage::Queued)) if progress.is_some() && run.attempts == 0 => State::Working,
        _ => State::Submitted,
    };
    let text = run.error.as_ref().or(progress.map(|progress| &progress.text)).cloned().map(Content::Text);
    let data = progress.and_then(|progress| progress.data.as_ref()?.parse().ok()).map(Content::Data);
    let message = text.map(|text| Message {
        message_id: format!("{}.{}", run.id, run.version.unwrap_or(0)),
        context_id: context_id(&run.thread, run.meta.as_ref()),
        task_id: run.id.clone(),
        role: Some(Role::Agent),
        parts: [text].into_iter().chain(data).map(Part::from).collect(),
        ..Message::default()
    });
    let changed_at = [run.ended_at.as_ref(), run.stage_since.as_ref(), progress.map(|progress| &progress.at)];
    let timestamp = changed_at.into_iter().flatten().max().unwrap_or(&run.created_at).clone();
    Status { state, message, timestamp, stage: run.stage }
}

/// Without its artifacts.
pub fn outline(run: &Run, history: Vec<Message>) -> Task {
    let context_id = context_id(&run.thread, run.meta.as_ref());
    Task { id: run.id.clone(), context_id, status: status(run), artifacts: Vec::new(), history }
}

impl Caller {
    pub async fn task(self: &Arc<Self>, run: &Run, history: Vec<Message>) -> Result<Task, Fault> {
        let artifacts = self.artifacts(run, &mut { INLINE_BYTES }).await?;
        self.ack_outcome(run);
        Ok(Task { artifacts, ..outline(run, history) })
    }

    /// The one message that a task has, unless `length` is 0.
    pub async fn history(&self, id: &str, length: Option<u32>) -> Result<Vec<Message>, Fault> {
        if length == Some(0) {
            return Ok(Vec::new());
        }
        let page: Page<wire::Message> = self.call(&json!({ "verb": "messages.read", "box": "sent", "id": id })).await?;
        let links =
            |request: &wire::Message| request.attachments.iter().flatten().map(|file| self.link(file)).collect();
        Ok(page.rows.iter().map(|request| unpack(request, links(request))).collect())
    }

    /// The answer, and then each file. Files take from `room` for as long as they fit.
    pub async fn artifacts(&self, run: &Run, room: &mut u64) -> Result<Vec<Artifact>, Fault> {
        let files = run.attachments.as_deref().filter(|_| run.status != RunStatus::Started).unwrap_or_default();
        let artifact =
            |id: &str, name: &str, part| Artifact { artifact_id: id.into(), name: name.into(), parts: vec![part] };
        let text = run.text.clone().filter(|text| !text.is_empty() || files.is_empty());
        let mut artifacts = Vec::from_iter(text.map(|text| artifact("answer", "answer", Content::Text(text).into())));
        for file in files {
            let content = match room.checked_sub(file.size) {
                Some(left) => {
                    *room = left;
                    Content::Raw(self.download(file).await?)
                }
                None => self.link(file),
            };
            artifacts.push(artifact(&file.id, &file.name, Part::file(content, file)));
        }
        Ok(artifacts)
    }

    fn link(&self, file: &Attachment) -> Content {
        Content::Url(self.files_url() + &file.id)
    }

    async fn download(&self, file: &Attachment) -> Result<Vec<u8>, Fault> {
        let (mut download, mut bytes) = (self.scheduler.download(&self.token, &file.id).await?, Vec::new());
        while let Some(piece) = download.next_piece().await? {
            bytes.extend_from_slice(&piece);
        }
        Ok(bytes)
    }

    /// `first`, and then how `run` differs from it, until that has ended.
    pub fn events(self: Arc<Self>, first: Task, run: Run) -> impl Stream<Item = Result<Event, Fault>> {
        let of = Update { task_id: first.id.clone(), context_id: first.context_id.clone(), append: false };
        let changes =
            stream::try_unfold((self, of, run, first.status.clone()), |(caller, of, mut run, shown)| async move {
                if !shown.state.is_under_way() {
                    return Ok::<_, Fault>(None);
                }
                while status(&run) == shown {
                    run = caller.changed(&run).await?;
                }
                let Task { status, artifacts, .. } = caller.task(&run, Vec::new()).await?;
                let mut events: Vec<_> =
                    artifacts.into_iter().map(|artifact| Event::Artifact(of.clone(), artifact)).collect();
                events.push(Event::Status(of.clone(), status.clone()));
                Ok(Some((stream::iter(events).map(Ok), (caller, of, run, status))))
            });
        stream::iter([Ok(Event::Task(first))]).chain(changes.try_flatten())
    }
}

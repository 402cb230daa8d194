//! A task that has stopped, as a run's answer and files.

use serde_json::Value;
use sortroom::PostOffice;
use sortroom::delegation::RunHandle;
use sortroom_core::json::to_text;
use sortroom_core::postoffice::MAX_BODY_BYTES;

use super::Trouble;
use crate::a2a::MAX_FILES;
use crate::a2a::model::{Artifact, Message, Role, Task};
use crate::a2a::part::{Content, Labels, Part};
use crate::a2a::state::State;

/// A message's text, and its first data.
pub fn said(message: Option<&Message>) -> (String, Option<Value>) {
    let contents = || message.into_iter().flat_map(|message| &message.parts).map(|part| &part.content);
    let texts = contents().filter_map(|content| if let Content::Text(text) = content { Some(&**text) } else { None });
    let data = contents().find_map(|content| if let Content::Data(data) = content { Some(data.clone()) } else { None });
    (texts.collect::<Vec<_>>().join("\n"), data)
}

fn failure(task: &Task) -> Option<String> {
    let verdict = match task.status.state {
        State::Completed => return None,
        State::Canceled => "cancelled the task",
        State::Rejected => "rejected the task",
        State::InputRequired => "asked for more input, which a run cannot give",
        State::AuthRequired => "asked for credentials",
        _ => "failed",
    };
    Some(match said(task.status.message.as_ref()).0 {
        words if words.is_empty() => format!("The A2A agent {verdict}."),
        words => format!("The A2A agent {verdict}: {words}"),
    })
}

/// Its artifacts. If they have no text, its last words come first.
fn results(task: Task) -> Vec<Artifact> {
    let has_text =
        task.artifacts.iter().flat_map(|artifact| &artifact.parts).any(|part| matches!(part.content, Content::Text(_)));
    let earlier =
        task.history.into_iter().rfind(|message| message.role == Some(Role::Agent) && task.artifacts.is_empty());
    let words = task.status.message.or(earlier).filter(|_| !has_text).into_iter().flat_map(|message| message.parts);
    words.map(|part| Artifact { parts: vec![part], ..Artifact::default() }).chain(task.artifacts).collect()
}

#[derive(Default)]
struct Files(Vec<(Vec<u8>, Labels)>);

impl Files {
    /// One whose name is taken gets a number, since it would replace the other.
    fn add(&mut self, bytes: Vec<u8>, mut labels: Labels, name: &str, media_type: &str) {
        for (label, default) in [(&mut labels.filename, name), (&mut labels.media_type, media_type)] {
            *label = if label.is_empty() { default } else { label.as_str() }.chars().take(240).collect();
        }
        let wanted = labels.filename.clone();
        let mut number = self.0.len();
        while self.0.iter().any(|(_, other)| other.filename == labels.filename) {
            number += 1;
            labels.filename = format!("{number}-{wanted}");
        }
        self.0.push((bytes, labels));
    }
}

/// Attaches the files, and gives the text. A URL is passed on as text, and never fetched.
pub async fn deliver(task: Task, office: &PostOffice, run: &RunHandle) -> Result<String, Trouble> {
    if let Some(why) = failure(&task) {
        return Err(Trouble::Failed(why));
    }
    let (mut lines, mut data, mut files) = (Vec::new(), Vec::new(), Files::default());
    for Artifact { name, parts, .. } in results(task) {
        // The texts of one artifact are most often the pieces in which it was streamed.
        let (mut text, mut urls) = (String::new(), Vec::new());
        for Part { content, labels } in parts {
            match content {
                Content::Text(piece) => text += &piece,
                Content::Url(url) => urls.push(url),
                Content::Data(value) => data.push((to_text(&value), labels)),
                Content::Raw(bytes) => files.add(bytes, labels, if name.is_empty() { "file" } else { &name }, ""),
            }
        }
        lines.extend([text].into_iter().chain(urls).filter(|line| !line.is_empty()));
    }
    if lines.is_empty() {
        lines.extend(data.drain(..).map(|(json, _)| json));
    }
    // One place is kept for an answer that is too long.
    if data.len() > 1 && files.0.len() + data.len() >= MAX_FILES {
        let all: String = data.drain(..).map(|(json, _)| json + "\n").collect();
        files.add(all.into(), Labels::default(), "data.jsonl", "application/jsonl");
    }
    for (json, labels) in data {
        files.add(json.into(), labels, "data.json", "application/json");
    }
    let mut answer = lines.join("\n");
    if answer.len() > MAX_BODY_BYTES {
        files.add(answer.into(), Labels::default(), "answer.txt", "text/plain");
        answer = "The answer is over 256 KiB, so it is the last attachment.".into();
    }
    for (bytes, Labels { filename, media_type, .. }) in files.0 {
        let file = office.upload(bytes, &filename, Some(&*media_type).filter(|kind| !kind.is_empty())).await?;
        run.attach_uploaded(file.id).await?;
    }
    Ok(answer)
}

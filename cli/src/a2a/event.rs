//! What answers a send, and what a stream is made of.

use serde::Deserialize;
use serde_json::Value;

use super::Version;
use super::json::{self, object, or_default};
use super::model::{Artifact, Message, Status, Task, kind};

pub enum Event {
    Task(Task),
    Message(Message),
    Status(Update, Status),
    Artifact(Update, Artifact),
}

/// What an update says beside its news.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Update {
    #[serde(alias = "task_id")]
    pub task_id: String,
    #[serde(skip)]
    pub context_id: String,
    /// The artifact's parts follow those that it had.
    #[serde(deserialize_with = "or_default")]
    pub append: bool,
}

impl Event {
    /// It is known by its fields, since 1.0 wraps it in a stream, but not in the reply to a get.
    pub fn read(mut value: Value) -> Result<Self, String> {
        let wrappers = ["task", "message", "statusUpdate", "status_update", "artifactUpdate", "artifact_update"];
        if let Some(wrapper) = wrappers.into_iter().find(|wrapper| value[wrapper].is_object()) {
            value = value[wrapper].take();
        }
        if value["id"].is_string() && value["status"].is_object() {
            json::read(value).map(Self::Task)
        } else if value["parts"].is_array() {
            json::read(value).map(Self::Message)
        } else if value["status"].is_object() {
            let status = json::read(value["status"].take())?;
            Ok(Self::Status(json::read(value)?, status))
        } else if value["artifact"].is_object() {
            let artifact = json::read(value["artifact"].take())?;
            Ok(Self::Artifact(json::read(value)?, artifact))
        } else {
            Err("it is no task, message or update".into())
        }
    }

    pub fn written(self, version: Version) -> Value {
        let update = |name, Update { task_id, context_id, .. }, [first, second, third]: [(&str, Value); 3]| {
            let (task, context) = (("taskId", task_id.into()), ("contextId", context_id.into()));
            object([kind(version, name), task, context, first, second, third])
        };
        let (wrapper, event) = match self {
            Self::Task(task) => ("task", task.written(version)),
            Self::Message(message) => ("message", message.written(version)),
            Self::Status(of, status) => {
                let is_final = ("final", version.pick(None, Some(!status.state.is_under_way())).into());
                let fields = [status.metadata(), ("status", status.written(version)), is_final];
                ("statusUpdate", update("status-update", of, fields))
            }
            Self::Artifact(of, artifact) => {
                let append = ("append", of.append.then_some(true).into());
                let fields = [("artifact", artifact.written(version)), append, ("lastChunk", true.into())];
                ("artifactUpdate", update("artifact-update", of, fields))
            }
        };
        if version == Version::New { object([(wrapper, event)]) } else { event }
    }
}

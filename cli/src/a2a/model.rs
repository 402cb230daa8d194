//! Messages and tasks.

use serde::Deserialize;
use serde_json::{Value, json};
use sortroom::wire::Stage;

use super::Version;
use super::json::{Metadata, object, or_default};
use super::part::{self, Part};
use super::state::State;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Role {
    User,
    Agent,
}

impl TryFrom<Value> for Role {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match (value.as_str(), value.as_u64()) {
            (Some("ROLE_USER" | "user"), _) | (_, Some(1)) => Ok(Self::User),
            (Some("ROLE_AGENT" | "agent"), _) | (_, Some(2)) => Ok(Self::Agent),
            _ => Err("the role must be the user's or the agent's"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a message")]
pub struct Message {
    #[serde(alias = "message_id", deserialize_with = "or_default")]
    pub message_id: String,
    #[serde(alias = "context_id", deserialize_with = "or_default")]
    pub context_id: String,
    #[serde(alias = "task_id", deserialize_with = "or_default")]
    pub task_id: String,
    pub role: Option<Role>,
    #[serde(deserialize_with = "or_default")]
    pub parts: Vec<Part>,
    pub metadata: Metadata,
    #[serde(deserialize_with = "or_default")]
    pub extensions: Vec<String>,
    #[serde(alias = "reference_task_ids", deserialize_with = "or_default")]
    pub reference_task_ids: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Status {
    pub state: State,
    pub message: Option<Message>,
    #[serde(skip)]
    pub timestamp: String,
    /// It goes in the `metadata` of whatever holds the status.
    #[serde(skip)]
    pub stage: Option<Stage>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Artifact {
    #[serde(alias = "artifact_id", deserialize_with = "or_default")]
    pub artifact_id: String,
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    #[serde(deserialize_with = "or_default")]
    pub parts: Vec<Part>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Task {
    pub id: String,
    #[serde(skip)]
    pub context_id: String,
    pub status: Status,
    #[serde(deserialize_with = "or_default")]
    pub artifacts: Vec<Artifact>,
    #[serde(deserialize_with = "or_default")]
    pub history: Vec<Message>,
}

/// Only 0.3 says what an object is within the object.
pub fn kind(version: Version, kind: &str) -> (&'static str, Value) {
    ("kind", version.pick("", kind).into())
}

impl Message {
    pub fn written(self, version: Version) -> Value {
        let role = match self.role {
            Some(Role::Agent) => version.pick("ROLE_AGENT", "agent"),
            _ => version.pick("ROLE_USER", "user"),
        };
        object([
            kind(version, "message"),
            ("messageId", self.message_id.into()),
            ("contextId", self.context_id.into()),
            ("taskId", self.task_id.into()),
            ("role", role.into()),
            ("parts", part::written(self.parts, version)),
            ("metadata", self.metadata.into()),
            ("extensions", self.extensions.into()),
            ("referenceTaskIds", self.reference_task_ids.into()),
        ])
    }
}

impl Status {
    pub fn metadata(&self) -> (&'static str, Value) {
        ("metadata", self.stage.map(|stage| json!({ "stage": stage })).into())
    }

    pub fn written(self, version: Version) -> Value {
        let message = self.message.map(|message| message.written(version));
        object([
            ("state", self.state.name(version).into()),
            ("message", message.into()),
            ("timestamp", self.timestamp.into()),
        ])
    }
}

impl Artifact {
    pub fn written(self, version: Version) -> Value {
        let parts = part::written(self.parts, version);
        object([("artifactId", self.artifact_id.into()), ("name", self.name.into()), ("parts", parts)])
    }
}

impl Task {
    pub fn written(self, version: Version) -> Value {
        let metadata = self.status.metadata();
        object([
            kind(version, "task"),
            ("id", self.id.into()),
            ("contextId", self.context_id.into()),
            ("status", self.status.written(version)),
            ("artifacts", self.artifacts.into_iter().map(|artifact| artifact.written(version)).collect()),
            ("history", self.history.into_iter().map(|message| message.written(version)).collect()),
            metadata,
        ])
    }
}

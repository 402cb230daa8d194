//! The states of a task.

use serde::Deserialize;
use serde_json::Value;

use super::Version;

/// In the order of their numbers in 1.0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum State {
    #[default]
    Unknown,
    Submitted,
    Working,
    Completed,
    Failed,
    Canceled,
    InputRequired,
    Rejected,
    AuthRequired,
}

impl State {
    const NAMES: [(Self, &str, &str); 9] = [
        (Self::Unknown, "TASK_STATE_UNSPECIFIED", "unknown"),
        (Self::Submitted, "TASK_STATE_SUBMITTED", "submitted"),
        (Self::Working, "TASK_STATE_WORKING", "working"),
        (Self::Completed, "TASK_STATE_COMPLETED", "completed"),
        (Self::Failed, "TASK_STATE_FAILED", "failed"),
        (Self::Canceled, "TASK_STATE_CANCELED", "canceled"),
        (Self::InputRequired, "TASK_STATE_INPUT_REQUIRED", "input-required"),
        (Self::Rejected, "TASK_STATE_REJECTED", "rejected"),
        (Self::AuthRequired, "TASK_STATE_AUTH_REQUIRED", "auth-required"),
    ];

    pub fn name(self, version: Version) -> &'static str {
        let (_, new, old) = Self::NAMES[self as usize];
        version.pick(new, old)
    }

    /// The agent will go on with it unasked.
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Unknown | Self::Submitted | Self::Working)
    }
}

impl TryFrom<Value> for State {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let named =
            Self::NAMES.into_iter().find(|&(state, new, old)| value == new || value == old || value == state as u8);
        // The JavaScript SDK writes that word for a state that its caller left out.
        let is_unset = value.is_null() || value == "UNRECOGNIZED";
        named.map(|row| row.0).or(is_unset.then_some(Self::Unknown)).ok_or_else(|| format!("there is no state {value}"))
    }
}

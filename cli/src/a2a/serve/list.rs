//! The caller's tasks with one agent, newest first.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use sortroom::wire::{Run, RunStatus};
use sortroom_core::json::to_text;
use sortroom_core::postoffice::{MAX_PAGE_ROWS, MAX_REQUEST_BYTES};

use super::caller::{Caller, Page, read_of_run};
use super::fault::Fault;
use super::tasks::{INLINE_BYTES, outline, status};
use crate::a2a::Version;
use crate::a2a::json::{maybe_quoted, or_default};
use crate::a2a::mail::context_id;
use crate::a2a::state::State;

const DEFAULT_PAGE_SIZE: u32 = 50;
/// The post office keeps no count, so `totalSize` costs a read of all that it counts.
const MAX_COUNTED: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListParams {
    #[serde(alias = "context_id", deserialize_with = "or_default")]
    context_id: String,
    #[serde(deserialize_with = "maybe_quoted")]
    status: Option<State>,
    #[serde(alias = "page_size", deserialize_with = "maybe_quoted")]
    page_size: Option<u32>,
    #[serde(alias = "page_token", deserialize_with = "or_default")]
    page_token: String,
    #[serde(alias = "history_length", deserialize_with = "maybe_quoted")]
    history_length: Option<u32>,
    #[serde(alias = "status_timestamp_after")]
    status_timestamp_after: Option<String>,
    #[serde(alias = "include_artifacts", deserialize_with = "maybe_quoted")]
    include_artifacts: Option<bool>,
}

impl Caller {
    pub async fn list(&self, params: ListParams) -> Result<Value, Fault> {
        let size = params.page_size.unwrap_or(DEFAULT_PAGE_SIZE);
        if !(1..=MAX_PAGE_ROWS).contains(&size) {
            return Err(Fault::invalid(format!("`pageSize` must be from 1 to {MAX_PAGE_ROWS}.")));
        }
        let counted = self.find(&params, None, MAX_COUNTED).await?;
        let total = counted.len();
        let runs = match params.page_token.as_str() {
            "" => counted,
            token => self.find(&params, Some(token), size as usize + 1).await?,
        };

        let (mut tasks, mut room, mut bytes) = (Vec::new(), INLINE_BYTES, 0);
        for run in runs.iter().take(size as usize) {
            let mut task = outline(run, self.history(&run.id, params.history_length).await?);
            if params.include_artifacts == Some(true) && run.status != RunStatus::Started {
                task.artifacts = self.artifacts(&self.run(&run.id).await?, &mut room).await?;
            }
            let mut task = task.written(Version::New);
            if params.include_artifacts == Some(true) && task["artifacts"].is_null() {
                task["artifacts"] = json!([]);
            }
            bytes += to_text(&task).len();
            tasks.push(task);
            if bytes > MAX_REQUEST_BYTES {
                break;
            }
        }
        let next = match tasks.len() {
            shown if shown == runs.len() => String::new(),
            shown => self.call::<Page<Run>>(&read_of_run(&runs[shown - 1].id, 0)).await?.cursor,
        };
        tasks.sort_by(|a, b| b["status"]["timestamp"].as_str().cmp(&a["status"]["timestamp"].as_str()));
        Ok(json!({ "tasks": tasks, "nextPageToken": next, "pageSize": size, "totalSize": total }))
    }

    /// The first `count` runs that pass the filters, without their answers.
    async fn find(&self, params: &ListParams, after: Option<&str>, count: usize) -> Result<Vec<Run>, Fault> {
        let since = params.status_timestamp_after.as_deref().map(str::parse::<Timestamp>).transpose();
        let since =
            since.map_err(|_| Fault::invalid("`statusTimestampAfter` must be a time such as 2030-01-31T09:00:00Z."))?;
        let state = params.status.filter(|state| *state != State::Unknown);
        let context = Some(params.context_id.as_str()).filter(|id| !id.is_empty());
        let passes = |run: &Run| {
            let status = status(run);
            state.is_none_or(|state| state == status.state)
                && since.is_none_or(|since| status.timestamp.parse::<Timestamp>().is_ok_and(|at| at >= since))
                && context.is_none_or(|id| id == run.thread || id == context_id(&run.thread, run.meta.as_ref()))
        };
        let run_status = state.map(|state| match state {
            State::Completed => RunStatus::Delivered,
            State::Failed => RunStatus::Failed,
            State::Canceled => RunStatus::Cancelled,
            _ => RunStatus::Started,
        });
        let mut read = json!({
            "verb": "messages.read", "view": "runs", "box": "sent", "to": self.agent, "order": "newest", "bodies": false,
            "limit": MAX_PAGE_ROWS, "status": run_status, "thread": context, "after": after,
        });
        let mut runs = Vec::new();
        while runs.len() < count {
            match self.call::<Page<Run>>(&read).await {
                Ok(page) if page.rows.is_empty() => break,
                Ok(page) => {
                    runs.extend(page.rows.into_iter().filter(passes));
                    read["after"] = page.cursor.into();
                }
                // The caller made the context's id up, so only its runs can tell.
                Err(refusal) if refusal.error == "unknown_thread" => read["thread"] = Value::Null,
                Err(refusal) if refusal.error == "unknown_cursor" => {
                    return Err(Fault::invalid("`pageToken` is not one that this post office gave."));
                }
                Err(refusal) => return Err(refusal.into()),
            }
        }
        runs.truncate(count);
        Ok(runs)
    }
}

//! What each method does, whatever its binding and version.

use std::sync::Arc;

use futures_util::future::try_join;
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sortroom::wire::{Run, RunStatus, Stage};

use super::caller::Caller;
use super::fault::{Fault, Kind};
use super::reply::Answer;
use super::request::Call;
use super::send::SendParams;
use super::tasks::outline;
use crate::a2a::event::Event;
use crate::a2a::json::{self, maybe_quoted};
use crate::a2a::model::{Status, Task};
use crate::a2a::state::State;
use crate::a2a::{Method, Version};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TaskParams {
    id: String,
    #[serde(default, alias = "history_length", deserialize_with = "maybe_quoted")]
    history_length: Option<u32>,
}

fn read<T: DeserializeOwned>(params: Value) -> Result<T, Fault> {
    json::read(params).map_err(|cause| Fault::invalid(format!("Invalid params: {cause}.")))
}

pub async fn carry_out(caller: Arc<Caller>, call: Call) -> Result<Answer, Fault> {
    match call.method {
        Method::Send | Method::Stream => send(caller, call).await,
        Method::Get | Method::Cancel | Method::Subscribe => with_task(caller, call).await,
        Method::List => caller.list(read(call.params)?).await.map(Answer::Now),
        Method::Push => Err(Fault::no_push()),
        Method::ExtendedCard => {
            Err(Fault::new(call.version.pick(Kind::Unsupported, Kind::NoExtendedCard), "There is no extended card."))
        }
    }
}

async fn send(caller: Arc<Caller>, Call { method, version, params, traceparent }: Call) -> Result<Answer, Fault> {
    let params: SendParams = read(params)?;
    let (waits, length) = (params.configuration.waits(), params.configuration.history_length);
    let id = caller.start(params, traceparent).await?;
    if method == Method::Stream {
        let (run, history) = try_join(caller.run(&id), caller.history(&id, length)).await?;
        // However quick the agent was, the stream starts where the task did.
        let (state, timestamp) = (State::Submitted, run.created_at.clone());
        let status = Status { state, message: None, timestamp, stage: Some(Stage::Queued) };
        return Ok(events(caller, Task { status, ..outline(&run, history) }, run, version));
    }
    let result = async move {
        let run = async { if waits { caller.ended(&id).await } else { caller.run(&id).await } };
        let (run, history) = try_join(run, caller.history(&id, length)).await?;
        Ok(Event::Task(caller.task(&run, history).await?).written(version))
    };
    Ok(Answer::Later(result.boxed()))
}

async fn with_task(caller: Arc<Caller>, Call { method, version, params, .. }: Call) -> Result<Answer, Fault> {
    let TaskParams { id, history_length } = read(params)?;
    if id.is_empty() {
        return Err(Fault::invalid("`id` is required."));
    }
    let (mut run, history) = try_join(caller.run(&id), caller.history(&id, history_length)).await?;
    match method {
        Method::Subscribe if run.status != RunStatus::Started => {
            return Err(Fault::new(
                Kind::Unsupported,
                "The task has ended, so there is nothing to subscribe to. Get it.",
            ));
        }
        Method::Subscribe => return Ok(events(caller, outline(&run, history), run, version)),
        Method::Cancel => {
            caller.call::<Value>(&json!({ "verb": "messages.send", "reply_to": id, "outcome": "cancelled" })).await?;
            run = caller.run(&id).await?;
        }
        _ => {}
    }
    Ok(Answer::Now(caller.task(&run, history).await?.written(version)))
}

fn events(caller: Arc<Caller>, first: Task, run: Run, version: Version) -> Answer {
    Answer::Events(caller.events(first, run).map_ok(move |event| event.written(version)).boxed())
}

//! Delegation with JSON at both ends and the user's functions as callbacks.

use std::sync::Arc;

use futures_util::{FutureExt, TryFutureExt};
use serde::Deserialize;

use super::deliver::deliver_until;
use super::*;
use crate::host::BoxFuture;
use crate::json::{Json, Members, to_text};
use crate::postoffice::wire::Outcome;
use crate::postoffice::{Client, Code, Error};
use crate::surface::{Callbacks, Operation, parse};

/// The arguments of the receipt and settle functions. Each uses the ones that it needs.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, remote = "Self")]
struct Arguments {
    agent: String,
    #[serde(alias = "run_id")]
    run_id: String,
    status: Option<Outcome>,
    text: Option<String>,
    error: Option<String>,
    delivery: Option<DetachedDelivery>,
    #[serde(alias = "parent_run_id")]
    parent_run_id: Option<String>,
}

impl Arguments {
    fn outcome(&self, status: Outcome) -> DetachedDelegationOutcome {
        let words = if status == Outcome::Delivered { &self.text } else { &self.error };
        DetachedDelegationOutcome::new(&self.agent, &self.run_id, status, words.clone())
    }
}

/// The outcome if `input` has a `status`, and else the receipt.
pub fn standing(input: &str) -> Result<String, Error> {
    let arguments: Arguments = parse(input)?;
    Ok(match arguments.status {
        Some(status) => to_text(&arguments.outcome(status)),
        None => to_text(&DetachedDelegationReceipt::new(&arguments.agent, &arguments.run_id)),
    })
}

pub fn settle_run(input: &str, callbacks: Arc<dyn Callbacks>) -> Operation {
    let arguments = parse::<Arguments>(input);
    Box::pin(async move {
        let arguments = arguments?;
        let (Some(status), Some(delivery)) = (arguments.status, arguments.delivery.clone()) else {
            return Err(Error::rejected("Settling a run needs its `status` and its `delivery`."));
        };
        let settlement =
            Settlement { delivery, outcome: arguments.outcome(status), parent_run_id: arguments.parent_run_id };
        settle(&UserStore(callbacks), &settlement).await.map_err(|cause| Error::new(Code::Unavailable, cause))?;
        Ok("null".into())
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", remote = "Self")]
struct AboutRun {
    run_id: String,
    wait_ms: Option<u64>,
    ack: Option<bool>,
    text: Option<String>,
    error: Option<String>,
}

crate::object_only::object_only!(Arguments, AboutRun);

/// `None` if `name` is not one of delegation's operations.
pub fn operate(client: &Client, name: &str, input: &str, callbacks: &Arc<dyn Callbacks>) -> Option<Operation> {
    if let Some(method) = name.strip_prefix("run.") {
        return Some(handlers::operate(method, input));
    }
    let (client, input, callbacks) = (client.clone(), input.to_owned(), callbacks.clone());
    Some(match name {
        "delegate" => async move { Ok(to_text(&delegate(&client, parse(&input)?).await?)) }.boxed(),
        "ask" => async move { Ok(to_text(&ask(&client, parse(&input)?).await?)) }.boxed(),
        "outcome" => async move {
            let AboutRun { run_id, wait_ms, ack, .. } = parse(&input)?;
            Ok(to_text(&match ack {
                Some(true) => take_outcome(&client, &run_id, wait_ms.unwrap_or(0)).await?,
                _ => outcome(&client, &run_id, wait_ms.unwrap_or(0)).await?,
            }))
        }
        .boxed(),
        "cancel" => async move { Ok(to_text(&cancel(&client, &parse::<AboutRun>(&input)?.run_id).await?)) }.boxed(),
        "finish" => async move {
            let AboutRun { run_id, text, error, .. } = parse(&input)?;
            let answer =
                error.map(Err).or(text.map(Ok)).ok_or_else(|| Error::rejected("`finish` needs `text` or `error`."))?;
            Ok(to_text(&finish(&client, &run_id, answer).await?))
        }
        .boxed(),
        "work" => async move {
            let handler = |message, run| handlers::call(&*callbacks, &message, run);
            let stop = callbacks.call("stopped", "null".into());
            work(&client, &handler, parse(&input)?, &reporter(&client, &callbacks), stop).await.map(|()| "null".into())
        }
        .boxed(),
        "deliverOutcomes" => async move {
            let (store, stop) = (UserStore(callbacks.clone()), callbacks.call("stopped", "null".into()));
            let once = serde_json::from_str::<Members>(&input).ok().and_then(|options| options.read("once"));
            deliver_until(&client, &store, &reporter(&client, &callbacks), once == Some(true), stop)
                .await
                .map(|()| "null".into())
        }
        .boxed(),
        _ => return None,
    })
}

fn reporter(client: &Client, callbacks: &Arc<dyn Callbacks>) -> impl Fn(&str) + Send + Sync + use<> {
    let (host, callbacks) = (client.host().clone(), callbacks.clone());
    move |error| host.spawn(callbacks.call("onError", to_text(error)).map(drop).boxed())
}

struct UserStore(Arc<dyn Callbacks>);

impl ChatStore for UserStore {
    fn run_ids<'a>(&'a self, thread_id: &'a str) -> BoxFuture<'a, Result<Option<Vec<String>>, String>> {
        Box::pin(async move {
            // Messages of other kinds may have no run id, or one that is not text.
            let listed: Option<Vec<Json>> =
                parse(&self.0.call("runIds", to_text(thread_id)).await?).map_err(|error| error.error)?;
            Ok(listed.map(|run_ids| run_ids.iter().filter_map(|run_id| run_id.parse().ok()).collect()))
        })
    }

    fn update_tool_call(&self, update: ToolCallUpdate) -> BoxFuture<'_, Result<(), String>> {
        self.0.call("updateToolCall", to_text(&update)).map_ok(drop).boxed()
    }

    fn append_message(&self, message: ChatMessage) -> BoxFuture<'_, Result<(), String>> {
        self.0.call("appendMessage", to_text(&message)).map_ok(drop).boxed()
    }
}

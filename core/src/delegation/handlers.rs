//! Handlers in a shell whose values cross as JSON, which knows each [`RunHandle`] by a number.

use std::future::ready;
use std::sync::{LazyLock, Mutex};

use futures_util::{FutureExt, TryFutureExt};
use rustc_hash::FxHashMap;

use super::handle::run_is_over;
use super::{RunHandle, Setback};
use crate::host::{BoxFuture, Transfer, lock};
use crate::json::{Json, Members, mend_surrogates, to_text};
use crate::postoffice::wire::Message;
use crate::postoffice::{Client, Error};
use crate::surface::{Callbacks, Operation, parse};

/// The last number that was given, and the handles of the handlers that are running.
static HANDLES: LazyLock<Mutex<(u64, FxHashMap<u64, RunHandle>)>> = LazyLock::new(Mutex::default);

struct Listed(u64);

impl Drop for Listed {
    fn drop(&mut self) {
        let _handle = lock(&HANDLES).1.remove(&self.0);
    }
}

/// The callback `handle` is given `[number, message]`, and gives `{"answer": …}` or `{"retryInMs": …}`.
pub(super) fn call(
    callbacks: &dyn Callbacks,
    message: &Message,
    run: RunHandle,
) -> BoxFuture<'static, Result<String, Setback>> {
    let listed = {
        let (last, handles) = &mut *lock(&HANDLES);
        *last += 1;
        handles.insert(*last, run);
        Listed(*last)
    };
    let handling = callbacks.call("handle", format!("[{},{}]", listed.0, to_text(message)));
    Box::pin(async move {
        let _listed = listed;
        let json = handling.await?;
        let result: Members = serde_json::from_str(&json)?;
        if let Some(ms) = result.read("retryInMs") {
            return Err(Setback::RetryLater(ms));
        }
        // Text is the answer, nothing is a blank one, and any other value is given as JSON.
        let answer = result.get("answer").map_or("null", |answer| answer.get());
        Ok(parse::<Option<String>>(answer).map_or_else(|_| answer.into(), Option::unwrap_or_default))
    })
}

/// `input` is `{"run": number, "input": …}`, with `data` for progress. Calls count in the order in which they get here.
pub(super) fn operate(method: &str, input: &str) -> Operation {
    begin(method, &mend_surrogates(input)).unwrap_or_else(|error| ready(Err(error)).boxed())
}

/// An upload, which with the number of a `run` is also attached to that.
pub fn upload(
    client: &Client,
    run: Option<u64>,
    transfer: Transfer,
    size: usize,
    name: Option<String>,
    media_type: Option<String>,
) -> Operation {
    let client = client.clone();
    match run.map(handle) {
        None => async move { client.upload(transfer, size, name.as_deref(), media_type.as_deref()).await }.boxed(),
        Some(Ok(run)) => run.attach_transfer(transfer, size, name, media_type).map_ok(|file| to_text(&file)).boxed(),
        Some(Err(error)) => ready(Err(error)).boxed(),
    }
}

fn handle(number: u64) -> Result<RunHandle, Error> {
    lock(&HANDLES).1.get(&number).cloned().ok_or_else(run_is_over)
}

fn begin(method: &str, call: &str) -> Result<Operation, Error> {
    let call: Members = serde_json::from_str(call).map_err(|cause| Error::unsendable(&cause.to_string()))?;
    let run = handle(call.read("run").unwrap_or(0))?;
    let input = call.get("input").map_or("null", |input| input.get());
    let null = |()| "null".to_owned();
    Ok(match method {
        "ask" => run.ask(parse(input)?).map_ok(|outcome| to_text(&outcome)).boxed(),
        "delegate" => run.delegate(parse(input)?).map_ok(|receipt| to_text(&receipt)).boxed(),
        "progress" => {
            run.progress(parse::<String>(input)?, call.read::<Option<Json>>("data").flatten()).map_ok(null).boxed()
        }
        _ => return Err(Error::rejected(format!("A run has no method {method:?}."))),
    })
}

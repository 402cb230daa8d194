//! The client's operations by name, from JSON text to JSON text, for the shells whose values cross as JSON.

use std::future::{poll_fn, ready};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use serde::de::DeserializeOwned;

pub use crate::delegation::handlers::upload;
pub use crate::delegation::surface::{settle_run, standing};
use crate::environment::Environment;
use crate::host::{BoxFuture, Host, lock};
use crate::json::{mend_surrogates, without_position};
use crate::postoffice::{Client, Error, Incoming, Verb};

/// Functions of the user's, such as a worker's handler. Dropping the future cancels the call.
pub trait Callbacks: Send + Sync + 'static {
    /// The function's JSON result, or the text of what it threw.
    fn call(&self, name: &'static str, argument: String) -> BoxFuture<'static, Result<String, String>>;
}

pub type Operation = BoxFuture<'static, Result<String, Error>>;

/// A client whose options are given as JSON. If they are malformed, each call says so.
pub fn client(host: Arc<dyn Host>, environment: impl Environment, options: &str) -> Client {
    const TYPES: &str = "the options `url`, `token` and `agent` must be text, `allowHttp` and `socket` true or \
        false, and `timeoutMs` and `retries` whole numbers from 0";
    match serde_json::from_str(options) {
        Ok(options) => Client::new(host, environment, options),
        Err(_) => Client::misconfigured(host, TYPES),
    }
}

/// One call to the post office, by the verb's name.
pub fn call(client: &Client, verb: &str, payload: &str) -> Operation {
    match Verb::named(verb) {
        Some(verb) => Box::pin(client.call(verb, payload)),
        None => {
            let verbs = Verb::ALL.map(Verb::name).join(", ");
            Box::pin(ready(Err(Error::rejected(format!("There is no verb {verb:?}. Supported: {verbs}.")))))
        }
    }
}

/// An operation of several calls, by its name.
pub fn operate(client: &Client, name: &str, input: &str, callbacks: Arc<dyn Callbacks>) -> Operation {
    crate::delegation::surface::operate(client, name, input, &callbacks)
        .or_else(|| (name == "history").then(|| crate::history::operation(client, input)))
        .or_else(|| (name == "ack").then(|| ack(client, input)))
        .unwrap_or_else(|| Box::pin(ready(Err(Error::rejected(format!("There is no operation {name:?}."))))))
}

/// Acks a JSON list of ids, and gives `{"acked": COUNT}`.
pub fn ack(client: &Client, ids: &str) -> Operation {
    let (client, ids) = (client.clone(), serde_json::from_str(ids));
    Box::pin(async move {
        let ids = ids.map_err(|_| Error::rejected("ack takes the ids of messages, each as text."))?;
        Ok(format!(r#"{{"acked":{}}}"#, client.ack(ids).await?))
    })
}

/// An [`Incoming`] that a shell's object can hold, and close while another caller waits on it.
#[derive(Clone)]
pub struct Subscription(Arc<Subscribed>);

struct Subscribed {
    /// With the waker of the caller that waits.
    incoming: Mutex<(Option<Incoming>, Option<Waker>)>,
    callers: futures_util::lock::Mutex<()>,
}

/// The caller's unacked mail. `read` is a JSON object of a read's filters.
pub fn incoming(client: &Client, read: &str) -> Subscription {
    let incoming = Mutex::new((Some(Incoming::new(client, read)), None));
    Subscription(Arc::new(Subscribed { incoming, callers: futures_util::lock::Mutex::new(()) }))
}

impl Subscription {
    /// The next message, or `null` once it has been closed or has failed. Dropping the operation loses nothing.
    pub fn next(&self) -> Operation {
        let shared = self.0.clone();
        Box::pin(async move {
            let _first_in_line = shared.callers.lock().await;
            let next = poll_fn(|context| {
                let (incoming, waker) = &mut *lock(&shared.incoming);
                let next = incoming.as_mut().map_or(Poll::Ready(None), |incoming| incoming.poll_text(context));
                *waker = next.is_pending().then(|| context.waker().clone());
                next
            });
            next.await.unwrap_or_else(|| Ok("null".into()))
        })
    }

    /// Ends the read at once. The operation gives `null` when the marks that are owed have had their chance to arrive.
    pub fn close(&self) -> Operation {
        let (incoming, waker) = std::mem::take(&mut *lock(&self.0.incoming));
        waker.into_iter().for_each(Waker::wake);
        let closing = incoming.map(Incoming::close);
        Box::pin(async move {
            if let Some(closing) = closing {
                closing.await;
            }
            Ok("null".into())
        })
    }
}

pub(crate) fn parse<T: DeserializeOwned>(input: &str) -> Result<T, Error> {
    serde_json::from_str(&mend_surrogates(input))
        .map_err(|cause| Error::rejected(format!("The input is not valid: {}.", without_position(&cause))))
}

//! The client's operations by name, from JSON text to JSON text, for the shells whose values cross as JSON.

use std::future::ready;
use std::sync::Arc;

use serde::de::DeserializeOwned;

pub use crate::delegation::surface::{settle_run, standing};
use crate::environment::Environment;
use crate::host::{BoxFuture, Host};
use crate::json::{mend_surrogates, without_position};
use crate::postoffice::{Client, Error, Verb};

/// Functions of the user's, such as a worker's handler. Dropping the future cancels the call.
pub trait Callbacks: Send + Sync + 'static {
    /// The function's JSON result, or the text of what it threw.
    fn call(&self, name: &'static str, argument: String) -> BoxFuture<'static, Result<String, String>>;
}

pub type Operation = BoxFuture<'static, Result<String, Error>>;

/// A client whose options are given as JSON. If they are malformed, each call says so.
pub fn client(host: Arc<dyn Host>, environment: impl Environment, options: &str) -> Client {
    const TYPES: &str = "the options `url`, `token` and `agent` must be text, `allowHttp` true or false, and \
        `timeoutMs` and `retries` whole numbers from 0";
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
        .unwrap_or_else(|| Box::pin(ready(Err(Error::rejected(format!("There is no operation {name:?}."))))))
}

pub(crate) fn parse<T: DeserializeOwned>(input: &str) -> Result<T, Error> {
    serde_json::from_str(&mend_surrogates(input))
        .map_err(|cause| Error::rejected(format!("The input is not valid: {}.", without_position(&cause))))
}

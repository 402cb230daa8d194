//! The client's operations by name, from JSON text to JSON text, for the shells whose values cross as JSON.

use std::future::ready;
use std::sync::Arc;

use crate::environment::Environment;
use crate::host::{BoxFuture, Host};
use crate::postoffice::{Client, Error, Verb};

/// Functions of the user's, such as a worker's handler. Dropping the future cancels the call.
pub trait Callbacks: Send + Sync + 'static {
    /// The function's JSON result, or the text of what it threw.
    fn call(&self, name: &'static str, argument: String) -> BoxFuture<'static, Result<String, String>>;
}

pub type Operation = BoxFuture<'static, Result<String, Error>>;

/// A client whose options are given as JSON. If they are malformed, each call says so.
pub fn client(host: Arc<dyn Host>, environment: impl Environment, options: &str) -> Client {
    match serde_json::from_str(options) {
        Ok(options) => Client::new(host, environment, options),
        Err(_) => {
            Client::misconfigured(host, "`url` and `token` must be text, and time-outs and retries whole numbers")
        }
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
pub fn operate(_client: &Client, name: &str, _input: &str, _callbacks: Arc<dyn Callbacks>) -> Operation {
    Box::pin(ready(Err(Error::rejected(format!("There is no operation {name:?}.")))))
}

//! The mailbox from JSON text to JSON text, for the shells whose values cross as JSON.
//!
//! An operation's result is `{"value": …}`, or `{"code": …, "message": …}` for an inbox error.

use std::collections::BTreeSet;
use std::future::ready;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::lazy;
use serde::Deserialize;

use super::batch::Contents;
use super::{Mailbox, Settings};
use crate::environment::{Environment, filled};
use crate::host::{BoxFuture, Host};
use crate::inbox::{Disk, Error, Home, Result};
use crate::json::{mend_surrogates, to_text};
use crate::postoffice::Client;
use crate::surface::{Callbacks, Operation};

#[derive(Deserialize)]
struct Options {
    node: String,
    home: Option<String>,
    budget: Option<f64>,
    runs: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Next {
    ticket: u32,
    timeout_ms: Option<f64>,
    /// `None` if the callback `busy` is to be asked.
    busy: Option<bool>,
}

#[derive(Deserialize)]
struct Commit {
    ticket: u32,
    ids: BTreeSet<String>,
}

pub fn open(
    host: Arc<dyn Host>,
    disk: Arc<dyn Disk>,
    environment: &impl Environment,
    office: Option<Client>,
    options: &str,
) -> Result<Mailbox> {
    let options: Options = parse(options, "`node` and `home` must be text, `budget` a number and `runs` a boolean.")?;
    let defaults = Settings::default();
    if options.budget.is_some_and(|budget| budget < 1.0) {
        return Err(Error::invalid("`budget` must be at least 1."));
    }
    let budget = options.budget.map_or(defaults.budget, |budget| budget as usize);
    let home = match options.home.filter(|home| filled(home).is_some()) {
        Some(path) => Home::new(disk, path),
        None => Home::from_environment(disk, environment)?,
    };
    let settings = Settings { budget, runs: options.runs.unwrap_or(defaults.runs) };
    Ok(Mailbox::new(host, home.inbox(&options.node)?, office, settings))
}

/// `next`, `commit`, `release`, `close`, or `rest`, which ends once the mailbox no longer needs its transport.
pub fn operate(mailbox: &Mailbox, name: &str, input: &str, callbacks: Arc<dyn Callbacks>) -> Operation {
    let work = begin(mailbox.clone(), name, input, callbacks).unwrap_or_else(|error| ready(Err(error)).boxed());
    Box::pin(work.map(|result| {
        Ok(match result {
            Ok(value) => format!(r#"{{"value":{value}}}"#),
            Err(error) => format!(r#"{{"code":"{}","message":{}}}"#, error.code, to_text(&error.message)),
        })
    }))
}

fn begin(
    mailbox: Mailbox,
    name: &str,
    input: &str,
    callbacks: Arc<dyn Callbacks>,
) -> Result<BoxFuture<'static, Result<String>>> {
    let null = |()| "null".to_owned();
    Ok(match name {
        "next" => {
            let Next { ticket, timeout_ms, busy } = parse(input, "The time-out must be a number of milliseconds.")?;
            let ask_busy = move || match busy {
                Some(is_busy) => ready(Ok(is_busy)).boxed(),
                None => (callbacks.call("busy", "null".into()))
                    .map(|answer| match answer {
                        Ok(json) => Ok(json == "true"),
                        Err(thrown) => Err(Error::invalid(format!("`busy` failed: {thrown}"))),
                    })
                    .boxed(),
            };
            let call = mailbox.call();
            Box::pin(async move {
                let contents = mailbox.wait(call, ticket, timeout_ms.map(|ms| ms.ceil() as u64), &ask_busy).await?;
                Ok(contents.map_or_else(|| null(()), batch_json))
            })
        }
        "commit" => {
            let Commit { ticket, ids } = parse(input, "This is not a batch.")?;
            mailbox.commit(ticket, ids).map(move |result| result.map(null)).boxed()
        }
        "release" => {
            let ticket = parse(input, "This is not a batch.")?;
            // A stepper's clocks are right only while it runs a task.
            lazy(move |_| mailbox.release(ticket)).map(null).map(Ok).boxed()
        }
        "close" => {
            mailbox.close();
            ready(Ok(null(()))).boxed()
        }
        "rest" => async move { mailbox.at_rest().map(null).map(Ok).await }.boxed(),
        _ => return Err(Error::invalid(format!("There is no mailbox operation {name:?}."))),
    })
}

fn batch_json(Contents { entries, digest, warnings, delivery, tries }: Contents) -> String {
    let ids = to_text(&entries.iter().map(|entry| &entry.entry_id).collect::<Vec<_>>());
    let entries = entries.iter().map(|entry| &*entry.json).collect::<Vec<_>>().join(",");
    let (digest, warnings) = (to_text(&digest), to_text(&warnings));
    let shown = format!(r#""digest":{digest},"warnings":{warnings},"delivery":"{delivery}","tries":{tries}"#);
    format!(r#"{{"ids":{ids},"entries":[{entries}],{shown}}}"#)
}

fn parse<T: for<'a> Deserialize<'a>>(json: &str, rule: &str) -> Result<T> {
    serde_json::from_str(&mend_surrogates(json)).map_err(|_| Error::invalid(rule))
}

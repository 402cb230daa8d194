//! The variables by which `sortroom work` tells a program, and the commands that it runs, which run they work on.

use std::time::Duration;

use anyhow::Result;
use sortroom::delegation::Parent;
use sortroom::wire::Message;
use sortroom::{Error, PostOffice, ProcessEnvironment};
use sortroom_core::delegation::{is_gone, persist};
use sortroom_core::environment::setting;
use tokio::process::Command;

const RUN: &str = "SORTROOM_RUN";
const LEASE: &str = "SORTROOM_LEASE";
/// The name in the worker's `--as`.
const WORKER: &str = "SORTROOM_WORKER";
/// Where a waiting command finds its worker.
const SLOT: &str = "SORTROOM_SLOT";
/// A worker learns that a run is gone by its next renewal, which is well within this.
const KILL_PATIENCE: Duration = Duration::from_secs(30);

/// What a command finds in its environment. All of it is unset outside `sortroom work`.
#[derive(Default)]
pub struct Assignment {
    run: Option<String>,
    lease: Option<String>,
    pub worker: Option<String>,
    pub slot: Option<String>,
}

impl Assignment {
    pub fn from_environment() -> Self {
        let [run, lease, worker, slot] = [RUN, LEASE, WORKER, SLOT].map(variable);
        if run.is_some() { Self { run, lease, worker, slot } } else { Self::default() }
    }

    pub fn run_unless(&self, given: Option<String>) -> Result<String> {
        let unnamed = || Error::rejected(format!("No run is named, and {RUN} is not set, as `sortroom work` sets it."));
        Ok(given.or_else(|| self.run.clone()).ok_or_else(unnamed)?)
    }

    pub fn parent(&self) -> Result<Parent> {
        Ok(Parent { run: self.run_unless(None)?, lease: self.lease.clone() })
    }

    /// For a program whose run is gone. It is to be killed, and neither to go on nor to fail a run that another has now.
    pub async fn await_kill(&self) {
        if self.slot.is_some() {
            tokio::time::sleep(KILL_PATIENCE).await;
        }
    }

    /// Passes on the result of starting a child, unless that shows the run to be gone.
    pub async fn heed<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        if result.as_ref().is_err_and(is_gone) {
            self.await_kill().await;
        }
        result
    }

    pub fn hand_to(program: &mut Command, request: &Message, worker: Option<&str>, slot: Option<&str>) {
        program.env(RUN, &request.id).env("SORTROOM_THREAD", &request.thread);
        program.env("SORTROOM_FROM", request.from.as_deref().unwrap_or("system"));
        // This worker may itself be a worker's program, and nothing of that run may be taken for this one's.
        for (name, value) in [(LEASE, request.lease.as_deref()), (WORKER, worker), (SLOT, slot)] {
            match value {
                Some(value) => program.env(name, value),
                None => program.env_remove(name),
            };
        }
        // OpenTelemetry's name for it.
        program.envs(request.traceparent.iter().map(|traceparent| ("TRACEPARENT", traceparent)));
        // A program that has been given no other name acts as its worker.
        let is_named =
            ["SORTROOM_AGENT", "SORTROOM_TOKEN", "DECIBEL_HQ_TOKEN"].into_iter().any(|name| variable(name).is_some());
        program.envs(worker.filter(|_| !is_named).map(|worker| ("SORTROOM_AGENT", worker)));
    }
}

/// Under `sortroom work` the call outlasts an outage, as a handler's does, since its failure would fail the run.
pub async fn patiently<T, F>(office: &PostOffice, call: impl Fn() -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    let warn = |error: &str| crate::terminal::warn(&format!("{error} Trying again."));
    if variable(RUN).is_some() { persist(office.client(), &warn, call).await } else { call().await }
}

fn variable(name: &str) -> Option<String> {
    setting(&ProcessEnvironment, name)
}

//! `sortroom work`: a program as a worker.

mod guard;
mod job;

use std::ffi::OsString;
use std::future::pending;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use clap::Args;
use sortroom::PostOffice;
use sortroom::delegation::WorkOptions;
use sortroom::wire::Message;
use sortroom_core::json::to_text;
use tokio::sync::mpsc;

use self::job::Job;
use super::arguments::milliseconds;
use crate::signals;
use crate::terminal::warn;

#[derive(Args)]
pub struct Work {
    /// How many runs to work on at once [default: 1]
    #[arg(long, value_name = "N")]
    concurrency: Option<usize>,
    /// How long after this worker dies its runs are offered again [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = milliseconds)]
    lease: Option<u64>,
    /// Gets the request on standard input (with --json, the whole message), and prints the answer. No shell is used
    #[arg(last = true, required = true, value_name = "COMMAND")]
    program: Vec<OsString>,
}

impl Work {
    /// Works until it is signalled. A program that cannot be started stops the worker, and fails no run.
    pub async fn run(self, office: &PostOffice, as_json: bool) -> Result<()> {
        let program: Arc<[OsString]> = self.program.into();
        let (report, mut reports) = mpsc::unbounded_channel();
        let handler = |request: Message| {
            let (program, report) = (program.clone(), report.clone());
            async move {
                let input = if as_json { to_text(&request) + "\n" } else { text_of(&request) };
                match Job::start(&program, &request) {
                    Ok(job) => job.answer(input).await.inspect_err(|why| warn(&format!("run {}: {why}", request.id))),
                    Err(cause) => {
                        let _ = report.send(anyhow!(cause).context(format!("cannot start {}", program[0].display())));
                        pending().await
                    }
                }
            }
        };
        let (signalled, hung_up) = (signals::stop()?, signals::hang_up()?);
        let mut stopped_by = Ok(());
        let stop = async {
            stopped_by = tokio::select! {
                () = signalled => Ok(()),
                () = hung_up => Ok(()),
                Some(failure) = reports.recv() => Err(failure),
            }
        };
        let options = WorkOptions { concurrency: self.concurrency, lease_ms: self.lease, max_waiting: None };
        office.work(handler, options, &|error| warn(&format!("{error} Trying again.")), stop).await?;
        stopped_by
    }
}

/// Every text of the request, a blank line apart.
fn text_of(request: &Message) -> String {
    let expected = request.expected_output.as_ref().map(|text| format!("Expected output: {text}"));
    let refs = Some(&request.context_refs).filter(|refs| !refs.is_empty());
    let refs = refs.map(|refs| format!("Context: {}", refs.join(", ")));
    let texts = [Some(request.summary.clone()), expected, refs, request.request.clone(), request.body.clone()];
    let text = texts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    if text.ends_with('\n') { text } else { text + "\n" }
}

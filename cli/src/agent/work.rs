//! `sortroom work`: a program, or an A2A agent, as a worker.

mod guard;
mod job;

use std::ffi::OsString;
use std::future::pending;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use clap::Args;
use futures_util::future::OptionFuture;
use sortroom::PostOffice;
use sortroom::delegation::{RunHandle, Setback, WorkOptions};
use sortroom::wire::Message;
use sortroom_core::json::to_text;
use tokio::process::Command;
use tokio::sync::mpsc;

use self::job::Job;
use super::arguments::milliseconds;
use super::assignment::Assignment;
use super::slot::Slot;
use crate::a2a::{self, Bridge};
use crate::request::text_of;
use crate::signals;
use crate::terminal::warn;

/// A program that waits is still several processes, so this is lower than a library's.
const DEFAULT_MAX_WAITING: usize = 1000;
/// Its pipes, its guard's, its slot's sockets, and some to spare.
const DESCRIPTORS_EACH: u64 = 16;

#[derive(Args)]
pub struct Work {
    /// How many runs to work on at once [default: 1]
    #[arg(long, value_name = "N")]
    concurrency: Option<usize>,
    /// How many programs may wait in `sortroom ask` without a slot. Any more keep theirs
    #[arg(long, default_value_t = DEFAULT_MAX_WAITING, value_name = "N")]
    max_waiting: usize,
    /// How long after this worker dies its runs are offered again [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = milliseconds)]
    lease: Option<u64>,
    /// Give each run to the A2A agent at this address, in place of a program
    #[arg(long, value_name = "URL", value_parser = a2a::http_url, conflicts_with = "program")]
    a2a: Option<reqwest::Url>,
    /// A header for that agent, such as 'Authorization: Bearer SECRET'. May be repeated
    #[arg(long, env = "SORTROOM_A2A_HEADER", hide_env_values = true, value_name = "HEADER")]
    a2a_header: Vec<String>,
    /// Gets the request on standard input (with --json, the whole message), and prints the answer. No shell is used
    #[arg(last = true, required_unless_present = "a2a", value_name = "COMMAND")]
    program: Vec<OsString>,
}

impl Work {
    /// Works until it is signalled. A program that cannot be started stops the worker, and fails no run.
    pub async fn run(self, office: &PostOffice, agent: Option<String>, as_json: bool) -> Result<()> {
        let bridge =
            OptionFuture::from(self.a2a.map(|url| Bridge::open(office, url, &self.a2a_header))).await.transpose()?;
        let program: Arc<[OsString]> = self.program.into();
        let (report, mut reports) = mpsc::unbounded_channel();
        let programs = self.concurrency.unwrap_or(1).saturating_add(self.max_waiting);
        let _ = rlimit::increase_nofile_limit((programs as u64).saturating_mul(DESCRIPTORS_EACH));
        let handler = |request: Message, run: RunHandle| {
            let (program, report, agent, bridge) = (program.clone(), report.clone(), agent.clone(), bridge.clone());
            async move {
                if let Some(bridge) = bridge {
                    return bridge.answer(request, run).await;
                }
                run.pin_lease();
                let input = if as_json { to_text(&request) + "\n" } else { as_lines(text_of(&request)) };
                let slot = Slot::open().await;
                let address = slot.as_ref().map(|slot| slot.address.as_str());
                let mut command = Command::new(&program[0]);
                Assignment::hand_to(command.args(&program[1..]), &request, agent.as_deref(), address);
                let job = match Job::start(command) {
                    Ok(job) => job,
                    Err(cause) => {
                        let _ = report.send(anyhow!(cause).context(format!("cannot start {}", program[0].display())));
                        return pending().await;
                    }
                };
                let answer = tokio::select! {
                    answer = job.answer(input) => answer,
                    Some(never) = OptionFuture::from(slot.as_ref().map(|slot| slot.serve(&run))) => never,
                };
                if let Err(Setback::Failed(why)) = &answer {
                    warn(&format!("run {}: {why}", request.id));
                }
                answer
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
        let options =
            WorkOptions { concurrency: self.concurrency, lease_ms: self.lease, max_waiting: Some(self.max_waiting) };
        office.work_with(handler, options, &|error| warn(&format!("{error} The worker goes on.")), stop).await?;
        stopped_by
    }
}

fn as_lines(text: String) -> String {
    if text.ends_with('\n') { text } else { text + "\n" }
}

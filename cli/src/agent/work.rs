//! `sortroom work`: a program as a worker.

use std::ffi::OsString;
use std::future::pending;
use std::io;
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use clap::Args;
use sortroom::PostOffice;
use sortroom::delegation::WorkOptions;
use sortroom::wire::Message;
use sortroom_core::json::to_text;
use sortroom_core::postoffice::MAX_BODY_BYTES;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;

use super::arguments::milliseconds;
use crate::signals;
use crate::terminal::warn;

/// How much of the end of standard error becomes the reason for a failure.
const REASON_BYTES: usize = 2000;
const STRAGGLER_GRACE: std::time::Duration = std::time::Duration::from_secs(1);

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
        let options = WorkOptions { concurrency: self.concurrency, lease_ms: self.lease };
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

/// A running program. Dropping it kills the program, and on Unix all that it started.
struct Job(Child);

impl Job {
    fn start(program: &[OsString], request: &Message) -> io::Result<Self> {
        let mut command = Command::new(&program[0]);
        command.args(&program[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env("SORTROOM_RUN", &request.id).env("SORTROOM_THREAD", &request.thread);
        command.env("SORTROOM_FROM", request.from.as_deref().unwrap_or("system"));
        // In a group of its own it does not get the terminal's Ctrl-C, which would fail a run that should be given back.
        #[cfg(unix)]
        command.process_group(0);
        command.kill_on_drop(true).spawn().map(Self)
    }

    async fn answer(mut self, input: String) -> Result<String> {
        let pipes = (self.0.stdin.take(), self.0.stdout.take(), self.0.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else { unreachable!("all three are piped") };
        let feed = async move {
            // A program need not read its input.
            let _ = stdin.write_all(input.as_bytes()).await;
            Ok(())
        };
        let group = self.0.id();
        // Something that the program left running may hold its pipes open for ever.
        let kill_stragglers = async {
            let _ = self.0.wait().await;
            tokio::time::sleep(STRAGGLER_GRACE).await;
            kill_group(group);
            pending().await
        };
        let ((), answer, complaint) = tokio::select! {
            read = async { tokio::try_join!(feed, read_answer(stdout), read_end(stderr)) } => read?,
            never = kill_stragglers => never,
        };
        let status = self.0.wait().await?;
        anyhow::ensure!(status.success(), "{}", format!("The program ended with {status}. {complaint}").trim_end());
        Ok(answer)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // There is no id once the program has been waited for, so a reused one is never signalled.
        kill_group(self.0.id());
    }
}

#[cfg(unix)]
fn kill_group(leader: Option<u32>) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = leader.and_then(|id| Pid::from_raw(id as i32)) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(not(unix))]
fn kill_group(_leader: Option<u32>) {}

/// All of the output but its last line break.
async fn read_answer(output: impl AsyncRead + Unpin) -> Result<String> {
    let mut bytes = Vec::new();
    output.take(MAX_BODY_BYTES as u64 + 3).read_to_end(&mut bytes).await?;
    let answer = bytes.strip_suffix(b"\r\n").or(bytes.strip_suffix(b"\n")).unwrap_or(&bytes);
    anyhow::ensure!(answer.len() <= MAX_BODY_BYTES, "The program's answer is over the limit of 256 KiB.");
    String::from_utf8(answer.into()).map_err(|_| anyhow!("The program's answer is not UTF-8 text."))
}

async fn read_end(mut output: impl AsyncRead + Unpin) -> Result<String> {
    let mut end = Vec::with_capacity(16 * REASON_BYTES);
    while output.read_buf(&mut end).await? > 0 {
        end.drain(..end.len().saturating_sub(REASON_BYTES));
    }
    Ok(String::from_utf8_lossy(&end).into_owned())
}

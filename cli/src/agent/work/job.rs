//! The program at work on one run.

use std::future::pending;
use std::io;
use std::process::Stdio;

use anyhow::{Result, anyhow};
use sortroom::delegation::Setback;
use sortroom_core::postoffice::MAX_BODY_BYTES;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::guard::Guard;

/// How much of the end of standard error becomes the reason for a failure.
const REASON_BYTES: usize = 2000;
/// `EX_TEMPFAIL`, by which a program asks to be run again later.
const TRY_LATER_STATUS: i32 = 75;
const TRY_LATER_MS: u64 = 30_000;
const STRAGGLER_GRACE: std::time::Duration = std::time::Duration::from_secs(1);

/// A running program. Dropping it kills the program, and on Unix all that it started.
pub struct Job {
    // First, so that it finds the program alive, and its children under it.
    guard: Guard,
    child: Child,
}

impl Job {
    pub fn start(mut command: Command) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own it does not get the terminal's Ctrl-C, which would fail a run that should be given back.
        #[cfg(unix)]
        command.process_group(0);
        let mut guard = Guard::start()?;
        let child = command.kill_on_drop(true).spawn()?;
        guard.watch(child.id());
        Ok(Self { guard, child })
    }

    pub async fn answer(mut self, input: String) -> Result<String, Setback> {
        let pipes = (self.child.stdin.take(), self.child.stdout.take(), self.child.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else { unreachable!("all three are piped") };
        let feed = async move {
            // A program need not read its input.
            let _ = stdin.write_all(input.as_bytes()).await;
            Ok(())
        };
        // Something that the program left running may hold its pipes open for ever.
        let kill_stragglers = async {
            let _ = self.child.wait().await;
            tokio::time::sleep(STRAGGLER_GRACE).await;
            self.guard.kill_all();
            pending().await
        };
        let ((), answer, complaint) = tokio::select! {
            read = async { tokio::try_join!(feed, read_answer(stdout), read_end(stderr)) } => read?,
            never = kill_stragglers => never,
        };
        let status = self.child.wait().await?;
        self.guard.dismiss();
        match status.code() {
            Some(0) => Ok(answer),
            Some(TRY_LATER_STATUS) => Err(Setback::RetryLater(TRY_LATER_MS)),
            _ => Err(format!("The program ended with {status}. {complaint}").trim_end().into()),
        }
    }
}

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

//! Codex runs no waiter itself. A hook leaves one behind, which wakes the session with `codex queue`.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::event::Event;
use super::session::Claim;
use super::{Session, owner};

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_HEAD_BYTES: u64 = 1 << 20;

pub fn keep_waiter(session: &Session, event: &Event) -> Result<()> {
    if session.try_to_be_waiter()?.is_none() || is_one_shot(event) {
        return Ok(());
    }
    let mut command = crate::itself::detached()?;
    command.args(["session", "wait", "codex", "--owner", &owner::find().to_string(), "--home"]).arg(&session.home.0);
    let input = command.stdin(Stdio::piped()).spawn()?.stdin.take().context("the waiter has no input")?;
    Ok(serde_json::to_writer(input, event)?)
}

/// Only the first line of its transcript says that a session is a `codex exec`.
fn is_one_shot(event: &Event) -> bool {
    let head = || {
        let file = std::fs::File::open(event.transcript_path.as_ref()?).ok()?;
        serde_json::from_str::<Value>(&BufReader::new(file.take(MAX_HEAD_BYTES)).lines().next()?.ok()?).ok()
    };
    head().is_some_and(|head| head["payload"]["source"] == "exec")
}

/// Says whether it worked. If not, the mail is news again.
pub async fn wake(session: &Session, event: &Event, owner: u32, claim: Claim) -> Result<bool> {
    session.set_busy(true)?;
    let failure = queue(&event.session_id, owner, &claim.words).await.err().map(|error| format!("{error:#}"));
    session.update(|state| {
        if failure.is_some() {
            (state.pressed, state.busy_at) = (claim.before, None);
        }
        state.failure = failure;
        state.failure.is_none()
    })
}

async fn queue(thread: &str, owner: u32, words: &str) -> Result<()> {
    // The session's own program is of the right version, and starts sooner than npm's script.
    let program = owner::program(owner).filter(|path| path.ends_with("codex")).unwrap_or("codex".into());
    let mut command = tokio::process::Command::new(program);
    command.args(["queue", "--thread", thread, "--message", words]).stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(PATIENCE, command.output()).await.context("`codex queue` did not end")?;
    let output = output.context("cannot run `codex`")?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`codex queue` said {:.300?}", said.lines().last().unwrap_or_default());
    Ok(())
}

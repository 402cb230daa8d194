//! The one process that waits for a session's mail, and wakes the session if it is idle.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use sortroom::wire::Tier;
use sortroom::{Options, PostOffice, TokioHost};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::event::{Event, Moment};
use super::{Session, codex, news, owner};
use crate::setup::{Program, Seat};

/// Claude Code, and our plugin for opencode, start a turn when the waiter exits with this.
const WAKE: u8 = 2;
/// A burst has ended once no mail has come for this long.
const LULL: Duration = Duration::from_millis(80);
const LONGEST_BURST: Duration = Duration::from_millis(500);
const WHILE_BUSY: Duration = Duration::from_millis(50);
const WATCH: Duration = Duration::from_millis(250);
const AFTER_FAILURE: Duration = Duration::from_secs(2);

/// Gives the exit status.
pub async fn wait(session: &Session, event: &Event, owner: u32) -> Result<u8> {
    if session.seat.program == Program::Claude {
        if is_one_shot() {
            return Ok(0);
        }
        // The hook beside this one says so too, but may be the slower.
        if event.moment() == Some(Moment::Prompt) {
            session.set_busy(true)?;
        }
    }
    let Some(_only_one) = take_post(session).await? else { return Ok(0) };
    if event.moment() == Some(Moment::Start) {
        session.update(|state| state.has_ended = false)?;
    }
    let options = Options { retries: Some(0), ..Options::default() };
    let (office, bell) = (session.seat.office(&session.home, TokioHost::default(), options), Notify::new());
    // Trying a port of this machine costs nothing.
    let pause = if session.seat.url.starts_with("http://127.") { WATCH } else { AFTER_FAILURE };
    tokio::select! {
        ended = ends(session, owner) => ended.map(|()| 0),
        () = ring(&office, &bell, pause) => Ok(0),
        status = wake(session, event, owner, &office, &bell) => status,
    }
}

/// `claude -p` would wait for its waiter.
fn is_one_shot() -> bool {
    let variable = |name| std::env::var(name).unwrap_or_default();
    variable("CLAUDE_CODE_SESSION_ATTENDED") == "0" || variable("CLAUDE_CODE_ENTRYPOINT").starts_with("sdk")
}

/// Whoever has the lock may be about to leave, or be only looking.
async fn take_post(session: &Session) -> Result<Option<File>> {
    for _ in 0..6 {
        match session.try_to_be_waiter()? {
            None => sleep(WHILE_BUSY).await,
            post => return Ok(post),
        }
    }
    Ok(None)
}

async fn ends(session: &Session, owner: u32) -> Result<()> {
    while owner::is_alive(owner) && Seat::all(&session.home)?.contains(&session.seat) && !session.state()?.has_ended {
        sleep(WATCH).await;
    }
    Ok(())
}

/// Rings whenever there is more unread mail, for ever. No failure is final: a refused token may be issued anew.
async fn ring(office: &PostOffice, bell: &Notify, pause: Duration) {
    loop {
        let mut mail = office.incoming(&news::unread());
        while let Ok(page) = mail.next_page().await {
            if page.messages.iter().any(|message| message.tier != Some(Tier::Deferred)) {
                bell.notify_one();
            }
        }
        sleep(pause).await;
    }
}

async fn wake(session: &Session, event: &Event, owner: u32, office: &PostOffice, bell: &Notify) -> Result<u8> {
    loop {
        bell.notified().await;
        let _ = timeout(LONGEST_BURST, async { while timeout(LULL, bell.notified()).await.is_ok() {} }).await;
        // A busy session's own hooks tell it.
        while session.state()?.is_busy() {
            sleep(WHILE_BUSY).await;
        }
        let is_settled = match session.claim(office).await? {
            Err(_) => false,
            Ok(None) => true,
            Ok(Some(claim)) if session.seat.program == Program::Codex => {
                codex::wake(session, event, owner, claim).await?
            }
            Ok(Some(claim)) => return Ok(writeln!(std::io::stderr(), "{}", claim.words).map(|()| WAKE)?),
        };
        if !is_settled {
            sleep(AFTER_FAILURE).await;
            bell.notify_one();
        }
    }
}

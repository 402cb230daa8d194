//! `sortroom hook`, whose output a coding agent adds to each prompt.

use std::time::Duration;

use sortroom::{Code, Error};
use tokio::time::{Instant, timeout_at};

use crate::actions::{Actions, Answer, Look, counted};
use crate::terminal::{Terminal, try_print};

/// The person is waiting at their prompt.
const PATIENCE: Duration = Duration::from_millis(700);

/// Never fails, since a failing hook can block the prompt.
pub async fn hook(actions: &Actions, budget: usize, terminal: Terminal) {
    let deadline = Instant::now() + PATIENCE;
    let look = Look { only_new: true, budget, ..Look::default() };
    let found = timeout_at(deadline, async { Ok((actions.unacked().await?, actions.peek(&look).await?)) }).await;
    let too_slow = || Err(Error::new(Code::Unavailable, "The post office did not answer in time."));
    let (unacked, delivery) = match found.unwrap_or_else(|_| too_slow()) {
        Ok(found) => found,
        Err(error) => {
            let line = format!("sortroom: mail was not checked. {error}").replace(char::is_whitespace, " ");
            let _ = terminal.show(&Answer::new(&error, line));
            return;
        }
    };

    let mut answer = delivery.answer(actions);
    let older = (unacked as usize).saturating_sub(delivery.messages.len() + delivery.more);
    if delivery.messages.is_empty() {
        answer.text.clear();
    }
    if older > 0 && !delivery.is_deeper {
        let gap = if answer.text.is_empty() { "" } else { "\n" };
        let mail = actions.voice.name("mail");
        answer.text += &format!("{gap}Not yet acked: {}. See {mail}.", counted(older, "older message"));
    }
    // Printing comes first: if marking then fails, the next prompt shows the mail again.
    if try_print(&terminal.form_of(&answer)).is_ok() {
        let _ = timeout_at(deadline, actions.mark_read(&delivery)).await;
    }
}

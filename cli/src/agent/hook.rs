//! `sortroom hook`, whose output a coding agent adds to each prompt.

use std::time::Duration;

use sortroom::{Code, Error};
use tokio::time::{Instant, timeout_at};

use crate::actions::{Actions, Answer, Look};
use crate::terminal::Terminal;

/// The person is waiting at their prompt.
const PATIENCE: Duration = Duration::from_millis(700);

/// Never fails, since a failing hook can block the prompt.
pub async fn hook(actions: &Actions, budget: usize, terminal: Terminal) {
    let deadline = Instant::now() + PATIENCE;
    let look = Look { only_new: true, budget, ..Look::default() };
    let too_slow = || Err(Error::new(Code::Unavailable, "The post office did not answer in time."));
    match timeout_at(deadline, actions.mail(&look)).await.unwrap_or_else(|_| too_slow()) {
        // Printing comes first: if marking then fails, the next prompt shows the mail again.
        Ok(answer) => {
            if terminal.deliver(&answer).unwrap_or(false) {
                let _ = timeout_at(deadline, actions.mark_read(answer.unread)).await;
            }
        }
        Err(error) => {
            let line = format!("sortroom: mail was not checked. {error}").replace(char::is_whitespace, " ");
            let _ = terminal.show(&Answer::new(&error, line));
        }
    }
}

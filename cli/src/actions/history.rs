//! Looking back at a thread, or at one message.

use serde::Serialize;
use sortroom::wire::{MailBox, MessagesRead};
use sortroom::{Code, Error, Json};
use sortroom_core::history::{history, part_of, whole_message};

use super::{Actions, Answer, Result};

impl Actions {
    pub async fn history(&self, thread: &str, budget: usize) -> Result {
        #[derive(Serialize)]
        struct Shown<'a> {
            messages: &'a [Json],
            digest: &'a str,
            complete: bool,
        }
        let found = history(self.office.client(), thread, budget, self.voice.clip_note()).await?;
        let shown = Shown { messages: &found.messages, digest: &found.digest, complete: found.is_whole };
        Ok(Answer::new(&shown, found.digest.clone()))
    }

    /// One message, from `offset` on. Without its thread, it is looked for in the caller's own mail, sent or received.
    pub async fn message(&self, thread: Option<String>, id: &str, offset: usize, budget: usize) -> Result {
        let places: &[_] = match thread {
            Some(_) => &[(Some(MailBox::Thread), None)],
            None => &[(None, None), (None, Some("acked")), (Some(MailBox::Sent), None)],
        };
        let read = MessagesRead { thread, id: Some(id.into()), peek: Some(true), ..MessagesRead::default() };
        for &(r#box, status) in places {
            let page = self.rows(&MessagesRead { r#box, status: status.map(Into::into), ..read.clone() }).await?;
            if let Some(row) = page.messages.first()
                && let Some(text) = whole_message(row)
            {
                let text = part_of(&text, offset, budget, |next| self.voice.go_on(next))?;
                return Ok(Answer { text, json: format!(r#"{{"message":{}}}"#, row.text()), ..Answer::default() });
            }
        }
        let place = if read.thread.is_some() { "that thread" } else { "your own mail; give its thread too" };
        Err(Error::new(Code::NotFound, format!("There is no message {id:.100?} in {place}.")))
    }
}

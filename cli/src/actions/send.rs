//! Sending mail, and handing threads over.

use futures_util::future::join;
use sortroom::wire::*;
use sortroom_core::inbox::label_of;

use super::{Actions, Answer, Result};

/// A name, names with commas between, `@group` or `*`.
pub fn recipients(text: &str) -> Recipients {
    match text.contains(',') {
        true => {
            Recipients::Many(text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect())
        }
        false => text.trim().into(),
    }
}

impl Actions {
    /// Opens a thread unless the message names one, or answers a message.
    pub async fn send(&self, mut send: MessagesSend) -> Result {
        if send.thread.is_none() && send.reply_to.is_none() {
            let from_summary = || label_of(send.summary.as_deref().unwrap_or_default()).into();
            let subject = send.subject.take().unwrap_or_else(from_summary);
            if subject.is_empty() {
                return Err(sortroom::Error::rejected("A new thread needs a summary that is not blank."));
            }
            send.subject = Some(subject);
        }
        let reply = self.office.messages_send(&send).await?;
        let copies = reply.messages.as_deref().unwrap_or(std::slice::from_ref(&reply.message));
        let names: Vec<_> = copies.iter().map(|message| message.to.as_str()).collect();
        let Message { thread, id, .. } = &reply.message;
        let mut text = format!("Sent to {}: thread={thread} message={id}", names.join(", "));
        if let Some(due) = &reply.message.deliver_at {
            text += &format!("\ndue={due} Until then, {} takes it back.", self.voice.name("withdraw"));
            if copies.len() > 1 {
                text += &format!(" Each recipient's copy has its own id, which {} lists.", self.voice.name("status"));
            }
        }
        let offline = self.offline_notes(reply.offline.as_deref().unwrap_or_default());
        let (open_run, offline) = join(self.open_run_note(&reply.message), offline).await;
        let looping = reply.turns.map(|turns| {
            format!(
                "Warning: this looks like a loop, after {turns} turns with no person among you. At 30, sends are \
                 refused. Write again only if the work needs it, and never just to thank or acknowledge."
            )
        });
        Ok(Answer { notes: open_run.into_iter().chain(offline).chain(looping).collect(), ..Answer::new(&reply, text) })
    }

    pub async fn withdraw(&self, id: &str) -> Result {
        let message = self.office.withdraw(id).await?;
        Ok(Answer::new(&serde_json::json!({ "message": message }), format!("Withdrawn: message={id}")))
    }

    pub async fn handoff_request(&self, request: HandoffRequest) -> Result {
        let reply = self.office.handoff_request(&request).await?;
        let Handoff { thread, to, deadline_at, .. } = &reply.handoff;
        let text = format!(
            "Offered to {}: thread={thread} deadline={deadline_at}\nThe owner does not change until someone accepts. \
             The answer comes as mail.",
            to.join(", ")
        );
        Ok(Answer { notes: self.notes_on_any_offline(to).await, ..Answer::new(&reply, text) })
    }

    pub async fn handoff_respond(&self, respond: HandoffRespond) -> Result {
        let reply = self.office.handoff_respond(&respond).await?;
        let Thread { id, owner, .. } = &reply.thread;
        let text = match respond.accept {
            true => format!("Accepted. You own thread={id}; catch up with {}.", self.voice.name("history")),
            false => format!("Declined. {owner} still owns thread={id}"),
        };
        Ok(Answer::new(&reply, text))
    }
}

//! Sending mail, and handing threads over.

use futures_util::future::try_join_all;
use sortroom::Code;
use sortroom::wire::*;
use sortroom_core::inbox::label_of;

use super::{Actions, Answer, Result};

/// A name, names with commas between, or `*`.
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
    pub async fn send(&self, mut send: MessagesSend, subject: Option<String>) -> Result {
        if send.thread.is_none() && send.reply_to.is_none() {
            send.thread = Some(self.open_thread_for(&send, subject).await?);
        }
        let reply = self.office.messages_send(&send).await?;
        let copies = reply.messages.as_deref().unwrap_or(std::slice::from_ref(&reply.message));
        let names: Vec<_> = copies.iter().map(|message| message.to.as_str()).collect();
        let Message { thread, id, .. } = &reply.message;
        Ok(Answer::new(&reply, format!("Sent to {}: thread={thread} message={id}", names.join(", "))))
    }

    async fn open_thread_for(&self, send: &MessagesSend, subject: Option<String>) -> Result<String> {
        let subject = subject.unwrap_or_else(|| label_of(send.summary.as_deref().unwrap_or_default()).into());
        if subject.is_empty() {
            return Err(sortroom::Error::rejected("A new thread needs a summary that is not blank."));
        }
        let names = match &send.to {
            Some(Recipients::Many(names)) => names.as_slice(),
            Some(Recipients::One(name)) if name != "*" => std::slice::from_ref(name),
            _ => &[],
        };
        for names in names.chunks(8) {
            try_join_all(names.iter().map(|name| self.check_name(name))).await?;
        }
        let open = ThreadsOpen { subject, idempotency_key: send.idempotency_key.clone(), ..ThreadsOpen::default() };
        Ok(self.office.threads_open(&open).await?.thread.id)
    }

    /// Keeps a misspelt name from leaving an empty thread behind. A token that cannot read goes without the check.
    pub(super) async fn check_name(&self, name: &str) -> Result<()> {
        let nothing = MessagesRead {
            r#box: Some(MailBox::Sent),
            to: Some(name.into()),
            id: Some(String::new()),
            ..MessagesRead::default()
        };
        match self.office.messages_read(&nothing).await {
            Err(error) if !matches!(error.code, Code::Forbidden | Code::Rejected) => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn handoff_request(&self, request: HandoffRequest) -> Result {
        let reply = self.office.handoff_request(&request).await?;
        let Handoff { thread, to, deadline_at, .. } = &reply.handoff;
        let text = format!(
            "Offered to {}: thread={thread} deadline={deadline_at}\nThe owner does not change until someone accepts. \
             The answer comes as mail.",
            to.join(", ")
        );
        Ok(Answer::new(&reply, text))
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

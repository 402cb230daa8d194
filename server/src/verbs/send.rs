//! `messages.send`.

use std::ops::Range;

use serde_json::value::RawValue;
use sortroom_core::json::{Members, to_text};
use sortroom_core::postoffice::Verb;
use sortroom_core::postoffice::wire::{Intent, MessagesSend, Recipients, SendIntent, ThreadsOpen};

use super::{Ruling, Turn};
use crate::Scope;
use crate::id::{Id, Key, SYSTEM};
use crate::ledger::{Content, Letter, MessageRecord, Success};
use crate::limits::{MAX_ANSWER_BYTES, MAX_RECIPIENTS, MAX_UNACKED};
use crate::refusal::{Refusal, quoted};
use crate::time::iso;

fn rejected(detail: impl Into<String>) -> Refusal {
    Refusal::rejected(Verb::MessagesSend, detail)
}

impl Turn<'_> {
    /// The reply, and what to remember of it.
    pub(super) fn send(&mut self, send: &MessagesSend) -> Ruling<(String, Success)> {
        let messages = match send.outcome {
            Some(outcome) => vec![self.end_run(send, outcome)?],
            None => self.post_copies(send)?,
        };
        let success = Success::Messages { first: messages[0].id.key, count: messages.len() as i64 };
        let reply = self.ledger.message_reply(&messages, wants_list(send))?;
        let offline = self.offline(&messages.iter().map(|message| message.recipient).collect::<Vec<_>>())?;
        if offline.is_empty() {
            return Ok((reply, success));
        }
        let reply = format!(r#"{},"offline":{}}}"#, &reply[..reply.len() - 1], to_text(&offline));
        Ok((reply.clone(), Success::Reply(reply)))
    }

    /// The reply that the first attempt got, whatever has become of its messages since.
    pub(super) fn sent_before(&mut self, send: &MessagesSend, keys: Range<Key>) -> Ruling<String> {
        let messages: Result<Vec<_>, _> =
            keys.map(|key| self.ledger.message(key).map(MessageRecord::into_unread)).collect();
        Ok(self.ledger.message_reply(&messages?, wants_list(send))?)
    }

    fn post_copies(&mut self, send: &MessagesSend) -> Ruling<Vec<MessageRecord>> {
        let answered = send.reply_to.as_deref().map(|id| self.answered(id)).transpose()?;
        let recipients = self.recipients(send.to.as_ref(), answered.as_ref())?;
        let deadline_at = send.deadline_ms.map(|ms| self.ledger.now + ms as i64);
        let content = Content {
            reply_to: answered.as_ref().map(|answered| answered.id),
            deadline_ms: send.deadline_ms,
            deadline_at: deadline_at.map(iso),
            ..written_by_sender(send)
        };
        if recipients.len() > 1 && recipients.len() * to_text(&content).len() > MAX_ANSWER_BYTES {
            return Err(rejected(
                "The copies come to more than the limit of 32 MiB. Move long text to `body`, which they share.",
            )
            .into());
        }
        recipients.iter().try_for_each(|recipient| self.check_room(*recipient))?;

        // This comes after every other refusal, so that a refused send leaves no thread behind.
        let thread: Id = match (&send.thread, send.subject.clone(), answered) {
            (Some(thread), ..) => self.thread(thread)?,
            (None, Some(subject), _) => {
                self.ledger.add_thread(self.caller.agent, &ThreadsOpen { subject, ..ThreadsOpen::default() })?
            }
            (None, None, Some(answered)) => self.ledger.thread_id(answered.thread)?,
            (None, None, None) => {
                return Err(rejected("`thread` is required, unless `reply_to` or `subject` is given.").into());
            }
        };
        let intent = match send.intent {
            None | Some(SendIntent::Inform) => Intent::Inform,
            Some(SendIntent::Request) => Intent::Request,
            Some(SendIntent::Respond) => Intent::Respond,
        };
        let body = send.body.as_ref().map(|body| self.ledger.add_body(self.caller.org, &to_text(body))).transpose()?;
        let letter = Letter { thread, sender: self.caller.agent, intent, content, body };
        let mut messages = Vec::with_capacity(recipients.len());
        for recipient in recipients {
            let message = self.ledger.post(&letter, recipient)?;
            if let Some(deadline_at) = deadline_at {
                self.ledger.start_run(&message, deadline_at)?;
            }
            messages.push(message);
        }
        Ok(messages)
    }

    /// A message can be answered by anyone who may read it.
    fn answered(&mut self, id: &str) -> Ruling<MessageRecord> {
        if let Some(message) = self.ledger.find_message(self.caller.org, id)?
            && (self.caller.scopes.has(Scope::Observe)
                || self.ledger.is_participant(message.thread, self.caller.agent)?)
        {
            return Ok(message);
        }
        Err(Refusal::new(404, "unknown_message", format!("There is no message {} in your threads.", quoted(id))).into())
    }

    /// At least one, each once.
    fn recipients(&mut self, to: Option<&Recipients>, answered: Option<&MessageRecord>) -> Ruling<Vec<Key>> {
        let me = self.caller.agent;
        let mut recipients = Vec::new();
        match (to, answered) {
            (Some(Recipients::One(name)), _) if name == "*" => {
                recipients
                    .extend(self.ledger.reachable_agents(self.caller.org)?.into_iter().filter(|agent| *agent != me));
            }
            (Some(Recipients::One(name)), _) => recipients.push(self.addressee(name)?),
            (Some(Recipients::Many(names)), _) => {
                for name in names {
                    let agent = self.addressee(name)?;
                    recipients.extend((!recipients.contains(&agent)).then_some(agent));
                }
            }
            (None, Some(answered)) if answered.sender == me => recipients.push(answered.recipient),
            (None, Some(answered)) if answered.sender != SYSTEM => recipients.push(answered.sender),
            (None, Some(_)) => {
                return Err(rejected("`to` is required, since the post office itself sent that message.").into());
            }
            (None, None) => return Err(rejected("`to` is required, unless `reply_to` is given.").into()),
        }
        match recipients.len() {
            0 => Err(rejected("`to` comes to nobody.").into()),
            1..=MAX_RECIPIENTS => Ok(recipients),
            count => Err(rejected(format!("`to` comes to {count} agents; the limit is {MAX_RECIPIENTS}.")).into()),
        }
    }

    /// Outcomes and notices skip this check, since dropping one would leave someone waiting.
    pub(super) fn check_room(&mut self, recipient: Key) -> Ruling<()> {
        if self.ledger.counter(recipient)? < MAX_UNACKED {
            return Ok(());
        }
        let detail =
            format!("{} has {MAX_UNACKED} unacked messages, which is the limit.", self.ledger.name_of(recipient)?);
        Err(Refusal::new(429, "mailbox_full", detail).into())
    }
}

fn wants_list(send: &MessagesSend) -> bool {
    !send.to.as_ref().is_none_or(|to| matches!(to, Recipients::One(name) if name != "*"))
}

/// A prune cannot tell how `to` was written, so the reply that it keeps for a send always has the list.
pub(super) fn sent_before_pruning(send: &MessagesSend, kept: String) -> String {
    match serde_json::from_str::<Members>(&kept).ok().and_then(|reply| reply.read::<Box<RawValue>>("message")) {
        Some(message) if !wants_list(send) && !kept.contains(r#","offline":["#) => {
            [r#"{"message":"#, message.get(), "}"].concat()
        }
        _ => kept,
    }
}

pub(super) fn written_by_sender(send: &MessagesSend) -> Content<'_> {
    Content {
        summary: send.summary.as_deref().unwrap_or_default(),
        context_refs: send.context_refs.as_deref().unwrap_or_default(),
        request: send.request.as_deref(),
        expected_output: send.expected_output.as_deref(),
        tier: send.tier,
        meta: send.meta.as_ref(),
        ..Content::default()
    }
}

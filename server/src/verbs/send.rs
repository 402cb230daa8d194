//! `messages.send`.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sortroom_core::json::{Members, to_text};
use sortroom_core::postoffice::Verb;
use sortroom_core::postoffice::wire::{Attachment, Intent, MessagesSend, Recipients, RunStatus, SendIntent};

use super::children::Place;
use super::message::{Content, Draft, shown_new};
use super::unread::Watch;
use super::{Ruling, Verbs, add_field};
use crate::Scope;
use crate::id::SYSTEM;
use crate::limits::{MAX_ANSWER_BYTES, MAX_RECIPIENTS, MAX_UNACKED, wants_list};
use crate::records::Unready;
use crate::refusal::{Refusal, quoted};
use crate::store::{AlarmKey, Chore, Details, Id, Key, Message, Receipt, Run};
use crate::time::iso;

/// All of a send's reply that a repeat of the call cannot supply, so that its receipt needs no message: the time; the
/// thread's key and nonce; each copy's key, nonce and recipient; those who were offline; the whole `doc` of an outcome or a
/// child; and the attachments.
#[derive(Serialize, Deserialize)]
pub(super) struct Sent(
    i64,
    Key,
    i64,
    Vec<(Key, i64, Key)>,
    Vec<Key>,
    Option<Box<RawValue>>,
    #[serde(default)] Vec<Attachment>,
);

/// The id of the message that a send made, or of its first copy.
pub(super) fn first_copy(receipt: &Receipt) -> Option<Id> {
    let Sent(_, _, _, copies, ..) = serde_json::from_str(receipt.sent.as_deref()?).ok()?;
    copies.first().map(|&(key, nonce, _)| Id { key, nonce })
}

fn rejected(detail: impl Into<String>) -> Refusal {
    Refusal::rejected(Verb::MessagesSend, detail)
}

impl Verbs<'_> {
    /// The reply, and what to remember of it.
    pub(super) fn send(&mut self, send: &MessagesSend, echoes: bool) -> Ruling<(String, Sent)> {
        let turns = self.check_for_loop(send)?;
        let files = self.attachable(send.attachments.as_deref().unwrap_or_default())?;
        let place = send.parent.as_deref().map(|parent| self.place(parent, send, &files)).transpose()?;
        let attachments: Vec<_> = files.into_iter().map(|file| file.attachment).collect();
        let one = |(thread, message)| (thread, vec![message]);
        let (thread, messages) = match (send.outcome, place) {
            (Some(outcome), _) => self.end_run(send, outcome, &attachments).map(one)?,
            (None, Some(place)) => self.post_child(send, place, &attachments).map(one)?,
            (None, None) => self.post_copies(send, None, &attachments)?,
        };
        let is_online = |agent: &Key| {
            self.records.agent(*agent).is_some_and(|agent| self.presence.is_online(agent, self.records.now))
        };
        // The sender of an outcome has nothing to wait for.
        let offline: Vec<Key> = messages
            .iter()
            .map(|message| message.recipient)
            .filter(|agent| send.outcome.is_none() && !is_online(agent))
            .collect();
        let docs: Vec<_> = messages.iter().map(|message| &*message.doc).collect();
        let mut reply = self.reply(
            send,
            &docs,
            self.records.body(messages[0].body.filter(|_| echoes || send.body.is_none())),
            &offline,
        );
        turns.inspect(|turns| add_field(&mut reply, "turns", &turns.to_string()));
        let copies = messages.iter().map(|message| (message.id.key, message.id.nonce, message.recipient)).collect();
        let doc = draws_on_run(send).then(|| RawValue::from_string(docs[0].into()).ok()).flatten();
        Ok((reply, Sent(self.records.now.wall, thread.key, thread.nonce, copies, offline, doc, attachments)))
    }

    /// The reply that the first attempt got, whatever has become of its messages since.
    pub(super) fn sent_before(&self, send: &MessagesSend, receipt: &Receipt, echoes: bool) -> Option<String> {
        // A prune of schema 1 left the whole reply, and always with the list.
        if let Some(reply) = &receipt.reply {
            let first = || {
                Some(
                    [r#"{"message":"#, serde_json::from_str::<Members>(reply).ok()?.get("message")?.get(), "}"]
                        .concat(),
                )
            };
            return if wants_list(send) { Some(reply.clone()) } else { first() };
        }
        let Sent(at, key, nonce, copies, offline, doc, attachments) =
            serde_json::from_str(receipt.sent.as_deref()?).ok()?;
        let (draft, created_at) = (self.draft(send, Id { key, nonce }, at, &attachments), iso(at));
        let docs: Vec<String> = match doc.filter(|_| draws_on_run(send)) {
            Some(doc) => vec![doc.get().into()],
            None => copies
                .iter()
                .map(|&(key, nonce, recipient)| draft.doc(self.records, Id { key, nonce }, recipient, &created_at))
                .collect(),
        };
        let docs: Vec<_> = docs.iter().map(String::as_str).collect();
        Some(self.reply(
            send,
            &docs,
            long_text(send).filter(|_| echoes || send.body.is_none()).map(to_text).as_deref(),
            &offline,
        ))
    }

    fn reply(&self, send: &MessagesSend, docs: &[&str], body: Option<&str>, offline: &[Key]) -> String {
        let is_delayed = send.delay_ms > Some(0);
        let mut reply = [r#"{"message":"#, &shown_new(docs.first().unwrap_or(&""), is_delayed, body), "}"].concat();
        if wants_list(send) {
            let all: Vec<_> = docs.iter().map(|doc| shown_new(doc, is_delayed, None)).collect();
            add_field(&mut reply, "messages", &format!("[{}]", all.join(",")));
        }
        if !offline.is_empty() {
            let names: Vec<_> = offline.iter().map(|agent| self.records.name_of(*agent)).collect();
            add_field(&mut reply, "offline", &to_text(&names));
        }
        reply
    }

    fn draft<'a>(&self, send: &'a MessagesSend, thread: Id, now: i64, attachments: &'a [Attachment]) -> Draft<'a> {
        let content = Content {
            reply_to: send.reply_to.as_deref().and_then(|id| Id::parse(id, self.caller.org)),
            deadline_ms: send.deadline_ms,
            deadline_at: deadline_at(send, now).map(iso),
            deliver_at: due_at(send, now).map(iso),
            retries: send.retries,
            notify_after_ms: send.notify_after_ms,
            attachments,
            ..written_by_sender(send)
        };
        let intent = match send.intent {
            None | Some(SendIntent::Inform) => Intent::Inform,
            Some(SendIntent::Request) => Intent::Request,
            Some(SendIntent::Respond) => Intent::Respond,
        };
        Draft { thread, sender: self.caller.agent, intent, content, body: None }
    }

    /// Posts a child, or finds the one that an earlier attempt of its parent posted.
    fn post_child(&mut self, send: &MessagesSend, place: Place, attachments: &[Attachment]) -> Ruling<(Id, Message)> {
        let (thread, child) = match &place.earlier {
            Some(child) => {
                let thread = self.records.thread(child.thread).ok_or(Unready)?.id;
                self.records.ready()?;
                // An heir is not yet in the threads of the children that it finds.
                self.records.join(child.thread, self.caller.agent, child.id.key);
                (thread, child.clone())
            }
            None => {
                self.post_copies(send, Some(&place), attachments).map(|(thread, mut one)| (thread, one.remove(0)))?
            }
        };
        place.fill(self.records, &child, send.awaited == Some(true));
        Ok((thread, child))
    }

    fn post_copies(
        &mut self,
        send: &MessagesSend,
        place: Option<&Place>,
        attachments: &[Attachment],
    ) -> Ruling<(Id, Vec<Message>)> {
        let watch = Watch::of(self.records, self.caller.org, send);
        let answered = send.reply_to.as_deref().map(|id| self.answered(id)).transpose()?;
        let recipients = self.recipients(send.to.as_ref(), answered)?;
        if recipients.len() > 1 && recipients.len() * to_text(&written_by_sender(send)).len() > MAX_ANSWER_BYTES {
            let detail =
                "The copies come to more than the limit of 32 MiB. Move long text to `body`, which they share.";
            return Err(rejected(detail).into());
        }
        recipients.iter().try_for_each(|recipient| self.check_room(*recipient))?;
        let thread = match (&send.thread, &send.subject, answered) {
            (Some(thread), ..) => self.thread(thread)?.id,
            (None, None, Some(answered)) => self.records.thread(answered.thread).ok_or(Unready)?.id,
            (None, None, None) => {
                return Err(rejected("`thread` is required, unless `reply_to` or `subject` is given.").into());
            }
            (None, Some(subject), _) => {
                self.records.ready()?;
                self.records.add_thread(self.caller.agent, subject.clone(), None, None)
            }
        };
        self.records.ready()?;

        let now = self.records.now.wall;
        let body = long_text(send).map(|body| self.records.add_body(self.caller.org, to_text(body)));
        let mut draft = Draft { body, ..self.draft(send, thread, now, attachments) };
        let due_at = due_at(send, now);
        let deadline_at = deadline_at(send, now).into_iter().chain(place.map(|place| place.deadline_at)).min();
        if let (Some(place), Some(deadline_at), content) = (place, deadline_at, &mut draft.content) {
            (content.parent, content.traceparent) =
                (Some(place.parent), content.traceparent.or(place.traceparent.as_deref()));
            content.deadline_ms = Some((deadline_at - due_at.unwrap_or(now)).max(1) as u64);
            content.deadline_at = Some(iso(deadline_at));
        }
        let post = |recipient| {
            let message = draft.post(self.records, recipient);
            due_at.inspect(|at| self.records.set_alarm(AlarmKey(message.origin, Chore::Deliver), *at, 0));
            if let Some(deadline_at) = deadline_at {
                let run = Run {
                    status: RunStatus::Started,
                    tier: message.tier,
                    deadline_at,
                    attempts: 0,
                    lease: None,
                    due_at,
                    parent: place.map(|place| place.parent.key),
                    ended_at: None,
                    text: None,
                    details: Details { retries: send.retries.unwrap_or(0), ..Details::default() },
                };
                self.records.put_run(message.id.key, run);
            }
            message
        };
        let copies: Vec<_> = recipients.into_iter().map(post).collect();
        watch.begin(self.records, &copies);
        Ok((thread, copies))
    }

    /// A message can be answered by anyone who may read it.
    pub(super) fn answered(&self, id: &str) -> Result<&Message, Refusal> {
        let may_read = |message: &&Message| {
            self.records.thread(message.thread).is_some_and(|thread| self.may_read(thread))
                && (!message.is_delayed || message.sender == self.caller.agent)
        };
        self.records.find_message(self.caller.org, id).filter(may_read).ok_or_else(|| {
            Refusal::new(404, "unknown_message", format!("There is no message {} in your threads.", quoted(id)))
        })
    }

    pub(super) fn may_read(&self, thread: &crate::store::Thread) -> bool {
        self.caller.scopes.has(Scope::Observe) || thread.participants.contains_key(&self.caller.agent)
    }

    /// At least one, each once.
    pub(super) fn recipients(&self, to: Option<&Recipients>, answered: Option<&Message>) -> Result<Vec<Key>, Refusal> {
        let me = self.caller.agent;
        let mut recipients = Vec::new();
        match (to, answered) {
            (Some(Recipients::One(name)), _) => recipients = self.addressees(name)?,
            (Some(Recipients::Many(names)), _) => {
                let mut seen = HashSet::default();
                for name in names {
                    recipients.extend(self.addressees(name)?.into_iter().filter(|agent| seen.insert(*agent)));
                }
            }
            (None, Some(answered)) if answered.sender == me => recipients.push(answered.recipient),
            (None, Some(answered)) if answered.sender != SYSTEM => recipients.push(answered.sender),
            (None, Some(_)) => {
                return Err(rejected("`to` is required, since the post office itself sent that message."));
            }
            (None, None) => return Err(rejected("`to` is required, unless `reply_to` is given.")),
        }
        match recipients.len() {
            0 => Err(rejected("`to` comes to nobody.")),
            1..=MAX_RECIPIENTS => Ok(recipients),
            count => Err(rejected(format!("`to` comes to {count} agents; the limit is {MAX_RECIPIENTS}."))),
        }
    }

    /// Outcomes and notices skip this check, since dropping one would leave someone waiting.
    pub(super) fn check_room(&self, recipient: Key) -> Result<(), Refusal> {
        self.check_not_retired(recipient)?;
        if self.records.unacked(recipient) < MAX_UNACKED {
            return Ok(());
        }
        let detail =
            format!("{} has {MAX_UNACKED} unacked messages, which is the limit.", self.records.name_of(recipient));
        Err(Refusal::new(429, "mailbox_full", detail))
    }
}

fn due_at(send: &MessagesSend, now: i64) -> Option<i64> {
    send.delay_ms.filter(|ms| *ms > 0).map(|ms| now + ms as i64)
}

fn deadline_at(send: &MessagesSend, now: i64) -> Option<i64> {
    send.deadline_ms.map(|ms| due_at(send, now).unwrap_or(now) + ms as i64)
}

/// Whether its message has fields that come from a run, and not from the call.
fn draws_on_run(send: &MessagesSend) -> bool {
    send.outcome.is_some() || send.parent.is_some()
}

/// An answer may come as the summary alone. It then serves as the body too, so that readers look in one place.
pub(super) fn long_text(send: &MessagesSend) -> Option<&str> {
    send.body.as_deref().or(send.summary.as_deref().filter(|summary| send.outcome.is_some() && !summary.is_empty()))
}

pub(super) fn written_by_sender(send: &MessagesSend) -> Content<'_> {
    Content {
        summary: send.summary.as_deref().unwrap_or_default(),
        context_refs: send.context_refs.as_deref().unwrap_or_default(),
        request: send.request.as_deref(),
        expected_output: send.expected_output.as_deref(),
        tier: send.tier,
        meta: send.meta.as_ref(),
        traceparent: send.traceparent.as_deref(),
        ..Content::default()
    }
}

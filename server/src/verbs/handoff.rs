//! `handoff.request` and `handoff.respond`. However an offer closes, the agent that made it is told.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::Verb;
use sortroom_core::postoffice::wire::{
    HandoffReply, HandoffRequest, HandoffRespond, HandoffResponseReply, HandoffStatus, Intent,
};

use super::message::{Content, Draft};
use super::{Ruling, Verbs, views};
use crate::Scope;
use crate::id::SYSTEM;
use crate::limits::MAX_RECIPIENTS;
use crate::records::{Records, Unready};
use crate::refusal::Refusal;
use crate::store::{Handoff, Id, Key, Thread};
use crate::time::iso;

const DEFAULT_DEADLINE_MS: u64 = 24 * 3_600_000;

impl Verbs<'_> {
    pub(super) fn request_handoff(&mut self, request: &HandoffRequest) -> Ruling<String> {
        let (me, thread) = (self.caller.agent, self.thread(&request.thread)?.clone());
        let owner = thread.owner;
        if owner != me && !self.caller.scopes.has(Scope::Admin) {
            let detail =
                format!("{} owns this thread, and only its owner can hand it over.", self.records.name_of(owner));
            return Err(Refusal::new(403, "not_owner", detail).requiring(Scope::Admin).into());
        }
        let recipients = self.candidates(request, &thread)?;
        let earlier = self.latest_handoff(&thread)?;

        let records = &mut *self.records;
        let (my_name, now) = (records.name_of(me).to_owned(), records.now.wall);
        if let Some(earlier) = earlier.filter(|earlier| earlier.status == HandoffStatus::Open) {
            let earlier = Handoff { status: HandoffStatus::Replaced, ..earlier };
            records.put_handoff(earlier.clone());
            if earlier.sender != me && earlier.sender != owner {
                let summary = format!("Your handoff offer was replaced by one from {my_name}.");
                tell(records, &earlier, SYSTEM, Intent::HandoffRespond, &summary, earlier.sender);
            }
        }
        let handoff = Handoff {
            id: records.new_id(self.caller.org),
            thread: thread.id,
            sender: me,
            offers: recipients.iter().map(|agent| (*agent, false)).collect(),
            status: HandoffStatus::Open,
            created_at: now,
            deadline_at: now + request.deadline_ms.unwrap_or(DEFAULT_DEADLINE_MS) as i64,
        };
        records.put_handoff(handoff.clone());
        records.change_thread(thread.id.key, |thread| thread.handoff = Some(handoff.id.key));
        let summary = match request.summary.as_deref() {
            None | Some("") => &format!("{my_name} offers you the thread {}.", to_text(&thread.subject)),
            Some(summary) => summary,
        };
        for recipient in recipients {
            tell(records, &handoff, me, Intent::HandoffRequest, summary, recipient);
        }
        if owner != me {
            let summary = format!("{my_name}, as an admin, has offered your thread to another agent.");
            tell(records, &handoff, SYSTEM, Intent::Inform, &summary, owner);
        }
        Ok(to_text(&HandoffReply { handoff: views::handoff(records, &handoff), ignored: None }))
    }

    fn candidates(&self, request: &HandoffRequest, thread: &Thread) -> Result<Vec<Key>, Refusal> {
        let mut candidates = match &request.to {
            Some(name) => vec![self.addressee(name)?],
            None => {
                let is_other = |agent: &Key| *agent != self.caller.agent && !self.records.is_retired(*agent);
                views::participants(thread).into_iter().filter(is_other).collect()
            }
        };
        candidates.retain(|agent| *agent != thread.owner);
        let detail = match candidates.len() {
            0 if request.to.is_some() => "That agent already owns the thread.".into(),
            0 => "The thread has no other participant to offer it to. Name an agent in `to`.".into(),
            1..=MAX_RECIPIENTS => {
                return candidates.iter().try_for_each(|agent| self.check_room(*agent)).map(|()| candidates);
            }
            count => {
                format!("The thread has {count} other participants; the limit is {MAX_RECIPIENTS}. Name one in `to`.")
            }
        };
        Err(Refusal::rejected(Verb::HandoffRequest, detail))
    }

    /// The caller's last read, since it expires an offer that is overdue.
    fn latest_handoff(&mut self, thread: &Thread) -> Result<Option<Handoff>, Unready> {
        thread.handoff.map_or(self.records.ready(), |key| expire_if_overdue(self.records, key))?;
        Ok(thread.handoff.and_then(|key| self.records.handoff(key)).cloned())
    }

    pub(super) fn respond_to_handoff(&mut self, respond: &HandoffRespond) -> Ruling<String> {
        let (me, thread) = (self.caller.agent, self.thread(&respond.thread)?.clone());
        let Some(mut handoff) = self.latest_handoff(&thread)? else {
            return Err(Refusal::new(404, "unknown_handoff", "Nobody has offered this thread.").into());
        };
        if respond.handoff.as_ref().is_some_and(|meant| Id::parse(meant, self.caller.org) != Some(handoff.id)) {
            return Err(Refusal::new(409, "handoff_closed", "That is not the thread's latest offer.").into());
        }
        let records = &mut *self.records;
        let Some(has_declined) = handoff.offers.insert(me, !respond.accept) else {
            return Err(Refusal::new(403, "not_offered", "The thread's latest offer was not made to you.").into());
        };
        if handoff.status != HandoffStatus::Open {
            let detail =
                format!("The offer is {}, and {} owns the thread.", handoff.status, records.name_of(thread.owner));
            return Err(Refusal::new(409, "handoff_closed", detail).into());
        }
        if has_declined {
            return Err(Refusal::new(409, "already_declined", "You have already declined this offer.").into());
        }

        if respond.accept {
            handoff.status = HandoffStatus::Accepted;
            records.change_thread(thread.id.key, |thread| thread.owner = me);
        } else if handoff.offers.values().all(|has_declined| *has_declined) {
            handoff.status = HandoffStatus::Declined;
        }
        records.put_handoff(handoff.clone());
        let verdict =
            format!("{} {} the handoff.", records.name_of(me), if respond.accept { "accepted" } else { "declined" });
        let summary = respond.summary.as_deref().filter(|summary| !summary.is_empty());
        let body = summary.map(|_| records.add_body(self.caller.org, to_text(&verdict)));
        let content = Content { summary: summary.unwrap_or(&verdict), handoff: Some(handoff.id), ..Content::default() };
        Draft { thread: thread.id, sender: me, intent: Intent::HandoffRespond, content, body }
            .post(records, handoff.sender);
        let thread = views::thread(records, records.thread(thread.id.key).unwrap_or(&thread));
        Ok(to_text(&HandoffResponseReply { handoff: views::handoff(records, &handoff), thread, ignored: None }))
    }
}

pub fn expire_if_overdue(records: &mut Records, key: Key) -> Result<(), Unready> {
    let is_overdue =
        |handoff: &&Handoff| handoff.status == HandoffStatus::Open && handoff.deadline_at <= records.now.wall;
    let overdue = records
        .handoff(key)
        .filter(is_overdue)
        .and_then(|handoff| Some((handoff, records.thread(handoff.thread.key)?.owner)));
    records.ready()?;
    let Some((handoff, owner)) = overdue else { return Ok(()) };
    let handoff = Handoff { status: HandoffStatus::Expired, ..handoff.clone() };
    let summary =
        format!("Your handoff offer expired, as nobody accepted it. {} still owns the thread.", records.name_of(owner));
    tell(records, &handoff, SYSTEM, Intent::HandoffRespond, &summary, handoff.sender);
    records.put_handoff(handoff);
    Ok(())
}

pub(super) fn tell(
    records: &mut Records,
    handoff: &Handoff,
    sender: Key,
    intent: Intent,
    summary: &str,
    recipient: Key,
) {
    let deadline_at = (handoff.status == HandoffStatus::Open).then(|| iso(handoff.deadline_at));
    let content = Content { summary, handoff: Some(handoff.id), deadline_at, ..Content::default() };
    Draft { thread: handoff.thread, sender, intent, content, body: None }.post(records, recipient);
}

//! `handoff.request` and `handoff.respond`. However an offer closes, the agent that made it is told.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::Verb;
use sortroom_core::postoffice::wire::{
    HandoffReply, HandoffRequest, HandoffRespond, HandoffResponseReply, HandoffStatus, Intent,
};

use super::{Ruling, Turn, apply_deadlines};
use crate::Scope;
use crate::id::{Key, SYSTEM};
use crate::ledger::{Content, HandoffRecord, Ledger, Letter};
use crate::limits::MAX_RECIPIENTS;
use crate::refusal::Refusal;
use crate::store::StoreResult;
use crate::time::iso;

const DEFAULT_DEADLINE_MS: u64 = 24 * 3_600_000;

impl Turn<'_> {
    pub(super) fn request_handoff(&mut self, request: &HandoffRequest) -> Ruling<String> {
        apply_deadlines(self.ledger, self.caller.org)?;
        let me = self.caller.agent;
        let thread = self.thread(&request.thread)?.key;
        let owner = self.ledger.owner(thread)?;
        if owner != me && !self.caller.scopes.has(Scope::Admin) {
            let detail =
                format!("{} owns this thread, and only its owner can hand it over.", self.ledger.name_of(owner)?);
            return Err(Refusal::new(403, "not_owner", detail).requiring(Scope::Admin).into());
        }
        let recipients = self.candidates(request, thread, owner)?;

        let my_name = self.ledger.name_of(me)?;
        if let Some(mut earlier) =
            self.ledger.latest_handoff(thread)?.filter(|offer| offer.status == HandoffStatus::Open)
        {
            self.ledger.close_handoff(&mut earlier, HandoffStatus::Replaced)?;
            if earlier.sender != me && earlier.sender != owner {
                let summary = format!("Your handoff offer was replaced by one from {my_name}.");
                tell(self.ledger, &earlier, SYSTEM, Intent::HandoffRespond, &summary, earlier.sender)?;
            }
        }
        let deadline_at = self.ledger.now + request.deadline_ms.unwrap_or(DEFAULT_DEADLINE_MS) as i64;
        let handoff = self.ledger.add_handoff(thread, me, &recipients, deadline_at)?;
        let summary = match request.summary.as_deref() {
            None | Some("") => {
                &format!("{my_name} offers you the thread {}.", to_text(&self.ledger.thread(thread)?.subject))
            }
            Some(summary) => summary,
        };
        for recipient in recipients {
            tell(self.ledger, &handoff, me, Intent::HandoffRequest, summary, recipient)?;
        }
        if owner != me {
            let summary = format!("{my_name}, as an admin, has offered your thread to another agent.");
            tell(self.ledger, &handoff, SYSTEM, Intent::Inform, &summary, owner)?;
        }
        Ok(to_text(&HandoffReply { handoff: self.ledger.handoff_row(&handoff)?, ignored: None }))
    }

    fn candidates(&mut self, request: &HandoffRequest, thread: Key, owner: Key) -> Ruling<Vec<Key>> {
        let mut candidates = match &request.to {
            Some(name) => vec![self.addressee(name)?],
            None => self.ledger.participants(thread)?.into_iter().filter(|agent| *agent != self.caller.agent).collect(),
        };
        candidates.retain(|agent| *agent != owner);
        let detail = match candidates.len() {
            0 if request.to.is_some() => "That agent already owns the thread.".into(),
            0 => "The thread has no other participant to offer it to. Name an agent in `to`.".into(),
            1..=MAX_RECIPIENTS => {
                candidates.iter().try_for_each(|agent| self.check_room(*agent))?;
                return Ok(candidates);
            }
            count => {
                format!("The thread has {count} other participants; the limit is {MAX_RECIPIENTS}. Name one in `to`.")
            }
        };
        Err(Refusal::rejected(Verb::HandoffRequest, detail).into())
    }

    pub(super) fn respond_to_handoff(&mut self, respond: &HandoffRespond) -> Ruling<String> {
        apply_deadlines(self.ledger, self.caller.org)?;
        let me = self.caller.agent;
        let thread = self.thread(&respond.thread)?.key;
        let Some(mut handoff) = self.ledger.latest_handoff(thread)? else {
            return Err(Refusal::new(404, "unknown_handoff", "Nobody has offered this thread.").into());
        };
        if !handoff.recipients.contains(&me) {
            return Err(Refusal::new(403, "not_offered", "The thread's latest offer was not made to you.").into());
        }
        if handoff.status != HandoffStatus::Open {
            let owner = self.ledger.owner(thread)?;
            let detail =
                format!("The offer is {}, and {} owns the thread.", handoff.status, self.ledger.name_of(owner)?);
            return Err(Refusal::new(409, "handoff_closed", detail).into());
        }
        if handoff.declined.contains(&me) {
            return Err(Refusal::new(409, "already_declined", "You have already declined this offer.").into());
        }

        if respond.accept {
            self.ledger.close_handoff(&mut handoff, HandoffStatus::Accepted)?;
            self.ledger.set_owner(thread, me)?;
        } else {
            self.ledger.decline(&mut handoff, me)?;
            if handoff.declined.len() == handoff.recipients.len() {
                self.ledger.close_handoff(&mut handoff, HandoffStatus::Declined)?;
            }
        }
        let verdict = format!(
            "{} {} the handoff.",
            self.ledger.name_of(me)?,
            if respond.accept { "accepted" } else { "declined" }
        );
        let summary = respond.summary.as_deref().filter(|summary| !summary.is_empty());
        let body = summary.map(|_| self.ledger.add_body(self.caller.org, &to_text(&verdict))).transpose()?;
        let content = Content { summary: summary.unwrap_or(&verdict), handoff: Some(handoff.id), ..Content::default() };
        self.ledger.post(
            &Letter { thread: handoff.thread, sender: me, intent: Intent::HandoffRespond, content, body },
            handoff.sender,
        )?;
        let (handoff, thread) = (self.ledger.handoff_row(&handoff)?, self.ledger.thread(thread)?);
        Ok(to_text(&HandoffResponseReply { handoff, thread, ignored: None }))
    }
}

pub(super) fn expire(ledger: &mut Ledger, key: Key) -> StoreResult<()> {
    let mut handoff = ledger.handoff(key)?;
    ledger.close_handoff(&mut handoff, HandoffStatus::Expired)?;
    let owner = ledger.owner(handoff.thread.key)?;
    let summary =
        format!("Your handoff offer expired, as nobody accepted it. {} still owns the thread.", ledger.name_of(owner)?);
    tell(ledger, &handoff, SYSTEM, Intent::HandoffRespond, &summary, handoff.sender)
}

fn tell(
    ledger: &mut Ledger,
    handoff: &HandoffRecord,
    sender: Key,
    intent: Intent,
    summary: &str,
    recipient: Key,
) -> StoreResult<()> {
    let deadline_at = (handoff.status == HandoffStatus::Open).then(|| iso(handoff.deadline_at));
    let content = Content { summary, handoff: Some(handoff.id), deadline_at, ..Content::default() };
    ledger.post(&Letter { thread: handoff.thread, sender, intent, content, body: None }, recipient).map(drop)
}

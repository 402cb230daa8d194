//! The rules of the seven verbs, written once for every store.

mod agents;
mod handoff;
mod leases;
mod metrics;
mod read;
mod runs;
mod send;

pub use runs::lapse;
use sortroom_core::json::to_text;
use sortroom_core::postoffice::wire::{MessagesAck, Recipients, ThreadReply, ThreadsOpen};

use crate::Scope;
use crate::call::{Call, Input};
use crate::engine::Presence;
use crate::id::{Id, Key, org_of};
use crate::ledger::{Caller, Ledger, Receipt, Success, Topic};
use crate::refusal::{Refusal, Stop, quoted};
use crate::store::StoreResult;

type Ruling<T> = Result<T, Stop>;

/// The JSON object that answers a call.
pub struct Answer {
    pub json: String,
    /// Set if this is a read that found nothing yet: what it would wait for.
    pub awaiting: Option<Topic>,
}

impl From<String> for Answer {
    fn from(json: String) -> Self {
        Self { json, awaiting: None }
    }
}

/// One caller's turn within a transaction.
pub struct Turn<'a> {
    pub ledger: &'a mut Ledger,
    pub caller: Caller,
    pub presence: &'a Presence,
}

impl Turn<'_> {
    pub fn carry_out(&mut self, call: &Call) -> Ruling<Answer> {
        self.require(if call.verb.creates() { Scope::Write } else { Scope::Read })?;
        let mut answer = match self.repeat(call)? {
            Some(json) => json.into(),
            None => self.first_time(call)?,
        };
        if !call.ignored.is_empty() {
            answer.json.pop();
            answer.json.extend([r#","ignored":"#, &to_text(&call.ignored), "}"]);
        }
        Ok(answer)
    }

    /// The earlier success, if this call has been made before.
    fn repeat(&mut self, call: &Call) -> Ruling<Option<String>> {
        let Some(key) = call.input.idempotency_key() else { return Ok(None) };
        let Some(receipt) = self.ledger.receipt(self.caller.agent, call.verb, key)? else { return Ok(None) };
        match ((receipt.fingerprint == call.fingerprint).then_some(receipt.success), &call.input) {
            (Some(Success::Reply(json)), Input::MessagesSend(send)) => Ok(Some(send::sent_before_pruning(send, json))),
            (Some(Success::Reply(json)), _) => Ok(Some(json)),
            (Some(Success::Messages { first, count }), Input::MessagesSend(send)) => {
                Ok(Some(self.sent_before(send, first..first + count)?))
            }
            _ => {
                let detail = format!("The idempotency key {} was used for a call with other content.", quoted(key));
                Err(Refusal::new(409, "idempotency_conflict", detail).into())
            }
        }
    }

    fn first_time(&mut self, call: &Call) -> Ruling<Answer> {
        if let Some(flaw) = &call.flaw {
            return Err(flaw.clone().into());
        }
        let (json, messages) = match &call.input {
            Input::AgentsList(list) => return Ok(self.list_agents(list)?.into()),
            Input::MessagesRead(read) => return self.read(read),
            Input::MessagesAck(ack) => return Ok(self.ack(ack)?.into()),
            Input::ThreadsOpen(open) => (self.open_thread(open)?, None),
            Input::MessagesSend(send) => self.send(send).map(|(json, messages)| (json, Some(messages)))?,
            Input::HandoffRequest(request) => (self.request_handoff(request)?, None),
            Input::HandoffRespond(respond) => (self.respond_to_handoff(respond)?, None),
        };
        if let Some(key) = call.input.idempotency_key() {
            let receipt = Receipt {
                fingerprint: call.fingerprint,
                success: messages.unwrap_or_else(|| Success::Reply(json.clone())),
            };
            self.ledger.keep_receipt(self.caller.agent, call.verb, key, &receipt)?;
        }
        Ok(json.into())
    }

    fn open_thread(&mut self, open: &ThreadsOpen) -> Ruling<String> {
        let id = self.ledger.add_thread(self.caller.agent, open)?;
        Ok(to_text(&ThreadReply { thread: self.ledger.thread(id.key)?, ignored: None }))
    }

    fn ack(&mut self, ack: &MessagesAck) -> Ruling<String> {
        let found = self.ledger.find_message(self.caller.org, &ack.message)?;
        let mut message = found.filter(|message| message.recipient == self.caller.agent).ok_or_else(|| {
            Refusal::new(
                404,
                "unknown_message",
                format!("You have no message {}. Only its recipient can ack one.", quoted(&ack.message)),
            )
        })?;
        self.ledger.mark_acked(&mut message)?;
        Ok(self.ledger.message_reply(&[message], false)?)
    }

    fn require(&self, scope: Scope) -> Result<(), Refusal> {
        match self.caller.scopes.has(scope) {
            true => Ok(()),
            false => Err(Refusal::new(403, "insufficient_scope", "The token lacks a scope.").requiring(scope)),
        }
    }

    fn thread(&mut self, text: &str) -> Ruling<Id> {
        Ok(self.ledger.find_thread(self.caller.org, text)?.ok_or_else(|| unknown_thread(text))?)
    }
}

/// Names the lookups that a call will make, so that a whole group's can share one trip to the database.
pub fn foresee(ledger: &mut Ledger, caller: Caller, call: &Call) {
    if !ledger.store.is_remote() {
        return;
    }
    if let Some(key) = call.input.idempotency_key() {
        ledger.expect_receipt(caller.agent, call.verb, key);
    }
    match &call.input {
        Input::MessagesSend(send) => {
            ledger.expect_counter(caller.org);
            if let Some(Recipients::One(address)) = &send.to {
                ledger.expect_mail_for(caller.org, address);
            }
        }
        Input::MessagesAck(_) => ledger.expect_counter(caller.agent),
        _ => {}
    }
}

fn unknown_thread(text: &str) -> Refusal {
    Refusal::new(404, "unknown_thread", format!("There is no thread {}.", quoted(text)))
}

/// Ends the organisation's runs, leases and offers whose time is up. Anything that looks at those calls this first.
pub fn apply_deadlines(ledger: &mut Ledger, org: Key) -> StoreResult<()> {
    if !ledger.swept.insert(org) {
        return Ok(());
    }
    for run in ledger.due_runs(ledger.now)?.into_iter().filter(|key| org_of(*key) == org) {
        runs::time_out(ledger, run)?;
    }
    for handoff in ledger.due_handoffs(ledger.now)?.into_iter().filter(|key| org_of(*key) == org) {
        handoff::expire(ledger, handoff)?;
    }
    Ok(())
}

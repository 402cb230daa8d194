//! The rules of the verbs, written once for every store.
//!
//! Calls share a transaction, so a rule does all of its reading and refusing before [`Records::ready`], and all of its
//! writing after.

mod ack;
mod agents;
mod alarms;
mod changes;
mod children;
mod delays;
mod endings;
mod files;
mod handoff;
mod leases;
mod lists;
mod loops;
mod message;
mod read;
mod runs;
mod search;
mod send;
mod succession;
mod team;
mod unread;
mod views;

pub use alarms::ring;
pub use endings::{fail_if_overdue, lapse};
pub use files::{Description, FileCall, FileStep, StepResult, delete_pieces, delete_unless_carried};
pub use handoff::expire_if_overdue;
pub use search::Search;
use sortroom_core::json::to_text;
use sortroom_core::postoffice::Verb;
use sortroom_core::postoffice::wire::{ThreadReply, ThreadsOpen};

use crate::call::{Call, Input};
use crate::id::Cursor;
use crate::presence::Presence;
use crate::records::{Records, Unready};
use crate::refusal::{Refusal, quoted};
use crate::scope::{Caller, Scope};
use crate::store::{Receipt, ReceiptKey, Thread, Topic};

pub const RECEIPT_LIFETIME_MS: i64 = 24 * 3_600_000;

/// Why a rule stopped early.
enum Stop {
    Refused(Refusal),
    Unready,
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Unready> for Stop {
    fn from(_: Unready) -> Self {
        Self::Unready
    }
}

type Ruling<T> = Result<T, Stop>;

/// The JSON object that answers a call.
pub struct Answer {
    pub json: String,
    /// Set if this is a read that found nothing yet: what it would wait for.
    pub awaiting: Option<Topic>,
    /// Set if this is a page with rows: its cursor, and what could bring more if there are none now.
    pub sequel: Option<(Cursor, Option<Topic>)>,
}

impl From<String> for Answer {
    fn from(json: String) -> Self {
        Self { json, awaiting: None, sequel: None }
    }
}

/// The verbs, for one caller within a transaction.
pub struct Verbs<'a> {
    pub records: &'a mut Records,
    pub presence: &'a Presence,
    pub caller: Caller,
    /// How many rows the caller's calls in this group could take out of a page, all together.
    pub reach: usize,
    /// This is a read that was waiting, and only this transaction can have changed what it finds.
    pub was_empty: bool,
    /// A page takes no further row past this size.
    pub page_bytes: usize,
}

impl Verbs<'_> {
    pub fn carry_out(&mut self, call: &Call) -> Result<Result<Answer, Refusal>, Unready> {
        let mut answer = match (self.ruling(call), self.records.ready()) {
            // A refusal may only be for want of a row that is yet to come.
            (Err(Stop::Unready), _) | (_, Err(Unready)) => return Err(Unready),
            (Err(Stop::Refused(refusal)), _) => return Ok(Err(refusal)),
            (Ok(answer), _) => answer,
        };
        if !call.ignored.is_empty() {
            add_field(&mut answer.json, "ignored", &to_text(&call.ignored));
        }
        Ok(Ok(answer))
    }

    fn ruling(&mut self, call: &Call) -> Ruling<Answer> {
        let (agent, now) = (self.caller.agent, self.records.now.wall);
        // Its revoked tokens are noticed only at the next tick, and its mail must not change while it is passed on.
        if self.records.is_retired(agent) {
            return Err(Refusal::unauthorized().into());
        }
        self.caller.require(match call.verb {
            Verb::AgentsCreate | Verb::AgentsRetire => Scope::Manage,
            Verb::AgentsUpdate if self.caller.scopes.has(Scope::Manage) => Scope::Manage,
            verb if verb.writes() && verb != Verb::MessagesAck => Scope::Write,
            _ => Scope::Read,
        })?;
        self.note_reading(&call.input);
        let key = call.input.idempotency_key().map(|key| ReceiptKey {
            idempotency_key: key.into(),
            agent,
            verb: call.verb as i64,
        });
        let fingerprint = self.fingerprint(call);
        let earlier = key.as_ref().and_then(|key| self.records.receipt(key));
        if let Some(receipt) = earlier.filter(|receipt| receipt.created_at > now - RECEIPT_LIFETIME_MS) {
            return Ok(match (self.repeat(call, receipt)?, &call.input) {
                (_, Input::AgentsCreate(create)) => self.create_agent(create, true)?.into(),
                (reply, _) => reply.into(),
            });
        }
        if let Some(flaw) = &call.flaw {
            return Err(flaw.clone().into());
        }
        let (json, sent) = match &call.input {
            Input::AgentsList(list) => return Ok(self.list_agents(list)?.into()),
            Input::MessagesRead(read) => return self.read(read),
            // The engine takes one that comes alone out of its group.
            Input::MessagesSearch(_) => {
                return Err(Refusal::rejected(call.verb, "A search cannot be in a batch.").into());
            }
            Input::MessagesAck(ack) => return Ok(self.ack(ack)?.into()),
            Input::RunsProgress(progress) => return Ok(self.report_progress(progress)?.into()),
            Input::RunsRetry(retry) => return Ok(self.retry(retry)?.into()),
            Input::RunsAttach(attach) => return Ok(self.attach(attach)?.into()),
            Input::RunsWatch(watch) => return self.watch_run(watch),
            Input::ChangesWatch(watch) => return self.watch_changes(watch),
            Input::ThreadsList(list) => return Ok(self.list_threads(list)?.into()),
            Input::RunsList(list) => return Ok(self.list_runs(list)?.into()),
            Input::FailuresList(list) => return Ok(self.list_failures(list)?.into()),
            Input::MessagesCount(count) => return Ok(self.count_messages(count)?.into()),
            Input::MessagesWithdraw(withdraw) => (self.withdraw(withdraw)?, None),
            Input::AgentsCreate(create) => (self.create_agent(create, false)?, None),
            Input::AgentsUpdate(update) => (self.update_agent(update)?, None),
            Input::AgentsRetire(retire) => (self.retire_agent(retire)?, None),
            Input::ThreadsOpen(open) => (self.open_thread(open)?, None),
            Input::MessagesSend(send) => self.send(send, call.echoes).map(|(json, sent)| (json, Some(sent)))?,
            Input::HandoffRequest(request) => (self.request_handoff(request)?, None),
            Input::HandoffRespond(respond) => (self.respond_to_handoff(respond)?, None),
        };
        if let Some(key) = key {
            // A token is stored only as its hash.
            let kept = if call.verb == Verb::AgentsCreate { "{}" } else { &json };
            let (reply, sent) = (sent.is_none().then(|| kept.to_owned()), sent.as_ref().map(to_text));
            self.records.put_receipt(key, Receipt { fingerprint, created_at: now, reply, sent });
        }
        Ok(json.into())
    }

    /// The earlier success of a call that has been made before.
    fn repeat(&self, call: &Call, receipt: &Receipt) -> Result<String, Refusal> {
        let reply = match &call.input {
            _ if receipt.fingerprint != self.fingerprint(call) => None,
            Input::MessagesSend(send) => self.sent_before(send, receipt, call.echoes),
            _ => receipt.reply.clone(),
        };
        reply.ok_or_else(|| {
            let key = quoted(call.input.idempotency_key().unwrap_or_default());
            Refusal::new(
                409,
                "idempotency_conflict",
                format!("The idempotency key {key} was used for a call with other content."),
            )
            .naming(send::first_copy(receipt))
        })
    }

    fn open_thread(&mut self, open: &ThreadsOpen) -> Ruling<String> {
        self.records.ready()?;
        let id =
            self.records.add_thread(self.caller.agent, open.subject.clone(), open.project.clone(), open.intent.clone());
        let thread = self.records.thread(id.key).ok_or(Unready)?;
        Ok(to_text(&ThreadReply { thread: views::thread(self.records, thread), ignored: None }))
    }

    fn thread(&self, text: &str) -> Result<&Thread, Refusal> {
        self.records.find_thread(self.caller.org, text).ok_or_else(|| unknown_thread(text))
    }
}

fn unknown_thread(text: &str) -> Refusal {
    Refusal::new(404, "unknown_thread", format!("There is no thread {}.", quoted(text)))
}

/// `object` has a field already, and `value` is JSON.
fn add_field(object: &mut String, name: &str, value: &str) {
    object.pop();
    object.extend([",\"", name, "\":", value, "}"]);
}

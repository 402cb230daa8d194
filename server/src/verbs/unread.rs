//! Tells a sender that its request lies unread.
//!
//! Nearly every request is read in time, and must cost nothing. Those that wait the default time fall due in the order
//! of their keys, so one alarm for the organisation follows them all. Only the others have an alarm each. A read
//! cancels no alarm: when one rings, it finds what is still unread.

use serde::Deserialize;
use sortroom_core::postoffice::wire::{Intent, MessageStatus, MessagesSend, SendIntent};

use super::Verbs;
use super::message::{Content, Draft};
use super::read::is_own_mail;
use crate::call::{Input, is_about_leases};
use crate::id::{SYSTEM, org_of};
use crate::presence::Presence;
use crate::records::{Records, Unready};
use crate::refusal::quoted;
use crate::store::{AlarmKey, Chore, Id, Key, Listing, Message, Query};
use crate::time::iso;

const DEFAULT_WAIT_MS: i64 = 15 * 60_000;
/// A run that waits for an agent that is online is looked at again, no sooner than that could have changed.
const LEAST_RECHECK_MS: i64 = 60_000;
/// Requests that fall due close together share a step.
const LEAST_PAUSE_MS: i64 = 1000;
const SWEEP_ROWS: usize = 256;

/// How the copies of one send are to be watched.
#[derive(Clone, Copy)]
pub(super) enum Watch {
    /// There is nothing to do for them.
    Idle,
    /// The organisation's alarm is not set.
    StartSweep,
    AloneAfter(i64),
}

impl Watch {
    /// Comes before the send's first write, and beside its other lookups.
    pub fn of(records: &Records, org: Key, send: &MessagesSend) -> Self {
        match (send.notify_after_ms, send.delay_ms.unwrap_or(0) as i64) {
            _ if send.intent != Some(SendIntent::Request) || send.parent.is_some() => Self::Idle,
            (Some(0), _) => Self::Idle,
            (None, 0) => records.alarm(AlarmKey(org, Chore::SweepUnread)).map_or(Self::StartSweep, |_| Self::Idle),
            (wait_ms, delay_ms) => Self::AloneAfter(delay_ms + wait_ms.map_or(DEFAULT_WAIT_MS, |ms| ms as i64)),
        }
    }

    /// `copies` have just been posted. The sweep starts with them, so it never meets mail from an older version.
    pub fn begin(self, records: &mut Records, copies: &[Message]) {
        let (now, first) = (records.now.wall, copies[0].id.key);
        match self {
            Self::Idle => {}
            Self::StartSweep => {
                records.set_alarm(AlarmKey(org_of(first), Chore::SweepUnread), now + DEFAULT_WAIT_MS, first - 1)
            }
            Self::AloneAfter(ms) => copies.iter().for_each(|copy| check_at(records, copy.origin, now + ms)),
        }
    }
}

fn check_at(records: &mut Records, origin: Key, at: i64) {
    records.set_alarm(AlarmKey(origin, Chore::CheckUnread), at, 0);
}

/// An unread request whose sender is to hear of that.
pub(super) struct Unread {
    request: Message,
    thread: Option<Id>,
    said: Said,
}

#[derive(Deserialize)]
struct Said {
    intent: Intent,
    summary: String,
    notify_after_ms: Option<i64>,
}

impl Unread {
    pub fn of(records: &Records, request: &Message) -> Option<Self> {
        let is_child = request.run.as_ref().is_some_and(|run| run.parent.is_some());
        let said: Said = serde_json::from_str(&request.doc).ok()?;
        let counts = said.intent == Intent::Request && said.notify_after_ms != Some(0) && !is_child;
        (counts && request.status() == MessageStatus::Sent && request.sender != request.recipient).then(|| Self {
            request: request.clone(),
            thread: records.thread(request.thread).map(|thread| thread.id),
            said,
        })
    }

    fn wait_ms(&self) -> i64 {
        self.said.notify_after_ms.unwrap_or(DEFAULT_WAIT_MS)
    }

    fn due_at(&self) -> i64 {
        self.request.created_at + self.wait_ms()
    }

    /// For one that has been moved to another agent, which gets the whole time anew.
    pub fn watch_alone(&self, records: &mut Records) {
        check_at(records, self.request.origin, self.due_at());
    }

    fn report(&self, records: &mut Records, presence: &Presence) {
        let (Self { request, thread, said }, now) = (self, records.now);
        let (Some(agent), &Some(thread)) = (records.agent(request.recipient), thread) else { return };
        if agent.told_senders.contains(&request.sender) || agent.is_retired() {
            return;
        }
        if request.run.is_some() && presence.is_online(agent, now) {
            return check_at(
                records,
                request.origin,
                now.wall + self.wait_ms().clamp(LEAST_RECHECK_MS, DEFAULT_WAIT_MS),
            );
        }
        let seen = match presence.last_seen(agent, now) {
            Some(at) => format!("It was last seen at {}.", iso(at)),
            None => "It has never been seen.".into(),
        };
        let summary = format!("{} has not read your request {}. {seen}", agent.name, quoted(&said.summary));
        let content = Content { summary: &summary, reply_to: Some(request.known_id()), ..Content::default() };
        Draft { thread, sender: SYSTEM, intent: Intent::Inform, content, body: None }.post(records, request.sender);
        records.change_agent(request.recipient, |agent| _ = agent.told_senders.insert(request.sender));
    }
}

pub(super) fn check(records: &mut Records, presence: &Presence, alarm: AlarmKey) -> Result<(), Unready> {
    let message = records.message_from(alarm.0);
    let is_delayed = message.is_some_and(|message| message.is_delayed);
    let unread = message.and_then(|message| Unread::of(records, message));
    records.ready()?;
    match unread {
        // Its delivery is overdue too, as after an outage.
        None if is_delayed => check_at(records, alarm.0, records.now.wall + LEAST_PAUSE_MS),
        None => records.clear_alarm(alarm),
        Some(unread) if unread.due_at() > records.now.wall => unread.watch_alone(records),
        Some(unread) => {
            records.clear_alarm(alarm);
            unread.report(records, presence);
        }
    }
    Ok(())
}

/// Looks at the organisation's next unread messages after the key `mark`, and says how many.
pub(super) fn sweep(records: &mut Records, presence: &Presence, alarm: AlarmKey, mark: Key) -> Result<usize, Unready> {
    let (statuses, now) = (1 << MessageStatus::Sent as u8, records.now.wall);
    let query = Query { statuses, above: mark, limit: SWEEP_ROWS, ..Query::all(Listing::Messages, alarm.0) };
    let keys = records.first_keys(&query);
    let unmoved =
        keys.iter().filter_map(|key| records.message(*key)).filter(|message| message.origin == message.id.key);
    let requests = unmoved.filter_map(|message| Unread::of(records, message));
    let requests: Vec<_> = requests.filter(|unread| unread.said.notify_after_ms.is_none()).collect();
    records.ready()?;

    let overdue = requests.iter().take_while(|unread| unread.due_at() <= now).count();
    match (requests.get(overdue), keys.get(SWEEP_ROWS - 1)) {
        (Some(next), _) => records.set_alarm(alarm, next.due_at().max(now + LEAST_PAUSE_MS), next.request.id.key - 1),
        (None, Some(last)) => records.set_alarm(alarm, now, *last),
        (None, None) => records.clear_alarm(alarm),
    }
    requests[..overdue].iter().for_each(|unread| unread.report(records, presence));
    Ok(keys.len())
}

impl Verbs<'_> {
    /// Marking a message counts as reading too. A peek counts only if no mail waits, since a hook that wakes an agent
    /// peeks whether or not the agent then comes.
    pub(super) fn note_reading(&mut self, input: &Input) {
        let me = self.caller.agent;
        let is_reading = |input: &Input| match input {
            Input::MessagesAck(_) => true,
            Input::MessagesRead(read) => {
                is_own_mail(read) && read.peek != Some(true) && !is_about_leases(read) || self.records.unacked(me) == 0
            }
            _ => false,
        };
        if self.records.is_reported_unread(me) && is_reading(input) && self.records.ready().is_ok() {
            self.records.record_reading(me);
        }
    }
}

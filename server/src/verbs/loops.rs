//! Breaks the loops of agents that wake each other, for a send with `break_loops`.
//!
//! Nothing is counted as mail passes: the turns are found in the mail itself, so every process and server agrees.

use sortroom_core::postoffice::wire::{Intent, MessageStatus, MessagesSend, Recipients, Tier};

use super::message::{Content, Draft, is_talk};
use super::{Ruling, Verbs};
use crate::id::{SYSTEM, org_of};
use crate::records::{Records, Unready};
use crate::refusal::Refusal;
use crate::store::{Id, Key, Listing, Message, Query};

const PERSON: &str = "human";
const WARNING_TURNS: u32 = 15;
const MAX_TURNS: u32 = 30;
const GAP_MS: i64 = 120_000;
/// How far back one agent's mail to another is followed, which allows each turn ten messages, or if need be fifty.
const PAIR_ROWS: usize = 150;
const MAX_PAIR_ROWS: usize = 750;
/// How far back an agent's mail is searched for those who woke it.
const HEARD_ROWS: usize = 20;
const MAX_RING_AGENTS: usize = 6;
const MAX_RINGS: usize = 4;

/// Agents, each of whom writes to the next, and the last to the first. Nearly always there are two.
struct Ring {
    agents: Vec<Key>,
    turns: u32,
    /// The keys of the first and the last message that were counted.
    first: Key,
    last: Key,
}

impl Verbs<'_> {
    /// The turns that this send follows, if they are enough for a warning.
    pub(super) fn check_for_loop(&mut self, send: &MessagesSend) -> Ruling<Option<u32>> {
        let is_about_run = send.deadline_ms.is_some() || send.parent.is_some() || send.outcome.is_some();
        if send.break_loops != Some(true) || is_about_run {
            return Ok(None);
        }
        let answered = send.reply_to.as_deref().map(|id| self.answered(id)).transpose()?;
        let recipients = self.recipients(send.to.as_ref(), answered)?;
        let (records, org) = (&*self.records, self.caller.org);
        let person = records.agent_named(org, PERSON).map(|person| person.id.key);
        // A copy that the person gets only as one of a group does not make them a party.
        let is_person = |name: &String| records.find_agent(org, name).is_some_and(|agent| Some(agent.id.key) == person);
        if matches!(&send.to, Some(Recipients::Many(names)) if names.iter().any(is_person)) {
            return Ok(None);
        }
        let rings = rings(records, self.caller.agent, &recipients).into_iter();
        let rings = rings.filter(|agents| person.is_none_or(|person| !agents.contains(&person)));
        let longest =
            rings.filter_map(|agents| Ring::count(records, agents, person, PAIR_ROWS)).max_by_key(|ring| ring.turns);
        records.ready()?;
        match longest {
            Some(ring) if ring.turns >= MAX_TURNS => Err(ring.break_off(self.records, person)?.into()),
            ring => Ok(ring.map(|ring| ring.turns).filter(|turns| *turns >= WARNING_TURNS)),
        }
    }
}

/// The rings that a send from `me` to these recipients would carry on.
fn rings(records: &Records, me: Key, recipients: &[Key]) -> Vec<Vec<Key>> {
    let wrote_to = |agent: Key| {
        let mail = newest(records, Query { recipient: Some(agent), ..all_mail(me, HEARD_ROWS) });
        let recent = mail.into_iter().filter(|message| is_talk(message) && message.sender != agent);
        recent.map(|message| message.sender).collect::<Vec<_>>()
    };
    let heard = wrote_to(me);
    let answered = recipients.iter().filter(|agent| **agent != me && (recipients.len() == 1 || heard.contains(agent)));
    let mut rings: Vec<_> = answered.take(MAX_RINGS).map(|agent| vec![me, *agent]).collect();
    // Longer ones are found by going back from each agent to whoever last wrote to it.
    let (mut chain, mut next) = (vec![me], heard.first().copied());
    while let Some(agent) = next.filter(|agent| !chain.contains(agent) && chain.len() < MAX_RING_AGENTS) {
        chain.insert(1, agent);
        if chain.len() > 2 && recipients.contains(&agent) {
            rings.push(chain.clone());
        }
        next = wrote_to(agent).first().copied();
    }
    rings
}

impl Ring {
    /// Goes back as far as a gap, or the person's last message to one of them or in their latest thread.
    fn count(records: &Records, agents: Vec<Key>, person: Option<Key>, rows: usize) -> Option<Self> {
        let mut mail: Vec<(usize, &Message)> = Vec::new();
        // Before this, some of their mail has not been looked at.
        let mut horizon = None;
        for (place, sender) in agents.iter().copied().enumerate() {
            let recipient = Some(agents[(place + 1) % agents.len()]);
            let sent = newest(records, Query { sender: Some(sender), recipient, ..all_mail(sender, rows) });
            horizon = horizon.max(sent.get(rows - 1).map(|oldest| oldest.id.key));
            mail.extend(sent.into_iter().filter(|message| is_talk(message)).map(|message| (place, message)));
        }
        mail.sort_unstable_by_key(|(_, message)| -message.id.key);
        let &(mut speaker, last) = mail.first()?;
        let from_person = Query { sender: Some(person.unwrap_or(SYSTEM)), ..all_mail(last.id.key, 1) };
        let to_them = agents.iter().map(|agent| Query { recipient: Some(*agent), ..from_person });
        let places = to_them.chain([Query { thread: Some(last.thread), ..from_person }]).filter(|_| person.is_some());
        let mut reset = places.filter_map(|query| records.first_keys(&query).pop()).max();

        let (mut turns, mut first, mut next_at) = (0, last.id.key, records.now.wall);
        for (place, message) in mail {
            if Some(message.id.key) < reset || next_at - message.created_at >= GAP_MS {
                reset = reset.max(Some(message.id.key));
                break;
            }
            if turns == 0 || (place + 1) % agents.len() == speaker {
                (turns, speaker) = (turns + 1, place);
            }
            (first, next_at) = (message.id.key, message.created_at);
        }
        if reset < horizon && (2..MAX_TURNS).contains(&turns) && rows < MAX_PAIR_ROWS && records.ready().is_ok() {
            return Self::count(records, agents, person, MAX_PAIR_ROWS);
        }
        Some(Self { agents, turns, first, last: last.id.key })
    }

    /// Tells the person, unless they have been told of this loop, and gives the refusal.
    fn break_off(&self, records: &mut Records, person: Option<Key>) -> Result<Refusal, Unready> {
        let mut names: Vec<_> = self.agents.iter().map(|agent| records.name_of(*agent)).collect();
        names.sort_unstable();
        let finding = format!("{} have taken {MAX_TURNS} turns with no person among them", names.join(" and "));
        let summary = format!("A loop was stopped: {finding}. Write to one of them to let them go on.");
        let person = person.and_then(|person| records.successor(person));
        if let Some(person) = person {
            let notices = Query { sender: Some(SYSTEM), recipient: Some(person), ..all_mail(person, HEARD_ROWS) };
            let notices = newest(records, Query { above: self.first, ..notices });
            let was_told = notices.iter().any(|notice| notice.doc.contains(&summary));
            let thread: Option<Id> = records.message(self.last).and_then(|last| Some(records.thread(last.thread)?.id));
            records.ready()?;
            if let Some(thread) = thread.filter(|_| !was_told) {
                let content = Content { summary: &summary, tier: Some(Tier::Urgent), ..Content::default() };
                Draft { thread, sender: SYSTEM, intent: Intent::Inform, content, body: None }.post(records, person);
            }
        }
        let told = person.map(|person| format!(" {} has been told.", records.name_of(person))).unwrap_or_default();
        Ok(Refusal::new(409, "loop_broken", format!("This looks like a loop, so it was not sent: {finding}.{told}")))
    }
}

/// The newest mail that has been delivered in the organisation that `key` belongs to.
fn all_mail(key: Key, limit: usize) -> Query {
    let statuses = Query::UNACKED | 1 << MessageStatus::Acked as u8;
    Query { statuses, newest_first: true, limit, ..Query::all(Listing::Messages, org_of(key)) }
}

fn newest(records: &Records, query: Query) -> Vec<&Message> {
    records.first_keys(&query).into_iter().filter_map(|key| records.message(key)).collect()
}

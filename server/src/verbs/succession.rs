//! What a retired agent leaves, and how that passes to its heir a step at a time.
//!
//! Nothing new comes to it meanwhile: a send is refused, and the post office's own mail goes straight to the heir.

use std::collections::BTreeMap;

use sortroom_core::json::{Members, to_text};
use sortroom_core::postoffice::wire::{HandoffStatus, Intent, MessageStatus, RunStatus};

use super::add_field;
use super::endings::OpenRun;
use super::handoff::tell;
use super::message::{Content, Draft, is_talk};
use super::unread::Unread;
use super::views::Asked;
use crate::id::{SYSTEM, org_of};
use crate::records::{Records, Unready};
use crate::refusal::quoted;
use crate::store::{AlarmKey, Chore, Handoff, Key, Listing, Message, Query};

const STEP_ROWS: usize = 256;

pub(super) fn begin(records: &mut Records, agent: Key) {
    for chore in [Chore::PassOnThreads, Chore::PassOnMail] {
        records.set_alarm(AlarmKey(agent, chore), records.now.wall, org_of(agent));
    }
}

/// Whether it was retired with no heir, and all who had mail waiting for it have been told.
pub(super) fn is_given_up(records: &Records, agent: Key) -> bool {
    records.successor(agent).is_none() && records.alarm(AlarmKey(agent, Chore::PassOnMail)).is_none()
}

/// The agent's next rows.
fn next_keys(records: &Records, listing: Listing, agent: Key, statuses: u8, above: Key) -> Vec<Key> {
    let all = Query::all(listing, org_of(agent));
    records.first_keys(&Query { recipient: Some(agent), statuses, above, limit: STEP_ROWS, ..all })
}

/// Deals with its next unacked or delayed messages after the key `mark`, or else with the open runs that it has acked.
pub(super) fn pass_on_mail(records: &mut Records, alarm: AlarmKey, mark: Key) -> Result<usize, Unready> {
    let agent = alarm.0;
    let mail = next_keys(records, Listing::Messages, agent, Query::UNACKED | 1 << MessageStatus::Delayed as u8, mark);
    let mark = mail.last().copied().unwrap_or(mark);
    let keys = match mail.is_empty() && records.ready().is_ok() {
        true => next_keys(records, Listing::Runs, agent, 1 << RunStatus::Started as u8, org_of(agent)),
        false => mail,
    };
    let messages = keys.iter().filter_map(|key| records.message(*key));
    let messages: Vec<Message> = messages.filter(|message| records.thread(message.thread).is_some()).cloned().collect();
    records.ready()?;
    match records.successor(agent) {
        Some(heir) => messages.iter().for_each(|message| forward(records, message, heir)),
        None => give_up(records, agent, &messages)?,
    }
    if keys.is_empty() {
        records.clear_alarm(alarm)
    } else {
        records.set_alarm(alarm, records.now.wall, mark)
    }
    Ok(keys.len())
}

fn forward(records: &mut Records, message: &Message, heir: Key) {
    let [old, new] = [message.recipient, heir].map(|agent| to_text(&records.name_of(agent)));
    // Only ids and a name come before this field.
    let mut doc = message.doc.replacen(&format!(r#","to":{old}"#), &format!(r#","to":{new}"#), 1);
    if serde_json::from_str::<Members>(&doc).is_ok_and(|fields| fields.get("forwarded_from").is_none()) {
        add_field(&mut doc, "forwarded_from", &old);
    }
    let key = records.readdress(message.id.key, heir, doc.into());
    if let Some(unread) = records.message(key).and_then(|moved| Unread::of(records, moved)) {
        unread.watch_alone(records);
    }
}

/// Fails the runs, which tells those who started them, and gives each other sender one notice.
fn give_up(records: &mut Records, agent: Key, messages: &[Message]) -> Result<(), Unready> {
    let (runs, others): (Vec<_>, Vec<_>) =
        messages.iter().partition(|message| message.run.as_ref().is_some_and(|run| run.is_open()));
    let runs: Vec<_> = runs.iter().filter_map(|request| OpenRun::at(records, request.origin).ok().flatten()).collect();
    records.ready()?;

    let news = format!("{} was retired, and nobody has taken its place.", records.name_of(agent));
    runs.iter().for_each(|open| open.fail(records, SYSTEM, &news));
    let mut by_sender = BTreeMap::<Key, Vec<&Message>>::new();
    for message in others {
        // Others in its thread must not see it before it is due, so it is acked then.
        if !message.is_delayed {
            records.mark_acked(message.id.key);
        }
        if is_talk(message) {
            by_sender.entry(message.sender).or_default().push(message);
        }
    }
    for (sender, left) in by_sender {
        let Some(thread) = records.thread(left[0].thread).map(|thread| thread.id) else { continue };
        let more =
            if left.len() > 1 { format!(", nor {} more, whose ids follow", left.len() - 1) } else { String::new() };
        let summary =
            format!("{news} It had not acked your message {}{more}.", quoted(&Asked::in_request(left[0]).summary));
        // Those who can read this thread may not be in the others, so their text stays out of it.
        let ids: Vec<_> = left[1..].iter().map(|message| message.known_id().to_string()).collect();
        let body = (!ids.is_empty()).then(|| records.add_body(org_of(agent), to_text(&ids.join("\n"))));
        let content = Content { summary: &summary, reply_to: Some(left[0].known_id()), ..Content::default() };
        Draft { thread, sender: SYSTEM, intent: Intent::Inform, content, body }.post(records, sender);
    }
    Ok(())
}

/// Deals with the next threads that it is in, after the key `mark`: those that it owns, and those that it is offered.
pub(super) fn pass_on_threads(records: &mut Records, alarm: AlarmKey, mark: Key) -> Result<usize, Unready> {
    let agent = alarm.0;
    let keys = next_keys(records, Listing::Threads, agent, Query::ANY_STATUS, mark);
    let awaits_answer =
        |offer: &&Handoff| offer.status == HandoffStatus::Open && offer.offers.get(&agent) == Some(&false);
    let threads = keys.iter().filter_map(|key| records.thread(*key)).map(|thread| {
        (
            thread.id.key,
            thread.owner,
            thread.handoff.and_then(|key| records.handoff(key)).filter(awaits_answer).cloned(),
        )
    });
    let threads: Vec<_> = threads.collect();
    records.ready()?;

    match keys.get(STEP_ROWS - 1) {
        Some(last) => records.set_alarm(alarm, records.now.wall, *last),
        None => records.clear_alarm(alarm),
    }
    let heir = records.successor(agent);
    for (thread, owner, offer) in threads {
        if let Some(heir) = heir.filter(|_| owner == agent) {
            records.change_thread(thread, |thread| thread.owner = heir);
            records.join(thread, heir, records.head(org_of(heir)).last_key);
        }
        if let Some(offer) = offer {
            pass_on_offer(records, offer, agent, heir.filter(|heir| *heir != owner));
        }
    }
    Ok(keys.len())
}

fn pass_on_offer(records: &mut Records, mut offer: Handoff, agent: Key, heir: Option<Key>) {
    let (name, heir) = (records.name_of(agent).to_owned(), heir.filter(|heir| !offer.offers.contains_key(heir)));
    offer.offers.extend([(agent, true)].into_iter().chain(heir.map(|heir| (heir, false))));
    if offer.offers.values().all(|has_declined| *has_declined) {
        offer.status = HandoffStatus::Declined;
    }
    let (intent, news, recipient) = match heir {
        Some(heir) => (Intent::Inform, "so the offer of this thread is now yours to accept or decline", heir),
        None => (Intent::HandoffRespond, "which counts as declining the handoff", offer.sender),
    };
    tell(records, &offer, SYSTEM, intent, &format!("{name} was retired, {news}."), recipient);
    records.put_handoff(offer);
}

//! The promises. What must never happen panics, and what must come true in the end is an `Err` until it has.

use serde_json::Value;
use sortroom_core::inbox::Entry;

use crate::roles::{BUILDER, Facts, HUMAN, LEAD, LOCAL_APPENDS, PEER, RUNS, SENDS_EACH};
use crate::world::World;

pub fn text<'a>(row: &'a Value, field: &str) -> &'a str {
    row[field].as_str().unwrap_or_default()
}

/// The entries that hold this message.
fn copies<'a>(entries: &'a [Entry], message: &str) -> Vec<&'a Entry> {
    let row_start = format!(r#""message":{{"id":"{message}""#);
    entries.iter().filter(|entry| entry.json.contains(&row_start)).collect()
}

fn was_handled(facts: &Facts, entry_id: &str) -> bool {
    facts.dealt_with.contains(entry_id) || facts.canceled.contains(entry_id)
}

fn goes_to_chat(message: &Value) -> bool {
    message["outcome"].is_string() && message["meta"]["delivery"].is_object()
}

/// An ack may leave only once the message is in the chat, or its entry is handled and the disk says so.
pub fn ack_is_earned(world: &mut World, facts: &Facts, agent: &str, message: &str) {
    let inbox = world.inbox(agent);
    let entries = inbox.read_since(None).unwrap();
    let Some(Entry { entry_id, .. }) = copies(&entries, message).pop() else {
        let row = world.office.rows("messages", Some(message), world.now).remove(0);
        let is_in_chat = facts.chat.iter().any(|said| said.run_id == text(&row, "reply_to"));
        return assert!(goes_to_chat(&row) && is_in_chat, "acked before it was stored: {row}");
    };
    assert!(was_handled(facts, entry_id), "message {message} was acked before the agent had dealt with it");
    let ahead = inbox.read_since(inbox.read_cursor().unwrap().as_deref()).unwrap();
    let is_marked = inbox.done_ids().unwrap().contains(entry_id) || inbox.canceled_ids().unwrap().contains(entry_id);
    let is_passed = ahead.iter().all(|entry| entry.entry_id != *entry_id);
    assert!(is_marked || is_passed, "message {message} was acked before its commit was on the disk");
}

pub fn require(is_so: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if is_so { Ok(()) } else { Err(otherwise()) }
}

pub fn all_is_done(world: &mut World, facts: &Facts) -> Result<(), String> {
    let sent = |from| facts.confirmed.get(from).map_or(0, Vec::len);
    let progress = [sent(HUMAN), sent(PEER), facts.appended.len(), facts.runs.len()];
    let goal = [SENDS_EACH, SENDS_EACH, LOCAL_APPENDS, if world.is_plain { 0 } else { RUNS }];
    require(progress == goal, || format!("the agents got only as far as {progress:?}"))?;
    for id in &facts.appended {
        require(was_handled(facts, id), || format!("the local entry {id} never came"))?;
    }
    for agent in [LEAD, BUILDER] {
        let inbox = world.inbox(agent);
        let ahead = inbox.read_since(inbox.read_cursor().unwrap().as_deref()).unwrap();
        require(ahead.is_empty(), || format!("the cursor of {agent} is stuck before {}", ahead[0].json))?;
    }
    let messages = world.office.rows("messages", None, world.now);
    runs_ended_once(world, facts, &messages)?;
    mail_came_once(world, facts, &messages)
}

fn mail_came_once(world: &World, facts: &Facts, messages: &[Value]) -> Result<(), String> {
    for id in facts.confirmed.values().flatten() {
        assert!(messages.iter().any(|message| message["id"] == **id), "the server lost message {id}");
    }
    let plain_sends = messages.iter().filter(|message| [HUMAN, PEER].contains(&text(message, "from"))).count();
    assert_eq!(plain_sends, 2 * SENDS_EACH, "a send that was tried again was stored again");
    for agent in [LEAD, BUILDER] {
        let inbox = world.inbox(agent);
        let entries = inbox.read_since(None).unwrap();
        for message in messages.iter().filter(|message| message["to"] == agent) {
            require(message["status"] == "acked", || format!("never acked: {message}"))?;
            let is_mail = !goes_to_chat(message) && message["deadline_ms"].is_null();
            let copies = copies(&entries, text(message, "id"));
            assert_eq!(copies.len(), usize::from(is_mail), "times in the inbox: {message}");
            assert!(copies.iter().all(|entry| was_handled(facts, &entry.entry_id)), "lost: {message}");
        }
    }
    Ok(())
}

/// The one message that tells a run's sender how it ended.
pub fn only_ending<'a>(run: &Value, messages: &'a [Value]) -> Result<&'a Value, String> {
    require(run["status"] != "started", || format!("never ended: {run}"))?;
    let endings: Vec<_> =
        messages.iter().filter(|row| row["reply_to"] == run["id"] && row["outcome"].is_string()).collect();
    let [ending] = endings[..] else { panic!("{} endings of {run}", endings.len()) };
    assert_eq!((&ending["to"], &ending["outcome"]), (&run["from"], &run["status"]), "{ending}");
    Ok(ending)
}

fn runs_ended_once(world: &mut World, facts: &Facts, messages: &[Value]) -> Result<(), String> {
    let runs = world.office.rows("runs", None, world.now);
    assert_eq!(runs.iter().map(|run| text(run, "id")).collect::<Vec<_>>(), facts.runs, "one run for each call");
    for run in &runs {
        let (id, status) = (text(run, "id"), text(run, "status"));
        let ending = only_ending(run, messages)?;
        let said: Vec<_> = facts.chat.iter().filter(|said| said.run_id == id).collect();
        assert!(said.len() <= usize::from(goes_to_chat(ending)), "in the chat {} times: {run}", said.len());
        if goes_to_chat(ending) {
            require(!said.is_empty(), || format!("never reached the chat: {run}"))?;
            assert_eq!(facts.tool_calls[id].output.status.word(), status, "the tool call disagrees with {run}");
            assert_eq!(said[0].content.contains(&format!("The answer to {id}")), status == "delivered", "{run}");
        }
    }
    Ok(())
}

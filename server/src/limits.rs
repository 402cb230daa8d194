//! The limits, and the checks that need no database. `docs/protocol.md` lists them.

use sortroom_core::json::Json;
use sortroom_core::postoffice::wire::*;
use sortroom_core::postoffice::{MAX_BODY_BYTES, MAX_NESTING, MAX_SUMMARY_CHARS};
use uuid::Uuid;

use crate::call::{Ack, Input, is_about_leases};
use crate::store::TRAFFIC_MINUTES;

pub const MAX_RECIPIENTS: usize = 1000;
pub const MAX_UNACKED: i64 = 1_000_000;
pub const MAX_PAGE_BYTES: usize = 4 << 20;
/// Half of what a client accepts. It bounds the reply to a batch, and the copies that one send makes.
pub const MAX_ANSWER_BYTES: usize = 32 << 20;
pub const MAX_ATTACHMENTS: usize = 32;
const MAX_RETRIES: u32 = 1000;
const MAX_DURATION_MS: u64 = 366 * 24 * 3_600_000;
const MAX_NUMBER_CHARS: usize = 400;
const MAX_ACKS: usize = 1000;
const MAX_LEASES: usize = 1000;

/// The reason that a call cannot be taken, in words for its sender.
type Check = Result<(), String>;

pub fn check(input: &Input) -> Check {
    bytes("idempotency_key", input.idempotency_key(), 1 << 10)?;
    if input.idempotency_key() == Some("") {
        return Err("`idempotency_key` is empty.".into());
    }
    match input {
        Input::AgentsList(_) | Input::MessagesWithdraw(_) | Input::RunsAttach(_) | Input::RunsWatch(_) => Ok(()),
        Input::AgentsRetire(_) => Ok(()),
        Input::AgentsCreate(AgentsCreate { description, groups, .. })
        | Input::AgentsUpdate(AgentsUpdate { description, groups, .. }) => {
            chars("description", description.as_deref(), 1024)?;
            items("groups", groups.as_ref().map_or(0, Vec::len), 32)
        }
        Input::ThreadsList(ThreadsList { limit: Some(0), .. })
        | Input::MessagesSearch(MessagesSearch { limit: Some(0), .. })
        | Input::RunsList(RunsList { limit: Some(0), .. })
        | Input::FailuresList(FailuresList { limit: Some(0), .. }) => Err("`limit` must be at least 1.".into()),
        Input::MessagesCount(MessagesCount { minutes: Some(minutes) })
            if !(1..=TRAFFIC_MINUTES).contains(&(*minutes).into()) =>
        {
            Err(format!("`minutes` must be from 1 to {TRAFFIC_MINUTES}."))
        }
        Input::ChangesWatch(_)
        | Input::ThreadsList(_)
        | Input::RunsList(_)
        | Input::FailuresList(_)
        | Input::MessagesCount(_) => Ok(()),
        Input::MessagesSearch(search) => bytes("query", Some(&search.query), MAX_BODY_BYTES),
        Input::RunsProgress(progress) => {
            chars("text", Some(&progress.text), MAX_SUMMARY_CHARS)?;
            any_json("data", progress.data.as_ref())
        }
        Input::RunsRetry(retry) if retry.delay_ms.is_some() == retry.error.is_some() => {
            Err("Give either `delay_ms` or `error`.".into())
        }
        Input::RunsRetry(retry) => {
            bytes("error", retry.error.as_deref(), MAX_BODY_BYTES)?;
            delay(retry.delay_ms)
        }
        Input::MessagesAck(Ack { message, messages, read }) => {
            items("messages", messages.as_ref().map_or(0, Vec::len), MAX_ACKS)?;
            items("read", read.as_ref().map_or(0, Vec::len), MAX_ACKS)?;
            match (message, messages.is_some() || read.is_some()) {
                (None, false) => Err("`message` is required, unless `messages` or `read` is given.".into()),
                (Some(_), true) => Err("`message` takes no `messages` or `read` beside it.".into()),
                _ => Ok(()),
            }
        }
        Input::ThreadsOpen(open) => check_thread(open),
        Input::MessagesSend(send) => check_send(send),
        Input::MessagesRead(read) => check_read(read),
        Input::HandoffRequest(request) => {
            chars("summary", request.summary.as_deref(), MAX_SUMMARY_CHARS)?;
            duration("deadline_ms", request.deadline_ms)
        }
        Input::HandoffRespond(respond) => chars("summary", respond.summary.as_deref(), MAX_SUMMARY_CHARS),
    }
}

fn check_subject(subject: Option<&str>) -> Check {
    required("subject", subject)?;
    chars("subject", subject, 512)
}

fn check_thread(open: &ThreadsOpen) -> Check {
    check_subject(Some(&open.subject))?;
    chars("intent", open.intent.as_deref(), 512)?;
    match open.project.as_deref().map(Uuid::try_parse) {
        Some(Err(_)) => Err("`project` must be a UUID, such as 123e4567-e89b-42d3-a456-426614174000, and not a \
            project's name. Leave it out if you have none."
            .into()),
        _ => Ok(()),
    }
}

fn check_send(send: &MessagesSend) -> Check {
    chars("summary", send.summary.as_deref(), MAX_SUMMARY_CHARS)?;
    chars("expected_output", send.expected_output.as_deref(), 1024)?;
    let context_refs = send.context_refs.as_deref().unwrap_or_default();
    items("context_refs", context_refs.len(), 32)?;
    context_refs.iter().try_for_each(|reference| chars("context_refs[]", Some(reference), 1024))?;
    bytes("request", send.request.as_deref(), 16 << 10)?;
    any_json("meta", send.meta.as_ref())?;
    bytes("body", send.body.as_deref(), MAX_BODY_BYTES)?;
    items("attachments", send.attachments.as_ref().map_or(0, Vec::len), MAX_ATTACHMENTS)?;
    delay(send.delay_ms)?;
    duration("notify_after_ms", send.notify_after_ms.filter(|ms| *ms > 0))?;
    send.traceparent.as_deref().map_or(Ok(()), check_traceparent)?;
    check_run(send)?;
    if let Some(Recipients::Many(names)) = &send.to {
        items("to", names.len(), MAX_RECIPIENTS)?;
    }
    if send.subject.is_some() {
        if send.thread.is_some() || send.outcome.is_some() {
            return Err("`subject` opens a new thread, so it takes no `thread` or `outcome`.".into());
        }
        // `delegate` makes the subject from the summary, so that is the field to name if both are empty.
        required("summary", send.summary.as_deref())?;
        check_subject(send.subject.as_deref())?;
    }
    match send.outcome {
        Some(_) if send.meta.is_some() => {
            Err("An outcome carries its request's `meta`, and takes none of its own.".into())
        }
        Some(_) if send.delay_ms.is_some() => Err("An outcome takes no `delay_ms`.".into()),
        Some(_) => required("reply_to", send.reply_to.as_deref()),
        None => required("summary", send.summary.as_deref()),
    }
}

/// The fields of a send that start a run.
fn check_run(send: &MessagesSend) -> Check {
    duration("deadline_ms", send.deadline_ms)?;
    bytes("key", send.key.as_deref(), 1 << 10)?;
    let starter = if send.parent.is_some() { Some("parent") } else { send.deadline_ms.map(|_| "deadline_ms") };
    let is_for_child = send.key.is_some() || send.lease.is_some() || send.awaited.is_some();
    match starter {
        Some(field) if send.intent != Some(SendIntent::Request) || send.outcome.is_some() => {
            Err(format!("`{field}` starts a run, so it needs intent `request` and no `outcome`."))
        }
        Some("parent") if wants_list(send) => Err("A child is given to one agent, so `to` must be one name.".into()),
        None | Some("deadline_ms") if is_for_child => Err("`key`, `lease` and `awaited` need a `parent`.".into()),
        None if send.retries.is_some() => Err("`retries` is for a run, so it needs `deadline_ms`.".into()),
        _ if send.retries > Some(MAX_RETRIES) => Err(format!("`retries` is over the limit of {MAX_RETRIES}.")),
        _ => Ok(()),
    }
}

/// Whether `to` may stand for several agents.
pub fn wants_list(send: &MessagesSend) -> bool {
    !send.to.as_ref().is_none_or(|to| matches!(to, Recipients::One(name) if !is_for_many(name)))
}

/// Whether one item of `to` does.
pub fn is_for_many(address: &str) -> bool {
    address == "*" || address.starts_with('@')
}

/// A later version than 00 may have more fields.
fn check_traceparent(text: &str) -> Check {
    let is_hex =
        |part: &str, digits| part.len() == digits && part.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'));
    let is_id = |part: &str, digits| is_hex(part, digits) && part.bytes().any(|c| c != b'0');
    match text.splitn(5, '-').collect::<Vec<_>>()[..] {
        [version, trace, span, flags, ref more @ ..]
            if is_hex(version, 2)
                && version != "ff"
                && is_id(trace, 32)
                && is_id(span, 16)
                && is_hex(flags, 2)
                && (more.is_empty()
                    || version != "00" && text.len() <= 512 && text.bytes().all(|c| c.is_ascii_graphic())) =>
        {
            Ok(())
        }
        _ => Err(
            "`traceparent` must be a W3C trace context: 00, then 32, 16 and 2 lower-case hex digits, with `-` between."
                .into(),
        ),
    }
}

fn check_read(read: &MessagesRead) -> Check {
    if read.parent.is_some() && read.view != Some(View::Runs) {
        return Err("`parent` needs `view: \"runs\"`.".into());
    }
    if read.limit == Some(0) {
        return Err("`limit` must be at least 1.".into());
    }
    duration("lease_ms", read.lease_ms)?;
    items("renew", read.renew.as_ref().map_or(0, Vec::len), MAX_LEASES)?;
    items("release", read.release.as_ref().map_or(0, Vec::len), MAX_LEASES)?;
    items("working", read.working.as_ref().map_or(0, Vec::len), MAX_LEASES)?;
    let is_by_tier = read.order == Some(Order::Tier);
    let is_unacked_mail = read.r#box.is_none() && read.view.is_none() && read.status.as_deref() != Some("acked");
    if (is_by_tier || read.tier.is_some()) && (!is_unacked_mail || is_about_leases(read)) {
        return Err("`tier` and `order: \"tier\"` are for reading the caller's own unacked mail.".into());
    }
    if is_by_tier && read.after.is_some() {
        return Err(
            "`order: \"tier\"` takes no `after`, since new mail may come first. Page through one `tier`.".into()
        );
    }
    let browsing = [
        ("after", read.after.is_some()),
        ("box", read.r#box.is_some()),
        ("view", read.view.is_some()),
        ("status", read.status.is_some()),
        ("to", read.to.is_some()),
        ("peek", read.peek == Some(true)),
    ];
    match browsing.into_iter().find(|(_, is_given)| *is_given && is_about_leases(read)) {
        Some((field, _)) => Err(format!("A read that takes, renews or releases leases takes no `{field}`.")),
        None => Ok(()),
    }
}

fn required(field: &str, text: Option<&str>) -> Check {
    match text {
        None => Err(format!("`{field}` is required.")),
        Some("") => Err(format!("`{field}` is empty.")),
        Some(_) => Ok(()),
    }
}

fn chars(field: &str, text: Option<&str>, max: usize) -> Check {
    match text.filter(|text| text.len() > max).map(|text| text.chars().count()) {
        Some(count) if count > max => Err(format!("`{field}` has {count} characters; the limit is {max}.")),
        _ => Ok(()),
    }
}

fn bytes(field: &str, text: Option<&str>, max: usize) -> Check {
    match text.map(str::len) {
        Some(len) if len > max => {
            Err(format!("`{field}` is {len} bytes; the limit is {} KiB ({max} bytes).", max >> 10))
        }
        _ => Ok(()),
    }
}

fn items(field: &str, count: usize, max: usize) -> Check {
    if count > max { Err(format!("`{field}` has {count} items; the limit is {max}.")) } else { Ok(()) }
}

fn duration(field: &str, ms: Option<u64>) -> Check {
    match ms {
        Some(ms) if !(1..=MAX_DURATION_MS).contains(&ms) => {
            Err(format!("`{field}` must be from 1 to {MAX_DURATION_MS} (366 days)."))
        }
        _ => Ok(()),
    }
}

/// 0 is no delay.
fn delay(ms: Option<u64>) -> Check {
    duration("delay_ms", ms.filter(|ms| *ms > 0))
}

/// `json` is one call, perhaps malformed, whose own object is the first level.
pub fn check_nesting(json: &str) -> Check {
    if memchr::memchr2_iter(b'{', b'[', json.as_bytes()).nth(MAX_NESTING).is_none() {
        return Ok(());
    }
    let mut depth = 0;
    for byte in outside_strings(json) {
        depth = (depth + usize::from(matches!(byte, b'{' | b'['))).saturating_sub(matches!(byte, b'}' | b']').into());
        if depth > MAX_NESTING {
            return Err(format!("The JSON is nested too deeply; the limit is {MAX_NESTING} levels."));
        }
    }
    Ok(())
}

/// A number that some language's parser refuses would keep its recipient from reading any page that holds it.
fn any_json(field: &str, json: Option<&Json>) -> Check {
    let Some(json) = json.map(Json::text) else { return Ok(()) };
    bytes(field, Some(json), 16 << 10)?;
    let bare: String = outside_strings(json).map(char::from).collect();
    let is_unreadable = |word: &str| word.len() > MAX_NUMBER_CHARS || word.parse().is_ok_and(f64::is_infinite);
    match bare.split(|c: char| c.is_ascii_whitespace() || "[]{},:".contains(c)).any(is_unreadable) {
        true => Err(format!("A number in `{field}` is over the limit of 1.8e308 or of {MAX_NUMBER_CHARS} characters.")),
        false => Ok(()),
    }
}

/// The bytes of JSON, less its strings.
fn outside_strings(json: &str) -> impl Iterator<Item = u8> {
    let (mut in_string, mut is_escaped) = (false, false);
    json.bytes().filter(move |byte| {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            _ => return !in_string,
        }
        false
    })
}

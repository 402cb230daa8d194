//! From the bytes of a request to checked calls. This needs no database, so it runs beside the engine, not in it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use sortroom_core::json::{Members, mend_surrogates, to_text, without_position};
use sortroom_core::postoffice::wire::*;
use sortroom_core::postoffice::{MAX_BATCH_CALLS, MAX_PAGE_ROWS, MAX_WAIT_MS, Verb};

use crate::limits;
use crate::refusal::{Refusal, excerpt, quoted};
use crate::verbs::FileCall;

/// A caller may send any number of unknown fields, but the reply need not grow with them.
const MAX_IGNORED_NAMED: usize = 100;
const DEFAULT_PAGE_ROWS: u64 = 25;

/// Declares what each verb takes.
macro_rules! inputs {
    ($($verb:ident($fields:ty),)*) => {
        #[derive(Serialize)]
        #[serde(untagged)]
        pub(crate) enum Input { $($verb($fields),)* }

        impl Input {
            fn parse(verb: Verb, json: &str, ignored: &mut Vec<String>) -> Result<Self, String> {
                match verb { $(Verb::$verb => fields(json, ignored).map(Self::$verb),)* }
            }
        }
    };
}

inputs! {
    AgentsList(AgentsList),
    AgentsCreate(AgentsCreate),
    AgentsUpdate(AgentsUpdate),
    AgentsRetire(AgentsRetire),
    ThreadsOpen(ThreadsOpen),
    MessagesSend(Box<MessagesSend>),
    MessagesRead(Box<MessagesRead>),
    MessagesAck(Ack),
    HandoffRequest(HandoffRequest),
    HandoffRespond(HandoffRespond),
    MessagesWithdraw(MessagesWithdraw),
    RunsProgress(RunsProgress),
    RunsRetry(RunsRetry),
    RunsAttach(RunsAttach),
    RunsWatch(RunsWatch),
    ChangesWatch(ChangesWatch),
    ThreadsList(ThreadsList),
    RunsList(RunsList),
    FailuresList(FailuresList),
    MessagesCount(MessagesCount),
    MessagesSearch(MessagesSearch),
}

/// Either one `message`, or some to mark as `read` and then some `messages` to ack.
#[derive(Deserialize, Serialize)]
pub(crate) struct Ack {
    pub message: Option<String>,
    pub messages: Option<Vec<String>>,
    pub read: Option<Vec<String>>,
}

impl Input {
    pub fn idempotency_key(&self) -> Option<&str> {
        match self {
            Self::AgentsCreate(input) => input.idempotency_key.as_deref(),
            Self::AgentsUpdate(input) => input.idempotency_key.as_deref(),
            Self::AgentsRetire(input) => input.idempotency_key.as_deref(),
            Self::ThreadsOpen(input) => input.idempotency_key.as_deref(),
            Self::MessagesSend(input) => input.idempotency_key.as_deref(),
            Self::HandoffRequest(input) => input.idempotency_key.as_deref(),
            Self::HandoffRespond(input) => input.idempotency_key.as_deref(),
            Self::MessagesWithdraw(input) => input.idempotency_key.as_deref(),
            _ => None,
        }
    }
}

pub(crate) fn is_about_leases(read: &MessagesRead) -> bool {
    read.lease_ms.is_some() || read.renew.is_some() || read.release.is_some()
}

pub(crate) fn page_rows(read: &MessagesRead) -> usize {
    rows_asked(read.limit)
}

pub(crate) fn rows_asked(limit: Option<u64>) -> usize {
    limit.unwrap_or(DEFAULT_PAGE_ROWS).min(MAX_PAGE_ROWS.into()) as usize
}

pub(crate) struct Call {
    pub verb: Verb,
    pub input: Input,
    /// A limit that it breaks. That is told only after the token's scope and the idempotency key have been checked.
    pub flaw: Option<Refusal>,
    pub ignored: Vec<String>,
    /// Whether a send's reply is to carry its `body` back.
    pub echoes: bool,
    /// Tells a repeat of a write from other content under the same key.
    pub fingerprint: i64,
}

impl Call {
    pub fn wait_ms(&self) -> u64 {
        match &self.input {
            Input::MessagesRead(read) => read.wait_ms.unwrap_or(0),
            Input::RunsWatch(watch) => watch.wait_ms.unwrap_or(0),
            Input::ChangesWatch(watch) => watch.wait_ms.unwrap_or(0),
            _ => 0,
        }
    }
}

#[allow(clippy::large_enum_variant, reason = "a lone call is the common case, and a box would cost it an allocation")]
pub(crate) enum Calls {
    One(Result<Call, Refusal>),
    Batch(Vec<Result<Call, Refusal>>),
    /// Not a verb, but it needs a token and a place in a group in the same way.
    Metrics,
    /// Asks whether mail could be stored now. It needs no token.
    Health,
    File(FileCall),
}

impl Calls {
    pub fn wait_ms(&self) -> u64 {
        if let Self::One(Ok(call)) = self { call.wait_ms() } else { 0 }
    }

    pub fn all(&self) -> &[Result<Call, Refusal>] {
        match self {
            Self::One(call) => std::slice::from_ref(call),
            Self::Batch(calls) => calls,
            Self::Metrics | Self::Health | Self::File(_) => &[],
        }
    }
}

/// The calls of one HTTP request.
pub struct Request(pub(crate) Calls);

impl Request {
    /// Never fails: what is wrong is told in the reply, once the token has been checked.
    pub fn parse(body: &[u8]) -> Self {
        Self(parse_body(body).unwrap_or_else(|refusal| Calls::One(Err(refusal))))
    }

    pub(crate) fn may_wait(&self) -> bool {
        self.0.wait_ms() > 0
    }

    /// The same read, as one that goes on from page to page.
    pub(crate) fn into_standing(mut self) -> Result<Self, Refusal> {
        match &mut self.0 {
            Calls::One(Ok(Call { input: Input::MessagesRead(read), .. }))
                if read.view.is_none()
                    && read.order.is_none_or(|order| order == Order::Oldest)
                    && !is_about_leases(read) =>
            {
                (read.peek, read.wait_ms) = (Some(true), Some(MAX_WAIT_MS));
                read.limit.get_or_insert(MAX_PAGE_ROWS.into());
                Ok(self)
            }
            Calls::One(Err(refusal)) => Err(refusal.clone()),
            _ => Err(Refusal::rejected(
                Verb::MessagesRead,
                "A standing read is a read of messages, oldest first, with no leases.",
            )),
        }
    }

    /// Roughly the memory that it holds beyond its text. A list of empty strings is many times the size of its JSON.
    pub(crate) fn overhead_bytes(&self) -> usize {
        let count = |list: &Option<Vec<String>>| list.as_ref().map_or(0, Vec::len);
        let strings = |call: &Call| match &call.input {
            Input::MessagesSend(send) => {
                let names = if let Some(Recipients::Many(names)) = &send.to { names.len() } else { 0 };
                names + count(&send.context_refs) + count(&send.attachments)
            }
            Input::MessagesRead(read) => count(&read.renew) + count(&read.release) + count(&read.working),
            Input::AgentsCreate(create) => count(&create.groups) + count(&create.scopes),
            Input::AgentsUpdate(update) => count(&update.groups),
            Input::MessagesAck(ack) => count(&ack.messages) + count(&ack.read),
            _ => 0,
        };
        let calls = self.0.all();
        let strings: usize = calls.iter().flatten().map(|call| call.ignored.len() + strings(call)).sum();
        1024 * calls.len().max(1) + 48 * strings
    }
}

fn parse_body(body: &[u8]) -> Result<Calls, Refusal> {
    let text = str::from_utf8(body).map_err(|cause| invalid_json(&cause))?;
    let text = mend_surrogates(text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']));
    if !text.starts_with('[') {
        return Ok(Calls::One(parse_call(&text)));
    }
    let items: Vec<&RawValue> = serde_json::from_str(&text).map_err(|cause| invalid_json(&cause))?;
    if items.len() > MAX_BATCH_CALLS {
        let detail = format!("The batch has {} calls; the limit is {MAX_BATCH_CALLS}.", items.len());
        return Err(Refusal::new(400, "batch_rejected", detail));
    }
    let parse_item = |item: &RawValue| match parse_call(item.get())? {
        call if call.wait_ms() > 0 => Err(Refusal::rejected(call.verb, "A read with `wait_ms` cannot be in a batch.")),
        call => Ok(call),
    };
    Ok(Calls::Batch(items.into_iter().map(parse_item).collect()))
}

/// Clients write the verb first, which spares a pass over the whole call to find it.
fn verb_of(json: &str) -> Result<Verb, Refusal> {
    let leading = json.strip_prefix(r#"{"verb":""#).and_then(|rest| rest.split_once('"'));
    if let Some(verb) = leading.and_then(|(name, _)| Verb::named(name)) {
        return Ok(verb);
    }
    let members: Members = serde_json::from_str(json).map_err(|cause| invalid_json(&cause))?;
    let name = members.read::<String>("verb");
    name.as_deref().and_then(Verb::named).ok_or_else(|| {
        let detail = name.map_or("`verb` is required.".into(), |name| format!("There is no verb {}.", quoted(&name)));
        Refusal::new(400, "unknown_verb", detail).supporting(Verb::ALL.map(Verb::name))
    })
}

fn parse_call(json: &str) -> Result<Call, Refusal> {
    let verb = verb_of(json)?;
    let rejected = |detail| match serde_json::from_str::<&RawValue>(json) {
        Ok(_) => Refusal::rejected(verb, detail),
        Err(cause) => invalid_json(&cause),
    };
    limits::check_nesting(json).map_err(rejected)?;

    let mut ignored = Vec::new();
    let input = Input::parse(verb, json, &mut ignored).map_err(rejected)?;
    let flaw = limits::check(&input).err().map(|detail| Refusal::rejected(verb, detail));
    // It is no part of the message, and so none of its type or its fingerprint.
    let has_echo = verb == Verb::MessagesSend && ignored.extract_if(.., |field| field == "echo").count() > 0;
    let echoes =
        !has_echo || serde_json::from_str::<Members>(json).ok().and_then(|call| call.read("echo")) != Some(false);
    Ok(Call { verb, fingerprint: fingerprint(&input), input, flaw, ignored, echoes })
}

fn fields<T: DeserializeOwned>(json: &str, ignored: &mut Vec<String>) -> Result<T, String> {
    let mut verbs = 0;
    let note = |path: serde_ignored::Path| match path {
        serde_ignored::Path::Map { key, .. } if key == "verb" => verbs += 1,
        serde_ignored::Path::Map { key, .. } if ignored.len() < MAX_IGNORED_NAMED => ignored.push(excerpt(&key, 80)),
        _ => {}
    };
    let mut reader = serde_json::Deserializer::from_str(json);
    let fields = serde_ignored::deserialize(&mut reader, note).and_then(|fields| reader.end().map(|()| fields));
    if verbs > 1 {
        return Err("`verb` is given more than once.".into());
    }
    fields.map_err(|cause| {
        // Tracking the path costs time, so it is done only now that there is a field to name.
        let mut track = serde_path_to_error::Track::new();
        let mut again = serde_json::Deserializer::from_str(json);
        let _ = T::deserialize(serde_path_to_error::Deserializer::new(&mut again, &mut track));
        let cause = excerpt(&without_position(&cause), 300);
        match track.path().to_string().as_str() {
            "." => format!("{cause}."),
            path => format!("`{path}`: {cause}."),
        }
    })
}

/// Hashes the fields as we would write them, so that their order and spacing in the request make no difference.
fn fingerprint(input: &Input) -> i64 {
    input.idempotency_key().map_or(0, |_| hash_of(input))
}

pub(crate) fn hash_of(content: &impl Serialize) -> i64 {
    i64::from_be_bytes(*Sha256::digest(to_text(content)).first_chunk().expect("a digest has 32 bytes"))
}

fn invalid_json(cause: &dyn std::fmt::Display) -> Refusal {
    let detail =
        format!("A call is a JSON object, and a batch an array of them: {}.", excerpt(&cause.to_string(), 200));
    Refusal::new(400, "invalid_json", detail)
}

//! Starting a run.

use siphasher::sip128::SipHasher;

use super::loops::persist;
use super::runs::{ack_outcome, ending};
use super::{DetachedDelegationOutcome, DetachedDelegationReceipt, DetachedDelivery};
use crate::json::{Json, Members, to_text};
use crate::postoffice::wire::*;
use crate::postoffice::{Client, Error, Verb, wait_for};

const DEFAULT_DEADLINE_MS: u64 = 3_600_000;
/// How long the post office knows an idempotency key.
const KEY_LIFE_MS: u64 = 86_400_000;
const SUBJECT_CHARS: usize = 200;

records! {
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct Delegate {
        /// The agent that is to do the work.
        pub to: String,
        pub summary: String,
        optional:
        /// Default: a new thread.
        pub thread: String,
        /// The run fails unless it has ended by then. Default one hour, and for a child its parent's deadline.
        #[serde(rename = "deadlineMs", alias = "deadline_ms")]
        pub deadline_ms: u64,
        /// Where in your own chat the outcome belongs. It travels with the run, so a restart loses nothing.
        pub delivery: DetachedDelivery,
        /// The run of your own that made the tool call.
        #[serde(rename = "parentRunId", alias = "parent_run_id")]
        pub parent_run_id: String,
        /// A repeat with this key within 24 hours returns the same run. With `delivery`, the default is made from all
        /// the other fields.
        #[serde(rename = "idempotencyKey", alias = "idempotency_key")]
        pub idempotency_key: String,
        /// Only `request` starts a run, and it is the default.
        pub intent: SendIntent,
        pub context_refs: Vec<String>,
        pub request: String,
        pub expected_output: String,
        pub tier: Tier,
        pub body: String,
        /// Must be an object if `delivery` or `parentRunId` is given, since they are added to it.
        pub meta: Json,
        pub reply_to: String,
        /// How many times a handler's throw is tried again, with growing pauses. Default 0.
        pub retries: u32,
        /// No worker gets it until this much time has passed. The deadline counts from then.
        #[serde(rename = "delayMs", alias = "delay_ms")]
        pub delay_ms: u64,
        /// Names a child among those of its parent, in place of its content. With no parent it is the idempotency key.
        pub key: String,
        /// A W3C trace context. It reaches the handler, and children inherit it.
        pub traceparent: String,
        /// The ids of uploaded files.
        pub attachments: Vec<String>,
        /// You are told if the request lies unread this long. Default 15 minutes, and 0 for never.
        #[serde(rename = "notifyAfterMs", alias = "notify_after_ms")]
        pub notify_after_ms: u64,
    }
}

/// Starts a run, and gives its receipt.
pub async fn delegate(client: &Client, input: Delegate) -> Result<DetachedDelegationReceipt, Error> {
    start(client, &root_request(input)?).await
}

/// Starts a run, waits for its outcome, and acks that. All three outlast an outage, though it gives up on a run that
/// it could not start before the deadline.
pub async fn ask(client: &Client, input: Delegate) -> Result<DetachedDelegationOutcome, Error> {
    let mut send = root_request(input)?;
    send.idempotency_key.get_or_insert_with(|| client.new_key());
    let patience_ms = send.deadline_ms.unwrap_or(0).saturating_add(send.delay_ms.unwrap_or(0)).min(KEY_LIFE_MS);
    let run_id = wait_for(client, patience_ms, |_| Box::pin(start(client, &send)), |_| true).await?.run_id;
    let (outcome, message) = ending(client, &run_id).await?;
    persist(client, &|_| {}, || ack_outcome(client, message.clone())).await?;
    Ok(outcome)
}

pub(super) async fn start(client: &Client, send: &MessagesSend) -> Result<DetachedDelegationReceipt, Error> {
    client.ask(Verb::MessagesSend, send).await.map(receipt_of)
}

pub(super) fn receipt_of(MessageReply { message, offline, .. }: MessageReply) -> DetachedDelegationReceipt {
    DetachedDelegationReceipt::queued(&message.to, &message.id, offline)
}

/// The send that starts a run with no parent.
fn root_request(input: Delegate) -> Result<MessagesSend, Error> {
    let has_delivery = input.delivery.is_some();
    let mut send = request(input)?;
    send.deadline_ms.get_or_insert(DEFAULT_DEADLINE_MS);
    send.idempotency_key = send.idempotency_key.take().or(send.key.take());
    // Some model servers number tool calls afresh in each turn, so the key covers the whole send, whose `meta` has the
    // delivery and the parent. If two sends ever shared a key, the post office would refuse the second.
    if send.idempotency_key.is_none() && has_delivery {
        send.idempotency_key =
            Some(format!("delegate:{:032x}", SipHasher::new().hash(to_text(&send).as_bytes()).as_u128()));
    }
    Ok(send)
}

pub(super) fn request(input: Delegate) -> Result<MessagesSend, Error> {
    if input.to == "*" || input.to.starts_with('@') {
        return Err(Error::rejected("A run is given to one agent, so `to` cannot be \"*\" or a group."));
    }
    let meta = meta_of(&input)?;
    let needs_thread = input.thread.is_none() && input.reply_to.is_none();
    Ok(MessagesSend {
        to: Some(Recipients::One(input.to)),
        thread: input.thread,
        subject: needs_thread.then(|| input.summary.chars().take(SUBJECT_CHARS).collect()),
        summary: Some(input.summary),
        intent: input.intent.or(Some(SendIntent::Request)),
        context_refs: input.context_refs,
        request: input.request,
        expected_output: input.expected_output,
        tier: input.tier,
        body: input.body,
        meta,
        reply_to: input.reply_to,
        deadline_ms: input.deadline_ms,
        idempotency_key: input.idempotency_key,
        retries: input.retries,
        delay_ms: input.delay_ms,
        key: input.key,
        traceparent: input.traceparent,
        attachments: input.attachments,
        notify_after_ms: input.notify_after_ms,
        ..MessagesSend::default()
    })
}

/// The caller's `meta` with `delivery` and `parentRunId` added.
fn meta_of(input: &Delegate) -> Result<Option<Json>, Error> {
    let ours = [
        ("delivery", input.delivery.as_ref().map(to_text)),
        ("parentRunId", input.parent_run_id.as_ref().map(to_text)),
    ];
    let ours: Vec<(&str, String)> = ours.into_iter().filter_map(|(name, json)| Some((name, json?))).collect();
    if ours.is_empty() {
        return Ok(input.meta.clone());
    }
    let not_an_object =
        |_| Error::rejected("`meta` must be an object, since `delivery` and `parentRunId` travel in it.");
    let theirs: Members = serde_json::from_str(input.meta.as_ref().map_or("{}", Json::text)).map_err(not_an_object)?;
    if let Some((name, _)) = ours.iter().find(|(name, _)| theirs.get(name).is_some()) {
        return Err(Error::rejected(format!("`{name}` is given both on its own and in `meta`.")));
    }
    let theirs = theirs.0.iter().map(|(name, value)| format!("{}:{}", to_text(name), value.get()));
    let members: Vec<String> = theirs.chain(ours.iter().map(|(name, json)| format!("\"{name}\":{json}"))).collect();
    serde_json::from_str(&format!("{{{}}}", members.join(","))).map_err(not_an_object)
}

//! Starting a run, asking after it, and ending it.

use siphasher::sip128::SipHasher;

use super::{DetachedDelegationOutcome, DetachedDelegationReceipt, DetachedDelivery, Standing};
use crate::json::{Json, Members, to_text};
use crate::postoffice::wire::*;
use crate::postoffice::{Client, Code, Error, Verb, wait_for};

const DEFAULT_DEADLINE_MS: u64 = 3_600_000;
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
        /// The run fails unless it has ended by then. Default one hour.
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
    }
}

pub async fn delegate(client: &Client, input: Delegate) -> Result<DetachedDelegationReceipt, Error> {
    if input.to == "*" {
        return Err(Error::rejected("A run is given to one agent, so `to` cannot be \"*\"."));
    }
    let meta = meta_of(&input)?;
    let needs_thread = input.thread.is_none() && input.reply_to.is_none();
    let mut send = MessagesSend {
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
        deadline_ms: input.deadline_ms.or(Some(DEFAULT_DEADLINE_MS)),
        idempotency_key: input.idempotency_key,
        ..MessagesSend::default()
    };
    if send.idempotency_key.is_none() && input.delivery.is_some() {
        send.idempotency_key = Some(key_of(&send));
    }
    let MessageReply { message, offline, .. } = client.ask(Verb::MessagesSend, &send).await?;
    Ok(DetachedDelegationReceipt::queued(&message.to, &message.id, offline))
}

/// Some model servers number tool calls afresh in each turn, so the key covers the whole send, whose `meta` has the
/// delivery and the parent. If two sends ever shared a key, the post office would refuse the second.
fn key_of(send: &MessagesSend) -> String {
    format!("delegate:{:032x}", SipHasher::new().hash(to_text(send).as_bytes()).as_u128())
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

/// The run's outcome, or its receipt if it has not ended within `wait_ms`. Marks nothing.
pub async fn outcome(client: &Client, run_id: &str, wait_ms: u64) -> Result<Standing, Error> {
    let read = |wait_ms| read_run(client, run_id, wait_ms);
    wait_for(client, wait_ms, read, |run| run.status != RunStatus::Started).await.map(Standing::from)
}

pub(super) async fn read_run(client: &Client, run_id: &str, wait_ms: u64) -> Result<Run, Error> {
    let (view, id) = (Some(View::Runs), Some(run_id.into()));
    let read = MessagesRead { view, id, wait_ms: Some(wait_ms), ..MessagesRead::default() };
    let run = client.ask::<RunsPage>(Verb::MessagesRead, &read).await?.runs.pop();
    run.ok_or_else(|| Error::new(Code::NotFound, format!("There is no run {run_id}.")))
}

/// Ends a run that the caller started. If it has already ended, the error's reason is `run_settled`.
pub async fn cancel(client: &Client, run_id: &str) -> Result<DetachedDelegationOutcome, Error> {
    end(client, run_id, Outcome::Cancelled, None).await
}

/// Ends a run that the caller was given, with its answer or with the reason that there is none.
pub async fn finish(
    client: &Client,
    run_id: &str,
    answer: Result<String, String>,
) -> Result<DetachedDelegationOutcome, Error> {
    match answer {
        Ok(text) => end(client, run_id, Outcome::Delivered, Some(text)).await,
        Err(reason) => end(client, run_id, Outcome::Failed, Some(reason)).await,
    }
}

async fn end(
    client: &Client,
    run_id: &str,
    status: Outcome,
    body: Option<String>,
) -> Result<DetachedDelegationOutcome, Error> {
    let send = MessagesSend { reply_to: Some(run_id.into()), outcome: Some(status), body, ..MessagesSend::default() };
    let told = client.ask::<MessageReply>(Verb::MessagesSend, &send).await?.message;
    Ok(DetachedDelegationOutcome::new(&told.agent.unwrap_or_default(), run_id, status, told.body))
}

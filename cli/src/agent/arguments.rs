//! Arguments that several commands take.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sortroom::wire::{MessagesSend, Tier};
use sortroom::{Json, PostOffice};
use sortroom_core::history::DEFAULT_BUDGET;
use sortroom_core::inbox::label_of;
use sortroom_core::postoffice::{MAX_BODY_BYTES, MAX_SUMMARY_CHARS};

use super::files::Attach;
use crate::terminal::fill_from_input;

#[derive(Args, Default)]
pub struct Caller {
    /// Act as this agent, with the token that `token issue NAME --save` kept
    #[arg(long = "as", value_name = "NAME", global = true, display_order = 100)]
    pub agent: Option<String>,
    /// Print JSON
    #[arg(long, global = true, display_order = 101)]
    pub json: bool,
}

#[derive(Args)]
pub struct Budget {
    /// How many characters may be printed. There is always at least one message
    #[arg(long, default_value_t = DEFAULT_BUDGET, value_name = "N")]
    pub budget: usize,
}

#[derive(Args)]
pub struct Letter {
    /// The text, or - to read it from standard input. Past 2,048 characters it becomes the body
    summary: String,
    /// [default: a new thread]
    #[arg(long, value_name = "ID")]
    thread: Option<String>,
    /// Longer text, or - to read it from standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// The message that this answers, whose thread is then the default
    #[arg(long, value_name = "ID")]
    reply_to: Option<String>,
    /// How soon it should have the reader's attention [default: normal]
    #[arg(long, value_parser = one_of(Tier::ALL, Tier::word))]
    tier: Option<Tier>,
    /// A file, URL or commit that it is about. May be repeated
    #[arg(long = "ref", value_name = "REF")]
    context_refs: Option<Vec<String>>,
    /// What the answer should look like, or - to read it from standard input
    #[arg(long, value_name = "TEXT")]
    expected_output: Option<String>,
    /// Any JSON of your own
    #[arg(long, value_name = "JSON", value_parser = json)]
    meta: Option<Json>,
    /// If a request lies unread this long, you are told. 0 for never [default: 15m]
    #[arg(long, value_name = "DURATION", value_parser = milliseconds)]
    notify_after: Option<u64>,
    #[command(flatten)]
    files: Attach,
    /// Store it now and deliver it this much later. Until then, `sortroom withdraw` takes it back
    #[arg(long, value_name = "DURATION", value_parser = milliseconds)]
    delay: Option<u64>,
    /// A W3C trace context, which reaches a run's handler and its children
    #[arg(long, value_name = "CONTEXT")]
    traceparent: Option<String>,
    /// Repeating the command with this key within 24 hours sends nothing new
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
}

impl Letter {
    pub async fn read(self, subject: Option<String>, office: &PostOffice) -> Result<MessagesSend> {
        let is_piped = self.summary == "-";
        let mut send = MessagesSend {
            summary: Some(self.summary),
            subject,
            body: self.body,
            thread: self.thread,
            reply_to: self.reply_to,
            tier: self.tier,
            context_refs: self.context_refs,
            expected_output: self.expected_output,
            meta: self.meta,
            notify_after_ms: self.notify_after,
            delay_ms: self.delay,
            traceparent: self.traceparent,
            idempotency_key: self.idempotency_key,
            ..MessagesSend::default()
        };
        let texts = [&mut send.summary, &mut send.body, &mut send.subject, &mut send.expected_output];
        fill_from_input(texts, MAX_BODY_BYTES)?;
        send.attachments = Some(self.files.upload(office).await?).filter(|ids| !ids.is_empty());
        let text = send.summary.take().unwrap_or_default();
        let summary = if is_piped { text.trim_end_matches(['\r', '\n']) } else { &text };
        if summary.chars().count() <= MAX_SUMMARY_CHARS {
            return Ok(MessagesSend { summary: Some(summary.into()), ..send });
        }
        let summary = Some(label_of(&text).into());
        let body = Some(send.body.take().map_or(text.clone(), |body| format!("{text}\n\n{body}")));
        Ok(MessagesSend { summary, body, ..send })
    }
}

/// One of a wire enum's words, which help and completions then list.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    word: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().copied().map(word))
        .try_map(move |given| all.iter().copied().find(|known| word(*known) == given).ok_or("not a known word"))
}

pub fn json(text: &str) -> serde_json::Result<Json> {
    serde_json::from_str(text)
}

/// A number of seconds, or a time with its unit such as `90s` or `2h`, in milliseconds.
pub fn milliseconds(text: &str) -> Result<u64> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        Err(_) => humantime::parse_duration(text)?,
    };
    Ok(duration.as_millis().try_into()?)
}

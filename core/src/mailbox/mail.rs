//! A post-office message as an inbox entry. Of a plain server's row, only the `id` is relied on.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::delegation::delivery_of;
use crate::inbox::{Draft, Entry, InboxKind, MAX_LINE_BYTES, Shown, label_of};
use crate::json::{Json, Members, mend_surrogates, to_text};
use crate::postoffice::wire::Tier;

/// The value of `data.source` that marks an entry as one to ack.
const SOURCE: &str = "postoffice";

/// What a model needs in order to answer: each field, and its name on the body's first line.
const HEADING: [(&str, &str); 8] = [
    ("intent", "intent"),
    ("thread", "thread"),
    ("id", "message"),
    ("reply_to", "reply_to"),
    ("deadline_at", "deadline"),
    ("outcome", "outcome"),
    ("agent", "agent"),
    ("handoff", "handoff"),
];
/// The text fields in the order shown, each with its caption. The longest comes last, where a preview ends.
const TEXTS: [(&str, &str); 5] = [
    ("summary", ""),
    ("expected_output", "Expected output: "),
    ("context_refs", "Context: "),
    ("request", "Request: "),
    ("body", ""),
];
const LONG_TEXTS: [&str; 2] = ["request", "body"];
const BOOKKEEPING: [&str; 11] =
    ["from", "to", "tier", "status", "meta", "lease", "attempts", "deadline_ms", "created_at", "read_at", "acked_at"];
const MAX_SENDER_BYTES: usize = 256;

/// One message, ready to be shown in a digest or appended to an inbox.
#[derive(Clone, Debug, PartialEq)]
pub struct Mail {
    /// The message's id at the post office.
    pub id: String,
    /// `None` on the post office's own notices.
    pub from: Option<String>,
    pub tier: Tier,
    /// `Final` for a delivered or failed outcome, else `Message`.
    pub kind: InboxKind,
    pub label: String,
    /// A line that says how to answer, then every text field.
    pub body: String,
    /// An outcome that belongs in a chat, and so is for `deliver_outcomes` to settle and ack.
    pub has_delivery: bool,
    pub starts_run: bool,
    pub is_acked: bool,
    /// The row less its long text, as JSON.
    row: String,
}

impl Mail {
    /// From one row of a read, as JSON text. `None` unless it is an object whose `id` is text.
    pub fn from_row(row: &str) -> Option<Self> {
        let row = mend_surrogates(row);
        let row: Members = serde_json::from_str(&row).ok()?;
        let id = row.read::<String>("id").filter(|id| !id.is_empty())?;
        let word = |name| row.read::<String>(name).unwrap_or_default();
        let outcome = word("outcome");
        let delivery = row.read::<Json>("meta").as_ref().and_then(delivery_of);
        let from = row.read::<String>("from").filter(|from| from.len() <= MAX_SENDER_BYTES);
        let summary = [word("summary"), word("body")].into_iter().find(|text| !text.trim().is_empty());
        Some(Self {
            tier: Tier::from_word(&word("tier")).unwrap_or(Tier::Normal),
            kind: if matches!(&*outcome, "delivered" | "failed") { InboxKind::Final } else { InboxKind::Message },
            label: label_of(&summary.unwrap_or_default()).to_owned(),
            body: body_of(&row, from.is_some()),
            has_delivery: !outcome.is_empty() && delivery.is_some(),
            starts_run: word("intent") == "request" && row.read::<f64>("deadline_ms").is_some(),
            is_acked: word("status") == "acked",
            row: short_row(&row, &id),
            from,
            id,
        })
    }

    /// For a digest of mail that is in no inbox.
    pub fn shown(&self) -> Shown<'_> {
        Shown {
            from: self.from.as_deref().map(Cow::Borrowed),
            kind: Cow::Borrowed(self.kind.word()),
            label: Cow::Borrowed(&self.label),
            reference: None,
            body: Some(Cow::Borrowed(&self.body)),
        }
    }

    /// The entry to append, with the row in `data.message`.
    pub fn draft(&self) -> Draft {
        #[derive(Serialize)]
        struct Data<'a> {
            body: &'a str,
            source: &'a str,
            message: Option<&'a RawValue>,
        }
        let data = Data { body: &self.body, source: SOURCE, message: serde_json::from_str(&self.row).ok() };
        Draft {
            from: self.from.clone(),
            tier: self.tier,
            label: Some(self.label.clone()),
            data: Json::new(&data).ok(),
            ..Draft::empty(self.kind)
        }
    }
}

/// The id at the post office, if the entry was made by [`Mail::draft`].
pub(super) fn message_id_of(entry: &Entry) -> Option<String> {
    row_of(entry)?.read("id")
}

/// The same, if it tells of a run's outcome.
pub(super) fn outcome_id_of(entry: &Entry) -> Option<String> {
    row_of(entry).filter(|row| row.get("outcome").is_some())?.read("id")
}

fn row_of(entry: &Entry) -> Option<Members<'_>> {
    let data: Members = entry.data.as_ref()?.parse().ok()?;
    data.read::<&str>("source").filter(|source| *source == SOURCE)?;
    data.read("message")
}

fn body_of(row: &Members, has_sender: bool) -> String {
    let heading = HEADING.iter().filter_map(|(field, name)| Some(format!("{name}={}", text_of(row.get(field)?)?)));
    let mut body = on_one_line(&heading.collect::<Vec<_>>().join(" "));
    // These come before any text, which a preview may cut short.
    let attachments = attachment_lines(row);
    body.extend(attachments.as_deref());
    for (field, caption) in TEXTS {
        if let Some(text) = row.get(field).and_then(text_of) {
            body.extend(["\n", caption, &text]);
        }
    }
    // A plain server may put its text under any name, so nothing unknown is left out.
    for (field, value) in &row.0 {
        let is_named = |fields: &[(&str, &str)]| fields.iter().any(|(known, _)| known == field);
        let is_shown_elsewhere = BOOKKEEPING.contains(&&**field) && (field != "from" || has_sender)
            || field == "attachments" && attachments.is_some();
        if !(is_named(&HEADING) || is_named(&TEXTS) || is_shown_elsewhere)
            && let Some(text) = text_of(value)
        {
            let _ = write!(body, "\n{field}: {text}");
        }
    }
    body
}

/// `None` if the field has some other shape.
fn attachment_lines(row: &Members) -> Option<String> {
    let mut lines = String::new();
    for file in row.read::<Vec<&RawValue>>("attachments")? {
        let file: Members = serde_json::from_str(file.get()).ok()?;
        let (name, size, id) = (file.read::<String>("name")?, file.read::<u64>("size")?, file.read::<String>("id")?);
        lines.extend(["\n", &attachment_line(&name, size, &id)]);
    }
    Some(lines)
}

/// The name is quoted, so that it cannot pass for a line of its own.
pub fn attachment_line(name: &str, size: u64, id: &str) -> String {
    on_one_line(&format!("Attachment: {} ({size} bytes) id={id}", to_text(name)))
}

fn on_one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() || c.is_whitespace(), " ")
}

/// Text as it is, a list of texts with commas between, and anything else as JSON. `None` if it says nothing.
fn text_of(value: &RawValue) -> Option<String> {
    let json = value.get();
    let text = serde_json::from_str::<Option<String>>(json)
        .map(Option::unwrap_or_default)
        .or_else(|_| serde_json::from_str::<Vec<String>>(json).map(|items| items.join(", ")))
        .unwrap_or_else(|_| json.to_owned());
    (!text.trim().is_empty()).then_some(text)
}

/// Whatever else would keep the entry from fitting a line goes too. The body has it.
fn short_row(row: &Members, id: &str) -> String {
    let mut short = format!("{{\"id\":{}", to_text(id));
    for (field, value) in &row.0 {
        let fits = short.len() + field.len() + value.get().len() < MAX_LINE_BYTES / 4;
        if field != "id" && !LONG_TEXTS.contains(&&**field) && fits {
            short.extend([",", &to_text(field), ":", value.get()]);
        }
    }
    short + "}"
}

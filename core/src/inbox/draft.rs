//! From what a sender gives to the line that is stored.

use std::borrow::Cow;
use std::time::{Duration, UNIX_EPOCH};

use serde::Serialize;
use serde_json::value::RawValue;

use super::clip::label_of;
use super::line::{Line, MARK};
use super::{Entry, Error, InboxKind, MAX_BODY_BYTES, MAX_LINE_BYTES, Mint, Result, clip_body};
use crate::json::{Json, Members, mend_surrogates, to_text};
use crate::postoffice::wire::Tier;

/// The same key to a JSON parser, but not the start of an entry to a reader that is recovering from damage.
const NESTED_MARK: &str = r#"{"\u0065ntry_id":"#;
/// Fields that are never copied from the input as they stand.
const OWN_FIELDS: [&str; 10] =
    ["entry_id", "operation_id", "ts", "from", "tier", "kind", "label", "ref", "data", "ends_wait"];

/// An entry that has no id or time yet.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Draft {
    /// `None` for the system.
    pub from: Option<String>,
    pub tier: Tier,
    pub kind: InboxKind,
    /// By default, the start of the body.
    pub label: Option<String>,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// An object. Its `body`, if that is text, is what the digest shows.
    pub data: Option<Json>,
    /// By default, a new id.
    pub operation_id: Option<String>,
}

impl Draft {
    /// A message of tier `normal`.
    pub fn message(from: &str, body: &str) -> Self {
        let data = Json::new(&serde_json::json!({ "body": body })).ok();
        Self { from: Some(from.into()), data, ..Self::empty(InboxKind::Message) }
    }

    /// From the system, of tier `normal`, with nothing in it.
    pub fn empty(kind: InboxKind) -> Self {
        Self { from: None, tier: Tier::Normal, kind, label: None, reference: None, data: None, operation_id: None }
    }
}

/// Gives a draft its id and time, and stores nothing.
pub fn finalize(mint: &dyn Mint, draft: &Draft) -> Result<Entry> {
    entry_of(&Stamped::new(mint, &mend_surrogates(&to_text(draft)))?.line())
}

pub(super) fn new_id(mint: &dyn Mint) -> String {
    let id = uuid::Builder::from_random_bytes(mint.random().to_le_bytes()).into_uuid();
    id.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()).to_owned()
}

pub(super) fn timestamp(mint: &dyn Mint) -> String {
    const END_OF_9999: u64 = 253_402_300_799_999;
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(mint.now_ms().min(END_OF_9999))).to_string()
}

pub(super) fn entry_of(line: &str) -> Result<Entry> {
    checked(line).map(|line| Entry::from_line(&line))
}

/// Nothing is written that a reader would call damage.
pub(super) fn checked(line: &str) -> Result<Line<'_>> {
    if line.len() > MAX_LINE_BYTES {
        return Err(refused("it is longer than 1 MiB. Put long text in `data.body`, which is spilled to a file"));
    }
    Line::parse(line.as_bytes()).map_err(|flaw| refused(flaw.reason))
}

fn refused(reason: &str) -> Error {
    Error::invalid(format!("The entry is refused: {reason}."))
}

/// A checked input with its id and time. Values are JSON text, so that whatever the sender wrote survives.
pub(super) struct Stamped<'a> {
    pub id: String,
    fields: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    data: Members<'a>,
    body: Option<String>,
}

impl<'a> Stamped<'a> {
    /// `input` is a JSON object with no lone surrogates.
    pub fn new(mint: &dyn Mint, input: &'a str) -> Result<Self> {
        let input: Members = serde_json::from_str(input).map_err(|_| refused("it is not an object"))?;
        let given = |name: &str| input.get(name).map(RawValue::get).filter(|value| *value != "null");
        let text = |name: &str| match given(name) {
            Some(value) if !value.starts_with('"') => Err(refused(&format!("`{name}` is not text"))),
            value => Ok(value.map(Cow::Borrowed)),
        };
        let word = |name: &str, words: &str, is_known: fn(&str) -> bool| match given(name) {
            Some(value) if is_known(value.trim_matches('"')) => Ok(Cow::Borrowed(value)),
            _ => Err(refused(&format!("`{name}` must be {words}"))),
        };
        let data: Members =
            serde_json::from_str(given("data").unwrap_or("{}")).map_err(|_| refused("`data` is not an object"))?;
        let body: Option<String> = data.read("body");
        if body.as_ref().is_some_and(|body| body.len() > MAX_BODY_BYTES) {
            return Err(refused("its body is longer than 16 MiB"));
        }
        let quoted = |plain: &str| Cow::Owned(["\"", plain, "\""].concat());
        let label = || to_text(label_of(body.as_deref().unwrap_or_default())).into();
        let known = [
            ("operation_id", Some(text("operation_id")?.unwrap_or_else(|| quoted(&new_id(mint))))),
            ("ts", Some(quoted(&timestamp(mint)))),
            ("from", Some(text("from")?.unwrap_or("null".into()))),
            ("tier", Some(word("tier", "critical, urgent, normal or deferred", |w| Tier::from_word(w).is_some())?)),
            (
                "kind",
                Some(word("kind", "update, urgent, final, message or completed", |w| {
                    InboxKind::from_word(w).is_some()
                })?),
            ),
            ("label", Some(text("label")?.unwrap_or_else(label))),
            ("ref", text("ref")?),
            ("data", given("data").map(Cow::Borrowed)),
        ];
        let mut fields: Vec<_> = known.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
        let unknown = input.0.iter().filter(|(name, _)| !OWN_FIELDS.contains(&&**name));
        fields.extend(unknown.map(|(name, value)| (name.clone(), value.get().into())));
        Ok(Self { id: new_id(mint), fields, data, body })
    }

    /// Sets a field to JSON text, and gives what it held before.
    pub fn set(&mut self, name: &'static str, value: String) -> Option<Cow<'a, str>> {
        if let Some((_, held)) = self.fields.iter_mut().rfind(|(key, _)| key == name) {
            return Some(std::mem::replace(held, value.into()));
        }
        self.fields.push((name.into(), value.into()));
        None
    }

    /// If the body is too long to stay inline, leaves a preview in its place and gives it.
    pub fn take_long_body(&mut self) -> Option<String> {
        let body = self.body.take()?;
        let clip = clip_body(&body);
        // White space at the end does not make a body long, but enough of it would not fit a line.
        if !clip.clipped && body.len() < MAX_LINE_BYTES / 8 {
            return None;
        }
        let preview = to_text(clip.text);
        let members =
            self.data.0.iter().map(|(name, value)| {
                format!("{}:{}", to_text(name), if name == "body" { &preview } else { value.get() })
            });
        let data = format!("{{{}}}", members.collect::<Vec<_>>().join(","));
        self.set("data", data);
        if let Some(reference) = self.set("ref", "null".into()) {
            self.set("original_ref", reference.into_owned());
        }
        Some(body)
    }

    pub fn line(&self) -> String {
        let mut line = String::with_capacity(512);
        line.extend([MARK, "\"", &self.id, "\""]);
        for (name, value) in &self.fields {
            if OWN_FIELDS.contains(&&**name) {
                line.extend([",\"", name, "\":"]);
            } else {
                line.extend([",", &to_text(name), ":"]);
            }
            if value.starts_with(['{', '[']) && (value.contains(MARK) || value.contains(['\n', '\r'])) {
                // A raw line break in JSON can only be white space between tokens.
                line += &value.replace(['\n', '\r'], "").replace(MARK, NESTED_MARK);
            } else {
                line += value;
            }
        }
        line + "}"
    }
}

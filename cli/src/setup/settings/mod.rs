//! Edits of other programs' settings, which leave all else in a file as its owner wrote it.

mod file;
mod json;
mod ledger;
mod toml;

use std::path::Path;

use anyhow::Result;
pub use file::read;
pub use ledger::Ledger;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use toml::trusted_hooks;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Change {
    Json(Vec<Entry>),
    /// Codex's table `mcp_servers.sortroom`.
    Toml(Value),
    /// A `key=value` line, unless the file sets that key.
    Line(String),
    /// The file is ours.
    Whole(String),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub keys: Vec<String>,
    pub value: Value,
    /// The keys lead to a list, and the value is one of its items.
    is_item: bool,
}

impl Entry {
    pub fn set(keys: &[&str], value: Value) -> Self {
        Self { keys: keys.iter().map(|key| (*key).into()).collect(), value, is_item: false }
    }

    pub fn add(keys: &[&str], value: Value) -> Self {
        Self { is_item: true, ..Self::set(keys, value) }
    }
}

impl Change {
    /// The very same text, if it has the change already.
    pub fn apply(&self, text: &str) -> Result<String> {
        in_its_style(text, |text| match self {
            Self::Json(entries) => json::apply(text, entries),
            Self::Toml(server) => toml::apply(text, server),
            Self::Line(ours) => Ok(with_line(text, ours)),
            Self::Whole(ours) => Ok(ours.clone()),
        })
    }

    pub fn is_in(&self, text: &str) -> Result<bool> {
        Ok(self.apply(text)? == text)
    }

    /// Takes the change out of `text`, which has perhaps been edited since it was `before`. `None` is no file.
    fn undo(&self, text: &str, before: Option<&str>) -> Result<Option<String>> {
        if self.apply(before.unwrap_or_default())? == text {
            return Ok(before.map(Into::into));
        }
        let earlier = plain(before.unwrap_or_default());
        let rest = in_its_style(text, |text| match self {
            Self::Json(entries) => json::undo(text, entries, &earlier),
            Self::Toml(_) => toml::undo(text, &earlier),
            Self::Line(ours) => Ok(text.split_inclusive('\n').filter(|line| line.trim() != ours).collect()),
            Self::Whole(_) => Ok(earlier.clone()),
        })?;
        let is_bare = rest.chars().all(|character| character.is_whitespace() || "{}".contains(character));
        Ok(Some(rest).filter(|_| before.is_some() || !is_bare))
    }
}

fn with_line(text: &str, ours: &str) -> String {
    let key = |line: &str| line.split_once('=').map(|(key, _)| key.trim().to_owned());
    match text.lines().any(|line| key(line) == key(ours)) {
        true => text.into(),
        false => format!("{ours}\n{text}"),
    }
}

/// What a JSON file says, or null if it cannot be read.
pub fn peek(path: &Path) -> Value {
    read(path).ok().flatten().and_then(|text| json::value(&plain(&text)).ok()).unwrap_or_default()
}

const BOM: &str = "\u{feff}";

fn uses_crlf(text: &str) -> bool {
    text.contains("\r\n") && text.matches('\n').count() == text.matches("\r\n").count()
}

fn plain(text: &str) -> String {
    let text = text.strip_prefix(BOM).unwrap_or(text);
    if uses_crlf(text) { text.replace("\r\n", "\n") } else { text.into() }
}

/// Keeps the text's byte-order mark and line ends.
fn in_its_style(text: &str, edit: impl FnOnce(&str) -> Result<String>) -> Result<String> {
    let edited = edit(&plain(text))?;
    let mark = if text.starts_with(BOM) { BOM } else { "" };
    Ok(mark.to_owned() + &if uses_crlf(text) { edited.replace('\n', "\r\n") } else { edited })
}

//! Codex's `config.toml`.

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

const SERVERS: &str = "mcp_servers";
const OURS: &str = "sortroom";

fn parse(text: &str) -> Result<DocumentMut> {
    // The parser's own report quotes the line, which may hold a key.
    text.parse().map_err(|error: toml_edit::TomlError| {
        let line = text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count();
        anyhow!("{} on line {}", error.message().trim(), line + 1)
    })
}

fn ours(document: &DocumentMut) -> Option<&Item> {
    document.get(SERVERS)?.get(OURS)
}

/// `server` holds texts and lists of them.
pub fn apply(text: &str, server: &Value) -> Result<String> {
    let mut document = parse(text)?;
    let fields = || server.as_object().into_iter().flatten();
    let has = |(key, value): (&String, &Value)| {
        let Some(item) = ours(&document).and_then(|table| table.get(key)) else { return false };
        let texts = item.as_array().map(|items| items.iter().map(|item| item.as_str()).collect::<Value>());
        texts.unwrap_or_else(|| item.as_str().into()) == *value
    };
    if fields().all(has) {
        return Ok(text.into());
    }
    let field = |value: &Value| match value.as_array() {
        Some(items) => toml_edit::Value::from_iter(items.iter().filter_map(Value::as_str)),
        None => value.as_str().unwrap_or_default().into(),
    };
    put(&mut document, Item::Table(fields().map(|(key, value)| (key.as_str(), field(value))).collect()))?;
    Ok(document.to_string())
}

fn put(document: &mut DocumentMut, mut server: Item) -> Result<()> {
    // A table's place, and the comments above it, are the owner's.
    if let (Some(Item::Table(old)), Item::Table(new)) = (ours(document), &mut server) {
        *new.decor_mut() = old.decor().clone();
        new.set_position(old.position());
    }
    let mut unnamed = Table::new();
    unnamed.set_implicit(true);
    let servers = document.entry(SERVERS).or_insert(Item::Table(unnamed));
    if servers.is_inline_table() {
        server.make_value();
    }
    servers.as_table_like_mut().with_context(|| format!("its `{SERVERS}` is not a table"))?.insert(OURS, server);
    Ok(())
}

pub fn undo(text: &str, before: &str) -> Result<String> {
    let mut document = parse(text)?;
    if let Some(server) = ours(&parse(before)?) {
        put(&mut document, server.clone())?;
    } else if let Some(servers) = document.get_mut(SERVERS).and_then(Item::as_table_like_mut) {
        servers.remove(OURS);
    }
    Ok(document.to_string())
}

/// The keys under which Codex notes the hooks that its user has trusted, and not turned off.
pub fn trusted_hooks(text: &str) -> Vec<String> {
    let document = parse(text).unwrap_or_default();
    let states = document.get("hooks").and_then(|hooks| hooks.get("state")?.as_table_like());
    let is_on = |state: &Item| {
        state.get("trusted_hash").is_some() && state.get("enabled").and_then(Item::as_bool) != Some(false)
    };
    states
        .iter()
        .flat_map(|states| states.iter())
        .filter(|(_, state)| is_on(state))
        .map(|(key, _)| key.into())
        .collect()
}

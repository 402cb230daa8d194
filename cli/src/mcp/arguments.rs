//! Arguments as models write them. What has one possible meaning is given its type, and the rest is refused.

use rmcp::model::JsonObject;
use serde::de::DeserializeOwned;
use serde_json::{Number, Value};
use sortroom::Error;

/// What clients add to every call for their own use. Gemini CLI orders its calls by this one.
const CLIENT_FIELDS: [&str; 1] = ["wait_for_previous"];
/// Names that models try, each with the real names that it may stand for.
const SYNONYMS: [(&[&str], &[&str]); 5] = [
    (&["text", "message", "content", "task", "answer", "result", "reason"], &["text", "summary"]),
    (&["message", "messageid", "inreplyto"], &["reply_to", "ids", "id"]),
    (&["recipient", "recipients", "agent"], &["to"]),
    (&["priority"], &["tier"]),
    (&["file", "files", "path", "paths"], &["attachments"]),
];

pub fn parse<T: DeserializeOwned>(tool: &str, schema: &JsonObject, given: JsonObject) -> Result<T, Error> {
    let fields = schema["properties"].as_object().expect("a flat schema has properties");
    let wrong = |cause: String| Error::rejected(format!("The arguments are wrong: {cause:.500}."));
    let mut arguments = JsonObject::new();
    for (name, value) in given {
        if CLIENT_FIELDS.contains(&name.as_str()) || is_unset(&value) {
            continue;
        }
        let schema = fields.get(&name).ok_or_else(|| wrong(unknown(&name, fields)))?;
        let typed = if (tool, name.as_str()) == ("send", "to") { recipients(&value) } else { typed(&value, schema) };
        let mistyped = || format!("{name}: invalid type: {:.60}, expected {}", value.to_string(), wanted(schema));
        let typed = typed.ok_or_else(|| wrong(mistyped()))?;
        arguments.insert(name, typed);
    }
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|cause| wrong(cause.to_string()))
}

/// Models often fill an optional field with something empty in place of leaving it out.
fn is_unset(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

fn typed(value: &Value, schema: &Value) -> Option<Value> {
    match schema["type"].as_str()? {
        "array" => Some(words(value)?.iter().flat_map(|ids| ids.split_whitespace()).collect()),
        "boolean" => text(value)?.trim().to_ascii_lowercase().parse::<bool>().ok().map(Value::from),
        "number" => Number::from_f64(number(value)?).map(Value::from),
        "integer" => number(value).filter(|n| *n >= 0.0 && n.fract() == 0.0).map(|n| Value::from(n as u64)),
        _ if schema.get("enum").is_some() => Some(text(value)?.trim().to_ascii_lowercase().into()),
        _ => text(value).map(Value::from),
    }
}

fn wanted(schema: &Value) -> &'static str {
    match schema["type"].as_str() {
        Some("array") => "a list of strings",
        Some("boolean") => "a boolean, true or false",
        Some("number") => "a number",
        Some("integer") => "an integer, 0 or more",
        _ => "a string",
    }
}

/// A fraction is not taken for text, since 1.10 has become 1.1 by now.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) => Some(value.to_string()),
        Value::Number(number) if !number.is_f64() => Some(number.to_string()),
        Value::Array(items) if items.len() == 1 => text(&items[0]),
        _ => None,
    }
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// Ids or names: a list, a list's JSON, or one text with commas between.
fn words(value: &Value) -> Option<Vec<String>> {
    if let Value::Array(items) = value {
        return items.iter().map(text).collect();
    }
    let text = text(value)?;
    let split = || text.split(',').map(str::trim).filter(|word| !word.is_empty()).map(Into::into).collect();
    Some(serde_json::from_str(&text).unwrap_or_else(|_| split()))
}

/// The schema cannot offer both a text and a list, and stay flat.
fn recipients(value: &Value) -> Option<Value> {
    Some(words(value)?.join(",").into())
}

fn unknown(name: &str, fields: &JsonObject) -> String {
    let all: Vec<_> = fields.keys().map(|field| format!("`{field}`")).collect();
    match nearest(name, fields) {
        Some(meant) => format!("unknown field `{name:.60}`; the nearest is `{meant}`. It takes {}", all.join(", ")),
        None => format!("unknown field `{name:.60}`; this tool takes none"),
    }
}

fn nearest<'a>(name: &str, fields: &'a JsonObject) -> Option<&'a str> {
    let letters = |name: &str| format!("{name:.60}").to_lowercase().replace(['_', '-'], "");
    let said = letters(name);
    let meant = SYNONYMS.iter().filter(|(tried, _)| tried.contains(&said.as_str())).flat_map(|(_, meant)| meant.iter());
    let likeness = |field: &str| {
        let field = letters(field);
        let overlaps = field.contains(&said) || said.ends_with(&field) || (field.len() > 2 && said.contains(&field));
        (overlaps, (strsim::jaro_winkler(&said, &field) * 1000.0) as u32)
    };
    let synonym = meant.copied().find(|field| fields.contains_key(*field));
    synonym.or_else(|| fields.keys().map(String::as_str).max_by_key(|field| likeness(field)))
}

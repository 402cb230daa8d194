//! The text of a message: all that its sender wrote, and none of the JSON around it.

use serde::Deserialize;
use serde_json::Value;
use sortroom_core::json::Json;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    summary: Option<String>,
    request: Option<String>,
    expected_output: Option<String>,
    context_refs: Vec<String>,
    attachments: Vec<Named>,
    meta: Option<Json>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

/// In the order in which a snippet is looked for. `body` is a JSON string.
pub fn texts_of(doc: &str, body: Option<&str>) -> Vec<String> {
    let Written { summary, request, expected_output, context_refs, attachments, meta } =
        serde_json::from_str(doc).unwrap_or_default();
    let body = body.and_then(|json| serde_json::from_str(json).ok());
    let mut texts: Vec<String> = [summary, body, request, expected_output].into_iter().flatten().collect();
    texts.extend(context_refs.into_iter().chain(attachments.into_iter().map(|file| file.name)));
    add_strings(meta.and_then(|meta| meta.parse().ok()).unwrap_or_default(), &mut texts);
    texts
}

fn add_strings(value: Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.into_iter().for_each(|item| add_strings(item, texts)),
        Value::Object(members) => members.into_iter().for_each(|(_, item)| add_strings(item, texts)),
        _ => {}
    }
}

//! JSON settings, which may have comments and trailing commas.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::Entry;

/// Anything looser is a mistake that the owner should see, and that the file's program would not read.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// JavaScript writes half of an emoji, as in a text that it has cut short, with an escape that the parser refuses. So
/// while the file is parsed, this character, which Unicode keeps for such uses, stands for such an escape's start.
const HALF: &str = "\u{fdd0}";

fn parse(text: &str) -> Result<CstRootNode> {
    let text = text.replace(HALF, r"\ufdd0");
    let hide = |piece: &str| {
        let replace = |piece: String, digit| piece.replace(&format!(r"\ud{digit}"), &format!("{HALF}{digit}"));
        "89abcdef".chars().fold(piece.into(), replace)
    };
    Ok(CstRootNode::parse(&text.split(r"\\").map(hide).collect::<Vec<_>>().join(r"\\"), &DIALECT)?)
}

fn print(root: &CstRootNode) -> String {
    root.to_string().replace(HALF, r"\ud")
}

pub fn value(text: &str) -> Result<Value> {
    Ok(parse(text)?.to_serde_value().unwrap_or_default())
}

pub fn apply(text: &str, entries: &[Entry]) -> Result<String> {
    let root = parse(text)?;
    let top = root.object_value_or_create().context("it is not a JSON object")?;
    for Entry { keys, value, is_item } in entries {
        let Some((last, parents)) = keys.split_last() else { continue };
        let mut object = top.clone();
        for key in parents {
            let property = property(&object, key).unwrap_or_else(|| object.append(key, CstInputValue::Object(vec![])));
            object = property.object_value().with_context(|| format!("its `{key}` is not an object"))?;
        }
        match (property(&object, last), is_item) {
            (None, false) => drop(object.append(last, input(value))),
            (None, true) => drop(object.append(last, CstInputValue::Array(vec![input(value)]))),
            (Some(property), false) if property.value().is_some_and(|node| is(&node, value)) => {}
            (Some(property), false) => property.set_value(input(value)),
            (Some(property), true) => {
                let list = property.array_value().with_context(|| format!("its `{last}` is not a list"))?;
                if !list.elements().iter().any(|item| is(item, value)) {
                    list.append(input(value));
                }
            }
        }
    }
    Ok(print(&root))
}

pub fn undo(text: &str, entries: &[Entry], before: &str) -> Result<String> {
    let (root, before) = (parse(text)?, value(before)?);
    if let Some(top) = root.object_value() {
        entries.iter().for_each(|entry| take_out(&top, &entry.keys, entry, Some(&before)));
    }
    Ok(print(&root))
}

/// Also removes the objects and lists that were made to hold the entry, if they hold nothing else.
fn take_out(object: &CstObject, keys: &[String], entry: &Entry, before: Option<&Value>) {
    let Some((key, rest)) = keys.split_first() else { return };
    let Some(property) = property(object, key) else { return };
    let before = before.and_then(|before| before.get(key));
    if let Some(inner) = property.object_value().filter(|_| !rest.is_empty()) {
        take_out(&inner, rest, entry, before);
    } else if !rest.is_empty() {
        return;
    } else if !entry.is_item {
        return match before {
            Some(before) => property.set_value(input(before)),
            None => property.remove(),
        };
    } else if !before.and_then(Value::as_array).is_some_and(|items| items.contains(&entry.value)) {
        let items = property.array_value().map(|list| list.elements()).unwrap_or_default();
        items.into_iter().filter(|item| is(item, &entry.value)).for_each(CstNode::remove);
    }
    let is_blank = |node: &CstNode| node.is_token() || node.is_whitespace() || node.is_newline();
    let is_empty = |node: CstNode| matches!(node, CstNode::Container(_)) && node.children().iter().all(is_blank);
    if before.is_none() && property.value().is_some_and(is_empty) {
        property.remove();
    }
}

/// Of two with one name, a program reads the last.
fn property(object: &CstObject, key: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|property| property.decoded_name().as_deref() == Some(key))
}

fn is(node: &CstNode, value: &Value) -> bool {
    node.to_serde_value().as_ref() == Some(value)
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

//! Definitions as Python typed dicts, for 3.10 and later with no other package.

use crate::shape::{Body, Definition, Field, Shape};

const HEADER: &str = r#""""What the post office takes and gives. Generated from the Rust types by `./dev types`."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias, TypedDict
"#;

pub fn module(definitions: &[Definition]) -> String {
    let mut aliases = String::new();
    let mut records = String::new();
    // Python raises errors, and has no dict for them.
    for definition in definitions.iter().filter(|definition| definition.name != "Error") {
        match &definition.body {
            Body::Alias(shape) => aliases += &format!("{}: TypeAlias = {}\n", definition.name, written(shape)),
            Body::Record(fields) => records += &record(definition, fields),
        }
    }
    format!("{HEADER}\n{aliases}{records}")
}

/// Required keys go in a base written as a call, which allows the key `from`. Inputs are keyword arguments, so there
/// it is `from_`, and `view` is left to the overloads that choose the reply's type.
fn record(Definition { name, doc, is_input, .. }: &Definition, fields: &[Field]) -> String {
    let (required, optional): (Vec<_>, Vec<_>) = fields.iter().partition(|field| field.required);
    let mut out = String::from("\n\n");
    let mut base = String::from("TypedDict");
    if !required.is_empty() {
        base = format!("_{name}");
        out += &format!("{base} = TypedDict(\"{base}\", {{\n");
        for field in required {
            out += &format!("{}    \"{}\": {:?},\n", comment(field), field.name, written(&field.shape));
        }
        out += "})\n\n\n";
    }
    let doc = doc.clone().unwrap_or_else(|| format!("The keys of `{name}`."));
    out += &format!("class {name}({base}, total=False):\n    \"\"\"{doc}\"\"\"\n");
    for field in optional.into_iter().filter(|field| !(*is_input && field.name == "view")) {
        let key = if field.name == "from" {
            "from_".into()
        } else if *is_input {
            snake_case(&field.name)
        } else {
            field.name.clone()
        };
        out += &format!("{}    {key}: {}\n", comment(field), written(&field.shape));
    }
    out
}

fn snake_case(name: &str) -> String {
    name.chars()
        .map(|c| if c.is_ascii_uppercase() { format!("_{}", c.to_ascii_lowercase()) } else { c.into() })
        .collect()
}

fn comment(field: &Field) -> String {
    field.doc.as_ref().map(|doc| format!("    #: {doc}\n")).unwrap_or_default()
}

fn written(shape: &Shape) -> String {
    match shape {
        Shape::Any => "Any".into(),
        Shape::Null => "None".into(),
        Shape::Boolean => "bool".into(),
        Shape::Integer => "int".into(),
        Shape::Text => "str".into(),
        Shape::Word(word) if word == "true" => "Literal[True]".into(),
        Shape::Word(word) => format!("Literal[{word}]"),
        Shape::Named(name) => name.clone(),
        Shape::List(item) => format!("list[{}]", written(item)),
        Shape::Map => "dict[str, Any]".into(),
        Shape::Union(options) => {
            let words =
                options.iter().map(|option| if let Shape::Word(word) = option { Some(word.as_str()) } else { None });
            match words.collect::<Option<Vec<_>>>() {
                Some(words) => format!("Literal[{}]", words.join(", ")),
                None => options.iter().map(written).collect::<Vec<_>>().join(" | "),
            }
        }
    }
}

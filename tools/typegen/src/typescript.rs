//! Definitions as TypeScript.

use crate::shape::{Body, Definition, Shape};

pub fn module(definitions: &[Definition]) -> String {
    let mut out = String::from("// Generated from the Rust types by `./dev types`.\n");
    for Definition { name, doc, body, is_input } in definitions {
        // `Error` would hide the built-in one.
        let name = if name == "Error" { "ErrorFields" } else { name };
        out += &format!("\n{}", comment("", doc));
        match body {
            Body::Alias(shape) => out += &format!("export type {name} = {};\n", written(shape)),
            Body::Record(fields) => {
                out += &format!("export type {name} = {{\n");
                for field in fields {
                    let mark = if field.required { "" } else { "?" };
                    let unset = if *is_input && !field.required { " | undefined" } else { "" };
                    out += &format!(
                        "{}  {}{mark}: {}{unset};\n",
                        comment("  ", &field.doc),
                        field.name,
                        written(&field.shape)
                    );
                }
                out += "};\n";
            }
        }
    }
    out
}

fn comment(indent: &str, doc: &Option<String>) -> String {
    doc.as_ref().map(|doc| format!("{indent}/** {doc} */\n")).unwrap_or_default()
}

fn written(shape: &Shape) -> String {
    match shape {
        Shape::Any => "unknown".into(),
        Shape::Null => "null".into(),
        Shape::Boolean => "boolean".into(),
        Shape::Integer => "number".into(),
        Shape::Text => "string".into(),
        Shape::Word(text) | Shape::Named(text) => text.clone(),
        Shape::List(item) => format!("Array<{}>", written(item)),
        Shape::Map => "Record<string, unknown>".into(),
        Shape::Union(options) => options.iter().map(written).collect::<Vec<_>>().join(" | "),
    }
}

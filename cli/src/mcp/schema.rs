//! Input schemas in the small part of JSON Schema that every MCP client accepts.

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

/// An optional field is one that is not required. Nothing is said about null, which would take a list of types.
pub fn flat<Arguments: JsonSchema>() -> JsonObject {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(simplify)).into_generator();
    let mut schema = std::mem::take(generator.into_root_schema_for::<Arguments>().ensure_object());
    schema.retain(|keyword, _| ["type", "properties", "required"].contains(&keyword.as_str()));
    schema.entry("properties").or_insert(json!({}));
    schema
}

fn simplify(schema: &mut schemars::Schema) {
    schema.remove("format");
    schema.remove("minimum");
    if let Some(Value::Array(words)) = schema.get_mut("enum") {
        words.retain(|word| !word.is_null());
        // It is the wire type's, and says less than the words do.
        schema.remove("description");
    }
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null")
    {
        schema.insert("type".into(), only.clone());
    }
}

//! The few kinds of JSON Schema that the wire types produce.

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

pub enum Shape {
    Any,
    Null,
    Boolean,
    Integer,
    Text,
    Word(String),
    Named(String),
    List(Box<Shape>),
    Map,
    Union(Vec<Shape>),
}

pub struct Field {
    pub name: String,
    pub doc: Option<String>,
    pub shape: Shape,
    pub required: bool,
}

pub enum Body {
    Alias(Shape),
    Record(Vec<Field>),
}

pub struct Definition {
    pub name: String,
    pub doc: Option<String>,
    pub body: Body,
    /// Callers write it, so an optional field may also be null.
    pub is_input: bool,
}

pub fn read(inputs: &Map<String, Value>, outputs: &Map<String, Value>) -> Result<Vec<Definition>> {
    let only_inputs = inputs.iter().filter(|(name, _)| !outputs.contains_key(*name)).map(|entry| (entry, true));
    let all = only_inputs.chain(outputs.iter().map(|entry| (entry, false)));
    all.map(|((name, schema), is_input)| definition(name, schema, is_input).with_context(|| name.clone())).collect()
}

fn definition(name: &str, schema: &Value, is_input: bool) -> Result<Definition> {
    let field = |(name, property): (&String, &Value)| {
        let required = schema["required"].as_array().is_some_and(|names| names.iter().any(|listed| listed == name));
        let mut shape = shape(property)?;
        if let Shape::Union(options) = &mut shape
            && !(required || is_input || property["x-nullable"] == true)
        {
            options.retain(|option| !matches!(option, Shape::Null));
        }
        Ok(Field { name: name.clone(), doc: doc(property), shape, required })
    };
    let body = match schema["properties"].as_object() {
        Some(properties) => Body::Record(properties.iter().map(field).collect::<Result<_>>()?),
        None => Body::Alias(shape(schema)?),
    };
    Ok(Definition { name: name.to_owned(), doc: doc(schema), body, is_input })
}

fn doc(schema: &Value) -> Option<String> {
    schema["description"].as_str().map(|text| text.replace('\n', " "))
}

fn shape(schema: &Value) -> Result<Shape> {
    let of_type = |kind: &Value| {
        Ok(match kind.as_str() {
            None => Shape::Any,
            Some("null") => Shape::Null,
            Some("boolean") => Shape::Boolean,
            Some("integer") => Shape::Integer,
            Some("string") => Shape::Text,
            Some("array") => Shape::List(Box::new(shape(&schema["items"])?)),
            Some("object") => Shape::Map,
            Some(other) => bail!("no mapping for the type {other}"),
        })
    };
    if let Some(reference) = schema["$ref"].as_str() {
        Ok(Shape::Named(reference.trim_start_matches("#/$defs/").to_owned()))
    } else if let Some(words) = schema["enum"].as_array() {
        Ok(Shape::Union(words.iter().map(|word| Shape::Word(word.to_string())).collect()))
    } else if let Some(word) = schema.get("const") {
        Ok(Shape::Word(word.to_string()))
    } else if let Some(options) = schema["anyOf"].as_array() {
        options.iter().map(shape).collect::<Result<_>>().map(Shape::Union)
    } else if let Some(kinds) = schema["type"].as_array() {
        kinds.iter().map(of_type).collect::<Result<_>>().map(Shape::Union)
    } else {
        of_type(&schema["type"])
    }
}

//! The parts of a message or an artifact.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::Version;
use super::json::{Metadata, object, or_default};

/// In 0.3 data must be an object, so the SDKs wrap any other value and mark the part with this.
const WRAPPED: &str = "data_part_compat";

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "AnyPart")]
pub struct Part {
    pub content: Content,
    pub labels: Labels,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Text(String),
    Data(Value),
    Raw(Vec<u8>),
    Url(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Labels {
    #[serde(alias = "name", deserialize_with = "or_default", skip_serializing_if = "String::is_empty")]
    pub filename: String,
    #[serde(alias = "media_type", alias = "mimeType", alias = "mime_type")]
    #[serde(deserialize_with = "or_default", skip_serializing_if = "String::is_empty")]
    pub media_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Metadata,
}

/// A part in either version, or the `file` within one of 0.3.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "a part")]
struct AnyPart {
    text: Option<String>,
    #[serde(deserialize_with = "even_null")]
    data: Option<Value>,
    #[serde(alias = "bytes")]
    raw: Option<String>,
    #[serde(alias = "uri")]
    url: Option<String>,
    file: Option<Box<Part>>,
    #[serde(flatten)]
    labels: Labels,
}

fn even_null<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}

impl TryFrom<AnyPart> for Part {
    type Error = &'static str;

    fn try_from(AnyPart { text, data, raw, url, file, mut labels }: AnyPart) -> Result<Self, Self::Error> {
        let content = match (text, raw, url, file, data) {
            (Some(text), None, None, None, None | Some(Value::Null)) => Content::Text(text),
            (None, Some(raw), None, None, None | Some(Value::Null)) => Content::Raw(decode(&raw)?),
            (None, None, Some(url), None, None | Some(Value::Null)) => Content::Url(url),
            (None, None, None, Some(file), None | Some(Value::Null)) => {
                labels = Labels { metadata: labels.metadata, ..file.labels };
                file.content
            }
            (None, None, None, None, Some(mut data)) => {
                let is_wrapped = labels.metadata.as_mut().and_then(|metadata| metadata.remove(WRAPPED)).is_some();
                labels.metadata.take_if(|metadata| metadata.is_empty());
                Content::Data(data.get_mut("value").filter(|_| is_wrapped).map(Value::take).unwrap_or(data))
            }
            _ => return Err("a part needs exactly one of text, data, a file's bytes or its URL"),
        };
        Ok(Self { content, labels })
    }
}

/// Either alphabet, padded or not.
fn decode(text: &str) -> Result<Vec<u8>, &'static str> {
    let letters = text.trim_end().trim_end_matches('=').bytes().filter(|byte| !byte.is_ascii_whitespace());
    let standard = |byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        byte => byte,
    };
    STANDARD_NO_PAD.decode(letters.map(standard).collect::<Vec<_>>()).map_err(|_| "a file's bytes must be base64")
}

impl From<Content> for Part {
    fn from(content: Content) -> Self {
        Self { content, labels: Labels::default() }
    }
}

impl Part {
    pub fn file(content: Content, file: &sortroom::wire::Attachment) -> Self {
        Self {
            content,
            labels: Labels { filename: file.name.clone(), media_type: file.r#type.clone(), metadata: None },
        }
    }

    pub fn written(self, version: Version) -> Value {
        let Labels { filename, media_type, mut metadata } = self.labels;
        let (field, content) = match self.content {
            Content::Text(text) => ("text", text.into()),
            Content::Data(data) if version == Version::Old && !data.is_object() => {
                metadata.get_or_insert_default().insert(WRAPPED.into(), true.into());
                ("data", json!({ "value": data }))
            }
            Content::Data(data) => ("data", data),
            Content::Raw(bytes) => (version.pick("raw", "bytes"), STANDARD.encode(bytes).into()),
            Content::Url(url) => (version.pick("url", "uri"), url.into()),
        };
        let with = |mut object: Value, field: &str, content| {
            object[field] = content;
            object
        };
        let (name, metadata) = (filename.into(), ("metadata", metadata.into()));
        match (version, field) {
            (Version::New, _) => {
                with(object([("filename", name), ("mediaType", media_type.into()), metadata]), field, content)
            }
            (Version::Old, "text" | "data") => with(object([("kind", field.into()), metadata]), field, content),
            (Version::Old, _) => {
                let file = with(object([("name", name), ("mimeType", media_type.into())]), field, content);
                object([("kind", "file".into()), ("file", file), metadata])
            }
        }
    }
}

pub fn written(parts: Vec<Part>, version: Version) -> Value {
    parts.into_iter().map(|part| part.written(version)).collect()
}

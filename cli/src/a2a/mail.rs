//! An A2A message as a run's request, and back again.

use serde::{Deserialize, Serialize};
use sortroom::{Json, wire};
use sortroom_core::json::{Members, to_text};
use sortroom_core::postoffice::MAX_SUMMARY_CHARS;

use super::json::Metadata;
use super::model::{Message, Role};
use super::part::{Content, Labels, Part};

/// The limit of a message's `request`.
const MAX_DATA_BYTES: usize = 16 << 10;
const HEADLINE_CHARS: usize = 120;

/// All of the message that mail has no field for. It is kept as `meta.a2a`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Note {
    pub message_id: String,
    /// Whose address it came to, though the run may since have passed to a successor.
    pub agent: String,
    /// If the caller made it up, so that it is not the thread's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Metadata,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_metadata: Metadata,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reference_task_ids: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Outline>,
}

/// A part without its content.
#[derive(Serialize, Deserialize)]
pub struct Outline {
    r#in: Place,
    #[serde(flatten)]
    labels: Labels,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Place {
    /// This many bytes of it.
    Text(usize),
    Request,
    ContextRefs,
    Attachments,
    DataFile,
}

impl Note {
    pub fn within(meta: Option<&Json>) -> Option<Self> {
        meta?.parse::<Members>().ok()?.read("a2a")
    }
}

pub fn context_id(thread: &str, meta: Option<&Json>) -> String {
    Note::within(meta).and_then(|note| note.context_id).unwrap_or_else(|| thread.into())
}

pub enum File {
    New(Vec<u8>, Labels),
    /// The id of one that the post office has.
    Stored(String),
}

/// Parts, sorted into the fields of a send.
#[derive(Default)]
pub struct Packed {
    pub summary: String,
    pub body: Option<String>,
    pub request: Option<String>,
    pub context_refs: Vec<String>,
    pub files: Vec<File>,
    pub outlines: Vec<Outline>,
}

pub fn headline(text: &str) -> String {
    text.trim().lines().next().unwrap_or("(no text)").chars().take(HEADLINE_CHARS).collect()
}

/// A URL that starts with `files_url` names a file of the post office's own.
pub fn pack(parts: Vec<Part>, files_url: &str) -> Packed {
    let (mut packed, mut texts, mut data) = (Packed::default(), Vec::new(), Vec::<String>::new());
    let mut data_room = MAX_DATA_BYTES;
    for Part { content, labels } in parts {
        let place = match content {
            Content::Text(text) => {
                let place = Place::Text(text.len());
                texts.push(text);
                place
            }
            Content::Data(value) => match to_text(&value) {
                line if line.len() < data_room => {
                    data_room -= line.len() + 1;
                    data.push(line);
                    Place::Request
                }
                json => {
                    let filename = format!("data-{}.json", packed.outlines.len() + 1);
                    let labels = Labels { filename, media_type: "application/json".into(), metadata: None };
                    packed.files.push(File::New(json.into(), labels));
                    Place::DataFile
                }
            },
            Content::Raw(bytes) => {
                packed.files.push(File::New(bytes, labels.clone()));
                Place::Attachments
            }
            Content::Url(url) if url.starts_with(files_url) => {
                packed.files.push(File::Stored(url[files_url.len()..].into()));
                Place::Attachments
            }
            Content::Url(url) => {
                packed.context_refs.push(url);
                Place::ContextRefs
            }
        };
        packed.outlines.push(Outline { r#in: place, labels });
    }
    let text = texts.join("\n");
    (packed.summary, packed.body) = match text.chars().count() {
        0 => (headline(""), None),
        1..=MAX_SUMMARY_CHARS => (text, None),
        _ => (headline(&text), Some(text)),
    };
    Packed { request: (!data.is_empty()).then(|| data.join("\n")), ..packed }
}

/// The message that started a run. `files` has the content of each attachment.
pub fn unpack(request: &wire::Message, files: Vec<Content>) -> Message {
    let note = Note::within(request.meta.as_ref()).unwrap_or_default();
    let mut files =
        files.into_iter().zip(request.attachments.iter().flatten()).map(|(content, file)| Part::file(content, file));
    let parts = if note.parts.is_empty() {
        let text = crate::request::text_of(&wire::Message { attachments: None, ..request.clone() });
        [Content::Text(text).into()].into_iter().chain(files).collect()
    } else {
        let mut text = request.body.as_deref().unwrap_or(&request.summary);
        let (mut data, mut urls) =
            (request.request.as_deref().unwrap_or_default().lines(), request.context_refs.iter());
        let filled = |Outline { r#in: place, labels }| {
            let content = match place {
                Place::Text(bytes) => {
                    let (part, rest) = text.split_at_checked(bytes)?;
                    text = rest.strip_prefix('\n').unwrap_or(rest);
                    Content::Text(part.into())
                }
                Place::Request => Content::Data(serde_json::from_str(data.next()?).ok()?),
                Place::ContextRefs => Content::Url(urls.next()?.clone()),
                Place::Attachments | Place::DataFile => match (place, files.next()?) {
                    (Place::DataFile, Part { content: Content::Raw(json), .. }) => {
                        Content::Data(serde_json::from_slice(&json).ok()?)
                    }
                    (_, file) => {
                        return Some(Part { labels: Labels { metadata: labels.metadata, ..file.labels }, ..file });
                    }
                },
            };
            Some(Part { content, labels })
        };
        note.parts.into_iter().filter_map(filled).collect()
    };
    Message {
        message_id: if note.message_id.is_empty() { request.id.clone() } else { note.message_id },
        context_id: note.context_id.unwrap_or_else(|| request.thread.clone()),
        task_id: request.id.clone(),
        role: Some(Role::User),
        parts,
        metadata: note.metadata,
        extensions: note.extensions,
        reference_task_ids: note.reference_task_ids,
    }
}

//! Mail as one text for a model. No file is read.

use sortroom::inbox::{Digest, InboxKind, Shown};
use sortroom::wire::Message;
use sortroom_core::json::to_text;
use sortroom_core::mailbox::Mail;

/// The parts of an inbox entry that a digest shows.
#[derive(uniffi::Record)]
struct DigestEntry {
    /// Nothing for the system.
    from: Option<String>,
    kind: InboxKind,
    label: String,
    #[uniffi(default)]
    body: Option<String>,
    /// Shown as a pointer.
    #[uniffi(default)]
    reference: Option<String>,
}

/// The entries, grouped by sender.
#[uniffi::export]
fn coalesce(entries: Vec<DigestEntry>) -> String {
    let mut digest = Digest::default();
    for DigestEntry { from, kind, label, body, reference } in entries {
        let [from, body, reference] = [from, body, reference].map(|text| text.map(Into::into));
        digest.push(&Shown { from, kind: kind.word().into(), label: label.into(), body, reference });
    }
    digest.text()
}

/// Post-office messages, grouped by sender, each with the ids that an answer needs.
#[uniffi::export]
fn digest(messages: &[Message]) -> String {
    let mut digest = Digest::default();
    for mail in messages.iter().filter_map(|message| Mail::from_row(&to_text(message))) {
        digest.push(&mail.shown());
    }
    digest.text()
}

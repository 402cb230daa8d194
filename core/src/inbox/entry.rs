//! An entry, as Rust callers see it.

use std::borrow::Cow;

use super::Shown;
use super::line::Line;
use crate::json::{Json, Members};
use crate::postoffice::wire::{Tier, words};

words! {
    /// What an inbox entry tells of.
    pub enum InboxKind {
        Update = "update",
        Urgent = "urgent",
        Final = "final",
        Message = "message",
        Completed = "completed",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Unique, and says nothing about order.
    pub entry_id: String,
    /// Shared by the entries that one operation made.
    pub operation_id: String,
    /// When it was appended, in ISO 8601. For display only.
    pub ts: String,
    /// `None` for the system.
    pub from: Option<String>,
    pub tier: Tier,
    pub kind: InboxKind,
    pub label: String,
    /// The field `ref`: a report's `NODE:reports/NAME`, or the absolute path of a spilled body.
    pub reference: Option<String>,
    /// `data.body`, which for a spilled entry is the preview.
    pub body: Option<String>,
    pub data: Option<Json>,
    /// The whole entry, with any fields that are not named here.
    pub json: String,
}

impl Entry {
    pub(super) fn from_line(line: &Line) -> Self {
        let json = line.json().into_owned();
        let members = serde_json::from_str(&json).unwrap_or(Members(Vec::new()));
        let shown = line.shown();
        Self {
            entry_id: line.id().into_owned(),
            operation_id: members.read("operation_id").unwrap_or_default(),
            ts: members.read("ts").unwrap_or_default(),
            from: shown.from.map(Cow::into_owned),
            tier: line.tier,
            kind: line.kind,
            label: shown.label.into_owned(),
            reference: shown.reference.map(Cow::into_owned),
            body: shown.body.map(Cow::into_owned),
            data: members.read::<Option<Json>>("data").flatten(),
            json,
        }
    }

    pub fn shown(&self) -> Shown<'_> {
        Shown {
            from: self.from.as_deref().map(Cow::Borrowed),
            kind: Cow::Borrowed(self.kind.word()),
            label: Cow::Borrowed(&self.label),
            reference: self.reference.as_deref().map(Cow::Borrowed),
            body: self.body.as_deref().map(Cow::Borrowed),
        }
    }
}

//! An agent's row.

use std::collections::BTreeSet;
use std::str::FromStr;

use crate::id::{Id, Key};

#[derive(Clone)]
pub struct Agent {
    pub id: Id,
    pub name: String,
    pub is_addressable: bool,
    /// When the last of its unrevoked tokens expires.
    pub token_until: Option<i64>,
    pub last_seen_at: Option<i64>,
    pub description: Option<String>,
    pub groups: Vec<String>,
    /// Writing an agent that has this revokes its tokens.
    pub retired_at: Option<i64>,
    /// The agent that took its place, which may since have been retired too.
    pub heir: Option<Key>,
    /// Those who have been told of an unread request since it last read.
    pub told_senders: BTreeSet<Key>,
}

impl Agent {
    pub fn new(id: Id, name: String) -> Self {
        Self {
            id,
            name,
            is_addressable: true,
            token_until: None,
            last_seen_at: None,
            description: None,
            groups: Vec::new(),
            retired_at: None,
            heir: None,
            told_senders: BTreeSet::new(),
        }
    }

    pub fn has_token(&self, now: i64) -> bool {
        self.token_until > Some(now)
    }

    pub fn is_retired(&self) -> bool {
        self.retired_at.is_some()
    }

    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|name| name.eq_ignore_ascii_case(group))
    }
}

/// Names or keys as one column.
pub(super) fn with_commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}

pub(super) fn from_commas<T: FromStr, List: FromIterator<T>>(column: &str) -> List {
    column.split_terminator(',').filter_map(|item| item.parse().ok()).collect()
}

//! What a token may do.

use std::str::FromStr;

use crate::id::Key;
use crate::refusal::Refusal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Read = 1,
    Write = 2,
    /// See all of the organisation's mail.
    Observe = 4,
    /// Hand over a thread that someone else owns.
    Admin = 8,
    /// Make, change and retire agents.
    Manage = 16,
}

impl Scope {
    /// What a token may do unless others are asked for.
    pub const DEFAULT: [Self; 2] = [Self::Read, Self::Write];
    pub const ALL: [Self; 5] = [Self::Read, Self::Write, Self::Observe, Self::Admin, Self::Manage];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "postoffice.read",
            Self::Write => "postoffice.write",
            Self::Observe => "postoffice.observe",
            Self::Admin => "postoffice.admin",
            Self::Manage => "postoffice.manage",
        }
    }
}

impl FromStr for Scope {
    type Err = String;

    /// The `postoffice.` may be left out.
    fn from_str(text: &str) -> Result<Self, String> {
        let matches = |scope: &Self| scope.name() == text || scope.name().strip_prefix("postoffice.") == Some(text);
        Self::ALL
            .into_iter()
            .find(matches)
            .ok_or_else(|| format!("the scopes are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// A set of scopes, as it is stored.
#[derive(Clone, Copy, Debug)]
pub struct Scopes(pub i64);

impl Scopes {
    pub fn of(scopes: &[Scope]) -> Self {
        Self(scopes.iter().fold(0, |bits, scope| bits | *scope as i64))
    }

    pub fn has(self, scope: Scope) -> bool {
        self.0 & scope as i64 != 0
    }

    pub fn names(self) -> Vec<String> {
        Scope::ALL.into_iter().filter(|scope| self.has(*scope)).map(|scope| scope.name().to_owned()).collect()
    }
}

/// Whom a token stands for.
#[derive(Clone, Copy, Debug)]
pub struct Caller {
    pub agent: Key,
    pub org: Key,
    pub scopes: Scopes,
    pub expires_at: Option<i64>,
}

impl Caller {
    pub fn require(&self, scope: Scope) -> Result<(), Refusal> {
        let lacking = || Refusal::new(403, "insufficient_scope", "The token lacks a scope.").requiring(scope);
        self.scopes.has(scope).then_some(()).ok_or_else(lacking)
    }
}

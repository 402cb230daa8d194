//! What the operator does to the database, whether or not a server is running on it.

use std::time::Duration;

use sortroom_core::postoffice::config::is_agent_name;

use crate::Scope;
pub use crate::ledger::TokenRecord;
use crate::ledger::{Ledger, TokenHash};
use crate::scope::Scopes;
use crate::store::StoreError;
use crate::time::now_ms;

pub const DEFAULT_ORG: &str = "default";
/// The list of organisations, for [`crate::store::Store::begin`].
const ORG_LIST: i64 = 0;

#[derive(Debug, thiserror::Error)]
pub enum AdminError {
    #[error("{0:?} cannot be a name: use 1 to 64 letters, digits, \".\", \"_\" or \"-\"")]
    BadName(String),
    #[error("the name \"system\" is reserved for the post office's own notices")]
    ReservedName,
    #[error("there is no token with the id {0:?}; `sortroom token list` shows the ids")]
    UnknownToken(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Clone, Debug, Default)]
pub struct NewToken {
    pub agent: String,
    /// Default [`DEFAULT_ORG`].
    pub org: Option<String>,
    /// Default: read and write. An observer always has read and observe.
    pub scopes: Vec<Scope>,
    /// A new agent made with this cannot be addressed.
    pub observer: bool,
    pub lifetime: Option<Duration>,
}

impl NewToken {
    pub fn for_agent(name: &str) -> Self {
        Self { agent: name.to_owned(), ..Self::default() }
    }
}

pub struct Issued {
    pub id: String,
    /// Shown this once. Only its hash is kept.
    pub token: String,
}

/// From [`crate::engine::Engine::admin`].
pub struct Admin<'a>(pub(crate) &'a mut Ledger);

impl Admin<'_> {
    /// Creates the organisation and the agent if they are new.
    pub fn issue_token(&mut self, new: &NewToken) -> Result<Issued, AdminError> {
        let org_name = new.org.as_deref().unwrap_or(DEFAULT_ORG);
        if let Some(name) = [&new.agent, org_name].into_iter().find(|name| !is_agent_name(name)) {
            return Err(AdminError::BadName(name.to_owned()));
        }
        if new.agent.eq_ignore_ascii_case("system") {
            return Err(AdminError::ReservedName);
        }
        let scopes = Scopes::of(&match (new.observer, new.scopes.as_slice()) {
            (true, more) => [&[Scope::Read, Scope::Observe], more].concat(),
            (false, []) => vec![Scope::Read, Scope::Write],
            (false, given) => given.to_vec(),
        });
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).expect("the operating system supplies randomness");
        let token = format!("srt_{}", hex::encode(secret));

        let (now, org_name) = (now_ms(), org_name.to_ascii_lowercase());
        let expires_at =
            new.lifetime.map(|lifetime| now.saturating_add(lifetime.as_millis().try_into().unwrap_or(i64::MAX)));
        let org = self.0.transaction(vec![ORG_LIST], now, |ledger| {
            ledger.org_named(&org_name)?.map_or_else(|| ledger.add_org(&org_name), Ok)
        })?;
        let id = self.0.transaction(vec![org], now, |ledger| {
            // Whoever can write gets answers, and so must have an address.
            let agent = ledger.enrol(org, &new.agent, !new.observer || scopes.has(Scope::Write))?;
            ledger.add_token(TokenHash::of(&token), agent, scopes, expires_at)
        })?;
        Ok(Issued { id, token })
    }

    pub fn tokens(&mut self) -> Result<Vec<TokenRecord>, AdminError> {
        Ok(self.0.tokens()?)
    }

    /// The name of the organisation that it was issued for, even if it no longer works.
    pub fn org_of_token(&mut self, token: &str) -> Result<Option<String>, AdminError> {
        Ok(self.0.org_of_token(TokenHash::of(token))?)
    }

    /// Running servers notice within a second.
    pub fn revoke_token(&mut self, id: &str) -> Result<(), AdminError> {
        self.0.transaction(vec![ORG_LIST], now_ms(), |ledger| match ledger.revoke_token(id)? {
            true => Ok(()),
            false => Err(AdminError::UnknownToken(crate::refusal::excerpt(id, 12))),
        })
    }
}

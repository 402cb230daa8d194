//! What the operator does to the database, whether or not a server is running on it.

use std::time::{Duration, Instant};

use serde::Serialize;
use sortroom_core::postoffice::config::is_agent_name;

use crate::Scope;
use crate::id::{KEYS_PER_ORG, org_of};
use crate::records::Records;
use crate::scope::Scopes;
use crate::store::*;
use crate::time::{Now, iso, now_ms};

pub const DEFAULT_ORG: &str = "default";
/// Fewer keys than this are soon indexed by a server as it works.
const UNINDEXED_AT_START: i64 = 10_000;

#[derive(Debug, thiserror::Error)]
pub enum AdminError {
    #[error("{0:?} cannot be a name: use 1 to 64 letters, digits, \".\", \"_\" or \"-\"")]
    BadName(String),
    #[error("the name \"system\" is reserved for the post office's own notices")]
    ReservedName,
    #[error("the agent {0:?} was retired, and its name cannot be used again")]
    Retired(String),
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

#[derive(Debug, Serialize)]
pub struct TokenRecord {
    pub id: String,
    pub org: String,
    pub agent: String,
    pub scopes: Vec<String>,
    pub created_at: String,
    pub expires_at: Option<String>,
    pub revoked_at: Option<String>,
}

/// For an agent, a group or an organisation.
pub(crate) fn check_name(name: &str) -> Result<(), AdminError> {
    is_agent_name(name).then_some(()).ok_or_else(|| AdminError::BadName(crate::refusal::excerpt(name, 80)))
}

pub(crate) fn check_agent_name(name: &str) -> Result<(), AdminError> {
    if name.eq_ignore_ascii_case("system") { Err(AdminError::ReservedName) } else { check_name(name) }
}

/// From [`crate::engine::Engine::admin`].
pub struct Admin<'a>(pub(crate) &'a mut Records);

impl Admin<'_> {
    /// Creates the organisation and the agent if they are new.
    pub fn issue_token(&mut self, new: &NewToken) -> Result<Issued, AdminError> {
        let org_name = new.org.as_deref().unwrap_or(DEFAULT_ORG);
        check_agent_name(&new.agent)?;
        check_name(org_name)?;
        let scopes = Scopes::of(&match (new.observer, new.scopes.as_slice()) {
            (true, more) => [&[Scope::Read, Scope::Observe], more].concat(),
            (false, []) => Scope::DEFAULT.to_vec(),
            (false, given) => given.to_vec(),
        });
        let lasts_ms = new.lifetime.map(|lifetime| lifetime.as_millis().try_into().unwrap_or(i64::MAX));
        // Whoever can write gets answers, and so must have an address. One that has an address keeps it.
        let is_addressable = !new.observer || scopes.has(Scope::Write);
        let org = self.org_named(&org_name.to_ascii_lowercase())?;
        let mut issued = None;
        self.change(&[org], |records| {
            let agent = match records.agent_named(org, &new.agent).cloned() {
                Some(agent) if agent.is_retired() => return,
                Some(agent) => Agent { is_addressable: is_addressable || agent.is_addressable, ..agent },
                None => Agent { is_addressable, ..Agent::new(records.new_id(org), new.agent.clone()) },
            };
            issued = Some(records.issue_token(agent, scopes, lasts_ms.map(|ms| records.now.wall.saturating_add(ms))));
        })?;
        issued.ok_or_else(|| AdminError::Retired(new.agent.clone()))
    }

    /// A transaction that needs no rows but the organisations' own.
    fn change(&mut self, orgs: &[Key], mut change: impl FnMut(&mut Records)) -> StoreResult<()> {
        let once = |records: &mut Records| records.apply([()], |records, ()| records.ready().map(|()| change(records)));
        self.0.transaction(orgs.iter().copied(), Now::at(now_ms()), once).map(drop)
    }

    /// Creates it if it is new.
    fn org_named(&mut self, name: &str) -> StoreResult<Key> {
        let mut key = 0;
        self.0.transaction([ORG_LIST], Now::at(now_ms()), |records| {
            let orgs = records.store.orgs()?;
            key = orgs.iter().find(|org| org.name == name).map(|org| org.key).unwrap_or_else(|| {
                let key = orgs.last().map_or(0, |org| org.key) + KEYS_PER_ORG;
                records.add_org(key, name.into());
                key
            });
            Ok(())
        })?;
        Ok(key)
    }

    /// By organisation, agent and age.
    pub fn tokens(&mut self) -> Result<Vec<TokenRecord>, AdminError> {
        let (tokens, orgs) = (self.0.store.tokens(None)?, self.0.store.orgs()?);
        let found = self
            .0
            .store
            .fetch(&Lookups { directories: orgs.iter().map(|org| org.key).collect(), ..Lookups::default() })?;
        let agents = found
            .directories
            .into_iter()
            .flat_map(|directory| directory.agents)
            .map(|agent| (agent.id.key, agent.name));
        let names: foldhash::HashMap<Key, String> =
            orgs.into_iter().map(|org| (org.key, org.name)).chain(agents).collect();
        let name = |key| names.get(&key).cloned().unwrap_or_default();
        let record = |Token { id, agent, scopes, created_at, expires_at, revoked_at, .. }| TokenRecord {
            id,
            org: name(org_of(agent)),
            agent: name(agent),
            scopes: scopes.names(),
            created_at: iso(created_at),
            expires_at: expires_at.map(iso),
            revoked_at: revoked_at.map(iso),
        };
        let mut records: Vec<_> = tokens.into_iter().map(record).collect();
        records.sort_by_cached_key(|token| {
            (token.org.clone(), token.agent.to_ascii_lowercase(), token.created_at.clone())
        });
        Ok(records)
    }

    /// The name of the organisation that it was issued for, even if it no longer works.
    pub fn org_of_token(&mut self, token: &str) -> Result<Option<String>, AdminError> {
        let key = self.0.store.tokens(Some(&[TokenHash::of(token)]))?.first().map(|token| org_of(token.agent));
        Ok(self.0.store.orgs()?.into_iter().find(|org| Some(org.key) == key).map(|org| org.name))
    }

    /// Takes a token's id or the token itself. Running servers notice within a second.
    pub fn revoke_token(&mut self, id: &str) -> Result<(), AdminError> {
        let hash = TokenHash::of(id);
        let token = self.0.store.tokens(None)?.into_iter().find(|token| token.id == id || token.hash == hash);
        let token = token.ok_or_else(|| AdminError::UnknownToken(crate::refusal::excerpt(id, 12)))?;
        Ok(self.change(&[ORG_LIST, org_of(token.agent)], |records| records.revoke_token(token.clone()))?)
    }

    /// What tells this database from others, though not from its own backups.
    pub fn database_id(&mut self) -> StoreResult<String> {
        let found = self.0.store.fetch(&Lookups { counters: vec![DATABASE_ID], ..Lookups::default() })?;
        Ok(format!("{:012x}", found.counters.first().unwrap_or(&0)))
    }

    pub(crate) fn heads(&mut self) -> StoreResult<Vec<(Key, Head)>> {
        let lookups = Lookups { heads: self.0.store.orgs()?.iter().map(|org| org.key).collect(), ..Lookups::default() };
        let heads = self.0.store.fetch(&lookups)?.heads;
        Ok(lookups.heads.into_iter().zip(heads).filter_map(|(org, head)| Some((org, head?))).collect())
    }

    /// The last part of a migration. It goes on from wherever it was stopped.
    pub(crate) fn index_history(&mut self) -> StoreResult<()> {
        let unindexed = |head: Head| head.last_key - head.indexed;
        let mut heads = self.heads()?;
        heads.retain(|(_, head)| unindexed(*head) > UNINDEXED_AT_START);
        let total: i64 = heads.iter().map(|(_, head)| unindexed(*head)).sum();
        let (mut done, mut shown_at) = (0, None::<Instant>);
        for (org, mut head) in heads {
            while unindexed(head) > UNINDEXED_AT_START / 10 {
                if shown_at.is_none_or(|at| at.elapsed().as_secs() >= 1) {
                    tracing::info!("migrating the database: indexing its history, {}%", 100 * done / total);
                    shown_at = Some(Instant::now());
                }
                self.0.transaction([org], Now::default(), |records| {
                    records.apply([org], |records, org| records.index(*org))
                })?;
                let before = std::mem::replace(&mut head, self.0.head(org));
                done += head.indexed - before.indexed;
            }
        }
        Ok(())
    }
}

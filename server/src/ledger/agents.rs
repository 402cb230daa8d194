//! Organisations and their agents.

use std::sync::Arc;

use super::{Ledger, missing};
use crate::id::{Id, KEYS_PER_ORG, Key};
use crate::store::{Row, StoreResult, params};

#[derive(Clone, Debug)]
pub struct Agent {
    pub id: Id,
    pub name: Arc<str>,
}

impl Agent {
    fn read(row: &dyn Row) -> StoreResult<Self> {
        Ok(Self { id: Id { key: row.int(0)?, nonce: row.int(1)? }, name: row.text(2)?.into() })
    }
}

impl Ledger {
    pub fn org_named(&mut self, name: &str) -> StoreResult<Option<Key>> {
        self.store.int("SELECT key FROM orgs WHERE name = ?1", params![name])
    }

    pub fn add_org(&mut self, name: &str) -> StoreResult<Key> {
        let key = self.store.int("SELECT max(key) FROM orgs", &[])?.unwrap_or(0) + KEYS_PER_ORG;
        let epoch = self.new_nonce();
        self.store.execute("INSERT INTO orgs (key, name, epoch) VALUES (?1, ?2, ?3)", params![key, name, epoch])?;
        self.store.execute("INSERT INTO counters (key, value) VALUES (?1, ?1)", params![key])?;
        Ok(key)
    }

    pub fn epoch(&mut self, org: Key) -> StoreResult<i64> {
        if let Some(epoch) = self.known.epochs.get(&org) {
            return Ok(*epoch);
        }
        let stored = self.store.int("SELECT epoch FROM orgs WHERE key = ?1", params![org])?;
        Ok(*self.known.epochs.entry(org).or_insert(stored.ok_or_else(|| missing("organisation", org))?))
    }

    /// Finds or creates the agent. One that can be addressed stays so, since it may have mail.
    pub fn enrol(&mut self, org: Key, name: &str, addressable: bool) -> StoreResult<Key> {
        let folded = name.to_ascii_lowercase();
        let sql = "SELECT key FROM agents WHERE org = ?1 AND folded_name = ?2";
        if let Some(key) = self.store.int(sql, params![org, &*folded])? {
            if addressable {
                self.store.execute("UPDATE agents SET addressable = 1 WHERE key = ?1", params![key])?;
            }
            return Ok(key);
        }
        let Id { key, nonce } = self.new_id(org)?;
        self.store.execute(
            "INSERT INTO agents (key, nonce, org, name, folded_name, addressable) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            params![key, nonce, org, name, &*folded, i64::from(addressable)],
        )?;
        self.store.execute("INSERT INTO counters (key, value) VALUES (?1, 0)", params![key])?;
        Ok(key)
    }

    pub fn agent(&mut self, key: Key) -> StoreResult<Agent> {
        if let Some(agent) = self.known.agents.get(&key) {
            return Ok(agent.clone());
        }
        let stored = self.store.row("SELECT key, nonce, name FROM agents WHERE key = ?1", params![key], Agent::read)?;
        Ok(self.known.agents.entry(key).or_insert(stored.ok_or_else(|| missing("agent", key))?).clone())
    }

    pub fn name_of(&mut self, agent: Key) -> StoreResult<String> {
        Ok(self.agent(agent)?.name.to_string())
    }

    pub fn names_of(&mut self, agents: &[Key]) -> StoreResult<Vec<String>> {
        agents.iter().map(|agent| self.name_of(*agent)).collect()
    }

    /// The agent that a name or an id addresses.
    pub fn addressee(&mut self, org: Key, address: &str) -> StoreResult<Option<Agent>> {
        let address = (org, address.to_ascii_lowercase());
        if let Some(agent) = self.known.addresses.get(&address) {
            return Ok(Some(agent.clone()));
        }
        let by_name = "SELECT key, nonce, name FROM agents WHERE org = ?1 AND folded_name = ?2 AND addressable = 1";
        let by_id = "SELECT key, nonce, name FROM agents WHERE key = ?1 AND nonce = ?2 AND addressable = 1";
        let found = match (self.store.row(by_name, params![org, &*address.1], Agent::read)?, Id::parse(&address.1, org))
        {
            (None, Some(id)) => self.store.row(by_id, params![id.key, id.nonce], Agent::read)?,
            (named, _) => named,
        };
        Ok(found.inspect(|agent| drop(self.known.addresses.insert(address, agent.clone()))))
    }

    pub fn expect_mail_for(&mut self, org: Key, address: &str) {
        if let Some(agent) = self.known.addresses.get(&(org, address.to_ascii_lowercase())) {
            self.expect_counter(agent.id.key);
        }
    }

    /// The agents that can be addressed, by name, each with when it was last recorded as seen.
    pub fn directory(&mut self, org: Key) -> StoreResult<Vec<(Agent, Option<i64>)>> {
        self.store.rows(
            "SELECT key, nonce, name, last_seen_at FROM agents WHERE org = ?1 AND addressable = 1 ORDER BY folded_name",
            params![org],
            |row| Ok((Agent::read(row)?, row.maybe_int(3)?)),
        )
    }

    /// The agents that can be addressed and still have a token to read with.
    pub fn reachable_agents(&mut self, org: Key) -> StoreResult<Vec<Key>> {
        self.store.ints(
            "SELECT key FROM agents WHERE org = ?1 AND addressable = 1 AND EXISTS (
               SELECT 1 FROM tokens
               WHERE agent = agents.key AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > ?2)
             ) ORDER BY folded_name",
            params![org, self.now],
        )
    }

    pub fn record_seen(&mut self, agent: Key, at: i64) -> StoreResult<()> {
        let sql = "UPDATE agents SET last_seen_at = ?2 WHERE key = ?1 AND (last_seen_at IS NULL OR last_seen_at < ?2)";
        self.store.execute(sql, params![agent, at])
    }
}

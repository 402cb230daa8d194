//! Tokens, which are kept only as hashes.

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::Ledger;
use crate::id::{Key, org_of};
use crate::scope::Scopes;
use crate::store::{StoreResult, params};
use crate::time::iso;

/// The counter that goes up with each revocation, so that servers know to check their tokens again.
const REVOCATIONS: Key = 0;

/// A token has 256 random bits, so a fast unsalted hash is enough.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TokenHash([u8; 32]);

impl TokenHash {
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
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

impl Ledger {
    /// Returns the token's id.
    pub fn add_token(
        &mut self,
        hash: TokenHash,
        agent: Key,
        scopes: Scopes,
        expires_at: Option<i64>,
    ) -> StoreResult<String> {
        let id = format!("{:012x}", self.new_nonce());
        self.store.execute(
            "INSERT INTO tokens (hash, id, agent, scopes, created_at, expires_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            params![&*hex::encode(hash.0), &*id, agent, scopes.0, self.now, expires_at],
        )?;
        Ok(id)
    }

    pub fn caller(&mut self, hash: TokenHash) -> StoreResult<Option<Caller>> {
        let sql = "SELECT agent, scopes, expires_at FROM tokens WHERE hash = ?1 AND revoked_at IS NULL";
        self.store.row(sql, params![&*hex::encode(hash.0)], |row| {
            let agent = row.int(0)?;
            Ok(Caller { agent, org: org_of(agent), scopes: Scopes(row.int(1)?), expires_at: row.maybe_int(2)? })
        })
    }

    pub fn org_of_token(&mut self, hash: TokenHash) -> StoreResult<Option<String>> {
        let sql = "SELECT orgs.name FROM tokens JOIN agents ON agents.key = agent JOIN orgs ON orgs.key = org
                   WHERE hash = ?1";
        self.store.row(sql, params![&*hex::encode(hash.0)], |row| Ok(row.text(0)?.to_owned()))
    }

    pub fn tokens(&mut self) -> StoreResult<Vec<TokenRecord>> {
        let sql = "SELECT id, orgs.name, agents.name, scopes, created_at, expires_at, revoked_at
                   FROM tokens JOIN agents ON agents.key = agent JOIN orgs ON orgs.key = org
                   ORDER BY orgs.name, folded_name, created_at";
        self.store.rows(sql, &[], |row| {
            Ok(TokenRecord {
                id: row.text(0)?.to_owned(),
                org: row.text(1)?.to_owned(),
                agent: row.text(2)?.to_owned(),
                scopes: Scopes(row.int(3)?).names(),
                created_at: iso(row.int(4)?),
                expires_at: row.maybe_int(5)?.map(iso),
                revoked_at: row.maybe_int(6)?.map(iso),
            })
        })
    }

    /// Takes a token's id or the token itself, and says whether there is such a token.
    pub fn revoke_token(&mut self, id: &str) -> StoreResult<bool> {
        let hash = hex::encode(TokenHash::of(id).0);
        let sql = "UPDATE tokens SET revoked_at = ?3 WHERE (id = ?1 OR hash = ?2) AND revoked_at IS NULL";
        self.store.execute(sql, params![id, &*hash, self.now])?;
        self.count(REVOCATIONS, 1)?;
        Ok(self.store.int("SELECT agent FROM tokens WHERE id = ?1 OR hash = ?2", params![id, &*hash])?.is_some())
    }

    pub fn revocations(&mut self) -> StoreResult<Option<i64>> {
        self.store.int("SELECT value FROM counters WHERE key = ?1", params![REVOCATIONS])
    }
}

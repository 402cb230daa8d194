//! The tokens that this server has accepted.

use foldhash::HashMap;

use crate::id::org_of;
use crate::scope::Caller;
use crate::store::{Store, StoreResult, TokenHash};

#[derive(Default)]
pub struct Callers {
    known: HashMap<TokenHash, Caller>,
    /// How many revocations there had been when all were last checked, unless they must be checked anyway.
    pub checked_at: Option<i64>,
}

impl Callers {
    pub fn get(&self, token: TokenHash, now: i64) -> Option<Caller> {
        self.known.get(&token).copied().filter(|caller| caller.expires_at.is_none_or(|expiry| expiry > now))
    }

    /// Looks up those of the tokens that are not known.
    pub fn learn(&mut self, store: &mut dyn Store, tokens: impl Iterator<Item = TokenHash>) -> StoreResult<()> {
        let unknown: Vec<_> = tokens.filter(|token| !self.known.contains_key(token)).collect();
        live(store, &unknown).map(|found| self.known.extend(found))
    }

    /// Says whether any has stopped working. While the store is out of reach they all stay, so calls can be counted.
    pub fn check(&mut self, store: &mut dyn Store, revocations: i64) -> StoreResult<bool> {
        let count = self.known.len();
        if self.checked_at != Some(revocations) {
            self.known = live(store, &Vec::from_iter(self.known.keys().copied()))?;
            self.checked_at = Some(revocations);
        }
        Ok(self.known.len() < count)
    }
}

fn live(store: &mut dyn Store, tokens: &[TokenHash]) -> StoreResult<HashMap<TokenHash, Caller>> {
    let found = if tokens.is_empty() { Vec::new() } else { store.tokens(Some(tokens))? };
    let live = found.into_iter().filter(|token| token.revoked_at.is_none());
    Ok(live
        .map(|token| {
            (
                token.hash,
                Caller {
                    agent: token.agent,
                    org: org_of(token.agent),
                    scopes: token.scopes,
                    expires_at: token.expires_at,
                },
            )
        })
        .collect())
}

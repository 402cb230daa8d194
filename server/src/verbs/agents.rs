//! `agents.list`, and finding the agent that a caller means.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::wire::{Agent, AgentsList, AgentsReply};

use super::{Ruling, Turn, apply_deadlines};
use crate::id::Key;
use crate::refusal::{Refusal, excerpt, quoted};
use crate::time::iso;

const ONLINE_MS: i64 = 60_000;

impl Turn<'_> {
    pub(super) fn list_agents(&mut self, list: &AgentsList) -> Ruling<String> {
        let with_stats = list.stats == Some(true);
        if with_stats {
            apply_deadlines(self.ledger, self.caller.org)?;
        }
        let now = self.ledger.now;
        let mut agents = Vec::new();
        let reachable = self.ledger.reachable_agents(self.caller.org)?;
        for (agent, recorded) in self.ledger.directory(self.caller.org)? {
            let key = agent.id.key;
            let last_seen = recorded.max(self.presence.last_seen(key, now));
            let mut row = Agent {
                id: agent.id.to_string(),
                name: agent.name.to_string(),
                has_token: Some(reachable.contains(&key)),
                online: reachable.contains(&key) && last_seen.is_some_and(|seen| now - seen <= ONLINE_MS),
                last_seen_at: last_seen.map(iso),
                unacked: None,
                oldest_unacked_at: None,
                open_runs: None,
            };
            if with_stats {
                row.unacked = Some(self.ledger.counter(key)? as u64);
                row.oldest_unacked_at = Some(self.ledger.oldest_unacked_at(key)?.map(iso));
                row.open_runs = Some(self.ledger.open_runs(key)? as u64);
            }
            agents.push(row);
        }
        let caller = self.ledger.name_of(self.caller.agent)?;
        Ok(to_text(&AgentsReply { caller, scopes: self.caller.scopes.names(), agents, ignored: None }))
    }

    /// The names of those that are not online.
    pub(super) fn offline(&mut self, agents: &[Key]) -> Ruling<Vec<String>> {
        let (now, mut offline) = (self.ledger.now, Vec::new());
        let reachable = self.ledger.reachable_agents(self.caller.org)?;
        for (agent, recorded) in self.ledger.directory(self.caller.org)? {
            let key = agent.id.key;
            let is_seen = recorded.max(self.presence.last_seen(key, now)).is_some_and(|seen| now - seen <= ONLINE_MS);
            offline.extend(
                (agents.contains(&key) && !(is_seen && reachable.contains(&key))).then(|| agent.name.to_string()),
            );
        }
        Ok(offline)
    }

    /// The agent with this name or id.
    pub(super) fn addressee(&mut self, address: &str) -> Ruling<Key> {
        if let Some(agent) = self.ledger.addressee(self.caller.org, address)? {
            return Ok(agent.id.key);
        }
        let meant = excerpt(address, 64).to_ascii_lowercase();
        let names = self.ledger.directory(self.caller.org)?.into_iter().map(|(agent, _)| agent.name);
        let nearest = names.min_by_key(|name| strsim::osa_distance(&meant, &name.to_ascii_lowercase()));
        let suggestion = nearest.map(|name| format!(" The nearest name is {}.", quoted(&name))).unwrap_or_default();
        Err(Refusal::new(404, "unknown_recipient", format!("There is no agent {}.{suggestion}", quoted(address)))
            .into())
    }
}

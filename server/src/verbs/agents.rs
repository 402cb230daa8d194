//! `agents.list`, and finding the agent that a caller means.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::wire::{self, AgentsList, AgentsReply};

use super::{Ruling, Verbs};
use crate::refusal::{Refusal, excerpt, quoted};
use crate::store::{Agent, Key};
use crate::time::iso;

impl Verbs<'_> {
    pub(super) fn list_agents(&self, list: &AgentsList) -> Ruling<String> {
        let (records, now) = (&*self.records, self.records.now);
        let backlogs = (list.stats == Some(true)).then(|| records.backlogs(self.caller.org)).flatten();
        records.ready()?;
        let row = |agent: &Agent| {
            let backlog = backlogs.and_then(|backlogs| backlogs.get(&agent.id.key));
            wire::Agent {
                id: agent.id.to_string(),
                name: agent.name.clone(),
                online: self.presence.is_online(agent, now),
                last_seen_at: self.presence.last_seen(agent, now).map(iso),
                description: None,
                groups: None,
                has_token: (!agent.has_token(now.wall)).then_some(false),
                unacked: backlog.map(|backlog| backlog.unacked as u64),
                oldest_unacked_at: backlog.map(|backlog| backlog.oldest_unacked_at.map(iso)),
                open_runs: backlog.map(|backlog| backlog.open_runs as u64),
            }
        };
        let (caller, agents) =
            (records.name_of(self.caller.agent).into(), records.agents(self.caller.org).map(row).collect());
        Ok(to_text(&AgentsReply { caller, scopes: self.caller.scopes.names(), agents, ignored: None }))
    }

    /// The agent with this name or id.
    pub(super) fn addressee(&self, address: &str) -> Result<Key, Refusal> {
        if let Some(agent) = self.records.addressee(self.caller.org, address) {
            return Ok(agent.id.key);
        }
        let meant = excerpt(address, 64).to_ascii_lowercase();
        let names = self.records.agents(self.caller.org).map(|agent| &agent.name);
        let nearest = names.min_by_key(|name| strsim::osa_distance(&meant, &name.to_ascii_lowercase()));
        let suggestion = nearest.map(|name| format!(" The nearest name is {}.", quoted(name))).unwrap_or_default();
        Err(Refusal::new(404, "unknown_recipient", format!("There is no agent {}.{suggestion}", quoted(address))))
    }
}

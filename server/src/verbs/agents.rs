//! `agents.list`, and finding the agents that a caller means.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::wire::{self, AgentsList, AgentsReply};

use super::{Ruling, Verbs};
use crate::limits::is_for_many;
use crate::refusal::{Refusal, excerpt, quoted};
use crate::store::{Agent, Backlog, Key};
use crate::time::iso;

impl Verbs<'_> {
    pub(super) fn list_agents(&self, list: &AgentsList) -> Ruling<String> {
        let records = &*self.records;
        let backlogs = (list.stats == Some(true)).then(|| records.backlogs(self.caller.org)).flatten();
        records.ready()?;
        // One that was made in this transaction has nothing waiting yet.
        let row = |agent: &Agent| {
            self.agent_row(agent, backlogs.map(|backlogs| backlogs.get(&agent.id.key).copied().unwrap_or_default()))
        };
        let (caller, agents) =
            (records.name_of(self.caller.agent).into(), records.agents(self.caller.org).map(row).collect());
        Ok(to_text(&AgentsReply { caller, scopes: self.caller.scopes.names(), agents, ignored: None }))
    }

    pub(super) fn agent_row(&self, agent: &Agent, backlog: Option<Backlog>) -> wire::Agent {
        let now = self.records.now;
        wire::Agent {
            id: agent.id.to_string(),
            name: agent.name.clone(),
            online: self.presence.is_online(agent, now),
            last_seen_at: self.presence.last_seen(agent, now).map(iso),
            description: agent.description.clone(),
            groups: (!agent.groups.is_empty()).then(|| agent.groups.clone()),
            has_token: (!agent.has_token(now.wall)).then_some(false),
            unacked: backlog.map(|backlog| backlog.unacked as u64),
            oldest_unacked_at: backlog.map(|backlog| backlog.oldest_unacked_at.map(iso)),
            open_runs: backlog.map(|backlog| backlog.open_runs as u64),
        }
    }

    /// The agent with this name or id. It may be retired, since its old mail can still be looked for.
    pub(super) fn addressee(&self, address: &str) -> Result<Key, Refusal> {
        let found = self.records.find_agent(self.caller.org, address).filter(|agent| agent.is_addressable);
        found.map(|agent| agent.id.key).ok_or_else(|| self.no_such_agent("unknown_recipient", address))
    }

    pub(super) fn no_such_agent(&self, error: &'static str, address: &str) -> Refusal {
        no_such("agent", error, address, self.records.agents(self.caller.org).map(|agent| &agent.name))
    }

    /// Those whom one item of a send's `to` stands for: an agent, `@group` or `*`.
    pub(super) fn addressees(&self, address: &str) -> Result<Vec<Key>, Refusal> {
        if !is_for_many(address) {
            return Ok(vec![self.addressee(address)?]);
        }
        let (everyone, group) = (|| self.records.agents(self.caller.org), address.strip_prefix('@'));
        if let Some(group) = group.filter(|group| !everyone().any(|agent| agent.is_in(group))) {
            return Err(no_such("group", "unknown_recipient", group, everyone().flat_map(|agent| &agent.groups)));
        }
        let members = everyone().filter(|agent| group.is_none_or(|group| agent.is_in(group)));
        let reachable = members.filter(|agent| agent.has_token(self.records.now.wall));
        Ok(reachable.map(|agent| agent.id.key).filter(|agent| *agent != self.caller.agent).collect())
    }

    /// Whether the caller is that agent, or has taken its place.
    pub(super) fn stands_for(&self, agent: Key) -> bool {
        agent == self.caller.agent || self.records.successor(agent) == Some(self.caller.agent)
    }

    pub(super) fn check_not_retired(&self, agent: Key) -> Result<(), Refusal> {
        if !self.records.is_retired(agent) {
            return Ok(());
        }
        let heir = self.records.successor(agent).map_or("nobody", |heir| self.records.name_of(heir));
        let detail = format!("{} was retired, and {heir} has taken its place.", self.records.name_of(agent));
        Err(Refusal::new(409, "agent_retired", detail))
    }
}

fn no_such<'a>(kind: &str, error: &'static str, given: &str, names: impl Iterator<Item = &'a String>) -> Refusal {
    let meant = excerpt(given, 64).to_ascii_lowercase();
    let nearest = names.min_by_key(|name| strsim::osa_distance(&meant, &name.to_ascii_lowercase()));
    let suggestion = nearest.map(|name| format!(" The nearest name is {}.", quoted(name))).unwrap_or_default();
    Refusal::new(404, error, format!("There is no {kind} {}.{suggestion}", quoted(given)))
}

//! `agents.create`, `agents.update` and `agents.retire`.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::Verb;
use sortroom_core::postoffice::wire::{AgentReply, AgentsCreate, AgentsRetire, AgentsUpdate, NewAgentReply};

use super::{Ruling, Verbs, succession};
use crate::admin::{check_agent_name, check_name};
use crate::records::Unready;
use crate::refusal::{Refusal, quoted};
use crate::scope::{Scope, Scopes};
use crate::store::{Agent, Key};

impl Verbs<'_> {
    /// `is_repeat` says that the caller has made this agent with this very call. No receipt holds a token, so one
    /// whose reply was lost is made up for with another. Once a token has been used, none was lost.
    pub(super) fn create_agent(&mut self, create: &AgentsCreate, is_repeat: bool) -> Ruling<String> {
        let rejected = |detail| Refusal::rejected(Verb::AgentsCreate, detail);
        check_agent_name(&create.name).map_err(|cause| rejected(format!("`name`: {cause}.")))?;
        let groups = groups(Verb::AgentsCreate, create.groups.as_deref().unwrap_or_default())?;
        let scopes = self.scopes_to_give(create.scopes.as_deref())?;
        self.records.ready()?;

        let (org, now) = (self.caller.org, self.records.now);
        let is_unused = |agent: &Agent| agent.has_token(now.wall) && self.presence.last_seen(agent, now).is_none();
        let agent = match self.records.find_agent(org, &create.name) {
            Some(agent) if agent.is_retired() => {
                let detail = format!("{} was retired, and its name cannot be used again.", agent.name);
                return Err(Refusal::new(409, "agent_retired", detail).into());
            }
            Some(agent) if is_repeat && is_unused(agent) => agent.clone(),
            Some(agent) => {
                let detail = format!("There is already an agent {}.", quoted(&agent.name));
                return Err(Refusal::new(409, "agent_exists", detail).into());
            }
            None => Agent {
                description: create.description.clone().filter(|text| !text.is_empty()),
                groups,
                ..Agent::new(self.records.new_id(org), create.name.clone())
            },
        };
        let key = agent.id.key;
        let token = self.records.issue_token(agent, scopes, self.caller.expires_at).token;
        let agent = self.agent_row(self.records.agent(key).ok_or(Unready)?, None);
        Ok(to_text(&NewAgentReply { agent, token, ignored: None }))
    }

    fn scopes_to_give(&self, asked: Option<&[String]>) -> Result<Scopes, Refusal> {
        let rejected = |detail| Refusal::rejected(Verb::AgentsCreate, detail).supporting(Scope::ALL.map(Scope::name));
        let parse = |name: &String| name.parse().map_err(|_| rejected(format!("There is no scope {}.", quoted(name))));
        let scopes: Vec<Scope> = match asked {
            None => Scope::DEFAULT.to_vec(),
            Some([]) => return Err(rejected("`scopes` is empty. Leave it out for read and write.".into())),
            Some(names) => names.iter().map(parse).collect::<Result<_, _>>()?,
        };
        let detail = "A new agent's token can have no scope that the caller's lacks.";
        match scopes.iter().find(|scope| !self.caller.scopes.has(**scope)) {
            Some(lacking) => Err(Refusal::new(403, "insufficient_scope", detail).requiring(*lacking)),
            None => Ok(Scopes::of(&scopes)),
        }
    }

    pub(super) fn update_agent(&mut self, update: &AgentsUpdate) -> Ruling<String> {
        let me = self.caller.agent;
        let found = update.name.as_deref().map_or(Ok(me), |name| self.member(name));
        if found.as_ref().ok() != Some(&me) || update.groups.is_some() {
            self.caller.require(Scope::Manage)?;
        }
        if update.description.is_none() && update.groups.is_none() {
            return Err(Refusal::rejected(Verb::AgentsUpdate, "`description` or `groups` is required.").into());
        }
        let groups = update.groups.as_deref().map(|names| groups(Verb::AgentsUpdate, names)).transpose()?;
        let key = found?;
        self.records.ready()?;
        self.records.change_agent(key, |agent| {
            if let Some(text) = &update.description {
                agent.description = (!text.is_empty()).then(|| text.clone());
            }
            if let Some(groups) = groups {
                agent.groups = groups;
            }
        });
        self.agent_reply(key)
    }

    pub(super) fn retire_agent(&mut self, retire: &AgentsRetire) -> Ruling<String> {
        // Otherwise whoever may manage could read any agent's mail, by making itself the heir.
        retire.forward_to.iter().try_for_each(|_| self.caller.require(Scope::Observe))?;
        let key = self.member(&retire.name)?;
        let heir = retire.forward_to.as_deref().map(|name| self.addressee(name)).transpose()?;
        heir.iter().try_for_each(|heir| self.check_not_retired(*heir))?;
        if heir == Some(key) {
            return Err(Refusal::rejected(Verb::AgentsRetire, "`forward_to` must be another agent.").into());
        }
        self.records.ready()?;
        self.records.retire(key, heir);
        succession::begin(self.records, key);
        self.agent_reply(key)
    }

    /// Any agent that is not retired, observers included.
    fn member(&self, name: &str) -> Result<Key, Refusal> {
        let agent = self.records.find_agent(self.caller.org, name);
        let key = agent.ok_or_else(|| self.no_such_agent("unknown_agent", name))?.id.key;
        self.check_not_retired(key).map(|()| key)
    }

    fn agent_reply(&self, key: Key) -> Ruling<String> {
        let agent = self.agent_row(self.records.agent(key).ok_or(Unready)?, None);
        Ok(to_text(&AgentReply { agent, ignored: None }))
    }
}

/// Each once, and without the `@` that a send writes before it.
fn groups(verb: Verb, given: &[String]) -> Result<Vec<String>, Refusal> {
    let mut names = Vec::<String>::new();
    for name in given.iter().map(|name| name.strip_prefix('@').unwrap_or(name)) {
        check_name(name).map_err(|cause| Refusal::rejected(verb, format!("`groups`: {cause}.")))?;
        if !names.iter().any(|known| known.eq_ignore_ascii_case(name)) {
            names.push(name.into());
        }
    }
    Ok(names)
}

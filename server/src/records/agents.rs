//! Organisations, their agents and their epochs.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Records;
use crate::admin::Issued;
use crate::id::org_of;
use crate::presence::ONLINE_MS;
use crate::scope::Scopes;
use crate::store::{Agent, Directory, Head, Id, Key, ORG_LIST, Org, REVOCATIONS, Token, TokenHash, Topic};

/// A [`Directory`], arranged for looking things up.
pub(super) struct Roster {
    epoch: i64,
    epochs: Vec<(Key, i64)>,
    agents: HashMap<Key, Agent>,
    /// By the name in lower case.
    keys: BTreeMap<String, Key>,
}

impl From<Directory> for Roster {
    fn from(Directory { epoch, epochs, agents }: Directory) -> Self {
        let keys = agents.iter().map(|agent| (agent.name.to_ascii_lowercase(), agent.id.key)).collect();
        Self { epoch, epochs, keys, agents: agents.into_iter().map(|agent| (agent.id.key, agent)).collect() }
    }
}

impl Records {
    /// No rule is ready without them.
    pub(super) fn ask_for_rosters(&mut self) {
        let lacks_one =
            |org: &&Key| **org != ORG_LIST && self.orgs.get(*org).is_none_or(|state| state.roster.is_none());
        self.lookups.get_mut().directories.extend(self.current.orgs.iter().filter(lacks_one));
    }

    fn roster(&self, key: Key) -> Option<&Roster> {
        self.orgs.get(&org_of(key))?.roster.as_ref()
    }

    fn change_roster(&mut self, key: Key, change: impl FnOnce(&mut Roster)) {
        let stamp = self.new_nonce();
        let state = self.orgs.entry(org_of(key)).or_default();
        state.head.directory = stamp;
        state.roster.as_mut().map(change);
    }

    pub fn add_org(&mut self, key: Key, name: String) {
        let epoch = self.new_nonce();
        self.orgs.entry(key).or_default().head = Head { last_key: key, indexed: key, ..Head::default() };
        self.changes(key).orgs.push(Org { key, name, epoch });
    }

    /// Tells the history in which this key was given out from any other that a restore has left behind.
    pub fn epoch_at(&self, key: Key) -> i64 {
        self.roster(key).map_or(0, |Roster { epoch, epochs, .. }| {
            epoch ^ epochs[..epochs.partition_point(|(first, _)| *first <= key)].last().map_or(0, |(_, salt)| *salt)
        })
    }

    pub(super) fn begin_epoch(&mut self, first: Key) {
        let salt = self.new_nonce();
        self.change_roster(first, |roster| roster.epochs.push((first, salt)));
        self.changes(first).epochs.push((first, salt));
    }

    pub fn agent(&self, key: Key) -> Option<&Agent> {
        self.roster(key)?.agents.get(&key)
    }

    pub fn name_of(&self, agent: Key) -> &str {
        self.agent(agent).map_or("", |agent| &agent.name)
    }

    pub fn agent_named(&self, org: Key, name: &str) -> Option<&Agent> {
        self.agent(*self.roster(org)?.keys.get(&name.to_ascii_lowercase())?)
    }

    /// The agent with this name or id, even if it is retired or cannot be addressed.
    pub fn find_agent(&self, org: Key, address: &str) -> Option<&Agent> {
        let by_id = || Id::parse(address, org).and_then(|id| self.agent(id.key).filter(|agent| agent.id == id));
        self.agent_named(org, address).or_else(by_id)
    }

    /// Those that can be written to, by name.
    pub fn agents(&self, org: Key) -> impl Iterator<Item = &Agent> {
        let all = self.roster(org).into_iter().flat_map(|roster| roster.keys.values().map(|key| &roster.agents[key]));
        all.filter(|agent| agent.is_addressable && !agent.is_retired())
    }

    pub fn is_retired(&self, agent: Key) -> bool {
        self.agent(agent).is_some_and(Agent::is_retired)
    }

    /// The agent itself, or once it is retired the one that now has its place, if any has.
    pub fn successor(&self, agent: Key) -> Option<Key> {
        // An heir is not retired when it is named, so the line cannot come round again.
        let mut line = std::iter::successors(self.agent(agent), |agent| self.agent(agent.heir?));
        line.find(|agent| !agent.is_retired()).map(|agent| agent.id.key)
    }

    pub fn put_agent(&mut self, agent: Agent) {
        let key = agent.id.key;
        // One more sighting of an agent that is online is no news.
        let gap = self.agent(key).and_then(|before| Some(agent.last_seen_at? - before.last_seen_at?));
        if gap.is_none_or(|gap| gap == 0 || gap > ONLINE_MS) {
            self.touch(Topic::Org(org_of(key)));
        }
        self.changes(key).agents.insert(key, agent.clone());
        self.change_roster(key, |roster| {
            roster.keys.insert(agent.name.to_ascii_lowercase(), key);
            roster.agents.insert(key, agent);
        });
    }

    pub fn change_agent(&mut self, key: Key, change: impl FnOnce(&mut Agent)) {
        if let Some(mut agent) = self.agent(key).cloned() {
            change(&mut agent);
            self.put_agent(agent);
        }
    }

    pub fn record_seen(&mut self, agent: Key, at: i64) {
        self.change_agent(agent, |agent| agent.last_seen_at = Some(at));
    }

    /// Whether any sender has been told that this agent is not reading.
    pub fn is_reported_unread(&self, agent: Key) -> bool {
        self.agent(agent).is_some_and(|agent| !agent.told_senders.is_empty())
    }

    /// From now on, each sender can be told once more.
    pub fn record_reading(&mut self, agent: Key) {
        if self.is_reported_unread(agent) {
            self.change_agent(agent, |agent| agent.told_senders.clear());
        }
    }

    /// Also stores the agent, which may be new.
    pub fn issue_token(&mut self, agent: Agent, scopes: Scopes, expires_at: Option<i64>) -> Issued {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).expect("the operating system supplies randomness");
        let (token, id) = (format!("srt_{}", hex::encode(secret)), format!("{:012x}", self.new_nonce()));
        let (key, hash, created_at) = (agent.id.key, TokenHash::of(&token), self.now.wall);
        self.put_agent(Agent { token_until: agent.token_until.max(expires_at.or(Some(i64::MAX))), ..agent });
        let row = Token { hash, id: id.clone(), agent: key, scopes, created_at, expires_at, revoked_at: None };
        self.changes(key).tokens.push(row);
        Issued { id, token }
    }

    /// The last write of its transaction, since only the store can tell what this does to the agent's `token_until`.
    pub fn revoke_token(&mut self, token: Token) {
        let (org, revoked_at) = (org_of(token.agent), token.revoked_at.or(Some(self.now.wall)));
        self.change_roster(org, |_| {});
        self.orgs.entry(org).or_default().roster = None;
        self.changes(org).counters.insert(REVOCATIONS, 1);
        self.changes(org).tokens.push(Token { revoked_at, ..token });
    }

    /// Revokes its tokens, and wakes its waiting reads to learn of that.
    pub fn retire(&mut self, key: Key, heir: Option<Key>) {
        let now = Some(self.now.wall);
        self.change_agent(key, |agent| (agent.retired_at, agent.heir, agent.token_until) = (now, heir, None));
        self.changes(key).counters.insert(REVOCATIONS, 1);
        self.touch(Topic::Inbox(key));
        self.touch(Topic::Work(key));
    }
}

//! Making, changing and retiring agents.

use crate::wire::{AgentReply, AgentsCreate, AgentsRetire, AgentsUpdate, NewAgentReply};
use crate::{Error, PostOffice, Verb};

impl PostOffice {
    /// Makes an agent, and gives its token this once. Needs the scope `postoffice.manage`.
    pub async fn agents_create(&self, input: &AgentsCreate) -> Result<NewAgentReply, Error> {
        self.client().ask(Verb::AgentsCreate, input).await
    }

    /// An agent may describe itself. All else needs the scope `postoffice.manage`.
    pub async fn agents_update(&self, input: &AgentsUpdate) -> Result<AgentReply, Error> {
        self.client().ask(Verb::AgentsUpdate, input).await
    }

    /// Revokes an agent's tokens for good, and passes its unacked mail, open runs and threads to `forward_to`.
    pub async fn agents_retire(&self, input: &AgentsRetire) -> Result<AgentReply, Error> {
        self.client().ask(Verb::AgentsRetire, input).await
    }
}

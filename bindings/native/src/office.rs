//! The verbs, with types.

use std::sync::Arc;

use serde_json::Value;
use sortroom_core::postoffice::Client;

use crate::wire::*;
use crate::{Error, Incoming, Options, ProcessEnvironment, TokioHost, Verb};

/// A post-office client. Clones share their connections and batches. Dropping a call's future aborts the call.
#[derive(Clone, Debug)]
pub struct PostOffice {
    client: Client,
}

/// For a core client on a host of your own.
impl From<Client> for PostOffice {
    fn from(client: Client) -> Self {
        Self { client }
    }
}

impl PostOffice {
    /// Never fails: settings that are missing or wrong are reported by each call.
    pub fn new(options: Options) -> Self {
        Self { client: Client::new(Arc::new(TokioHost::default()), ProcessEnvironment, options) }
    }

    /// The core client underneath, for shells and for code built on `sortroom-core`.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Any call, with its reply as it came. Use this with a plain server, whose replies may have other shapes.
    pub async fn call(&self, verb: Verb, payload: &Value) -> Result<Value, Error> {
        self.client.ask(verb, payload).await
    }

    pub async fn agents_list(&self, input: &AgentsList) -> Result<AgentsReply, Error> {
        self.client.ask(Verb::AgentsList, input).await
    }

    pub async fn threads_open(&self, input: &ThreadsOpen) -> Result<ThreadReply, Error> {
        self.client.ask(Verb::ThreadsOpen, input).await
    }

    pub async fn messages_send(&self, input: &MessagesSend) -> Result<MessageReply, Error> {
        self.client.ask(Verb::MessagesSend, input).await
    }

    /// Mail comes back from every read until it is acked.
    pub async fn messages_read(&self, input: &MessagesRead) -> Result<MessagesPage, Error> {
        self.client.ask(Verb::MessagesRead, &MessagesRead { view: None, ..input.clone() }).await
    }

    /// A `Stream` of the unacked mail that `filters` match, old and then new. Each message comes once, whatever becomes
    /// of the connection or the post office. An error that trying again cannot mend is its last item.
    pub fn incoming(&self, filters: &MessagesRead) -> Incoming {
        self.client.incoming(filters)
    }

    /// Says that these messages have been dealt with, and gives their number.
    pub async fn ack(&self, ids: impl IntoIterator<Item = impl Into<String>>) -> Result<usize, Error> {
        self.client.ack(ids.into_iter().map(Into::into).collect()).await
    }

    /// A read with `view: "threads"`.
    pub async fn threads_read(&self, input: &MessagesRead) -> Result<ThreadsPage, Error> {
        self.client.ask(Verb::MessagesRead, &MessagesRead { view: Some(View::Threads), ..input.clone() }).await
    }

    /// A read with `view: "handoffs"`.
    pub async fn handoffs_read(&self, input: &MessagesRead) -> Result<HandoffsPage, Error> {
        self.client.ask(Verb::MessagesRead, &MessagesRead { view: Some(View::Handoffs), ..input.clone() }).await
    }

    /// A read with `view: "runs"`.
    pub async fn runs_read(&self, input: &MessagesRead) -> Result<RunsPage, Error> {
        self.client.ask(Verb::MessagesRead, &MessagesRead { view: Some(View::Runs), ..input.clone() }).await
    }

    /// A thread as a digest in time order. If it is longer than `budget` (default 8,000), the newest part is kept.
    pub async fn history(&self, thread: &str, budget: Option<usize>) -> Result<String, Error> {
        sortroom_core::history::digest(&self.client, thread, budget).await
    }

    /// The messages that the caller may read and that have every word of the query, newest first.
    pub async fn messages_search(&self, input: &MessagesSearch) -> Result<MessagesPage, Error> {
        self.client.ask(Verb::MessagesSearch, input).await
    }

    pub async fn messages_ack(&self, input: &MessagesAck) -> Result<MessageReply, Error> {
        self.client.ask(Verb::MessagesAck, input).await
    }

    pub async fn handoff_request(&self, input: &HandoffRequest) -> Result<HandoffReply, Error> {
        self.client.ask(Verb::HandoffRequest, input).await
    }

    pub async fn handoff_respond(&self, input: &HandoffRespond) -> Result<HandoffResponseReply, Error> {
        self.client.ask(Verb::HandoffRespond, input).await
    }
}

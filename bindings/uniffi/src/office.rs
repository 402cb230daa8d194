//! The client.

use sortroom::wire::*;
use sortroom::{Options, Verb};

use crate::error::PostOfficeError;

pub type Result<T> = std::result::Result<T, PostOfficeError>;

/// A post-office client. Cancelling a call's coroutine aborts the call, though a write may still land.
#[derive(uniffi::Object)]
pub struct PostOffice(pub(crate) sortroom::PostOffice);

#[uniffi::export(async_runtime = "tokio")]
impl PostOffice {
    /// Give both `url` and `token`, or neither to use the environment's. Bad settings are reported by each call.
    #[uniffi::constructor(default(url = None, token = None, agent = None, allow_http = None, timeout_ms = None, retries = None))]
    pub fn new(
        url: Option<String>,
        token: Option<String>,
        agent: Option<String>,
        allow_http: Option<bool>,
        timeout_ms: Option<u64>,
        retries: Option<u32>,
    ) -> Self {
        let options = Options { url, token, agent, allow_http, timeout_ms, retries, ..Options::default() };
        Self(sortroom::PostOffice::new(options))
    }

    #[uniffi::method(default(stats = None))]
    pub async fn agents_list(&self, stats: Option<bool>) -> Result<AgentsReply> {
        Ok(self.0.agents_list(&AgentsList { stats }).await?)
    }

    /// Makes an agent, and gives its token. It needs the scope `postoffice.manage`.
    pub async fn agents_create(&self, input: AgentsCreate) -> Result<NewAgentReply> {
        Ok(self.0.agents_create(&input).await?)
    }

    pub async fn agents_update(&self, input: AgentsUpdate) -> Result<AgentReply> {
        Ok(self.0.agents_update(&input).await?)
    }

    pub async fn agents_retire(&self, input: AgentsRetire) -> Result<AgentReply> {
        Ok(self.0.agents_retire(&input).await?)
    }

    pub async fn threads_open(&self, input: ThreadsOpen) -> Result<ThreadReply> {
        Ok(self.0.threads_open(&input).await?)
    }

    /// Succeeds only once the message is on the server's disk.
    pub async fn messages_send(&self, input: MessagesSend) -> Result<MessageReply> {
        Ok(self.0.messages_send(&input).await?)
    }

    /// Mail comes back from every read until it is acked. `view` is not used: this always gives messages.
    pub async fn messages_read(&self, input: MessagesRead) -> Result<MessagesPage> {
        Ok(self.0.messages_read(&input).await?)
    }

    /// Says that a message has been dealt with. A second ack changes nothing.
    pub async fn messages_ack(&self, message: String) -> Result<MessageReply> {
        Ok(self.0.messages_ack(&MessagesAck { message }).await?)
    }

    /// Takes back a delayed message of the caller's.
    pub async fn messages_withdraw(&self, input: MessagesWithdraw) -> Result<MessageReply> {
        Ok(self.0.client().ask(Verb::MessagesWithdraw, &input).await?)
    }

    /// The newest matches first, each with a `snippet` in place of its body.
    pub async fn messages_search(&self, input: MessagesSearch) -> Result<MessagesPage> {
        Ok(self.0.messages_search(&input).await?)
    }

    /// Stores a file of up to 64 MiB, whose `id` a send takes in `attachments`.
    #[uniffi::method(default(media_type = None))]
    pub async fn upload(&self, bytes: Vec<u8>, name: String, media_type: Option<String>) -> Result<Attachment> {
        Ok(self.0.upload(bytes, &name, media_type.as_deref()).await?)
    }

    pub async fn download(&self, id: String) -> Result<Vec<u8>> {
        Ok(self.0.download(&id).await?)
    }

    pub async fn handoff_request(&self, input: HandoffRequest) -> Result<HandoffReply> {
        Ok(self.0.handoff_request(&input).await?)
    }

    pub async fn handoff_respond(&self, input: HandoffRespond) -> Result<HandoffResponseReply> {
        Ok(self.0.handoff_respond(&input).await?)
    }

    /// Any call, from JSON text to JSON text. Use it for a `view`, and with a plain server.
    pub async fn call(&self, verb: String, payload: String) -> Result<String> {
        Ok(sortroom_core::surface::call(self.0.client(), &verb, &payload).await?)
    }
}

//! The client.

use sortroom::Options;
use sortroom::delegation::{Delegate, DetachedDelegationOutcome, DetachedDelegationReceipt, Standing};
use sortroom::wire::*;

use crate::error::PostOfficeError;

type Result<T> = std::result::Result<T, PostOfficeError>;

/// A post-office client. Cancelling a call's coroutine aborts the call, though a write may still land.
#[derive(uniffi::Object)]
pub struct PostOffice(sortroom::PostOffice);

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

    /// Starts a run, and returns at once with its receipt.
    pub async fn delegate(&self, input: Delegate) -> Result<DetachedDelegationReceipt> {
        Ok(self.0.delegate(input).await?)
    }

    /// How the run ended, or nothing if it has not ended within `wait_ms`.
    #[uniffi::method(default(wait_ms = 0))]
    pub async fn outcome(&self, run_id: String, wait_ms: u64) -> Result<Option<DetachedDelegationOutcome>> {
        Ok(match self.0.outcome(&run_id, wait_ms).await? {
            Standing::Started(_) => None,
            Standing::Ended(outcome) => Some(outcome),
        })
    }

    /// Ends a run that the caller started.
    pub async fn cancel(&self, run_id: String) -> Result<DetachedDelegationOutcome> {
        Ok(self.0.cancel(&run_id).await?)
    }
}

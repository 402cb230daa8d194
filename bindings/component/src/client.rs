//! The client. Each call has a core client and a stepper to itself, so a host may drive several in any order.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use siphasher::sip::SipHasher;
use sortroom_core::delegation::{self, Delegate, Standing};
use sortroom_core::environment::Environment;
use sortroom_core::postoffice::wire::{MessageReply, MessagesAck, MessagesPage, MessagesRead, MessagesSend};
use sortroom_core::postoffice::{self, Error, Options, Verb};
use sortroom_core::stepper::Stepper;
use sortroom_core::surface;

use crate::call::Call;
use crate::calls::{self, Answer, GuestClient, Settings};
use crate::mail::{Draft, Filter, Page, Task};

/// How many random numbers this instance has made.
static DRAWN: AtomicU64 = AtomicU64::new(0);

pub struct Client {
    options: Options,
    seed: u64,
    server_is_ours: Rc<Cell<bool>>,
}

impl Client {
    fn start<F>(&self, work: impl FnOnce(postoffice::Client) -> F + Send + 'static) -> calls::Call
    where
        F: Future<Output = Result<Answer, Error>> + Send,
    {
        let (stepper, hasher) = (Stepper::default(), SipHasher::new_with_keys(self.seed, 0));
        let random = move || hasher.hash(&DRAWN.fetch_add(1, Ordering::Relaxed).to_le_bytes());
        let client = postoffice::Client::new(stepper.effects().host(0, random), Nowhere, self.options.clone());
        let client = if self.server_is_ours.get() { client.knowing_server_is_ours() } else { client };
        // It begins at the first step, which is when the time is known.
        calls::Call::new(Call::new(stepper, self.server_is_ours.clone(), async move { work(client).await }))
    }
}

impl GuestClient for Client {
    fn new(Settings { url, token, allow_http, timeout_ms, retries }: Settings, seed: u64) -> Self {
        let options =
            Options { allow_http, timeout_ms: timeout_ms.map(Into::into), retries, ..Options::new(url, token) };
        Self { options, seed, server_is_ours: Rc::default() }
    }

    fn send(&self, draft: Draft) -> calls::Call {
        self.start(move |client| async move {
            let Draft { to, summary, thread, subject, body, tier, meta, reply_to, idempotency_key } = draft;
            let meta = meta.as_deref().map(serde_json::from_str).transpose();
            let send = MessagesSend {
                to: Some(to.as_str().into()),
                summary: Some(summary),
                tier: tier.map(Into::into),
                meta: meta.map_err(|cause| Error::rejected(format!("`meta` must be JSON text: {cause}.")))?,
                thread,
                subject,
                body,
                reply_to,
                idempotency_key,
                ..MessagesSend::default()
            };
            Ok(Answer::Message(client.ask::<MessageReply>(Verb::MessagesSend, &send).await?.message.into()))
        })
    }

    fn read(&self, Filter { thread, after, limit, wait_ms }: Filter) -> calls::Call {
        let [limit, wait_ms] = [limit, wait_ms].map(|number| number.map(Into::into));
        let read = MessagesRead { thread, after, limit, wait_ms, ..MessagesRead::default() };
        self.start(|client| async move {
            let MessagesPage { messages, cursor, .. } = client.ask(Verb::MessagesRead, &read).await?;
            Ok(Answer::Page(Page { messages: messages.into_iter().map(Into::into).collect(), cursor }))
        })
    }

    fn ack(&self, message: String) -> calls::Call {
        self.start(|client| async move {
            let acked: MessageReply = client.ask(Verb::MessagesAck, &MessagesAck { message }).await?;
            Ok(Answer::Message(acked.message.into()))
        })
    }

    fn delegate(&self, Task { to, summary, thread, body, deadline_ms, idempotency_key }: Task) -> calls::Call {
        let task = Delegate { to, summary, thread, body, deadline_ms, idempotency_key, ..Delegate::default() };
        self.start(|client| async move { Ok(Answer::Receipt(delegation::delegate(&client, task).await?.into())) })
    }

    fn await_outcome(&self, run_id: String, wait_ms: u64) -> calls::Call {
        self.start(move |client| async move {
            Ok(match delegation::outcome(&client, &run_id, wait_ms).await? {
                Standing::Started(receipt) => Answer::Receipt(receipt.into()),
                Standing::Ended(outcome) => Answer::Outcome(outcome.into()),
            })
        })
    }

    fn finish(&self, run_id: String, words: Result<String, String>) -> calls::Call {
        self.start(
            |client| async move { Ok(Answer::Outcome(delegation::finish(&client, &run_id, words).await?.into())) },
        )
    }

    fn cancel(&self, run_id: String) -> calls::Call {
        self.start(|client| async move { Ok(Answer::Outcome(delegation::cancel(&client, &run_id).await?.into())) })
    }

    fn call_verb(&self, verb: String, payload: String) -> calls::Call {
        self.start(|client| async move { surface::call(&client, &verb, &payload).await.map(Answer::Json) })
    }
}

/// A component has no variables and no files.
struct Nowhere;

impl Environment for Nowhere {
    const HAS_FILES: bool = false;

    fn var(&self, _: &str) -> Option<String> {
        None
    }

    fn user_folder(&self) -> Option<String> {
        None
    }

    fn read_file(&self, _: &str) -> Result<Option<Vec<u8>>, String> {
        Ok(None)
    }
}

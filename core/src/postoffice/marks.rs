//! The marks of messages that an iterator has yielded. They go with the next ack, or else soon after by themselves.

use super::acks::MAX_IDS;
use super::{Client, Code, Error, Verb};
use crate::host::{backoff_ms, lock, until};
use crate::json::to_text;

const DELAY_MS: u64 = 100;
const PATIENCE_MS: u64 = 2000;
const LONGEST_PAUSE_MS: u64 = 5000;
/// After about a minute the marks are left for the client's next ack or mark, so that its process can end.
const MOST_FAILURES: u32 = 14;

#[derive(Default)]
pub(super) struct Marks {
    pub ids: Vec<String>,
    /// Without an open iterator, a post office that is down is not waited for.
    pub iterators: usize,
    carriers: usize,
    has_sender: bool,
}

/// Marks on their way. Those that are still in it when it is dropped have not arrived, and are queued again.
pub(super) struct Carried<'a> {
    client: &'a Client,
    pub ids: Vec<String>,
    is_counted: bool,
}

impl<'a> Carried<'a> {
    pub fn take(client: &'a Client) -> Self {
        let mut marks = lock(&client.0.marks);
        let from = marks.ids.len().saturating_sub(MAX_IDS);
        let ids: Vec<String> = marks.ids.drain(from..).collect();
        marks.carriers += usize::from(!ids.is_empty());
        Self { client, is_counted: !ids.is_empty(), ids }
    }
}

impl Drop for Carried<'_> {
    fn drop(&mut self) {
        let mut marks = lock(&self.client.0.marks);
        marks.carriers -= usize::from(self.is_counted);
        marks.ids.append(&mut self.ids);
    }
}

/// The task that sends the marks which no ack has taken along.
struct Sender(Option<Client>);

impl Sender {
    async fn run(mut self) {
        let mut failures = 0;
        while let Some(client) = &self.0 {
            let host = &**client.host();
            host.sleep(backoff_ms(host, DELAY_MS, LONGEST_PAUSE_MS, failures + 1)).await;
            failures = match until(last_chance(client), client.send_marks()).await {
                Some(Ok(())) => 0,
                Some(Err(error)) if error.code == Code::Unavailable => failures + 1,
                _ => MOST_FAILURES,
            };
            let mut marks = lock(&client.0.marks);
            let gives_up = failures == MOST_FAILURES || (failures > 0 && marks.iterators == 0);
            if gives_up || (marks.ids.is_empty() && marks.carriers == 0) {
                marks.has_sender = false;
                drop(marks);
                self.0 = None;
            }
        }
    }
}

/// Ends once no iterator is open, but no sooner than a healthy post office would have answered.
async fn last_chance(client: &Client) {
    client.host().sleep(PATIENCE_MS).await;
    while lock(&client.0.marks).iterators > 0 {
        client.host().sleep(PATIENCE_MS).await;
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        if let Some(client) = &self.0 {
            lock(&client.0.marks).has_sender = false;
        }
    }
}

impl Client {
    pub(super) fn mark_read(&self, id: String) {
        let mut marks = lock(&self.0.marks);
        marks.ids.push(id);
        if !std::mem::replace(&mut marks.has_sender, true) {
            drop(marks);
            self.host().spawn(Box::pin(Sender(Some(self.clone())).run()));
        }
    }

    pub(super) async fn send_marks(&self) -> Result<(), Error> {
        loop {
            let mut marks = Carried::take(self);
            if marks.ids.is_empty() {
                return Ok(());
            }
            if self.link()?.kind.is_current() {
                self.ack_and_mark(&[], marks).await?;
                continue;
            }
            // An older server marks only what it is asked to read.
            while let Some(id) = marks.ids.last() {
                self.call(Verb::MessagesRead, &[r#"{"bodies":false,"id":"#, &to_text(id), "}"].concat()).await?;
                marks.ids.pop();
            }
        }
    }
}

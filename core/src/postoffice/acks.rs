//! Acks. Those that one client makes together share a call, and carry its read marks.

use std::future::poll_fn;
use std::mem::{replace, take};
use std::task::Poll;

use futures_channel::oneshot;

use super::marks::Carried;
use super::request::Request;
use super::{Client, Code, Error, Verb};
use crate::host::lock;
use crate::json::to_text;

/// In each list of one `messages.ack`.
pub(super) const MAX_IDS: usize = 1000;

/// The acks that have joined the one that is about to leave, if one is.
pub(super) type Gathering = Option<Vec<(Vec<String>, oneshot::Sender<Result<(), Error>>)>>;

/// Ends the gathering even if the ack that began it is dropped. Those that joined then go alone.
struct Leader<'a>(&'a Client);

impl Drop for Leader<'_> {
    fn drop(&mut self) {
        let _joined = lock(&self.0.0.gathering).take();
    }
}

impl Client {
    /// Says that these messages have been dealt with, and gives their number. A second ack changes nothing.
    pub async fn ack(&self, ids: Vec<String>) -> Result<usize, Error> {
        if ids.is_empty() {
            return Ok(0);
        }
        let joined = match &mut *lock(&self.0.gathering) {
            Some(gathered) => {
                let (sender, receiver) = oneshot::channel();
                gathered.push((ids.clone(), sender));
                Some(receiver)
            }
            none => {
                *none = Some(Vec::new());
                None
            }
        };
        let shared = match joined {
            Some(receiver) => receiver.await.ok(),
            None => self.lead(&ids).await,
        };
        match shared {
            Some(result) => result?,
            None => self.ack_alone(&ids).await?,
        }
        Ok(ids.len())
    }

    /// `None` if each ack is to go alone: none has joined, or one's id may have failed them all.
    async fn lead(&self, ids: &[String]) -> Option<Result<(), Error>> {
        let leader = Leader(self);
        let mut has_yielded = false;
        poll_fn(|context| match replace(&mut has_yielded, true) {
            true => Poll::Ready(()),
            false => {
                context.waker().wake_by_ref();
                Poll::Pending
            }
        })
        .await;
        let joined = lock(&self.0.gathering).as_mut().map(take).unwrap_or_default();
        drop(leader);
        if joined.is_empty() || !self.link().is_ok_and(|link| link.kind.is_current()) {
            return None;
        }
        let all: Vec<String> = ids.iter().chain(joined.iter().flat_map(|(ids, _)| ids)).cloned().collect();
        let result = Box::pin(self.ack_alone(&all)).await;
        if result.as_ref().is_err_and(|error| matches!(error.code, Code::NotFound | Code::Rejected)) {
            return None;
        }
        joined.into_iter().for_each(|(_, caller)| drop(caller.send(result.clone())));
        Some(result)
    }

    async fn ack_alone(&self, ids: &[String]) -> Result<(), Error> {
        let link = self.link()?;
        self.is_ours(&link).await?;
        let takes_lists = link.kind.is_current();
        for (place, ids) in ids.chunks(if takes_lists { MAX_IDS } else { 1 }).enumerate() {
            let result = match takes_lists {
                true => self.ack_and_mark(ids, Carried::take(self)).await,
                false => {
                    lock(&self.0.marks).ids.retain(|id| *id != ids[0]);
                    let payload = [r#"{"message":"#, &to_text(&ids[0]), "}"].concat();
                    Box::pin(self.call(Verb::MessagesAck, &payload)).await.map(drop)
                }
            };
            result.map_err(|error| Error { maybe_applied: error.maybe_applied || place > 0, ..error })?;
        }
        Ok(())
    }

    pub(super) async fn ack_and_mark(&self, ids: &[String], mut marks: Carried<'_>) -> Result<(), Error> {
        self.run(self.link()?, Request::acks(ids, &marks.ids)?).await?;
        marks.ids.clear();
        Ok(())
    }
}

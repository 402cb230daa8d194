//! Reading and acking mail.

use futures_util::{StreamExt, TryStreamExt, stream};
use sortroom::wire::{MessageStatus, MessagesAck, MessagesRead, Order, Tier};
use sortroom::{Error, Json, Verb};
use sortroom_core::history::{Rows, SHORTEST_ENTRY};
use sortroom_core::postoffice::{MAX_PAGE_ROWS, wait_for};

use super::backlog::Backlog;
use super::{Actions, Answer, Result, counted};

/// The most messages of one status that any budget brings.
const MAX_ROWS: usize = 1000;
/// A page with fewer bytes than this had room for any other message.
const ROOMY_PAGE_BYTES: usize = 2 << 20;
const CONCURRENT_READS: usize = 8;

/// Which mail to show.
#[derive(Default)]
pub struct Look {
    pub thread: Option<String>,
    pub only_new: bool,
    /// How long to wait for new mail.
    pub wait_ms: u64,
    /// The caller runs in the post office's own process, and a wait that went on would keep that from stopping.
    pub is_in_server: bool,
    pub budget: usize,
}

/// The most pressing messages of one status.
#[derive(Default)]
struct Front {
    rows: Vec<Json>,
    /// There may be more behind them.
    is_cut: bool,
}

impl Actions {
    pub(super) async fn rows(&self, read: &MessagesRead) -> Result<Rows> {
        self.office.client().ask(Verb::MessagesRead, read).await
    }

    /// A digest of unacked mail. It marks nothing, and names what to mark in [`Answer::unread`].
    pub async fn mail(&self, look: &Look) -> Result {
        let read_new = |wait_ms| self.front(look, MessageStatus::Sent, wait_ms);
        let is_enough = |new: &Front| look.is_in_server || !new.rows.is_empty();
        let new = wait_for(self.office.client(), look.wait_ms, read_new, is_enough).await?;
        // In this order, a message that somebody marks between the reads is found twice, and never missed.
        let seen = if look.only_new { Front::default() } else { self.front(look, MessageStatus::Read, 0).await? };

        let is_cut = new.is_cut || seen.is_cut;
        let mut backlog = Backlog::new(look, self.voice, new.rows, seen.rows);
        match (is_cut, &look.thread) {
            (true, Some(_)) => backlog.is_deeper = true,
            (true, None) => backlog.total = backlog.total.max(self.unacked().await?),
            (false, _) if look.only_new => backlog.older = self.unacked().await?.saturating_sub(backlog.total),
            (false, _) => {}
        }
        Ok(backlog.answer())
    }

    /// One read, however long the backlog, unless the budget has room for more than a page.
    async fn front(&self, look: &Look, status: MessageStatus, wait_ms: u64) -> Result<Front> {
        let read = MessagesRead {
            peek: Some(true),
            thread: look.thread.clone(),
            status: Some(status.word().into()),
            limit: Some(MAX_PAGE_ROWS.into()),
            ..MessagesRead::default()
        };
        let by_tier = MessagesRead { order: Some(Order::Tier), wait_ms: Some(wait_ms), ..read.clone() };
        let rows = self.rows(&by_tier).await?.messages;
        let bytes: usize = rows.iter().map(|row| row.text().len()).sum();
        let is_cut = rows.len() >= MAX_PAGE_ROWS as usize || bytes >= ROOMY_PAGE_BYTES;
        let wanted = (look.budget / SHORTEST_ENTRY).min(MAX_ROWS);
        if is_cut && wanted > MAX_PAGE_ROWS as usize {
            return self.tier_by_tier(read, wanted).await;
        }
        Ok(Front { rows, is_cut })
    }

    /// A read in the order of tiers has no next page, but a read of one tier has.
    async fn tier_by_tier(&self, mut read: MessagesRead, wanted: usize) -> Result<Front> {
        let mut rows = Vec::new();
        for &tier in Tier::ALL {
            (read.tier, read.after) = (Some(tier), None);
            loop {
                let page = self.rows(&read).await?;
                if page.messages.is_empty() {
                    break;
                }
                rows.extend(page.messages);
                if rows.len() >= wanted {
                    return Ok(Front { rows, is_cut: true });
                }
                read.after = Some(page.cursor);
            }
        }
        Ok(Front { rows, is_cut: false })
    }

    /// Marks by id, so that nothing becomes `read` that was not shown.
    pub async fn mark_read(&self, ids: Vec<String>) -> Result<()> {
        let mark = |id: String| async move {
            self.rows(&MessagesRead { id: Some(id), bodies: Some(false), ..MessagesRead::default() }).await.map(drop)
        };
        stream::iter(ids).map(Ok).try_for_each_concurrent(CONCURRENT_READS, mark).await
    }

    /// A wrong id does not keep the others from being acked.
    pub async fn ack(&self, ids: Vec<String>) -> Result {
        if ids.is_empty() {
            return Err(Error::rejected("No message id was given."));
        }
        let ack = |message: String| async move { self.office.messages_ack(&MessagesAck { message }).await };
        let results: Vec<_> = stream::iter(ids).map(ack).buffered(256).collect().await;
        let messages: Vec<_> = results.iter().flatten().map(|reply| &reply.message).collect();
        let text = format!("Acked {}.", counted(messages.len(), "message"));
        let mut failures: Vec<_> = results.iter().filter_map(|result| result.as_ref().err()).collect();
        failures.dedup();
        let Some(first) = failures.first() else {
            return Ok(Answer::new(&serde_json::json!({ "messages": messages }), text));
        };
        let causes: Vec<_> = failures.iter().take(10).map(|failure| failure.error.as_str()).collect();
        let error = format!("{text} {} failed:\n{}", results.len() - messages.len(), causes.join("\n"));
        Err(Error { error, ..(*first).clone() })
    }
}

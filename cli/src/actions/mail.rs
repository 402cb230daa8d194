//! Reading and acking mail.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use sortroom::wire::{MailBox, MessagesAck, MessagesRead};
use sortroom::{Code, Error, Json, Verb};
use sortroom_core::history::{Rows, history, whole_message};
use sortroom_core::inbox::{Digest, Layout};
use sortroom_core::mailbox::Mail;
use sortroom_core::postoffice::MAX_PAGE_ROWS;

use super::{Actions, Answer, Result, counted};

/// How far into a backlog pressing mail is looked for.
const MAX_PAGES: usize = 10;
const CONCURRENT_READS: usize = 8;

/// Which mail to show.
#[derive(Default)]
pub struct Look {
    pub thread: Option<String>,
    pub only_new: bool,
    pub wait_ms: u64,
    pub budget: usize,
}

/// The unacked mail that fits one digest.
#[derive(Serialize)]
pub struct Delivery {
    pub messages: Vec<Json>,
    pub digest: String,
    /// How many more were found than fit.
    pub more: usize,
    /// The backlog goes on past what was counted.
    #[serde(skip)]
    pub is_deeper: bool,
    /// The ids of those shown that nobody had read.
    #[serde(skip)]
    unread: Vec<String>,
    /// The ids of those shown that start a run.
    #[serde(skip)]
    runs: Vec<String>,
}

#[derive(serde::Deserialize)]
struct Status<'a> {
    status: &'a str,
}

impl Delivery {
    /// The digest, and what its reader must do next.
    pub fn answer(&self, actions: &Actions) -> Answer {
        let mut text = self.digest.clone();
        if !self.messages.is_empty() {
            text += &format!("\n\nMail stays until {} is given its message id.", actions.voice.name("ack"));
        }
        if self.more > 0 {
            let at_least = if self.is_deeper { "At least " } else { "" };
            text += &format!(" {at_least}{} did not fit; ack these to see them.", counted(self.more, "more message"));
        }
        for run in &self.runs {
            text += &format!(
                "\nrun={run} is delegated work: only {} ends it, not a reply or an ack.",
                actions.voice.name("finish")
            );
        }
        Answer::new(self, text)
    }
}

impl Actions {
    async fn rows(&self, read: &MessagesRead) -> Result<Rows> {
        self.office.client().ask(Verb::MessagesRead, read).await
    }

    /// Unacked mail, by tier and then oldest first, and always at least one message if there is any. Marks nothing.
    pub async fn peek(&self, look: &Look) -> Result<Delivery> {
        let mut read = MessagesRead {
            peek: Some(true),
            thread: look.thread.clone(),
            status: look.only_new.then(|| "sent".into()),
            limit: Some(MAX_PAGE_ROWS.into()),
            wait_ms: Some(look.wait_ms),
            ..MessagesRead::default()
        };
        let mut found = Vec::new();
        let mut is_deeper = true;
        for _ in 0..MAX_PAGES {
            let page = self.rows(&read).await?;
            if page.messages.is_empty() {
                is_deeper = false;
                break;
            }
            found.extend(page.messages.into_iter().filter_map(|row| Some((Mail::from_row(row.text())?, row))));
            (read.after, read.wait_ms) = (Some(page.cursor), None);
        }

        found.sort_by_key(|(mail, _)| mail.tier);
        let mut digest = Digest::laid_out(Layout { in_order: false, clip_note: Some(self.voice.clip_note()) });
        let budgets = std::iter::once(usize::MAX).chain(std::iter::repeat(look.budget));
        let fits = |((mail, _), budget): &(&(Mail, Json), usize)| digest.push_within(&mail.shown(), 1, *budget);
        let shown = found.iter().zip(budgets).take_while(fits).count();
        let more = found.drain(shown..).count();
        let is_unread = |row: &Json| row.parse().is_ok_and(|Status { status }| status == "sent");
        let unread = found.iter().filter(|(_, row)| is_unread(row)).map(|(mail, _)| mail.id.clone()).collect();
        let runs = found.iter().filter(|(mail, _)| mail.starts_run).map(|(mail, _)| mail.id.clone()).collect();
        let messages = found.into_iter().map(|(_, row)| row).collect();
        Ok(Delivery { messages, digest: digest.text(), more, is_deeper, unread, runs })
    }

    /// Marks by id, so that nothing becomes `read` that was not shown.
    pub async fn mark_read(&self, delivery: &Delivery) -> Result<()> {
        let mark = |id: String| async move {
            self.rows(&MessagesRead { id: Some(id), bodies: Some(false), ..MessagesRead::default() }).await.map(drop)
        };
        stream::iter(delivery.unread.clone()).map(Ok).try_for_each_concurrent(CONCURRENT_READS, mark).await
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

    pub async fn history(&self, thread: &str, budget: usize) -> Result {
        #[derive(Serialize)]
        struct Shown<'a> {
            messages: &'a [Json],
            digest: &'a str,
            complete: bool,
        }
        let found = history(self.office.client(), thread, budget, self.voice.clip_note()).await?;
        let shown = Shown { messages: &found.messages, digest: &found.digest, complete: found.is_whole };
        Ok(Answer::new(&shown, found.digest.clone()))
    }

    /// One message whole. Without its thread, it is looked for in the caller's own mail, sent or received.
    pub async fn message(&self, thread: Option<String>, id: &str) -> Result {
        let places: &[_] = match thread {
            Some(_) => &[(Some(MailBox::Thread), None)],
            None => &[(None, None), (None, Some("acked")), (Some(MailBox::Sent), None)],
        };
        let read = MessagesRead { thread, id: Some(id.into()), peek: Some(true), ..MessagesRead::default() };
        for &(r#box, status) in places {
            let page = self.rows(&MessagesRead { r#box, status: status.map(Into::into), ..read.clone() }).await?;
            if let Some(row) = page.messages.first()
                && let Some(text) = whole_message(row)
            {
                return Ok(Answer { text, json: format!(r#"{{"message":{}}}"#, row.text()) });
            }
        }
        let place = if read.thread.is_some() { "that thread" } else { "your own mail; give its thread too" };
        Err(Error::new(Code::NotFound, format!("There is no message {id:.100?} in {place}.")))
    }
}

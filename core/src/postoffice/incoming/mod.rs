//! The caller's unacked mail, old and then new, each message once.

mod page;
mod source;

use std::collections::VecDeque;
use std::future::poll_fn;
use std::hash::Hasher;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::Stream;
use siphasher::sip::SipHasher13;

use self::page::{Mail, misshapen};
use self::source::Source;
use super::wire::{Message, MessagesPage, MessagesRead};
use super::{Client, Code, Error};
use crate::host::{BoxFuture, lock, within};
use crate::json::{mend_surrogates, to_text};

/// How many of the latest messages are known again after a restored database has made the reading start over.
const REMEMBERED: usize = 4096;
const PARTING_MS: u64 = 2000;

type Fetch = BoxFuture<'static, (Box<Source>, Result<Vec<Mail>, Error>)>;

/// Made by [`Client::incoming`]. Dropping one of its futures loses nothing, and dropping it ends the read.
pub struct Incoming {
    client: Client,
    /// Neither once it has ended.
    source: Option<Result<Box<Source>, Error>>,
    fetch: Option<Fetch>,
    unread: VecDeque<Mail>,
    marks: bool,
    latest: VecDeque<u64>,
    has_started_over: bool,
}

impl Client {
    /// Takes a read's filters, and `after`. With `peek` it marks nothing. No request is made until it is asked for mail.
    pub fn incoming(&self, read: &MessagesRead) -> Incoming {
        Incoming::new(self, &to_text(read))
    }
}

impl Incoming {
    pub(crate) fn new(client: &Client, read: &str) -> Self {
        lock(&client.0.marks).iterators += 1;
        Self {
            client: client.clone(),
            source: Some(Source::new(client.clone(), read).map(Box::new)),
            fetch: None,
            unread: VecDeque::new(),
            marks: false,
            latest: VecDeque::new(),
            has_started_over: false,
        }
    }

    /// The next message, which is then marked `read`. It outlasts a post office that is down. An error that trying
    /// again cannot mend is the last item.
    pub async fn next(&mut self) -> Option<Result<Message, Error>> {
        poll_fn(|context| Pin::new(&mut *self).poll_next(context)).await
    }

    /// All that has come, which is at least one message. It marks nothing and hides no failure, and may be called
    /// again after one: it pauses first, and after `unknown_cursor` it gives all unacked mail again.
    pub async fn next_page(&mut self) -> Result<MessagesPage, Error> {
        poll_fn(|context| self.poll_fill(context)).await.unwrap_or_else(|| Err(Error::aborted("incoming", false)))?;
        let messages = self.unread.drain(..).map(|mail| typed(&mail.json)).collect::<Result<_, _>>()?;
        let cursor = self.source.iter().flatten().find_map(|source| serde_json::from_str(source.cursor.as_ref()?).ok());
        Ok(MessagesPage { messages, cursor: cursor.unwrap_or_default(), ignored: None })
    }

    /// Ends the read, and gives the marks that are still owed a moment to arrive.
    pub fn close(self) -> impl Future<Output = ()> + Send + use<> {
        let client = self.client.clone();
        async move { drop(within(&**client.host(), PARTING_MS, client.send_marks()).await) }
    }

    /// As [`Self::next`], with the message as the JSON text that came.
    pub(crate) fn poll_text(&mut self, context: &mut Context) -> Poll<Option<Result<String, Error>>> {
        loop {
            match ready!(self.poll_fill(context)) {
                None => return Poll::Ready(None),
                Some(Ok(())) => {}
                Some(Err(error)) if error.code == Code::Unavailable => {}
                Some(Err(error)) if error.has_reason("unknown_cursor") => self.has_started_over = true,
                Some(Err(error)) => {
                    self.source = None;
                    return Poll::Ready(Some(Err(error)));
                }
            }
            let Some(Mail { id, json }) = self.unread.pop_front() else { continue };
            if self.is_repeat(&id) {
                continue;
            }
            if self.marks {
                self.client.mark_read(id);
            }
            return Poll::Ready(Some(Ok(json)));
        }
    }

    fn is_repeat(&mut self, id: &str) -> bool {
        let mut hasher = SipHasher13::new();
        hasher.write(id.as_bytes());
        let hash = hasher.finish();
        if self.has_started_over && self.latest.contains(&hash) {
            return true;
        }
        if self.latest.len() == REMEMBERED {
            self.latest.pop_front();
        }
        self.latest.push_back(hash);
        false
    }

    /// Ready with `Ok` once there is unread mail.
    fn poll_fill(&mut self, context: &mut Context) -> Poll<Option<Result<(), Error>>> {
        if !self.unread.is_empty() {
            return Poll::Ready(Some(Ok(())));
        }
        if let Some(Err(error)) = &self.source {
            return Poll::Ready(Some(Err(error.clone())));
        }
        if let Some(Ok(mut source)) = self.source.take() {
            self.fetch = Some(Box::pin(async move {
                let found = source.next().await;
                (source, found)
            }));
        }
        let Some(fetch) = &mut self.fetch else { return Poll::Ready(None) };
        let (source, found) = ready!(fetch.as_mut().poll(context));
        (self.marks, self.fetch) = (source.marks, None);
        self.source = Some(Ok(source));
        Poll::Ready(Some(found.map(|mail| self.unread = mail.into())))
    }
}

fn typed(json: &str) -> Result<Message, Error> {
    serde_json::from_str(&mend_surrogates(json)).map_err(|_| misshapen())
}

impl Stream for Incoming {
    type Item = Result<Message, Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        self.poll_text(context).map(|item| item.map(|json| typed(&json?)))
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        lock(&self.client.0.marks).iterators -= 1;
    }
}

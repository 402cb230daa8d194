//! Where the next page comes from: a standing read on the socket, a waiting read, or a plain server's polling.

use rustc_hash::FxHashSet;

use super::page::{Mail, Page};
use crate::host::{backoff_ms, until};
use crate::json::{Members, to_text};
use crate::postoffice::socket::{Exchange, Heard, Socket};
use crate::postoffice::{Client, Code, Error, MAX_PAGE_ROWS, Verb};

const WINDOW_BYTES: u32 = 512 << 10;
/// Under the minute after which many proxies give up on a reply.
const WAIT_MS: u64 = 50_000;
const POLL_MS: u64 = 1000;
const FIRST_PAUSE_MS: u64 = 100;
const LONGEST_PAUSE_MS: u64 = 2000;
/// A read that ends sooner than this with nothing has failed, whatever it says.
const BRIEF_MS: u64 = 500;

pub(super) struct Source {
    client: Client,
    /// The caller's fields, each as `"name":value,`.
    filters: String,
    has_status: bool,
    pub marks: bool,
    /// As JSON.
    pub cursor: Option<String>,
    standing: Option<Exchange>,
    owed_bytes: u32,
    failures: u32,
    asked_pause_ms: u64,
    /// The next read is an ordinary one that does not wait. Its reply brings the offer of a socket, or the reason.
    is_unsure: bool,
    /// On a plain server, the unacked mail that has been given.
    given: FxHashSet<String>,
}

impl Source {
    pub fn new(client: Client, read: &str) -> Result<Self, Error> {
        let mut members: Members =
            serde_json::from_str(read).map_err(|_| Error::rejected("The filters of incoming must be an object."))?;
        members.0.retain(|(_, value)| value.get() != "null");
        let mut filters = String::new();
        for (field, value) in &members.0 {
            match (&**field, value.get()) {
                ("verb" | "after" | "peek" | "wait_ms", _) | ("order", r#""oldest""#) => {}
                ("thread" | "from" | "to" | "id" | "status" | "tier" | "bodies" | "box" | "limit", value) => {
                    filters.extend([&to_text(field), ":", value, ","]);
                }
                // To pass over a misspelt filter would give the loop mail that is not meant for it.
                _ => return Err(Error::rejected(format!("incoming gives mail oldest first, and takes no `{field}`."))),
            }
        }
        if members.get("limit").is_none() {
            filters += &format!(r#""limit":{MAX_PAGE_ROWS},"#);
        }
        Ok(Self {
            client,
            filters,
            has_status: members.get("status").is_some(),
            marks: members.read("peek") != Some(true) && members.get("box").is_none(),
            cursor: members.get("after").map(|after| after.get().to_owned()),
            standing: None,
            owed_bytes: 0,
            failures: 0,
            asked_pause_ms: 0,
            is_unsure: false,
            given: FxHashSet::default(),
        })
    }

    /// At least one message. After an error it can be asked again, and first pauses as it should.
    pub async fn next(&mut self) -> Result<Vec<Mail>, Error> {
        let host = self.client.host().clone();
        loop {
            let began_ms = host.steady_ms();
            let found = match self.standing {
                Some(_) => self.hear().await,
                None => Box::pin(self.read()).await,
            };
            if host.steady_ms() - began_ms > LONGEST_PAUSE_MS * 2 {
                self.failures = self.failures.min(1);
            }
            match found {
                Ok(None) => {}
                Ok(Some(Page { mail, cursor })) => {
                    self.cursor = cursor.or(self.cursor.take());
                    if !mail.is_empty() {
                        self.failures = 0;
                        return Ok(mail);
                    }
                }
                Err(error) => {
                    self.fail(&error);
                    self.cursor.take_if(|_| error.has_reason("unknown_cursor"));
                    return Err(error);
                }
            }
        }
    }

    fn fail(&mut self, error: &Error) {
        (self.standing, self.is_unsure) = (None, true);
        self.failures += 1;
        let backoff = backoff_ms(&**self.client.host(), FIRST_PAUSE_MS, LONGEST_PAUSE_MS, self.failures);
        self.asked_pause_ms = backoff.max(error.retry_after_ms.unwrap_or(0).into());
    }

    async fn hear(&mut self) -> Result<Option<Page>, Error> {
        let Some(standing) = &self.standing else { return Ok(None) };
        let error = match standing.hear().await {
            Heard::Page(json) => {
                self.owed_bytes += json.len() as u32;
                if self.owed_bytes >= WINDOW_BYTES / 8 {
                    standing.add_credit(std::mem::take(&mut self.owed_bytes));
                }
                return Page::parse(&json).map(Some);
            }
            end => self.client.link()?.refusal_of(end),
        };
        // An ordinary read says whether the post office is really away, and takes up a token that was saved anew.
        match error.code {
            Code::Unavailable | Code::Unauthorized => self.fail(&error),
            _ => return Err(error),
        }
        Ok(None)
    }

    async fn read(&mut self) -> Result<Option<Page>, Error> {
        let client = self.client.clone();
        if let pause_ms @ 1.. = std::mem::take(&mut self.asked_pause_ms) {
            client.host().sleep(pause_ms).await;
        }
        let link = client.link()?;
        if !client.is_ours(&link).await? {
            return self.poll_plain().await.map(Some);
        }
        let after = self.cursor.as_deref().unwrap_or("null");
        let read = format!(r#"{{"verb":"messages.read",{}"after":{after},"peek":true"#, self.filters);
        if std::mem::take(&mut self.is_unsure) {
            return Page::parse(&client.call(Verb::MessagesRead, &(read + "}")).await?).map(Some);
        }
        let opening = link.next_socket();
        let stand = |socket: Socket| socket.stand(&link.endpoint.token, &[&read, "}"].concat(), WINDOW_BYTES);
        (self.standing, self.owed_bytes) = (link.socket().and_then(stand), 0);
        if self.standing.is_some() {
            return Ok(None);
        }
        let began_ms = client.host().steady_ms();
        // Only a reply brings an offer, so the wait ends when the socket is worth another try.
        let wait_ms = link.next_try_in_ms().map_or(WAIT_MS, |ms| ms.clamp(POLL_MS, WAIT_MS));
        let waiting = client.call(Verb::MessagesRead, &format!(r#"{read},"wait_ms":{wait_ms}}}"#));
        let Some(reply) = until(opening, waiting).await else { return Ok(None) };
        let page = Page::parse(&reply?)?;
        if page.mail.is_empty() && client.host().steady_ms() - began_ms < BRIEF_MS {
            self.asked_pause_ms = POLL_MS;
        }
        Ok(Some(page))
    }

    /// A plain server has no cursor and no `peek`: each read gives the oldest unacked mail again, and marks it.
    async fn poll_plain(&mut self) -> Result<Page, Error> {
        self.marks = false;
        let ask = async |more: &str| {
            let read = format!(r#"{{{}{more}"verb":null}}"#, self.filters);
            Page::parse(&self.client.call(Verb::MessagesRead, &read).await?)
        };
        let mut mail = ask("").await?.mail;
        if mail.is_empty() {
            self.given.clear();
        } else if !self.has_status && mail.iter().all(|mail| self.given.contains(&mail.id)) {
            // New mail may be behind a page of mail that is left unacked.
            mail = ask(r#""status":"sent","#).await?.mail;
        }
        mail.retain(|mail| self.given.insert(mail.id.clone()));
        self.asked_pause_ms = if mail.is_empty() { POLL_MS } else { 0 };
        Ok(Page { mail, cursor: None })
    }
}

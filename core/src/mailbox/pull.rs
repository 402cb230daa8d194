//! Bringing mail from the post office into the inbox.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::pause::{Pause, SLOW_FIRST_MS, SLOW_LONGEST_MS};
use super::slots::Event;
use super::window::Window;
use super::{Mail, Mailbox};
use crate::inbox::{self, InboxCode};
use crate::json::{Members, mend_surrogates, to_text};
use crate::postoffice::wire::MessagesRead;
use crate::postoffice::{Client, Code, Error, MAX_PAGE_ROWS, Verb};

/// Under the 30 s after which many proxies cut a silent request.
const WAIT_MS: u64 = 25_000;
/// A server that is shutting down answers a waiting read at once, and must not be asked in a tight loop.
const SHORTEST_WAIT_MS: u64 = 1000;

#[derive(Default)]
pub(super) struct Pulling {
    pub pause: Pause,
    pub is_plain: bool,
    /// The cursor up to which all is in the inbox, and the reading of the inbox for which that is true.
    after: Option<(String, u64)>,
    /// A server that refuses even the cursor that it has just given is asked again only after a pause.
    has_just_lost_cursor: bool,
    /// Has a second owner while a waiting read is out.
    listening: Arc<()>,
}

impl Pulling {
    /// Whether the last read worked, and came from a server that can hold the next.
    fn is_in_step(&self) -> bool {
        self.after.is_some() && self.pause.error.is_none()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Pulled {
    /// There may be more at once.
    Some,
    All,
}

impl Mailbox {
    /// Never ends, unless there is no post office.
    pub(super) async fn keep_pulling(&self) {
        let Some(office) = &self.0.office else { return };
        loop {
            let pause_ms = self.state().pulling.pause.left_ms(self.host());
            if pause_ms > 0 {
                self.host().sleep(pause_ms).await;
                continue;
            }
            while self.read_now(office).await == Some(Pulled::Some) {}
            while let Some((pulled, took_ms)) = self.read_waiting(office).await {
                if pulled == Pulled::All {
                    self.host().sleep(SHORTEST_WAIT_MS.saturating_sub(took_ms)).await;
                }
            }
        }
    }

    /// Pulls what the post office has now, unless a pause or another caller's waiting read makes that needless.
    pub(super) async fn catch_up(&self) {
        let Some(office) = &self.0.office else { return };
        let is_listening = Arc::strong_count(&self.state().pulling.listening) > 1;
        while !is_listening && self.read_now(office).await == Some(Pulled::Some) {}
    }

    /// A read that does not wait, and that lands even if the caller has left.
    async fn read_now(&self, office: &Client) -> Option<Pulled> {
        let only_read = self.0.reading.clone().lock_owned().await;
        if self.state().is_closed {
            return std::future::pending().await;
        }
        if self.state().pulling.pause.left_ms(self.host()) > 0 {
            return None;
        }
        let (mailbox, office) = (self.clone(), office.clone());
        let read = async move {
            let _only_read = only_read;
            mailbox.read(&office, None).await
        };
        self.start_request(read).await.ok()
    }

    /// A read that waits, and that ends with its caller. `None` if one that does not wait has to come first.
    async fn read_waiting(&self, office: &Client) -> Option<(Pulled, u64)> {
        let _only_read = self.0.reading.lock().await;
        if !self.state().pulling.is_in_step() {
            return None;
        }
        let _listening = self.state().pulling.listening.clone();
        let sent_ms = self.host().steady_ms();
        Some((self.read(office, Some(WAIT_MS)).await, self.host().steady_ms().saturating_sub(sent_ms)))
    }

    /// The first read has no optional field, so any server takes it, and its reply shows which kind that is.
    async fn read(&self, office: &Client, wait_ms: Option<u64>) -> Pulled {
        let (after, reading) = {
            let mut state = self.state();
            let reading = state.window.reading;
            state.window.begin_read();
            state.pulling.after.take_if(|(_, true_for)| *true_for != reading);
            (state.pulling.after.clone().map(|(after, _)| after), reading)
        };
        let limit = Some(MAX_PAGE_ROWS.into());
        let request = MessagesRead { limit, wait_ms, after: after.clone(), ..MessagesRead::default() };
        let outcome = async {
            let page = Page::of(&office.call(Verb::MessagesRead, &to_text(&request)).await?)?;
            let cursor = if office.server_is_ours().await? { page.cursor } else { None };
            let appended = self.store(&page.mail, reading).map_err(|cause| {
                Error::new(Code::Unavailable, format!("Mail stays at the post office for now. {cause}"))
            })?;
            Ok::<_, Error>((cursor, page.mail.len(), appended))
        };
        let outcome = outcome.await;

        let state = &mut *self.state();
        let pulling = &mut state.pulling;
        match outcome {
            Ok((Some(cursor), rows, _)) => {
                let has_moved = rows > 0 && after.as_ref() != Some(&cursor);
                (pulling.after, pulling.is_plain, pulling.pause) = (Some((cursor, reading)), false, Pause::default());
                pulling.has_just_lost_cursor &= after.is_none();
                if has_moved || reading != state.window.reading {
                    return Pulled::Some;
                }
            }
            Ok((None, _, appended)) => {
                if appended > 0 {
                    pulling.pause = Pause::default();
                }
                (pulling.after, pulling.is_plain, pulling.pause.error) = (None, true, None);
                pulling.pause.lengthen(self.host(), SLOW_FIRST_MS, SLOW_LONGEST_MS);
            }
            Err(error) => {
                // The server was restored from a copy, or another has taken its place.
                let lost_cursor = error.code == Code::Rejected && pulling.after.take().is_some();
                if !(lost_cursor && error.has_reason("unknown_cursor") && !pulling.has_just_lost_cursor) {
                    pulling.pause.fail(self.host(), error, pulling.is_plain);
                    return Pulled::All;
                }
                pulling.has_just_lost_cursor = true;
                return Pulled::Some;
            }
        }
        Pulled::All
    }

    /// Durably appends the mail that is ours and new, and says how much that was.
    fn store(&self, page: &[Mail], reading: u64) -> inbox::Result<usize> {
        let is_ours = |mail: &&Mail| !(mail.is_acked || mail.has_delivery || mail.starts_run && !self.0.settings.runs);
        let ids: BTreeSet<_> = page.iter().filter(is_ours).map(|mail| &*mail.id).collect();
        if ids.is_empty() {
            return Ok(0);
        }
        self.look()?;
        let mut state = self.state();
        if state.window.reading != reading {
            return Ok(0);
        }
        // A restored server has forgotten our ack. At worst this is an old reply, and costs a second one.
        ids.iter().for_each(|id| state.window.slots.apply_to_message(id, Event::SeenUnacked));
        let mut unknown: BTreeSet<_> = ids.into_iter().filter(|id| !state.window.knows(id)).collect();
        let drafts: Vec<_> = page.iter().filter(|mail| unknown.remove(&*mail.id)).map(Mail::draft).collect();
        let inbox = &state.window.inbox;
        let appended = match inbox.append_batch(&drafts, true) {
            // One message that no inbox can hold must not keep out the others.
            Err(error) if error.code == InboxCode::Invalid => {
                drafts.iter().map(|draft| inbox.append(draft).map(drop)).fold(Ok(()), Result::and)
            }
            appended => appended.map(drop),
        };
        drop(state);
        self.take_in(Window::follow).and(appended).map(|()| drafts.len())
    }
}

struct Page {
    mail: Vec<Mail>,
    cursor: Option<String>,
}

impl Page {
    fn of(reply: &str) -> Result<Self, Error> {
        let read = |reply: &str| {
            let reply: Members = serde_json::from_str(reply).ok()?;
            let rows: Vec<&RawValue> = reply.read("messages")?;
            let mail = rows.into_iter().map(|row| Mail::from_row(row.get())).collect::<Option<_>>()?;
            Some(Self { mail, cursor: reply.read("cursor") })
        };
        read(&mend_surrogates(reply)).ok_or_else(|| {
            Error::new(
                Code::Unavailable,
                "The reply to messages.read has no list of `messages` that each have an `id`.",
            )
        })
    }
}

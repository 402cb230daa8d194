//! `messages.read`: which rows a caller may see, and one page of them.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::wire::{
    HandoffStatus, MailBox, MessageStatus, MessagesRead, Order, RunStatus, Tier, View,
};
use sortroom_core::postoffice::{MAX_PAGE_ROWS, Verb};

use super::{Answer, Ruling, Turn, apply_deadlines, unknown_thread};
use crate::Scope;
use crate::call::is_about_leases;
use crate::id::{Cursor, Id, KEYS_PER_ORG, Key, SYSTEM};
use crate::ledger::{Filter, Listing, Span, Topic};
use crate::limits::MAX_PAGE_BYTES;
use crate::refusal::{Refusal, quoted};

const DEFAULT_PAGE_ROWS: u64 = 25;
/// Room for the cursor and the brackets.
const PAGE_FRAME_BYTES: usize = 128;

/// Rows as JSON, with commas between.
#[derive(Default)]
pub(super) struct Page(String);

impl Page {
    pub fn push(&mut self, row: String) {
        self.0.extend([if self.0.is_empty() { "" } else { "," }, &row]);
    }

    pub fn has_room(&self) -> bool {
        self.0.len() < MAX_PAGE_BYTES
    }

    /// Adds the row if it fits. The first always does.
    pub fn offer(&mut self, row: String) -> bool {
        let fits = self.0.is_empty() || self.0.len() + row.len() + PAGE_FRAME_BYTES <= MAX_PAGE_BYTES;
        if fits {
            self.push(row);
        }
        fits
    }
}

fn rejected(detail: impl Into<String>) -> Refusal {
    Refusal::rejected(Verb::MessagesRead, detail)
}

impl Turn<'_> {
    pub(super) fn read(&mut self, read: &MessagesRead) -> Ruling<Answer> {
        let listing = match read.view {
            None => Listing::Messages,
            Some(View::Threads) => Listing::Threads,
            Some(View::Handoffs) => Listing::Handoffs,
            Some(View::Runs) => Listing::Runs,
        };
        if read.r#box == Some(MailBox::All) {
            self.require(Scope::Observe)?;
        }
        let asked = self.asked_filter(read, listing)?;
        let mut cursor = self.cursor(read.after.as_deref(), listing)?;
        let span = self.span(read, listing, cursor.last.key, asked.thread)?;

        let mut page = Page::default();
        let awaiting = if is_about_leases(read) {
            self.work_with_leases(read, asked, span, &mut page)?.filter(|_| page.0.is_empty())
        } else {
            if matches!(listing, Listing::Runs | Listing::Handoffs) {
                apply_deadlines(self.ledger, self.caller.org)?;
            }
            let sees_all = matches!(read.r#box, Some(MailBox::All | MailBox::Thread));
            let visible = self.visible(read, listing, asked)?;
            let one_run = read
                .id
                .as_deref()
                .filter(|_| listing == Listing::Runs)
                .map(|id| self.visible_run(id, sees_all))
                .transpose()?;
            let keys = match read.tier.is_some() || read.order == Some(Order::Tier) {
                true => self.page_by_tier(read, &visible, span)?,
                false => self.ledger.page(listing, &visible, span)?,
            };
            if matches!(listing, Listing::Messages | Listing::Runs) {
                self.ledger.expect_messages(&keys);
            }
            for key in keys {
                let Some(id) = self.show(read, listing, key, &mut page)? else { break };
                cursor.last = id;
            }
            match one_run {
                Some(run) => (run.status == RunStatus::Started).then_some(Topic::Run(run.key)),
                None if !page.0.is_empty() => None,
                None if is_own_mail(read) && read.status.is_none() => Some(Topic::Inbox(self.caller.agent)),
                None => Some(Topic::Org(self.caller.org)),
            }
        };
        let name = read.view.map_or("messages", View::word);
        Ok(Answer { json: format!(r#"{{"{name}":[{}],"cursor":"{cursor}"}}"#, page.0), awaiting })
    }

    fn page_by_tier(&mut self, read: &MessagesRead, visible: &[Filter], span: Span) -> Ruling<Vec<Key>> {
        let mut ranked = Vec::new();
        for key in self.ledger.page(Listing::Messages, visible, Span { limit: 1 << 30, ..span })? {
            let message = self.ledger.message(key)?;
            let members = serde_json::from_str::<sortroom_core::json::Members>(&message.doc).ok();
            let tier = members.and_then(|members| members.read("tier")).unwrap_or(Tier::Normal);
            ranked.extend(read.tier.is_none_or(|asked| asked == tier).then_some((tier, message.status, key)));
        }
        if read.order == Some(Order::Tier) {
            ranked.sort_unstable();
        }
        Ok(ranked.into_iter().map(|(_, _, key)| key).take(span.limit).collect())
    }

    /// Adds a row to the page and returns its id, unless the page is full.
    fn show(&mut self, read: &MessagesRead, listing: Listing, key: Key, page: &mut Page) -> Ruling<Option<Id>> {
        let with_bodies = read.bodies != Some(false);
        let row = match listing {
            Listing::Messages => {
                let message = self.ledger.message(key)?;
                let body = self.ledger.body(message.body.filter(|_| with_bodies))?;
                let fits = page.offer(message.json(body.as_deref(), None));
                if fits && is_own_mail(read) && read.peek != Some(true) {
                    self.ledger.mark_read(&message)?;
                }
                return Ok(fits.then_some(message.id));
            }
            Listing::Threads => to_text(&self.ledger.thread(key)?),
            Listing::Handoffs => {
                let handoff = self.ledger.handoff(key)?;
                to_text(&self.ledger.handoff_row(&handoff)?)
            }
            Listing::Runs | Listing::FreeRuns => {
                let run = self.ledger.run(key)?;
                to_text(&self.ledger.run_row(&run, with_bodies)?)
            }
        };
        Ok(self.ledger.nonce_at(listing, key)?.filter(|_| page.offer(row)).map(|nonce| Id { key, nonce }))
    }

    fn asked_filter(&mut self, read: &MessagesRead, listing: Listing) -> Ruling<Filter> {
        if listing == Listing::Threads && (read.from.is_some() || read.to.is_some() || read.status.is_some()) {
            return Err(rejected("Threads have no `from`, `to` or `status` to filter on.").into());
        }
        let statuses: Vec<_> = match listing {
            Listing::Handoffs => HandoffStatus::ALL.iter().map(|status| status.word()).collect(),
            Listing::Runs => RunStatus::ALL.iter().map(|status| status.word()).collect(),
            _ => MessageStatus::ALL.iter().map(|status| status.word()).collect(),
        };
        let place = |word: &String| {
            let unknown = || rejected(format!("There is no status {}.", quoted(word))).supporting(statuses.clone());
            statuses.iter().position(|status| status == word).map(|place| place as i64).ok_or_else(unknown)
        };
        Ok(Filter {
            statuses: read.status.iter().map(place).collect::<Result<_, _>>()?,
            thread: read.thread.as_deref().map(|thread| self.thread(thread)).transpose()?.map(|thread| thread.key),
            sender: match read.from.as_deref() {
                Some(name) if name.eq_ignore_ascii_case("system") => Some(SYSTEM),
                name => name.map(|name| self.addressee(name)).transpose()?,
            },
            recipient: read.to.as_deref().map(|name| self.addressee(name)).transpose()?,
        })
    }

    /// Narrows what was asked for to what the caller may see. A row that meets any of the results is shown.
    fn visible(&mut self, read: &MessagesRead, listing: Listing, mut asked: Filter) -> Ruling<Vec<Filter>> {
        let me = Some(self.caller.agent);
        if is_own_mail(read) && asked.statuses.is_empty() {
            asked.statuses = vec![MessageStatus::Sent as i64, MessageStatus::Read as i64];
        }
        let from_me = (asked.sender.or(me) == me).then(|| Filter { sender: me, ..asked.clone() });
        let to_me = (asked.recipient.or(me) == me).then(|| Filter { recipient: me, ..asked.clone() });
        Ok(match (read.r#box, listing) {
            (Some(MailBox::All), _) => vec![asked],
            (Some(MailBox::Thread), _) => {
                let (Some(thread), Some(text)) = (asked.thread, &read.thread) else {
                    return Err(rejected("`box: \"thread\"` needs a `thread`.").into());
                };
                if !self.caller.scopes.has(Scope::Observe) && !self.ledger.is_participant(thread, self.caller.agent)? {
                    return Err(unknown_thread(text).into());
                }
                vec![asked]
            }
            (None, Listing::Messages) | (_, Listing::Threads) => to_me.into_iter().collect(),
            (Some(MailBox::Sent), _) => from_me.into_iter().collect(),
            (None, _) => from_me.into_iter().chain(to_me).collect(),
        })
    }

    fn cursor(&mut self, after: Option<&str>, listing: Listing) -> Ruling<Cursor> {
        let org = self.caller.org;
        let epoch = self.ledger.epoch(org)?;
        let Some(after) = after else { return Ok(Cursor { epoch, last: Id { key: org, nonce: 0 } }) };
        // The last two checks catch a database that was put back from a copy without our knowing.
        if let Some(cursor) = Cursor::parse(after, org).filter(|cursor| cursor.epoch == epoch)
            && cursor.last.key <= self.ledger.counter(org)?
            && self.ledger.nonce_at(listing, cursor.last.key)?.is_none_or(|nonce| nonce == cursor.last.nonce)
        {
            return Ok(cursor);
        }
        let detail = "The cursor is from another database, or from before a restore. Read again without `after`.";
        Err(Refusal::new(400, "unknown_cursor", detail).into())
    }

    fn span(&mut self, read: &MessagesRead, listing: Listing, after: Key, thread: Option<Key>) -> Ruling<Span> {
        let org = self.caller.org;
        let limit = read.limit.unwrap_or(DEFAULT_PAGE_ROWS).min(MAX_PAGE_ROWS.into()) as usize;
        let newest_first = read.order == Some(Order::Newest);
        let (mut above, mut below) =
            if newest_first && after != org { (org, after) } else { (after, org + KEYS_PER_ORG) };
        let mut narrow_to = |key: Key| (above, below) = (above.max(key - 1), below.min(key + 1));
        if let Some(text) = &read.id {
            match Id::parse(text, org) {
                Some(id) if self.ledger.nonce_at(listing, id.key)? == Some(id.nonce) => narrow_to(id.key),
                _ => narrow_to(org),
            }
        }
        if let (Some(thread), Listing::Threads) = (thread, listing) {
            narrow_to(thread);
        }
        Ok(Span { above, below, newest_first, limit })
    }
}

fn is_own_mail(read: &MessagesRead) -> bool {
    read.r#box.is_none() && read.view.is_none()
}

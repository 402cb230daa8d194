//! `messages.read`: which rows a caller may see, and one page of them.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::Verb;
use sortroom_core::postoffice::wire::{
    HandoffStatus, MailBox, MessageStatus, MessagesRead, Order, RunStatus, Tier, View,
};

use super::{Answer, Ruling, Verbs, message, unknown_thread, views};
use crate::Scope;
use crate::call::{is_about_leases, page_rows};
use crate::id::{Cursor, KEYS_PER_ORG, SYSTEM};
use crate::refusal::{Refusal, quoted};
use crate::store::{Id, Key, Listing, Query, Topic};

/// Room for the cursor and the brackets.
const PAGE_FRAME_BYTES: usize = 128;

/// Rows as JSON, with commas between.
pub(super) struct Page {
    json: String,
    rows_left: usize,
    max_bytes: usize,
}

impl Page {
    pub fn new(limit: usize, max_bytes: usize) -> Self {
        Self { json: String::new(), rows_left: limit, max_bytes }
    }

    pub fn has_room(&self) -> bool {
        self.json.len() < self.max_bytes
    }

    pub fn is_full(&self) -> bool {
        self.rows_left == 0
    }

    /// Adds the row if it fits. The first always does, as does one that `must`.
    pub fn offer(&mut self, row: &str, must: bool) -> bool {
        let fits = must || self.json.is_empty() || self.json.len() + row.len() + PAGE_FRAME_BYTES <= self.max_bytes;
        if fits {
            self.json.extend([if self.json.is_empty() { "" } else { "," }, row]);
        }
        self.rows_left = if fits { self.rows_left - 1 } else { 0 };
        fits
    }
}

fn rejected(detail: impl Into<String>) -> Refusal {
    Refusal::rejected(Verb::MessagesRead, detail)
}

impl Verbs<'_> {
    pub(super) fn read(&mut self, read: &MessagesRead) -> Ruling<Answer> {
        let listing = match read.view {
            None => Listing::Messages,
            Some(View::Threads) => Listing::Threads,
            Some(View::Handoffs) => Listing::Handoffs,
            Some(View::Runs) => Listing::Runs,
        };
        if read.r#box == Some(MailBox::All) {
            self.caller.require(Scope::Observe)?;
        }
        let mut last = self.position(read.after.as_deref(), listing)?;
        let asked = self.asked(read, listing, last.key)?;
        let (page, awaiting) = match is_about_leases(read) {
            true => self.work_with_leases(read, asked)?,
            false => self.browse(read, asked, &mut last)?,
        };
        let (name, cursor) =
            (read.view.map_or("messages", View::word), Cursor { epoch: self.records.epoch_at(last.key), last });
        let json = format!(r#"{{"{name}":[{}],"cursor":"{cursor}"}}"#, page.json);
        Ok(match page.json.is_empty() || matches!(awaiting, Some(Topic::Run(_))) {
            true => Answer { json, awaiting, sequel: None },
            false => Answer { json, awaiting: None, sequel: Some((cursor, awaiting.filter(|_| !page.is_full()))) },
        })
    }

    /// The page, and what to wait for if it is empty.
    fn browse(&mut self, read: &MessagesRead, asked: Query, last: &mut Id) -> Ruling<(Page, Option<Topic>)> {
        let visible = self.visible(read, asked)?;
        let topic = match read.id.as_deref().filter(|_| asked.listing == Listing::Runs) {
            Some(id) => {
                let (request, run) =
                    self.visible_run(id, matches!(read.r#box, Some(MailBox::All | MailBox::Thread)))?;
                run.is_open().then_some(Topic::Run(request.origin))
            }
            // Only a send can add to these.
            None if is_own_mail(read) && asked.has_status(MessageStatus::Sent as u8) => {
                Some(Topic::Inbox(self.caller.agent))
            }
            None if (read.r#box, read.view, &read.status) == (Some(MailBox::Received), None, &None) => {
                Some(Topic::Inbox(self.caller.agent))
            }
            None => Some(Topic::Org(self.caller.org)),
        };
        let (mut page, mut shown) = (Page::new(asked.limit, self.page_bytes), Vec::new());
        for key in self.keys(read, &visible) {
            let Some((id, row)) = self.row(asked.listing, key, read.bodies != Some(false)) else { continue };
            if !page.offer(&row, false) {
                break;
            }
            shown.push(id);
            if page.is_full() {
                break;
            }
        }
        self.records.ready()?;
        *last = shown.last().copied().unwrap_or(*last);
        for id in shown.into_iter().filter(|_| is_own_mail(read) && read.peek != Some(true)) {
            self.records.mark_read(id.key);
        }
        Ok((page, topic))
    }

    /// The first keys that meet any of the queries, in the read's order.
    pub(super) fn keys(&self, read: &MessagesRead, queries: &[Query]) -> Vec<Key> {
        if let Some(text) = &read.id {
            let meeting = |query: &Query| {
                let id = match query.listing {
                    Listing::Threads | Listing::Handoffs => {
                        Id::parse(text, self.caller.org).filter(|id| self.id_at(query.listing, id.key) == Some(*id))?
                    }
                    _ => self.records.find_message(self.caller.org, text)?.id,
                };
                (self.records.matches(query, id.key) == Some(true)).then_some(id.key)
            };
            return Vec::from_iter(queries.iter().find_map(meeting));
        }
        // The caller's other calls in the group may ack, mark or take the first rows. One fetch is to serve them all.
        let page = |query: &Query| {
            let may_shrink = query.statuses != Query::ANY_STATUS || matches!(query.listing, Listing::FreeRuns(_));
            let limit = query.limit + if may_shrink { self.reach.saturating_sub(page_rows(read)) } else { 0 };
            self.records.page(&Query { limit, ..*query }, query.limit, self.was_empty)
        };
        let mut keys: Vec<Key> = queries.iter().flat_map(page).collect();
        if queries.len() > 1 && queries[0].tier.is_none() {
            keys.sort_unstable_by_key(|key| if read.order == Some(Order::Newest) { -key } else { *key });
            keys.dedup();
        }
        // A rule that is to start again looks up all of them, since the calls before it have yet to take theirs.
        if self.records.ready().is_ok() {
            keys.truncate(queries.first().map_or(0, |query| query.limit));
        }
        keys
    }

    /// None if the rule is not ready, in which case this only looks up what the row needs.
    fn row(&self, listing: Listing, key: Key, with_bodies: bool) -> Option<(Id, String)> {
        let records = &*self.records;
        let row = match listing {
            Listing::Messages => {
                let message = records.message(key)?;
                let body = records.body(message.body.filter(|_| with_bodies));
                records.ready().ok().map(|()| (message.id, message::shown(message, body)))
            }
            Listing::Threads => {
                records.last_message_at(key);
                records.thread(key).map(|thread| (thread.id, to_text(&views::thread(records, thread))))
            }
            Listing::Handoffs => {
                records.handoff(key).map(|handoff| (handoff.id, to_text(&views::handoff(records, handoff))))
            }
            Listing::Runs | Listing::FreeRuns(_) => {
                let request = records.message(key)?;
                Some((request.id, to_text(&views::run(records, request, request.run.as_ref()?, with_bodies))))
            }
        };
        row.filter(|_| records.ready().is_ok())
    }

    fn id_at(&self, listing: Listing, key: Key) -> Option<Id> {
        match listing {
            Listing::Threads => self.records.thread(key).map(|thread| thread.id),
            Listing::Handoffs => self.records.handoff(key).map(|handoff| handoff.id),
            _ => self.records.message(key).map(|message| message.id),
        }
    }

    pub(super) fn sender(&self, name: &str) -> Result<Key, Refusal> {
        if name.eq_ignore_ascii_case("system") { Ok(SYSTEM) } else { self.addressee(name) }
    }

    fn asked(&self, read: &MessagesRead, listing: Listing, after: Key) -> Result<Query, Refusal> {
        if listing == Listing::Threads && (read.from.is_some() || read.to.is_some() || read.status.is_some()) {
            return Err(rejected("Threads have no `from`, `to` or `status` to filter on."));
        }
        let status_bit = |word: &String| {
            if listing == Listing::Messages && word == "unacked" {
                return Ok(Query::UNACKED);
            }
            let statuses: Vec<_> = match listing {
                Listing::Handoffs => HandoffStatus::ALL.iter().map(|status| status.word()).collect(),
                Listing::Runs => RunStatus::ALL.iter().map(|status| status.word()).collect(),
                _ => MessageStatus::ALL.iter().map(|status| status.word()).collect(),
            };
            let place = statuses.iter().position(|status| status == word);
            place
                .map(|place| 1 << place)
                .ok_or_else(|| rejected(format!("There is no status {}.", quoted(word))).supporting(statuses))
        };
        let statuses = read.status.as_ref().map_or(Ok(Query::ANY_STATUS), status_bit)?;
        // While the thread is being looked up, the page for its key is too.
        let thread = read.thread.as_deref().map(|text| match (self.thread(text), self.records.ready()) {
            (Err(refusal), Err(_)) => Id::parse(text, self.caller.org).map(|id| id.key).ok_or(refusal),
            (found, _) => found.map(|thread| thread.id.key),
        });
        let thread = thread.transpose()?;
        let sender = read.from.as_deref().map(|name| self.sender(name)).transpose()?;
        let recipient = read.to.as_deref().map(|name| self.addressee(name)).transpose()?;
        let sees_all = read.r#box == Some(MailBox::All);
        let parent = read
            .parent
            .as_deref()
            .map(|id| self.visible_run(id, sees_all).map(|(request, _)| request.origin))
            .transpose()?;
        let (org, newest_first) = (self.caller.org, read.order == Some(Order::Newest));
        let (mut above, mut below) =
            if newest_first && after != org { (org, after) } else { (after, org + KEYS_PER_ORG) };
        if let (Some(thread), Listing::Threads) = (thread, listing) {
            (above, below) = (above.max(thread - 1), below.min(thread + 1));
        }
        Ok(Query {
            listing,
            thread,
            sender,
            recipient,
            statuses,
            tier: read.tier,
            parent,
            is_delivered: false,
            above,
            below,
            newest_first,
            limit: page_rows(read),
        })
    }

    /// Narrows what was asked for to what the caller may see. A row that meets any of the results is shown.
    fn visible(&self, read: &MessagesRead, mut asked: Query) -> Result<Vec<Query>, Refusal> {
        let me = Some(self.caller.agent);
        if is_own_mail(read) && read.status.is_none() {
            asked.statuses = Query::UNACKED;
        }
        if asked.listing == Listing::Messages && !matches!(read.r#box, Some(MailBox::Sent | MailBox::All)) {
            asked.statuses &= !(1 << MessageStatus::Delayed as u8);
            if asked.statuses == 0 {
                return Err(rejected("Delayed mail is shown only to its sender, with `box: \"sent\"`."));
            }
        }
        let from_me = (asked.sender.or(me) == me).then_some(Query { sender: me, ..asked });
        let delivered = Query { is_delivered: asked.listing == Listing::Runs, ..asked };
        let to_me = (asked.recipient.or(me) == me).then_some(Query { recipient: me, ..delivered });
        let is_given_to_me = |run| self.records.run(run).is_some_and(|(request, _)| Some(request.recipient) == me);
        Ok(match (read.r#box, asked.listing) {
            (Some(MailBox::All), _) => vec![asked],
            (Some(MailBox::Thread), _) => {
                let text = read.thread.as_deref().ok_or_else(|| rejected("`box: \"thread\"` needs a `thread`."))?;
                if self.thread(text).is_ok_and(|thread| !self.may_read(thread)) {
                    return Err(unknown_thread(text));
                }
                vec![delivered]
            }
            (None, Listing::Messages) if read.order == Some(Order::Tier) => {
                to_me.into_iter().flat_map(by_tier).collect()
            }
            (None, Listing::Messages) | (Some(MailBox::Received), _) | (_, Listing::Threads) => {
                to_me.into_iter().collect()
            }
            (Some(MailBox::Sent), _) => from_me.into_iter().collect(),
            // An heir may ask for what its forerunner started. One run's parties are checked by `browse`.
            (None, Listing::Runs) if read.id.is_some() || asked.parent.is_some_and(is_given_to_me) => vec![asked],
            (None, _) => from_me.into_iter().chain(to_me).collect(),
        })
    }

    /// The last row that an earlier page showed, or the organisation's own key before any.
    pub(super) fn position(&self, after: Option<&str>, listing: Listing) -> Ruling<Id> {
        let org = self.caller.org;
        let Some(after) = after else { return Ok(Id { key: org, nonce: 0 }) };
        // The nonce catches even a server that was put back from a snapshot along with its database.
        let is_ours = |Cursor { epoch, last }: &Cursor| {
            self.was_empty
                || (last.key == org || self.id_at(listing, last.key).is_none_or(|id| id == *last))
                    && last.key <= self.records.head(org).last_key
                    && *epoch == self.records.epoch_at(last.key)
        };
        // What is not yet known cannot refuse it, and the page is to be looked up meanwhile.
        let cursor = Cursor::parse(after, org).filter(|cursor| is_ours(cursor) || self.records.ready().is_err());
        let detail = "The cursor is from another database, or from before a restore. Read again without `after`.";
        Ok(cursor.ok_or_else(|| Refusal::new(400, "unknown_cursor", detail))?.last)
    }
}

/// The parts of unacked mail, most pressing first, and within a tier new before seen.
fn by_tier(mail: Query) -> impl Iterator<Item = Query> {
    let tiers = Tier::ALL.iter().filter(move |tier| mail.tier.is_none_or(|asked| asked == **tier));
    let parts = tiers.flat_map(move |tier| {
        [0, 1].map(|status| Query { tier: Some(*tier), statuses: mail.statuses & 1 << status, ..mail })
    });
    parts.filter(|part| part.statuses != 0)
}

pub(super) fn is_own_mail(read: &MessagesRead) -> bool {
    read.r#box.is_none() && read.view.is_none()
}

//! `messages.search`. It may have much to go through, so it is carried out in steps, with mail between them.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::wire::MessagesSearch;

use super::{Ruling, Stop, Verbs, add_field, message, unknown_thread};
use crate::call::{Call, rows_asked};
use crate::id::Cursor;
use crate::limits::MAX_PAGE_BYTES;
use crate::presence::Presence;
use crate::records::{Records, Unready};
use crate::refusal::{Refusal, Reply};
use crate::scope::{Caller, Scope};
use crate::search::{Candidates, Index, Query, Term, texts_of};
use crate::store::{Id, Key, Listing, Message, StoreResult};

/// One step reads no further candidate after either of these.
const STEP_MESSAGES: usize = 256;
const STEP_BYTES: usize = 1 << 20;

/// A search that is under way.
pub struct Search {
    query: Query,
    sender: Option<Key>,
    recipient: Option<Key>,
    /// The newest key when it began, up to which the index must have got.
    target: Key,
    candidates: Candidates,
    /// How many candidates the next step reads. At first it is hoped that they all match.
    stride: usize,
    rows: Vec<String>,
    limit: usize,
    /// Its last row, or else where it began.
    last: Id,
}

fn verbs<'a>(records: &'a mut Records, presence: &'a Presence, caller: Caller) -> Verbs<'a> {
    Verbs { records, presence, caller, reach: 0, was_empty: false, page_bytes: MAX_PAGE_BYTES }
}

impl Verbs<'_> {
    fn begin_search(&self, call: &Call, search: &MessagesSearch) -> Ruling<Search> {
        self.caller.require(Scope::Read)?;
        call.flaw.clone().map_or(Ok(()), Err)?;
        let (org, last) = (self.caller.org, self.position(search.after.as_deref(), Listing::Messages)?);
        let thread = search.thread.as_deref().map(|text| {
            let readable = self.thread(text).ok().filter(|thread| self.may_read(thread));
            readable.map(|thread| thread.id.key).ok_or_else(|| unknown_thread(text))
        });
        let (thread, sender) = (thread.transpose()?, search.from.as_deref().map(|name| self.sender(name)).transpose()?);
        let recipient = search.to.as_deref().map(|name| self.addressee(name)).transpose()?;
        self.records.ready()?;

        let (query, target) = (Query::parse(&search.query), self.records.head(org).last_key);
        let below = match last.key {
            _ if query.terms.is_empty() => org,
            key if key == org => target + 1,
            key => key,
        };
        let terms = query.terms.iter().copied().chain(sender.map(Term::sender)).chain(recipient.map(Term::recipient));
        let (candidates, limit) = (Candidates::new(org, terms.collect(), thread, below), rows_asked(search.limit));
        Ok(Search { query, sender, recipient, target, candidates, stride: limit, rows: Vec::new(), limit, last })
    }

    fn is_in_my_threads(&self, message: &Message) -> bool {
        self.caller.scopes.has(Scope::Observe)
            || self.records.thread(message.thread).is_some_and(|thread| self.may_read(thread))
    }
}

impl Search {
    /// In the caller's organisation's transaction, as each step is.
    pub fn begin(
        records: &mut Records,
        presence: &Presence,
        caller: Caller,
        call: &Call,
        search: &MessagesSearch,
    ) -> StoreResult<Result<Self, Refusal>> {
        let mut begun = Err(Refusal::stopped());
        records.apply([()], |records, ()| {
            begun = match verbs(records, presence, caller).begin_search(call, search) {
                Ok(search) => Ok(search),
                Err(Stop::Refused(refusal)) => Err(refusal),
                Err(Stop::Unready) => return Err(Unready),
            };
            Ok(())
        })?;
        Ok(begun)
    }

    pub fn is_done(&self) -> bool {
        self.is_full() || self.candidates.are_spent()
    }

    fn is_full(&self) -> bool {
        self.rows.len() == self.limit || self.rows.iter().map(String::len).sum::<usize>() >= MAX_PAGE_BYTES
    }

    pub fn step(
        &mut self,
        records: &mut Records,
        presence: &Presence,
        caller: Caller,
        index: &mut Index,
    ) -> StoreResult<()> {
        if self.is_done() || !index.advance(records, caller.org, self.target)? {
            return Ok(());
        }
        if self.candidates.drawn.is_empty() {
            self.candidates.draw(index, records.store.search())?;
        }
        let keys: Vec<Key> = self.candidates.drawn.iter().take(self.stride).map(|(key, _)| *key).collect();
        let (mut bytes, mut has_met_others_mail) = (0, false);
        records.apply(keys, |records, key| {
            if bytes >= STEP_BYTES || self.is_full() {
                return Ok(());
            }
            let verbs = verbs(records, presence, caller);
            // It is gone if it was pruned, or has moved to a later key.
            let message = verbs.records.message(*key);
            let body = message.and_then(|message| verbs.records.body(message.body));
            let readable = message.filter(|message| verbs.is_in_my_threads(message));
            verbs.records.ready()?;
            self.candidates.drawn.pop_front();
            bytes += message.map_or(0, |message| message.doc.len()) + body.map_or(0, str::len);
            has_met_others_mail |= message.is_some() && readable.is_none();
            readable.into_iter().for_each(|message| self.consider(caller, message, body));
            Ok(())
        })?;
        self.stride = STEP_MESSAGES.min(4 * self.stride);
        match has_met_others_mail && !self.is_done() {
            true => self.candidates.keep_to_threads_of(caller.agent, records.store.search()),
            false => Ok(()),
        }
    }

    fn consider(&mut self, caller: Caller, message: &Message, body: Option<&str>) {
        let is_shown = !message.is_delayed || message.sender == caller.agent || caller.scopes.has(Scope::Observe);
        if is_shown
            && self.sender.is_none_or(|sender| sender == message.sender)
            && self.recipient.is_none_or(|recipient| recipient == message.recipient)
            && let Some(snippet) = self.query.snippet(&texts_of(&message.doc, body))
        {
            let mut row = message::shown(message, None);
            add_field(&mut row, "snippet", &to_text(&snippet));
            self.rows.push(row);
            self.last = message.id;
        }
    }

    pub fn reply(&self, records: &Records, call: &Call) -> Reply {
        let cursor = Cursor { epoch: records.epoch_at(self.last.key), last: self.last };
        let mut json = format!(r#"{{"messages":[{}],"cursor":"{cursor}"}}"#, self.rows.join(","));
        if !call.ignored.is_empty() {
            add_field(&mut json, "ignored", &to_text(&call.ignored));
        }
        Reply::ok(json)
    }
}

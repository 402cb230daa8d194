//! `threads.list`, `runs.list` and `failures.list`: the latest first, of all that the caller may see.

use sortroom_core::json::to_text;
use sortroom_core::postoffice::wire::{Failure, FailuresList, RunStatus, RunsList, Stage, ThreadsList};

use super::{Ruling, Verbs, add_field, message, views};
use crate::Scope;
use crate::call::rows_asked;
use crate::records::Unready;
use crate::refusal::Refusal;
use crate::store::{Feed, FeedEntry, FeedQuery, Key, Listing, Query};

/// A list that passes over rows looks at this many in one call, so its page may be short.
const ROWS_SIFTED: usize = 256;

/// Whose runs or offers a list shows.
#[derive(Clone, Copy)]
struct Parties {
    from: Option<Key>,
    to: Option<Key>,
    /// The caller, unless it observes.
    either: Option<Key>,
}

impl Parties {
    fn admit(self, sender: Key, is_for: impl Fn(Key) -> bool) -> bool {
        self.from.is_none_or(|from| from == sender)
            && self.to.is_none_or(&is_for)
            && self.either.is_none_or(|agent| agent == sender || is_for(agent))
    }
}

impl Verbs<'_> {
    pub(super) fn list_threads(&self, list: &ThreadsList) -> Ruling<String> {
        let (records, limit) = (&*self.records, rows_asked(list.limit));
        let agent = self.parties(None, None)?.either.unwrap_or(self.caller.org);
        let entries = self.feed(Feed::Threads, agent, self.place_in_list(list.after.as_deref())?, limit + 1)?;
        self.list("threads", &entries, limit, |(last_key, key)| {
            records.last_message_at(key);
            let latest = (last_key != key).then(|| records.message(last_key)).flatten();
            let mut row = format!(r#"{{"thread":{}}}"#, to_text(&views::thread(records, records.thread(key)?)));
            if let Some(latest) = latest.filter(|latest| !latest.is_delayed) {
                add_field(&mut row, "latest", &message::shown(latest, None));
            }
            Some(row)
        })
    }

    pub(super) fn list_runs(&self, list: &RunsList) -> Ruling<String> {
        let (records, org) = (&*self.records, self.caller.org);
        let parties = self.parties(list.from.as_deref(), list.to.as_deref())?;
        let before = self.place_in_list(list.after.as_deref())?;
        let entries = match list.stage {
            Stage::Working | Stage::Waiting => self.feed(Feed::HeldRuns, org, before, ROWS_SIFTED)?,
            Stage::Delayed => self.feed(Feed::DelayedRuns, org, before, ROWS_SIFTED)?,
            Stage::Queued => self.open_runs(parties, before.0),
        };
        self.list("runs", &entries, rows_asked(list.limit), |(_, key)| {
            let request = records.message(key)?;
            let run = request.run.as_deref().filter(|run| run.stage() == Some(list.stage))?;
            let is_shown = parties.admit(request.sender, |agent| agent == request.recipient)
                && !(request.is_delayed && parties.either.is_some_and(|me| me != request.sender));
            is_shown.then(|| to_text(&views::run(records, request, run, false)))
        })
    }

    fn open_runs(&self, Parties { from, to, either }: Parties, below: Key) -> Vec<FeedEntry> {
        let (all, statuses) = (Query::all(Listing::Runs, self.caller.org), 1 << RunStatus::Started as u8);
        let open = Query { statuses, below: below.min(all.below), newest_first: true, limit: ROWS_SIFTED, ..all };
        let sides = if from.or(to).is_none() && either.is_some() {
            vec![(either, None), (None, either)]
        } else {
            vec![(from, to)]
        };
        let page = |(sender, recipient)| self.records.page(&Query { sender, recipient, ..open }, ROWS_SIFTED, false);
        let keys: std::collections::BTreeSet<Key> = sides.into_iter().flat_map(page).collect();
        keys.into_iter().rev().take(ROWS_SIFTED).map(|key| (key, key)).collect()
    }

    pub(super) fn list_failures(&self, list: &FailuresList) -> Ruling<String> {
        let (records, limit) = (&*self.records, rows_asked(list.limit));
        let parties = self.parties(list.from.as_deref(), list.to.as_deref())?;
        let named = parties.to.or(parties.from);
        let agent = parties.either.or(named).unwrap_or(self.caller.org);
        let rows = if named.is_some() { ROWS_SIFTED } else { limit + 1 };
        let entries = self.feed(Feed::Failures, agent, self.place_in_list(list.after.as_deref())?, rows)?;
        let is_shown = |key: Key| match (records.message(key), records.handoff(key)) {
            (Some(request), _) => parties.admit(request.sender, |agent| agent == request.recipient),
            (_, offer) => {
                offer.is_some_and(|offer| parties.admit(offer.sender, |agent| offer.offers.contains_key(&agent)))
            }
        };
        self.list("failures", &entries, limit, |(_, key)| {
            is_shown(key).then(|| {
                let run = records.message(key).and_then(|request| Some((request, request.run.as_deref()?)));
                to_text(&Failure {
                    run: run.map(|(request, run)| views::run(records, request, run, true)),
                    handoff: records.handoff(key).map(|handoff| views::handoff(records, handoff)),
                })
            })
        })
    }

    fn parties(&self, from: Option<&str>, to: Option<&str>) -> Result<Parties, Refusal> {
        let [from, to] = [from, to].map(|name| name.map(|name| self.addressee(name)).transpose());
        let either = (!self.caller.scopes.has(Scope::Observe)).then_some(self.caller.agent);
        Ok(Parties { from: from?, to: to?, either })
    }

    fn feed(&self, feed: Feed, agent: Key, before: FeedEntry, limit: usize) -> Result<Vec<FeedEntry>, Unready> {
        self.records.feed(&FeedQuery { feed, agent, before, limit }).cloned().ok_or(Unready)
    }

    fn place_in_list(&self, after: Option<&str>) -> Result<FeedEntry, Refusal> {
        let Some(after) = after else { return Ok((i64::MAX, i64::MAX)) };
        let number = |hex| i64::from_str_radix(hex, 16).ok();
        let place = after.split_once('_').and_then(|(first, second)| number(first).zip(number(second)));
        place
            .ok_or_else(|| Refusal::new(400, "unknown_cursor", "No list gave this cursor. List again without `after`."))
    }

    /// The page of those entries that `row` shows. There are more entries than `limit` unless they are the last.
    fn list(
        &self,
        name: &str,
        entries: &[FeedEntry],
        limit: usize,
        row: impl Fn(FeedEntry) -> Option<String>,
    ) -> Ruling<String> {
        let (mut rows, mut bytes, mut passed) = (Vec::new(), 0, 0);
        for entry in entries {
            if rows.len() == limit || bytes >= self.page_bytes {
                break;
            }
            rows.extend(row(*entry).inspect(|row| bytes += row.len()));
            passed += 1;
        }
        self.records.ready()?;
        let mut page = format!(r#"{{"{name}":[{}]}}"#, rows.join(","));
        if let Some((first, second)) =
            entries[..passed].last().filter(|_| passed < entries.len() || passed == ROWS_SIFTED)
        {
            add_field(&mut page, "cursor", &format!("\"{first:x}_{second:x}\""));
        }
        Ok(page)
    }
}

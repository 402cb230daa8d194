//! Finds the keys of one page without scanning history.
//!
//! A filter is turned into ranges, each a stretch of one index that is already in key order. The page is the first few
//! keys of each range, merged. A column outside the chosen index is written `column + 0`, which keeps either database
//! from choosing another. PostgreSQL could still walk the primary key, so its indexes end with `key + 0 + …`, which
//! its schema explains.

use std::fmt::Write;

use sortroom_core::postoffice::wire::{HandoffStatus, MessageStatus, RunStatus};

use super::Ledger;
use crate::id::{Key, org_of};
use crate::store::{Param, StoreResult, params};

/// Where no index has all of a filter's columns, ranges of fewer rows than this are walked in preference to others.
const SHORT_RANGE: i64 = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    Messages,
    Threads,
    Handoffs,
    Runs,
    /// Runs that nobody holds.
    FreeRuns,
}

/// Rows that meet every condition that is set. For threads, `recipient` is a participant.
#[derive(Clone, Default)]
pub struct Filter {
    pub thread: Option<Key>,
    pub sender: Option<Key>,
    pub recipient: Option<Key>,
    /// Places in the listing's own statuses. Empty means any.
    pub statuses: Vec<i64>,
}

impl Filter {
    fn statuses_of(&self, count: usize) -> Vec<i64> {
        if self.statuses.is_empty() { (0..count as i64).collect() } else { self.statuses.clone() }
    }
}

/// Up to `limit` keys strictly between `above` and `below`.
#[derive(Clone, Copy)]
pub struct Span {
    pub above: Key,
    pub below: Key,
    pub newest_first: bool,
    pub limit: usize,
}

struct Range {
    table: &'static str,
    key: &'static str,
    conditions: Vec<(&'static str, i64)>,
}

impl Range {
    fn new(table: &'static str, conditions: &[(&'static str, Option<i64>)]) -> Self {
        let conditions = conditions.iter().filter_map(|(column, value)| Some((*column, (*value)?))).collect();
        Self { table, key: "key", conditions }
    }

    fn indexed(&self) -> impl Iterator<Item = (&'static str, i64)> {
        self.conditions.iter().filter(|(column, _)| !column.contains(' ')).copied()
    }

    fn by_status(table: &'static str, columns: &[(&'static str, Option<i64>)], statuses: &[i64]) -> Vec<Self> {
        statuses.iter().map(|status| Self::new(table, &[columns, &[("status", Some(*status))]].concat())).collect()
    }

    fn select(&self, span: Span) -> (String, Vec<Param<'static>>) {
        let Self { table, key, conditions } = self;
        let order = format!("{key} /*pg{} pg*/", " + 0".repeat(self.indexed().count()));
        let mut sql = format!("SELECT {key} FROM {table} WHERE {order} > ?1 AND {order} < ?2");
        let mut values = params![span.above, span.below, span.limit as i64].to_vec();
        for (column, value) in conditions {
            // A partial index is used only if its condition is spelt out.
            if *column == "acked" {
                let _ = write!(sql, " AND acked = {value}");
                continue;
            }
            values.push((*value).into());
            let _ = write!(sql, " AND {column} = ?{}", values.len());
        }
        let _ = write!(sql, " ORDER BY {order}{} LIMIT ?3", if span.newest_first { " DESC" } else { "" });
        (sql, values)
    }
}

impl Ledger {
    /// The keys of rows that meet any of the filters, in the span's order.
    pub fn page(&mut self, listing: Listing, filters: &[Filter], mut span: Span) -> StoreResult<Vec<Key>> {
        let mut keys = Vec::new();
        for filter in filters {
            for range in self.ranges(listing, filter, span)? {
                let (sql, values) = range.select(span);
                keys.extend(self.store.ints(&sql, &values)?);
                keys.sort_unstable_by_key(|key| if span.newest_first { -key } else { *key });
                keys.dedup();
                keys.truncate(span.limit);
                // Once the page is full, a later range matters only where it beats the last key.
                match (keys.get(span.limit - 1), span.newest_first) {
                    (Some(last), true) => span.above = *last,
                    (Some(last), false) => span.below = *last,
                    (None, _) => {}
                }
            }
        }
        Ok(keys)
    }

    fn ranges(&mut self, listing: Listing, filter: &Filter, span: Span) -> StoreResult<Vec<Range>> {
        let Filter { thread, sender, recipient, .. } = *filter;
        let (table, status_count) = match listing {
            Listing::Threads if recipient.is_none() => return Ok(vec![Range::new("threads", &[])]),
            Listing::Threads => {
                return Ok(vec![Range { key: "thread", ..Range::new("participants", &[("agent", recipient)]) }]);
            }
            Listing::Messages => return self.message_ranges(filter, span),
            Listing::Handoffs => (if recipient.is_some() { "offers" } else { "handoffs" }, HandoffStatus::ALL.len()),
            Listing::Runs | Listing::FreeRuns => ("runs", RunStatus::ALL.len()),
        };
        let statuses = filter.statuses_of(status_count);
        let unheld = ("(CASE WHEN lease_ms > 0 THEN 1 ELSE 0 END)", (listing == Listing::FreeRuns).then_some(0));
        let by = |columns: &[_]| Range::by_status(table, &[columns, &[unheld]].concat(), &statuses);
        let by_agents = by(&[("sender", sender), ("recipient", recipient), ("thread + 0", thread)]);
        let by_thread = by(&[("thread", thread), ("sender + 0", sender), ("recipient + 0", recipient)]);
        let names_an_agent = sender.is_some() || recipient.is_some();
        let walks_agents = thread.is_none() || (names_an_agent && self.are_short(&by_agents, span)?);
        Ok(if walks_agents { by_agents } else { by_thread })
    }

    fn message_ranges(&mut self, filter: &Filter, span: Span) -> StoreResult<Vec<Range>> {
        let Filter { thread, sender, recipient, .. } = *filter;
        let mut statuses = filter.statuses_of(MessageStatus::ALL.len());
        match (thread, sender, recipient) {
            (None, None, None) if filter.statuses.is_empty() => return Ok(vec![Range::new("messages", &[])]),
            (None, None, _) => return self.by_recipients(filter, &statuses, span),
            _ => {}
        }
        let wants_acked = statuses.contains(&(MessageStatus::Acked as i64));
        statuses.retain(|status| *status != MessageStatus::Acked as i64);
        let mut ranges = if statuses.is_empty() { Vec::new() } else { self.unacked_ranges(filter, &statuses, span)? };
        if wants_acked {
            let by = |columns: &[_]| Range::new("messages", &[columns, &[("acked", Some(1))]].concat());
            let by_pair = by(&[("sender", sender), ("recipient", recipient), ("thread + 0", thread)]);
            ranges.push(match (thread, sender, recipient) {
                (Some(_), Some(_), Some(_)) if self.are_short(std::slice::from_ref(&by_pair), span)? => by_pair,
                (Some(_), Some(_), Some(_)) => {
                    by(&[("thread", thread), ("sender", sender), ("recipient + 0", recipient)])
                }
                _ => by(&[("thread", thread), ("sender", sender), ("recipient", recipient)]),
            });
        }
        Ok(ranges)
    }

    /// Unacked mail is in fewer indexes than acked mail, so that sends stay cheap. This takes the first way that is
    /// short, and at worst walks a backlog.
    fn unacked_ranges(&mut self, filter: &Filter, statuses: &[i64], span: Span) -> StoreResult<Vec<Range>> {
        let Filter { thread, sender, recipient, .. } = *filter;
        let only = statuses.first().copied().filter(|_| statuses.len() == 1);
        let by = |columns: &[_]| {
            vec![Range::new("messages", &[columns, &[("acked", Some(0)), ("status + 0", only)]].concat())]
        };
        let mut ways = Vec::new();
        if recipient.is_some() && (sender.is_none() || only.is_some()) {
            ways.push(self.by_recipients(filter, statuses, span)?);
        }
        ways.extend(sender.map(|_| by(&[("sender", sender), ("recipient", recipient), ("thread + 0", thread)])));
        ways.extend(thread.map(|_| by(&[("thread", thread), ("sender + 0", sender), ("recipient + 0", recipient)])));
        // A backlog is mostly unread, so what has been read is found sooner among each agent's own.
        let last_way = if only == Some(MessageStatus::Read as i64) { None } else { ways.pop() };
        for way in ways {
            if self.are_short(&way, span)? {
                return Ok(way);
            }
        }
        last_way.map_or_else(|| self.by_recipients(filter, statuses, span), Ok)
    }

    /// No index has all of an organisation's messages by status, but each agent's does.
    fn by_recipients(&mut self, filter: &Filter, statuses: &[i64], span: Span) -> StoreResult<Vec<Range>> {
        let agents = match filter.recipient {
            Some(agent) => vec![agent],
            None => self.store.ints("SELECT key FROM agents WHERE org = ?1", params![org_of(span.above)])?,
        };
        let columns =
            |agent| [("recipient", Some(agent)), ("sender + 0", filter.sender), ("thread + 0", filter.thread)];
        Ok(agents.into_iter().flat_map(|agent| Range::by_status("messages", &columns(agent), statuses)).collect())
    }

    fn are_short(&mut self, ranges: &[Range], span: Span) -> StoreResult<bool> {
        for range in ranges {
            let indexed = range.indexed().collect();
            let (sql, values) =
                Range { conditions: indexed, ..*range }.select(Span { limit: SHORT_RANGE as usize, ..span });
            if self.store.int(&format!("SELECT count(*) FROM ({sql}) AS found"), &values)? == Some(SHORT_RANGE) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The nonce of the row at this key, unless there is none.
    pub fn nonce_at(&mut self, listing: Listing, key: Key) -> StoreResult<Option<i64>> {
        let sql = match listing {
            Listing::Threads => "SELECT nonce FROM threads WHERE key = ?1",
            Listing::Handoffs => "SELECT nonce FROM handoffs WHERE key = ?1",
            Listing::Messages | Listing::Runs | Listing::FreeRuns => "SELECT nonce FROM messages WHERE key = ?1",
        };
        self.store.int(sql, params![key])
    }
}

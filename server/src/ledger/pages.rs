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

/// An agent's range of at most this many rows is walked in preference to a thread's.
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

    fn select(&self, span: Span) -> (String, Vec<Param<'static>>) {
        let Self { table, key, conditions } = self;
        let order = format!("{key} /*pg{} pg*/", " + 0".repeat(self.indexed().count()));
        let mut sql = format!("SELECT {key} FROM {table} WHERE {order} > ?1 AND {order} < ?2");
        let mut values = params![span.above, span.below, span.limit as i64].to_vec();
        for (column, value) in conditions {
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
            Listing::Messages => ("messages", MessageStatus::ALL.len()),
            Listing::Handoffs => (if recipient.is_some() { "offers" } else { "handoffs" }, HandoffStatus::ALL.len()),
            Listing::Runs | Listing::FreeRuns => ("runs", RunStatus::ALL.len()),
        };
        let statuses =
            if filter.statuses.is_empty() { (0..status_count as i64).collect() } else { filter.statuses.clone() };
        let unheld = ("coalesce(lease_ms, 0)", (listing == Listing::FreeRuns).then_some(0));
        let by = |columns: &[(&'static str, Option<i64>)], indexed_by_status: bool| -> Vec<Range> {
            let with =
                |status: &[(&'static str, Option<i64>)]| Range::new(table, &[columns, status, &[unheld]].concat());
            match statuses.as_slice() {
                _ if indexed_by_status => statuses.iter().map(|status| with(&[("status", Some(*status))])).collect(),
                [status] => vec![with(&[("acked", Some(status / 2)), ("status + 0", Some(*status))])],
                [0, 1] => vec![with(&[("acked", Some(0))])],
                _ => vec![with(&[("acked", Some(0))]), with(&[("acked", Some(1))])],
            }
        };
        let is_messages = listing == Listing::Messages;
        let by_agents = |thread| {
            by(
                &[("sender", sender), ("recipient", recipient), ("thread + 0", thread)],
                !is_messages || sender.is_none(),
            )
        };

        let names_an_agent = sender.is_some() || recipient.is_some();
        if thread.is_some() && !(names_an_agent && self.are_short(&by_agents(None), span)?) {
            Ok(by(&[("thread", thread), ("sender + 0", sender), ("recipient + 0", recipient)], !is_messages))
        } else if names_an_agent || !is_messages {
            Ok(by_agents(thread))
        } else if filter.statuses.is_empty() {
            Ok(vec![Range::new(table, &[])])
        } else {
            // No index has all of an organisation's messages by status, but each agent's does.
            let agents = self.store.ints("SELECT key FROM agents WHERE org = ?1", params![org_of(span.above)])?;
            Ok(agents.into_iter().flat_map(|agent| by(&[("recipient", Some(agent))], true)).collect())
        }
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

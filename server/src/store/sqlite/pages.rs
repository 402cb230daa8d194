//! Finds the keys of one page. Each filter has its index, in which each status is one range in key order.

use rusqlite::params_from_iter;
use sortroom_core::postoffice::wire::{HandoffStatus, MessageStatus, RunStatus};

use super::Sqlite;
use crate::store::{Key, Listing, Query, StoreResult};

/// Of a message joined with `pending`.
pub const STATUS: &str = "iif(position IS NULL, 2 + (delayed_tier IS NOT NULL), read_at IS NOT NULL)";
const INDEXED: &str = "(SELECT indexed FROM counters WHERE key = ?7)";

impl Sqlite {
    pub(super) fn page(&self, query: &Query) -> StoreResult<Vec<Key>> {
        let order = if query.newest_first { " ORDER BY 1 DESC LIMIT ?9" } else { " ORDER BY 1 LIMIT ?9" };
        self.rows(&(ranges(query).join(" UNION ALL ") + order), params_from_iter(query.values()), |row| Ok(row.get(0)?))
    }
}

fn ranges(query: &Query) -> Vec<String> {
    let (thread, sender, recipient) = (query.thread.is_some(), query.sender.is_some(), query.recipient.is_some());
    let filters = [(thread, " AND thread = ?3"), (sender, " AND sender = ?4"), (recipient, " AND recipient = ?5")];
    let filters: String = filters.into_iter().filter_map(|(is_set, filter)| is_set.then_some(filter)).collect();
    let range = |table: &str, more: &str| format!("SELECT key FROM {table} WHERE key > ?1 AND key < ?2{filters}{more}");
    let by_status = |table: &str, count: usize| {
        let (table, statuses) = (table_with_index(table, thread, sender, recipient), 0..count as u8);
        statuses
            .filter(|status| query.has_status(*status))
            .map(|status| range(&table, &format!(" AND status = {status}{}", query.delivery_condition(status))))
            .collect()
    };
    match query.listing {
        Listing::Threads if recipient => {
            vec!["SELECT thread FROM participants WHERE agent = ?5 AND thread > ?1 AND thread < ?2".into()]
        }
        Listing::Threads => vec!["SELECT key FROM threads WHERE key > ?1 AND key < ?2".into()],
        Listing::Handoffs => by_status(if recipient { "offers" } else { "handoffs" }, HandoffStatus::ALL.len()),
        Listing::Runs if query.parent.is_some() => {
            let statuses = (0..RunStatus::ALL.len() as u8).filter(|status| query.has_status(*status));
            statuses
                .map(|status| {
                    range("runs INDEXED BY runs_by_parent", &format!(" AND parent = ?8 AND status = {status}"))
                })
                .collect()
        }
        Listing::Runs => by_status("runs", RunStatus::ALL.len()),
        Listing::FreeRuns(_) => {
            let free =
                " AND tier = ?6 AND status = 0 AND lease_ends_at IS NULL AND due_at IS NULL AND deadline_at > ?8";
            vec![range("runs INDEXED BY runs_free", free)]
        }
        Listing::Messages if query.is_all_pending() => {
            vec!["SELECT position FROM pending WHERE recipient = ?5 AND position > ?1 AND position < ?2".into()]
        }
        Listing::Messages if query.statuses == Query::ANY_STATUS && filters.is_empty() => vec![range("messages", "")],
        Listing::Messages => {
            let statuses = (0..MessageStatus::ALL.len() as u8).filter(|status| query.has_status(*status));
            let indexed = statuses.map(|status| {
                let tier = if query.tier.is_some() { " AND tier = ?6" } else { "" };
                // A partial index is used only if its own condition is spelt out.
                let backlog = if status < 2 { " AND status < 2" } else { "" };
                range(history_index(query, status), &format!("{tier} AND status = {status}{backlog}"))
            });
            indexed.chain([unindexed(query, &filters)]).collect()
        }
    }
}

/// Runs and offers, filtered by thread and by an agent, walk the thread's.
fn table_with_index(table: &str, thread: bool, sender: bool, recipient: bool) -> String {
    let index = match (thread, sender, recipient) {
        (true, ..) => "thread",
        (_, true, true) => "pair",
        (_, true, _) => "sender",
        (_, _, true) => "recipient",
        _ => "status",
    };
    format!("{table} INDEXED BY {table}_by_{index}")
}

fn history_index(query: &Query, status: u8) -> &'static str {
    match (query.thread, query.sender, query.recipient) {
        (Some(_), Some(_), _) => "history INDEXED BY history_by_thread_sender",
        (Some(_), _, Some(_)) => "history INDEXED BY history_by_thread_recipient",
        (_, Some(_), Some(_)) => "history INDEXED BY history_by_sender_recipient",
        (Some(_), ..) => "history INDEXED BY history_by_thread",
        (_, Some(_), _) => "history INDEXED BY history_by_sender",
        _ if query.tier.is_some() => "history INDEXED BY backlog_by_tier",
        (.., Some(_)) => "history INDEXED BY history_by_recipient",
        _ if status < 2 => "history INDEXED BY backlog_by_status",
        _ => "history NOT INDEXED",
    }
}

/// Walks the few messages that history does not have yet.
fn unindexed(query: &Query, filters: &str) -> String {
    let (key, tables) = match query.is_pending() {
        true => ("position", "pending CROSS JOIN messages ON key = position AND pending.recipient = ?5"),
        false => ("key", "messages LEFT JOIN pending ON pending.recipient = messages.recipient AND position = key"),
    };
    let filters = filters.replace("recipient", "messages.recipient");
    let tier = if query.tier.is_some() { " AND tier = ?6" } else { "" };
    let status = match query.statuses {
        Query::ANY_STATUS => String::new(),
        statuses => format!(" AND {statuses} >> {STATUS} & 1"),
    };
    format!("SELECT {key} FROM {tables} WHERE {key} > max(?1, {INDEXED}) AND {key} < ?2{filters}{tier}{status}")
}

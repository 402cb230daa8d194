//! Finds the keys of one page. Each filter has its index, in which each status is one range in key order.
//!
//! An index that serves pages ends with the key plus some zeros, as the schema explains. A range is ordered by that same
//! expression, and a column outside the index is written `column + 0`, which leaves the planner one choice.

use sortroom_core::postoffice::wire::{HandoffStatus, MessageStatus, RunStatus};

use super::statement::Statement;
use crate::store::{Listing, Query};

/// Of a message joined with `pending`.
pub const STATUS: &str =
    "CASE WHEN delayed_tier IS NOT NULL THEN 3 WHEN position IS NULL THEN 2 WHEN read_at IS NULL THEN 0 ELSE 1 END";
const INDEXED: &str = "greatest($1, (SELECT indexed FROM counters WHERE key = $7))";

pub fn query(query: &Query) -> Statement {
    Statement::with(ranges(query).join(" UNION ALL "), query.values().map(Into::into))
}

fn ranges(query: &Query) -> Vec<String> {
    let columns = [(query.thread, "thread", 3), (query.sender, "sender", 4), (query.recipient, "recipient", 5)];
    let columns: Vec<_> =
        columns.into_iter().filter_map(|(value, name, number)| value.map(|_| (name, number))).collect();
    let direction = if query.newest_first { " DESC" } else { "" };
    let range = |key: &str, zeros: usize, table: &str, above: &str, conditions: &str| {
        let order = format!("{key}{}", " + 0".repeat(zeros));
        format!(
            "(SELECT {key} FROM {table} WHERE {order} > {above} AND {order} < $2{conditions} ORDER BY {order}{direction} LIMIT $9)"
        )
    };
    // The first `indexed` of the columns are the index's.
    let filters = |indexed: usize| -> String {
        let filter =
            |(place, (name, number))| format!(" AND {name}{} = ${number}", if place < indexed { "" } else { " + 0" });
        columns.iter().copied().enumerate().map(filter).collect()
    };
    let statuses = |count: usize| (0..count as u8).filter(|status| query.has_status(*status));
    // Runs and offers, filtered by thread and by an agent, walk the thread's.
    let by_status = |table: &str, count: usize| {
        let indexed = if query.thread.is_some() { 1 } else { columns.len() };
        let conditions =
            |status| format!("{} AND status = {status}{}", filters(indexed), query.delivery_condition(status));
        statuses(count).map(|status| range("key", indexed + 1, table, "$1", &conditions(status))).collect()
    };
    let tier = if query.tier.is_some() { " AND tier + 0 = $6" } else { "" };
    match query.listing {
        Listing::Threads if query.recipient.is_some() => {
            vec![range("thread", 1, "participants", "$1", " AND agent = $5")]
        }
        Listing::Threads => vec![range("key", 0, "threads", "$1", "")],
        Listing::Handoffs => {
            by_status(if query.recipient.is_some() { "offers" } else { "handoffs" }, HandoffStatus::ALL.len())
        }
        Listing::Runs if query.parent.is_some() => {
            let conditions = |status| format!("{} AND parent = $8 AND status = {status}", filters(0));
            statuses(RunStatus::ALL.len()).map(|status| range("key", 5, "runs", "$1", &conditions(status))).collect()
        }
        Listing::Runs => by_status("runs", RunStatus::ALL.len()),
        Listing::FreeRuns(_) => {
            let free = " AND recipient = $5 AND tier = $6 AND status = 0 AND lease_ends_at IS NULL AND due_at IS NULL AND deadline_at + 0 > $8";
            vec![range("key", 4, "runs", "$1", &(filters(0) + free))]
        }
        Listing::Messages if query.is_all_pending() => {
            vec![range("position", 0, "pending", "$1", " AND recipient = $5")]
        }
        Listing::Messages if query.statuses == Query::ANY_STATUS && columns.is_empty() => {
            vec![range("key", 0, "messages", "$1", "")]
        }
        Listing::Messages => {
            let indexed = statuses(MessageStatus::ALL.len()).map(|status| {
                let (zeros, conditions) = match columns.len() {
                    0 if status >= MessageStatus::Acked as u8 => (0, String::new()),
                    1 if query.tier.is_some() => (3, filters(1) + " AND tier = $6"),
                    count => (count.min(2) + 1, filters(2) + tier),
                };
                range("key", zeros, "history", "$1", &format!("{conditions} AND status = {status}"))
            });
            // The few messages that history does not have yet are walked.
            let conditions = format!("{}{tier} AND {} >> {STATUS} & 1 = 1", filters(0), query.statuses);
            let unindexed = match query.is_pending() {
                true => {
                    let tables = "pending, LATERAL (SELECT thread, sender, delayed_tier FROM messages WHERE key = position OFFSET 0) AS m";
                    range("position", 0, tables, INDEXED, &(conditions + " AND recipient = $5"))
                }
                false => {
                    let tables = "messages LEFT JOIN LATERAL (
                        SELECT position, tier, read_at FROM pending WHERE recipient = messages.recipient AND position = key OFFSET 0
                    ) AS p ON true";
                    range("key", 0, tables, INDEXED, &conditions)
                }
            };
            indexed.chain([unindexed]).collect()
        }
    }
}

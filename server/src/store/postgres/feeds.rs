//! Reads and keeps up the feeds. Threads and traffic are indexed with history, and a read adds the few rows past that.

use super::statement::{Statement, values};
use crate::id::org_of;
use crate::store::*;

const UNINDEXED: &str = "key > (SELECT indexed FROM counters WHERE key = $1) AND key < $2";
const SPAN: &str = "key > $1 AND key <= $2";

/// Each thread that was opened or written in within these keys, with the last of them.
fn active(span: &str) -> String {
    format!(
        "active AS MATERIALIZED (SELECT thread, max(key) AS last_key FROM (
           (SELECT thread, key FROM messages WHERE {span} OFFSET 0) UNION ALL (SELECT key, key FROM threads WHERE {span} OFFSET 0)
         ) AS events GROUP BY thread)"
    )
}

fn minutes(span: &str) -> String {
    format!(
        "(SELECT created_at / {MINUTE_MS} AS minute, count(*) AS messages
          FROM messages WHERE {span} AND delayed_tier IS NULL GROUP BY 1) AS minutes"
    )
}

pub fn query(query: &FeedQuery) -> Statement {
    let runs = |order: &str, column: &str| {
        format!(
            "SELECT key, key FROM runs WHERE {column} IS NOT NULL AND {order} > $1 AND {order} < least($2, $4) ORDER BY {order} DESC"
        )
    };
    let sql = match query.feed {
        Feed::Threads => format!(
            "WITH {} SELECT last_key, thread FROM active WHERE last_key < $4
               AND ($3 = $1 OR EXISTS (SELECT FROM participants WHERE thread = active.thread AND agent + 0 = $3 OFFSET 0))
             UNION ALL (
               SELECT last_key, thread FROM activity
               WHERE agent = $3 AND last_key < $4 AND thread NOT IN (SELECT thread FROM active) ORDER BY 1 DESC LIMIT $6
             ) ORDER BY 1 DESC",
            active(UNINDEXED)
        ),
        Feed::Failures => "SELECT at, key FROM failures WHERE agent = $3 AND (at, key) < ($4, $5) ORDER BY 1 DESC, 2 DESC".into(),
        Feed::HeldRuns => runs("key - 0", "lease_ends_at"),
        Feed::DelayedRuns => runs("key - 0 - 0", "due_at"),
        Feed::Traffic => format!(
            "SELECT * FROM {} WHERE minute < $4
             UNION ALL SELECT slot - $1, messages FROM traffic WHERE slot > $1 AND slot < $1 + $4 ORDER BY 1 DESC",
            minutes(UNINDEXED)
        ),
    };
    Statement::with(sql + " LIMIT $6", query.values().map(Into::into))
}

pub fn statements(changes: &Changes) -> Vec<Statement> {
    let pruned = |are_threads: bool| -> Vec<Key> {
        let those = changes.pruned.iter().filter(|(table, _)| (*table == Prunable::Threads) == are_threads);
        those.map(|(_, key)| *key).collect()
    };
    let mut statements = vec![
        Statement::for_all(
            "INSERT INTO failures SELECT * FROM unnest($1, $2, $3) ON CONFLICT DO NOTHING",
            changes.failures().map(|row| row.map(Into::into)),
        ),
        Statement::for_keys("DELETE FROM activity WHERE thread = ANY($1)", &pruned(true)),
        Statement::for_keys("DELETE FROM failures WHERE key = ANY($1)", &pruned(false)),
    ];
    for &(after, through) in &changes.to_index {
        let steps = [
            format!(
                "INSERT INTO activity WITH {} SELECT thread, $3, last_key FROM active
                 UNION ALL SELECT thread, agent, last_key
                   FROM active, LATERAL (SELECT agent FROM participants WHERE thread = active.thread OFFSET 0) AS joined
                 ON CONFLICT (thread, agent) DO UPDATE SET last_key = excluded.last_key",
                active(SPAN)
            ),
            format!(
                "INSERT INTO traffic SELECT $3 + minute, messages FROM {}
                 ON CONFLICT (slot) DO UPDATE SET messages = traffic.messages + excluded.messages",
                minutes(SPAN)
            ),
            format!(
                "DELETE FROM traffic WHERE slot > $3 AND slot < $3 - {TRAFFIC_MINUTES}
                   + (SELECT created_at / {MINUTE_MS} FROM messages WHERE {SPAN} ORDER BY key LIMIT 1)"
            ),
        ];
        statements.extend(steps.map(|sql| Statement::with(sql, values![after, through, org_of(after)])));
    }
    statements
}

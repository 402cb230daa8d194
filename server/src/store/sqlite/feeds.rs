//! Reads and keeps up the feeds. Threads and traffic are indexed with history, and a read adds the few rows past that.

use super::Sqlite;
use crate::id::org_of;
use crate::store::*;

const INDEXED: &str = "(SELECT indexed FROM counters WHERE key = ?1)";

/// Each thread that was opened or written in within these keys, with the last of them.
fn active(span: &str) -> String {
    format!(
        "active AS MATERIALIZED (SELECT thread, max(key) AS last_key FROM (
           SELECT thread, key FROM messages WHERE {span} UNION ALL SELECT key, key FROM threads WHERE {span}
         ) GROUP BY thread)"
    )
}

fn minutes(span: &str) -> String {
    format!(
        "SELECT created_at / {MINUTE_MS} AS minute, count(*) AS messages
         FROM messages WHERE {span} AND delayed_tier IS NULL GROUP BY 1"
    )
}

impl Sqlite {
    pub(super) fn feed(&self, query: &FeedQuery) -> StoreResult<Vec<FeedEntry>> {
        let unindexed = format!("key > {INDEXED} AND key < ?2");
        let runs = |index: &str, column: &str| {
            format!(
                "SELECT key, key FROM runs INDEXED BY {index}
                 WHERE {column} IS NOT NULL AND key > ?1 AND key < min(?2, ?4) ORDER BY key DESC"
            )
        };
        let sql = match query.feed {
            Feed::Threads => format!(
                "WITH {} SELECT last_key, thread FROM active WHERE last_key < ?4
                   AND (?3 = ?1 OR EXISTS (SELECT 1 FROM participants WHERE thread = active.thread AND agent = ?3))
                 UNION ALL SELECT last_key, thread FROM activity INDEXED BY activity_by_agent
                   WHERE agent = ?3 AND last_key < ?4 AND thread NOT IN (SELECT thread FROM active)
                 ORDER BY 1 DESC",
                active(&unindexed)
            ),
            Feed::Failures => {
                "SELECT at, key FROM failures WHERE agent = ?3 AND (at, key) < (?4, ?5) ORDER BY 1 DESC, 2 DESC".into()
            }
            Feed::HeldRuns => runs("runs_held", "lease_ends_at"),
            Feed::DelayedRuns => runs("runs_delayed", "due_at"),
            Feed::Traffic => format!(
                "SELECT * FROM ({}) WHERE minute < ?4
                 UNION ALL SELECT slot - ?1, messages FROM traffic WHERE slot > ?1 AND slot < ?1 + ?4 ORDER BY 1 DESC",
                minutes(&unindexed)
            ),
        };
        self.rows(&(sql + " LIMIT ?6"), query.values(), |row| Ok(row.try_into()?))
    }

    pub(super) fn write_feeds(&self, changes: &Changes) -> StoreResult<()> {
        self.for_each("INSERT OR IGNORE INTO failures VALUES (?1, ?2, ?3)", changes.failures())?;
        for &(after, through) in &changes.to_index {
            let span = "key > ?1 AND key <= ?2";
            let statements = [
                format!(
                    "REPLACE INTO activity WITH {} SELECT thread, ?3, last_key FROM active
                     UNION ALL SELECT thread, agent, last_key FROM active CROSS JOIN participants USING (thread)",
                    active(span)
                ),
                format!(
                    "INSERT INTO traffic SELECT ?3 + minute, messages FROM ({}) WHERE true
                     ON CONFLICT DO UPDATE SET messages = messages + excluded.messages",
                    minutes(span)
                ),
                format!(
                    "DELETE FROM traffic WHERE slot > ?3 AND slot < ?3 - {TRAFFIC_MINUTES}
                       + (SELECT created_at / {MINUTE_MS} FROM messages WHERE {span} ORDER BY key LIMIT 1)"
                ),
            ];
            statements.iter().try_for_each(|sql| self.execute(sql, [after, through, org_of(after)]))?;
        }
        let pruned = |are_threads: bool| {
            let those = changes.pruned.iter().filter(move |(table, _)| (*table == Prunable::Threads) == are_threads);
            those.map(|(_, key)| [key])
        };
        self.for_each("DELETE FROM activity WHERE thread = ?1", pruned(true))?;
        self.for_each("DELETE FROM failures WHERE key = ?1", pruned(false))
    }
}

//! Reads that go through a table, for upkeep and for the operator.

use rusqlite::Row;

use super::Sqlite;
use crate::scope::Scopes;
use crate::store::rows::word_at;
use crate::store::*;

pub fn due(store: &Sqlite, horizon: i64, limit: i64, with_leases: bool) -> StoreResult<Due> {
    let deadlines = |table| {
        let sql = format!(
            "SELECT deadline_at, key FROM {table} INDEXED BY {table}_due
             WHERE status = 0 AND deadline_at <= ?1 ORDER BY deadline_at LIMIT ?2"
        );
        store.rows(&sql, [horizon, limit], |row| Ok(<(i64, Key)>::try_from(row)?))
    };
    let leases = "SELECT key, lease, lease_ms, lease_ends_at FROM runs INDEXED BY runs_held WHERE lease_ends_at IS NOT NULL AND ?1";
    let revocations = store.row("SELECT value FROM counters WHERE key = ?1", [REVOCATIONS], |row| Ok(row.get(0)?))?;
    Ok(Due {
        revocations: revocations.unwrap_or(0),
        runs: deadlines("runs")?,
        handoffs: deadlines("handoffs")?,
        alarms: store.rows(
            "SELECT at, key, chore FROM alarms WHERE at <= ?1 ORDER BY at, key LIMIT ?2",
            [horizon, limit],
            |row| Ok((row.get(0)?, AlarmKey(row.get(1)?, word_at(Chore::ALL, row.get(2)?)?))),
        )?,
        leases: store.rows(leases, [with_leases], |row| {
            Ok((row.get(0)?, Lease { nonce: row.get(1)?, length_ms: row.get(2)?, ends_at: row.get(3)? }))
        })?,
    })
}

pub fn orgs(store: &Sqlite) -> StoreResult<Vec<Org>> {
    store.rows("SELECT key, name, epoch FROM orgs ORDER BY key", [], |row| {
        Ok(Org { key: row.get(0)?, name: row.get(1)?, epoch: row.get(2)? })
    })
}

pub fn tokens(store: &Sqlite, hashes: Option<&[TokenHash]>) -> StoreResult<Vec<Token>> {
    let all = "SELECT hash, id, agent, scopes, created_at, expires_at, revoked_at FROM tokens";
    let read = |row: &Row| {
        let (hash, id, agent, scopes, created_at, expires_at, revoked_at): (String, _, _, _, _, _, _) =
            row.try_into()?;
        Ok(Token {
            hash: TokenHash::from_hex(&hash)?,
            id,
            agent,
            scopes: Scopes(scopes),
            created_at,
            expires_at,
            revoked_at,
        })
    };
    let Some(hashes) = hashes else { return store.rows(all, [], read) };
    let one = format!("{all} WHERE hash = ?1");
    hashes.iter().filter_map(|hash| store.row(&one, [hash.to_hex()], read).transpose()).collect()
}

pub fn receipt_ages(store: &Sqlite, after: &ReceiptKey, limit: i64) -> StoreResult<Vec<(ReceiptKey, i64)>> {
    let sql = "SELECT idempotency_key, agent, verb, created_at FROM receipts
               WHERE (idempotency_key, agent, verb) > (?1, ?2, ?3) ORDER BY 1, 2, 3 LIMIT ?4";
    store.rows(sql, (&after.idempotency_key, after.agent, after.verb, limit), |row| {
        Ok((ReceiptKey { idempotency_key: row.get(0)?, agent: row.get(1)?, verb: row.get(2)? }, row.get(3)?))
    })
}

/// `span` is the key to start after, the last key and the limit.
pub fn ages(store: &Sqlite, table: Prunable, span: [i64; 3]) -> StoreResult<Vec<Age>> {
    let rows = match table {
        Prunable::Messages => {
            "messages.thread, created_at, iif(status IS NULL, acked_at, ended_at), status IS NOT NULL,
               CASE WHEN EXISTS (SELECT 1 FROM runs AS child WHERE child.parent = coalesce(origin, messages.key)) THEN coalesce(origin, messages.key) END,
               CASE WHEN EXISTS (SELECT 1 FROM messages AS m WHERE m.key = parent) OR EXISTS (SELECT 1 FROM messages AS m WHERE m.origin = parent) THEN parent END
             FROM messages LEFT JOIN acks USING (key) LEFT JOIN runs USING (key)"
        }
        Prunable::Handoffs => "thread, created_at, iif(status = 0, NULL, created_at), false, NULL, NULL FROM handoffs",
        Prunable::Threads => "key, created_at, coalesce(last_message_at, created_at), false, NULL, NULL FROM threads",
    };
    store.rows(&format!("SELECT key, {rows} WHERE key > ?1 AND key <= ?2 ORDER BY key LIMIT ?3"), span, |row| {
        let (key, thread, created_at, finished_at, has_run, as_parent, parent) = row.try_into()?;
        Ok(Age { key, thread, created_at, finished_at, has_run, as_parent, parent })
    })
}

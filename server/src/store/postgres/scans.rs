//! Reads that go through a table, for upkeep and for the operator.

use tokio_postgres::Row;

use super::Postgres;
use super::statement::{Columns, Statement, values};
use crate::scope::Scopes;
use crate::store::rows::word_at;
use crate::store::*;

pub fn due(store: &mut Postgres, horizon: i64, limit: i64, with_leases: bool) -> StoreResult<Due> {
    let deadlines = |table| {
        let sql = format!(
            "SELECT deadline_at, key FROM {table} WHERE status = 0 AND deadline_at <= $1 ORDER BY deadline_at LIMIT $2"
        );
        Statement::with(sql, values![horizon, limit])
    };
    let leases =
        "SELECT key, lease, lease_ms, lease_ends_at FROM runs WHERE lease_ends_at IS NOT NULL ORDER BY key - 0";
    let answers = store.exchange([
        Statement::with("SELECT value FROM counters WHERE key = $1", values![REVOCATIONS]),
        deadlines("runs"),
        deadlines("handoffs"),
        Statement { is_idle: !with_leases, ..Statement::bare(leases) },
        Statement::with(
            "SELECT at, key, chore FROM alarms WHERE at <= $1 ORDER BY at, key LIMIT $2",
            values![horizon, limit],
        ),
    ])?;
    let pairs =
        |rows: &[Row]| rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect::<StoreResult<_>>();
    let lease =
        |mut row: Columns| Ok((row.get()?, Lease { nonce: row.get()?, length_ms: row.get()?, ends_at: row.get()? }));
    let alarm = |mut row: Columns| Ok((row.get()?, AlarmKey(row.get()?, word_at(Chore::ALL, row.get()?)?)));
    Ok(Due {
        revocations: answers[0].first().map_or(Ok(0), |row| row.try_get(0))?,
        runs: pairs(&answers[1])?,
        handoffs: pairs(&answers[2])?,
        alarms: answers[4].iter().map(Columns::of).map(alarm).collect::<StoreResult<_>>()?,
        leases: answers[3].iter().map(Columns::of).map(lease).collect::<StoreResult<_>>()?,
    })
}

pub fn orgs(store: &mut Postgres) -> StoreResult<Vec<Org>> {
    store.query(Statement::bare("SELECT key, name, epoch FROM orgs ORDER BY key"), |row| {
        Ok(Org { key: row.get()?, name: row.text()?.into(), epoch: row.get()? })
    })
}

pub fn tokens(store: &mut Postgres, hashes: Option<&[TokenHash]>) -> StoreResult<Vec<Token>> {
    let all = "SELECT hash, id, agent, scopes, created_at, expires_at, revoked_at FROM tokens";
    let query = hashes.map_or(Statement::bare(all), |hashes| {
        Statement::for_all(format!("{all} WHERE hash = ANY($1)"), hashes.iter().map(|hash| values![&hash.to_hex()]))
    });
    store.query(query, |row| {
        let (hash, id, agent, scopes) =
            (TokenHash::from_hex(row.text()?)?, row.text()?.into(), row.get()?, Scopes(row.get()?));
        Ok(Token { hash, id, agent, scopes, created_at: row.get()?, expires_at: row.get()?, revoked_at: row.get()? })
    })
}

pub fn receipt_ages(store: &mut Postgres, after: &ReceiptKey, limit: i64) -> StoreResult<Vec<(ReceiptKey, i64)>> {
    let sql = "SELECT idempotency_key, agent, verb, created_at FROM receipts
               WHERE (idempotency_key, agent, verb) > ($1, $2, $3) ORDER BY 1, 2, 3 LIMIT $4";
    store.query(Statement::with(sql, values![&after.idempotency_key, after.agent, after.verb, limit]), |row| {
        Ok((ReceiptKey { idempotency_key: row.text()?.into(), agent: row.get()?, verb: row.get()? }, row.get()?))
    })
}

/// `span` is the key to start after, the last key and the limit.
pub fn ages(store: &mut Postgres, table: Prunable, span: [i64; 3]) -> StoreResult<Vec<Age>> {
    let rows = match table {
        Prunable::Messages => {
            "messages.thread, created_at, CASE WHEN status IS NULL THEN acked_at ELSE ended_at END, status IS NOT NULL,
               CASE WHEN EXISTS (SELECT 1 FROM runs AS child WHERE child.parent = coalesce(origin, messages.key) OFFSET 0) THEN coalesce(origin, messages.key) END,
               CASE WHEN EXISTS (SELECT 1 FROM messages AS m WHERE m.key = parent OFFSET 0) OR EXISTS (SELECT 1 FROM messages AS m WHERE m.origin = parent OFFSET 0) THEN parent END
             FROM messages LEFT JOIN acks USING (key) LEFT JOIN runs USING (key)"
        }
        Prunable::Handoffs => "thread, created_at, CASE WHEN status <> 0 THEN created_at END, false, NULL::bigint, NULL::bigint FROM handoffs",
        Prunable::Threads => "key, created_at, coalesce(last_message_at, created_at), false, NULL::bigint, NULL::bigint FROM threads",
    };
    let sql = format!("SELECT key, {rows} WHERE key > $1 AND key <= $2 ORDER BY 1 LIMIT $3");
    store.query(Statement::with(sql, span.map(Into::into)), |row| {
        Ok(Age {
            key: row.get()?,
            thread: row.get()?,
            created_at: row.get()?,
            finished_at: row.get()?,
            has_run: row.get()?,
            as_parent: row.get()?,
            parent: row.get()?,
        })
    })
}

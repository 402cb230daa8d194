//! Writes a group's changes.

use rusqlite::types::Value;
use rusqlite::{Params, params_from_iter};

use super::Sqlite;
use super::pages::STATUS;
use crate::id::org_of;
use crate::store::agent::with_commas;
use crate::store::*;

const MESSAGE_ROWS: [&str; 4] = [
    "DELETE FROM messages WHERE key = ?1",
    "DELETE FROM acks WHERE key = ?1",
    "DELETE FROM history WHERE key = ?1",
    "DELETE FROM runs WHERE key = ?1",
];

impl Sqlite {
    /// Runs the statement once for each set of parameters.
    pub(super) fn for_each<P: Params>(&self, sql: &str, rows: impl IntoIterator<Item = P>) -> StoreResult<()> {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_some() {
            let mut statement = self.connection.prepare_cached(sql)?;
            rows.try_for_each(|row| statement.execute(row).map(drop))?;
        }
        Ok(())
    }

    pub(super) fn apply(&self, changes: &Changes) -> StoreResult<()> {
        self.write_directory(changes)?;
        self.write_threads(changes)?;
        self.write_mail(changes)?;
        self.write_runs(changes)?;
        self.write_files(&changes.files)?;
        self.index(&changes.to_index)?;
        self.write_feeds(changes)?;
        self.delete(changes)
    }

    fn write_directory(&self, changes: &Changes) -> StoreResult<()> {
        self.for_each(
            "INSERT INTO orgs VALUES (?1, ?2, ?3)",
            changes.orgs.iter().map(|org| (org.key, &org.name, org.epoch)),
        )?;
        self.for_each(
            "REPLACE INTO counters VALUES (?1, ?2, ?3, ?4, ?5)",
            changes.heads.iter().map(|(org, head)| [*org, head.last_key, head.stamp, head.directory, head.indexed]),
        )?;
        self.for_each(
            "INSERT INTO counters (key, value) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = value + ?2",
            changes.counters.iter().filter(|(_, change)| **change != 0),
        )?;
        self.for_each("INSERT INTO epochs VALUES (?1, ?2)", changes.epochs.iter().copied())?;
        self.for_each(
            "INSERT INTO agents VALUES (?1, ?2, ?3, ?4, lower(?4), ?5, ?6, ?7, ?8, ?9, ?10, ?11)
             ON CONFLICT (key) DO UPDATE SET addressable = ?5, last_seen_at = ?6, description = ?7, group_names = ?8,
               retired_at = ?9, heir = ?10, told_senders = ?11",
            changes.agents.values().map(
                |agent @ Agent { id, name, is_addressable, last_seen_at, description, retired_at, heir, .. }| {
                    let (groups, told) = (with_commas(&agent.groups), with_commas(&agent.told_senders));
                    (
                        id.key,
                        id.nonce,
                        org_of(id.key),
                        name,
                        is_addressable,
                        last_seen_at,
                        description,
                        groups,
                        retired_at,
                        heir,
                        told,
                    )
                },
            ),
        )?;
        self.for_each(
            "INSERT INTO tokens VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (hash) DO UPDATE SET revoked_at = ?7",
            changes.tokens.iter().map(|token| {
                let Token { hash, id, agent, scopes, created_at, expires_at, revoked_at } = token;
                (hash.to_hex(), id, agent, scopes.0, created_at, expires_at, revoked_at)
            }),
        )?;
        self.for_each(
            "UPDATE tokens SET revoked_at = ?2 WHERE agent = ?1 AND revoked_at IS NULL",
            changes.retirements(),
        )
    }

    fn write_threads(&self, changes: &Changes) -> StoreResult<()> {
        self.for_each(
            "INSERT INTO threads VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, NULL, ?8) ON CONFLICT DO UPDATE SET owner = ?6, handoff = ?8",
            changes.threads.values().map(|Thread { id, subject, project, intent, owner, created_at, handoff, .. }| {
                (id.key, id.nonce, subject, project, intent, owner, created_at, handoff)
            }),
        )?;
        self.for_each("INSERT INTO participants VALUES (?1, ?2, ?3)", changes.participants.iter().copied())?;
        self.for_each(
            "REPLACE INTO handoffs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            changes.handoffs.values().map(|Handoff { id, thread, sender, status, created_at, deadline_at, .. }| {
                (id.key, id.nonce, thread.key, sender, *status as i64, created_at, deadline_at)
            }),
        )?;
        self.for_each(
            "REPLACE INTO offers VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            changes.handoffs.values().flat_map(|Handoff { id, thread, sender, status, offers, .. }| {
                offers
                    .iter()
                    .map(move |(agent, has_declined)| (id.key, agent, has_declined, thread.key, sender, *status as i64))
            }),
        )
    }

    fn write_mail(&self, changes: &Changes) -> StoreResult<()> {
        self.for_each("INSERT INTO bodies VALUES (?1, ?2)", changes.bodies.iter().map(|(key, json)| (key, json)))?;
        self.for_each(
            "INSERT INTO messages VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
            changes.new_messages().map(|m| {
                (
                    m.id.key,
                    m.id.nonce,
                    m.thread,
                    m.sender,
                    m.recipient,
                    m.created_at,
                    m.body,
                    &m.doc,
                    m.moved_from(),
                    m.delayed_tier(),
                )
            }),
        )?;
        self.for_each(
            "DELETE FROM pending WHERE recipient = ?1 AND position = ?2",
            changes.acked().map(|m| [m.recipient, m.id.key]),
        )?;
        self.for_each(
            "INSERT INTO acks VALUES (?1, ?2, ?3)",
            changes.acked().map(|m| (m.id.key, m.read_at, m.acked_at)),
        )?;
        self.for_each(
            "REPLACE INTO pending VALUES (?1, ?2, ?3, ?4)",
            changes.pending().map(|m| (m.recipient, m.id.key, m.tier as i64, m.read_at)),
        )?;
        self.for_each(
            "UPDATE OR FAIL history SET status = ?2 WHERE key = ?1",
            changes.to_reindex().map(|m| [m.id.key, m.status() as i64]),
        )?;
        self.for_each(
            "REPLACE INTO receipts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            changes.receipts.iter().map(|(key, Receipt { fingerprint, created_at, reply, sent })| {
                (&key.idempotency_key, key.agent, key.verb, fingerprint, created_at, reply, sent)
            }),
        )
    }

    fn write_runs(&self, changes: &Changes) -> StoreResult<()> {
        self.for_each(
            "REPLACE INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)",
            changes.runs().map(|(numbers, details)| {
                params_from_iter(numbers.map(Value::from).into_iter().chain([details.into()]))
            }),
        )?;
        self.for_each("REPLACE INTO steps VALUES (?1, ?2, ?3, ?4, ?5, ?6)", changes.steps())?;
        self.for_each("REPLACE INTO alarms VALUES (?1, ?2, ?3, ?4)", changes.set_alarms())?;
        self.for_each("DELETE FROM alarms WHERE key = ?1 AND chore = ?2", changes.cleared_alarms())
    }

    /// `OR FAIL` spares a statement its own journal. A failure undoes the whole transaction anyway.
    fn index(&self, spans: &[(Key, Key)]) -> StoreResult<()> {
        self.for_each(
            &format!(
                "INSERT OR FAIL INTO history SELECT key, thread, sender, messages.recipient, {STATUS}, tier
             FROM messages LEFT JOIN pending ON pending.recipient = messages.recipient AND position = key
             WHERE key > ?1 AND key <= ?2"
            ),
            spans.iter().copied(),
        )?;
        self.for_each(
            "UPDATE OR FAIL threads SET last_message_at = max(coalesce(last_message_at, 0), latest.at)
             FROM (SELECT thread, max(created_at) AS at FROM messages WHERE key > ?1 AND key <= ?2 GROUP BY thread) AS latest
             WHERE threads.key = latest.thread",
            spans.iter().copied(),
        )
    }

    fn delete(&self, changes: &Changes) -> StoreResult<()> {
        self.for_each(
            "DELETE FROM receipts WHERE idempotency_key = ?1 AND agent = ?2 AND verb = ?3 AND created_at <= ?4",
            changes.expired_receipts.iter().map(|(key, at)| (&key.idempotency_key, key.agent, key.verb, at)),
        )?;
        self.for_each("DELETE FROM pending WHERE recipient = ?1 AND position = ?2", changes.vacated.iter().copied())?;
        for sql in MESSAGE_ROWS {
            self.for_each(sql, changes.vacated.iter().map(|[_, key]| [key]))?;
        }
        for (table, key) in &changes.pruned {
            let statements: &[&str] = match table {
                Prunable::Messages => &[
                    "UPDATE threads SET last_message_at = m.created_at FROM messages AS m
                     WHERE m.key = ?1 AND threads.key = m.thread AND coalesce(last_message_at, 0) < m.created_at",
                    "DELETE FROM bodies
                     WHERE key IN ((SELECT body FROM messages WHERE key = ?1), (SELECT text FROM runs WHERE key = ?1))
                       AND NOT EXISTS (SELECT 1 FROM messages WHERE body = bodies.key AND key <> ?1)
                       AND NOT EXISTS (SELECT 1 FROM runs WHERE text = bodies.key AND key <> ?1)",
                    "DELETE FROM carriers WHERE origin = (SELECT coalesce(origin, key) FROM messages WHERE key = ?1)",
                    "DELETE FROM steps WHERE parent = (SELECT coalesce(origin, key) FROM messages WHERE key = ?1)",
                ],
                Prunable::Handoffs => &["DELETE FROM offers WHERE key = ?1", "DELETE FROM handoffs WHERE key = ?1"],
                Prunable::Threads => {
                    &["DELETE FROM participants WHERE thread = ?1", "DELETE FROM threads WHERE key = ?1"]
                }
            };
            let rows = if *table == Prunable::Messages { &MESSAGE_ROWS[..] } else { &[] };
            statements.iter().chain(rows).try_for_each(|sql| self.execute(sql, [key]))?;
        }
        Ok(())
    }
}

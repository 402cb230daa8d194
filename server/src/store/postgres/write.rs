//! Writes a group's changes, with one statement for each kind.

use super::attachments;
use super::pages::STATUS;
use super::statement::{Statement, Value, values};
use crate::id::org_of;
use crate::store::agent::with_commas;
use crate::store::*;

pub fn statements(changes: &Changes) -> impl Iterator<Item = Statement> + use<> {
    let all = [
        directory(changes),
        threads(changes),
        mail(changes),
        runs(changes),
        attachments::statements(&changes.files),
        index(&changes.to_index),
        super::feeds::statements(changes),
        deletions(changes),
    ];
    all.into_iter().flatten().filter(|statement| !statement.is_idle)
}

fn directory(changes: &Changes) -> Vec<Statement> {
    vec![
        Statement::for_all("INSERT INTO orgs SELECT * FROM unnest($1, $2, $3)", changes.orgs.iter().map(|org| values![org.key, &org.name, org.epoch])),
        Statement::for_all(
            "INSERT INTO counters SELECT * FROM unnest($1, $2, $3, $4, $5) ON CONFLICT (key) DO UPDATE
             SET value = excluded.value, stamp = excluded.stamp, directory = excluded.directory, indexed = excluded.indexed",
            changes.heads.iter().map(|(org, head)| values![*org, head.last_key, head.stamp, head.directory, head.indexed]),
        ),
        Statement::for_all(
            "INSERT INTO counters (key, value) SELECT * FROM unnest($1, $2)
             ON CONFLICT (key) DO UPDATE SET value = counters.value + excluded.value",
            changes.counters.iter().filter(|(_, change)| **change != 0).map(|(key, change)| values![*key, *change]),
        ),
        Statement::for_all("INSERT INTO epochs SELECT * FROM unnest($1, $2)", changes.epochs.iter().map(|(key, salt)| values![*key, *salt])),
        Statement::for_all(
            "INSERT INTO agents SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
             ON CONFLICT (key) DO UPDATE SET addressable = excluded.addressable, last_seen_at = excluded.last_seen_at,
               description = excluded.description, group_names = excluded.group_names,
               retired_at = excluded.retired_at, heir = excluded.heir, told_senders = excluded.told_senders",
            changes.agents.values().map(|agent @ Agent { id, name, .. }| {
                let (folded_name, groups, told) = (name.to_ascii_lowercase(), with_commas(&agent.groups), with_commas(&agent.told_senders));
                values![
                    id.key, id.nonce, org_of(id.key), name, &folded_name, agent.is_addressable, agent.last_seen_at,
                    &agent.description, &groups, agent.retired_at, agent.heir, &told,
                ]
            }),
        ),
        Statement::for_all(
            "INSERT INTO tokens SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (hash) DO UPDATE SET revoked_at = excluded.revoked_at",
            changes.tokens.iter().map(|t| values![&t.hash.to_hex(), &t.id, t.agent, t.scopes.0, t.created_at, t.expires_at, t.revoked_at]),
        ),
        Statement::for_all(
            "UPDATE tokens SET revoked_at = at FROM unnest($1, $2) AS retired (key, at) WHERE agent = key AND revoked_at IS NULL",
            changes.retirements().map(|row| row.map(Into::into)),
        ),
    ]
}

fn threads(changes: &Changes) -> Vec<Statement> {
    vec![
        Statement::for_all(
            "INSERT INTO threads (key, nonce, subject, project, intent, owner, created_at, handoff)
             SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8)
             ON CONFLICT (key) DO UPDATE SET owner = excluded.owner, handoff = excluded.handoff",
            changes.threads.values().map(|t| {
                values![t.id.key, t.id.nonce, &t.subject, &t.project, &t.intent, t.owner, t.created_at, t.handoff]
            }),
        ),
        Statement::for_all(
            "INSERT INTO participants SELECT * FROM unnest($1, $2, $3)",
            changes.participants.iter().map(|row| row.map(Into::into)),
        ),
        Statement::for_all(
            "INSERT INTO handoffs SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (key) DO UPDATE SET status = excluded.status",
            changes.handoffs.values().map(|h| {
                values![h.id.key, h.id.nonce, h.thread.key, h.sender, h.status as i64, h.created_at, h.deadline_at]
            }),
        ),
        Statement::for_all(
            "INSERT INTO offers SELECT * FROM unnest($1, $2, $3, $4, $5, $6)
             ON CONFLICT (key, recipient) DO UPDATE SET declined = excluded.declined, status = excluded.status",
            changes.handoffs.values().flat_map(|h| {
                h.offers.iter().map(|(agent, has_declined)| {
                    values![h.id.key, *agent, *has_declined, h.thread.key, h.sender, h.status as i64]
                })
            }),
        ),
    ]
}

fn mail(changes: &Changes) -> Vec<Statement> {
    vec![
        Statement::for_all("INSERT INTO bodies SELECT * FROM unnest($1, $2)", changes.bodies.iter().map(|(key, json)| values![*key, &**json])),
        Statement::for_all(
            "INSERT INTO messages (key, nonce, thread, sender, recipient, created_at, body, doc, origin, delayed_tier)
             SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            changes.new_messages().map(|m| values![m.id.key, m.id.nonce, m.thread, m.sender, m.recipient, m.created_at, m.body, &*m.doc, m.moved_from(), m.delayed_tier()]),
        ),
        Statement::for_all(
            "DELETE FROM pending USING unnest($1, $2) AS acked (agent, key) WHERE recipient = agent AND position = key",
            changes.acked().map(|m| values![m.recipient, m.id.key]),
        ),
        Statement::for_all("INSERT INTO acks SELECT * FROM unnest($1, $2, $3)", changes.acked().map(|m| values![m.id.key, m.read_at, m.acked_at])),
        Statement::for_all(
            "INSERT INTO pending SELECT * FROM unnest($1, $2, $3, $4) ON CONFLICT (recipient, position) DO UPDATE SET read_at = excluded.read_at",
            changes.pending().map(|m| values![m.recipient, m.id.key, m.tier as i64, m.read_at]),
        ),
        Statement::for_all(
            "UPDATE history SET status = new.status FROM unnest($1, $2) AS new (key, status) WHERE history.key = new.key",
            changes.to_reindex().map(|m| values![m.id.key, m.status() as i64]),
        ),
        Statement::for_all(
            "INSERT INTO receipts (idempotency_key, agent, verb, fingerprint, created_at, reply, sent)
             SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (idempotency_key, agent, verb) DO UPDATE
             SET fingerprint = excluded.fingerprint, created_at = excluded.created_at, reply = excluded.reply, sent = excluded.sent",
            changes.receipts.iter().map(|(key, r)| values![&key.idempotency_key, key.agent, key.verb, r.fingerprint, r.created_at, &r.reply, &r.sent]),
        ),
    ]
}

fn runs(changes: &Changes) -> Vec<Statement> {
    let row = |(numbers, details): ([Option<i64>; 15], String)| -> [Value; 16] {
        std::array::from_fn(|column| numbers.get(column).map_or_else(|| (&details).into(), |number| (*number).into()))
    };
    vec![
        Statement::for_all(
            "INSERT INTO runs SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
             ON CONFLICT (key) DO UPDATE
             SET status = excluded.status, attempts = excluded.attempts, lease = excluded.lease, lease_ms = excluded.lease_ms,
               lease_ends_at = excluded.lease_ends_at, ended_at = excluded.ended_at, text = excluded.text,
               due_at = excluded.due_at, details = excluded.details",
            changes.runs().map(row),
        ),
        Statement::for_all(
            "INSERT INTO steps SELECT * FROM unnest($1, $2, $3, $4, $5, $6)
             ON CONFLICT (parent, hash, ordinal) DO UPDATE SET a = excluded.a, b = excluded.b, c = excluded.c",
            changes.steps().map(|row| row.map(Into::into)),
        ),
        Statement::for_all(
            "INSERT INTO alarms SELECT * FROM unnest($1, $2, $3, $4)
             ON CONFLICT (key, chore) DO UPDATE SET at = excluded.at, mark = excluded.mark",
            changes.set_alarms().map(|row| row.map(Into::into)),
        ),
        Statement::for_all(
            "DELETE FROM alarms USING unnest($1, $2) AS done (key, chore) WHERE alarms.key = done.key AND alarms.chore = done.chore",
            changes.cleared_alarms().map(|row| row.map(Into::into)),
        ),
    ]
}

fn index(spans: &[(Key, Key)]) -> Vec<Statement> {
    let statements = [
        format!("INSERT INTO history SELECT key, thread, sender, recipient, {STATUS}, tier
         FROM messages LEFT JOIN LATERAL (
           SELECT position, tier, read_at FROM pending WHERE recipient = messages.recipient AND position = key OFFSET 0
         ) AS p ON true WHERE key > $1 AND key <= $2"),
        "UPDATE threads SET last_message_at = greatest(last_message_at, latest.at)
         FROM (SELECT thread, max(created_at) AS at FROM messages WHERE key > $1 AND key <= $2 GROUP BY thread) AS latest
         WHERE threads.key = latest.thread".into(),
    ];
    spans
        .iter()
        .flat_map(|(after, through)| statements.clone().map(|sql| Statement::with(sql, values![*after, *through])))
        .collect()
}

fn deletions(changes: &Changes) -> Vec<Statement> {
    let keys =
        |meant| changes.pruned.iter().filter(|(table, _)| *table == meant).map(|(_, key)| *key).collect::<Vec<_>>();
    let [messages, handoffs, threads] = [Prunable::Messages, Prunable::Handoffs, Prunable::Threads].map(keys);
    let gone: Vec<Key> = changes.vacated.iter().map(|[_, key]| *key).chain(messages.iter().copied()).collect();
    vec![
        Statement::for_all(
            "DELETE FROM pending USING unnest($1, $2) AS moved (agent, key) WHERE recipient = agent AND position = key",
            changes.vacated.iter().map(|row| row.map(Into::into)),
        ),
        Statement::for_all(
            "DELETE FROM receipts USING unnest($1, $2, $3, $4) AS old (key, agent, verb, at)
             WHERE idempotency_key = old.key AND receipts.agent = old.agent AND receipts.verb = old.verb AND created_at <= at",
            changes.expired_receipts.iter().map(|(key, at)| values![&key.idempotency_key, key.agent, key.verb, *at]),
        ),
        Statement::for_keys(
            "UPDATE threads SET last_message_at = greatest(last_message_at, latest.at)
             FROM (SELECT thread, max(created_at) AS at FROM messages WHERE key = ANY($1) GROUP BY thread) AS latest
             WHERE threads.key = latest.thread",
            &messages,
        ),
        Statement::for_keys(
            "DELETE FROM bodies WHERE key = ANY(ARRAY(
               SELECT body FROM messages WHERE key = ANY($1) UNION ALL SELECT text FROM runs WHERE key = ANY($1)
             )) AND NOT EXISTS (SELECT FROM messages WHERE body = bodies.key AND key <> ALL($1) OFFSET 0)
               AND NOT EXISTS (SELECT FROM runs WHERE text = bodies.key AND key <> ALL($1) OFFSET 0)",
            &messages,
        ),
        Statement::for_keys(
            "DELETE FROM carriers WHERE origin = ANY(ARRAY(SELECT coalesce(origin, key) FROM messages WHERE key = ANY($1)))",
            &messages,
        ),
        Statement::for_keys(
            "DELETE FROM steps WHERE parent = ANY(ARRAY(SELECT coalesce(origin, key) FROM messages WHERE key = ANY($1)))",
            &messages,
        ),
        Statement::for_keys("DELETE FROM messages WHERE key = ANY($1)", &gone),
        Statement::for_keys("DELETE FROM acks WHERE key = ANY($1)", &gone),
        Statement::for_keys("DELETE FROM history WHERE key = ANY($1)", &gone),
        Statement::for_keys("DELETE FROM runs WHERE key = ANY($1)", &gone),
        Statement::for_keys("DELETE FROM offers WHERE key = ANY($1)", &handoffs),
        Statement::for_keys("DELETE FROM handoffs WHERE key = ANY($1)", &handoffs),
        Statement::for_keys("DELETE FROM participants WHERE thread = ANY($1)", &threads),
        Statement::for_keys("DELETE FROM threads WHERE key = ANY($1)", &threads),
    ]
}

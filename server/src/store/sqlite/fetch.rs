//! Looks rows up by their keys.

use std::sync::Arc;

use rusqlite::Row;
use sortroom_core::postoffice::wire::{HandoffStatus, RunStatus, Tier};

use super::Sqlite;
use crate::id::{KEYS_PER_ORG, org_of};
use crate::store::agent::from_commas;
use crate::store::rows::word_at;
use crate::store::*;

fn each<Q, A>(questions: &[Q], answer: impl Fn(&Q) -> StoreResult<A>) -> StoreResult<Vec<A>> {
    questions.iter().map(answer).collect()
}

/// The first answers, up to the one that passes [`MAX_FETCH_BYTES`].
fn bounded<A>(
    keys: &[Key],
    answer: impl Fn(Key) -> StoreResult<Option<A>>,
    size: impl Fn(&A) -> usize,
) -> StoreResult<Vec<Option<A>>> {
    let (mut answers, mut bytes) = (Vec::with_capacity(keys.len()), 0);
    for key in keys {
        let found = answer(*key)?;
        bytes += found.as_ref().map_or(0, &size);
        answers.push(found);
        if bytes >= MAX_FETCH_BYTES {
            break;
        }
    }
    Ok(answers)
}

impl Sqlite {
    pub(super) fn find(&self, lookups: &Lookups) -> StoreResult<Found> {
        let counter = |key: &Key| self.row("SELECT value FROM counters WHERE key = ?1", [key], |row| Ok(row.get(0)?));
        let body =
            |key| self.row("SELECT json FROM bodies WHERE key = ?1", [key], |row| Ok(row.get::<_, Arc<str>>(0)?));
        Ok(Found {
            heads: each(&lookups.heads, |org| self.head(*org))?,
            directories: each(&lookups.directories, |org| self.directory(*org))?,
            counters: each(&lookups.counters, |key| counter(key).map(Option::unwrap_or_default))?,
            backlogs: each(&lookups.backlogs, |org| self.backlogs(*org))?,
            threads: each(&lookups.threads, |key| self.thread(*key))?,
            last_messages: self.last_messages(&lookups.last_messages)?,
            messages: bounded(&lookups.messages, |key| self.message(key), |message| message.doc.len())?,
            moves: each(&lookups.moves, |origin| {
                self.row("SELECT key FROM messages WHERE origin = ?1", [origin], |row| Ok(row.get(0)?))
            })?,
            steps: each(&lookups.steps, |key| {
                let sql = "SELECT a, b, c FROM steps WHERE parent = ?1 AND hash = ?2 AND ordinal = ?3";
                self.row(sql, [key.0, key.1, key.2], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?]))
            })?,
            alarms: each(&lookups.alarms, |key| {
                let sql = "SELECT at, mark FROM alarms WHERE key = ?1 AND chore = ?2";
                self.row(sql, [key.0, key.1 as i64], |row| Ok(Alarm { at: row.get(0)?, mark: row.get(1)? }))
            })?,
            bodies: bounded(&lookups.bodies, body, |json| json.len())?,
            handoffs: each(&lookups.handoffs, |key| self.handoff(*key))?,
            files: each(&lookups.files, |key| self.file(*key))?,
            pieces: each(&lookups.pieces, |key| self.piece(*key))?,
            receipts: each(&lookups.receipts, |key| self.receipt(key))?,
            feeds: each(&lookups.feeds, |query| self.feed(query))?,
            pages: each(&lookups.pages, |query| self.page(query))?,
        })
    }

    fn head(&self, org: Key) -> StoreResult<Option<Head>> {
        self.row("SELECT value, stamp, directory, indexed FROM counters WHERE key = ?1", [org], |row| {
            Ok(Head { last_key: row.get(0)?, stamp: row.get(1)?, directory: row.get(2)?, indexed: row.get(3)? })
        })
    }

    fn directory(&self, org: Key) -> StoreResult<Directory> {
        let agents = "SELECT key, nonce, name, addressable, last_seen_at,
                        (SELECT max(coalesce(expires_at, ?2)) FROM tokens WHERE agent = agents.key AND revoked_at IS NULL),
                        description, retired_at, heir, group_names, told_senders
                      FROM agents WHERE org = ?1";
        let epochs = "SELECT first_key, salt FROM epochs WHERE first_key > ?1 AND first_key < ?2 ORDER BY first_key";
        Ok(Directory {
            epoch: self.row("SELECT epoch FROM orgs WHERE key = ?1", [org], |row| Ok(row.get(0)?))?.unwrap_or(0),
            epochs: self.rows(epochs, [org, org + KEYS_PER_ORG], |row| Ok(row.try_into()?))?,
            agents: self.rows(agents, [org, i64::MAX], |row| {
                let (key, nonce, name, is_addressable, last_seen_at, token_until, description, retired_at, heir) =
                    row.try_into()?;
                let (groups, told_senders) =
                    (from_commas(&row.get::<_, String>(9)?), from_commas(&row.get::<_, String>(10)?));
                Ok(Agent {
                    id: Id { key, nonce },
                    name,
                    is_addressable,
                    last_seen_at,
                    token_until,
                    description,
                    groups,
                    retired_at,
                    heir,
                    told_senders,
                })
            })?,
        })
    }

    fn backlogs(&self, org: Key) -> StoreResult<Vec<(Key, Backlog)>> {
        let sql = "SELECT key, coalesce((SELECT value FROM counters WHERE key = agents.key), 0),
                     (SELECT created_at FROM messages WHERE key = (SELECT min(position) FROM pending WHERE recipient = agents.key)),
                     (SELECT count(*) FROM runs INDEXED BY runs_by_recipient WHERE recipient = agents.key AND status = 0)
                   FROM agents WHERE org = ?1";
        self.rows(sql, [org], |row| {
            let (agent, unacked, oldest_unacked_at, open_runs) = row.try_into()?;
            Ok((agent, Backlog { unacked, oldest_unacked_at, open_runs }))
        })
    }

    fn thread(&self, key: Key) -> StoreResult<Option<Thread>> {
        let sql = "SELECT nonce, subject, project, intent, owner, created_at, handoff FROM threads WHERE key = ?1";
        self.row(sql, [key], |row| {
            let (nonce, subject, project, intent, owner, created_at, handoff) = row.try_into()?;
            let sql = "SELECT agent, joined FROM participants WHERE thread = ?1";
            let participants = self.rows(sql, [key], |row| Ok(<(Key, Key)>::try_from(row)?))?;
            Ok(Thread { id: Id { key, nonce }, subject, project, intent, owner, created_at, handoff, participants })
        })
    }

    /// The messages that are not yet indexed are walked once for all of an organisation's threads.
    fn last_messages(&self, threads: &[Key]) -> StoreResult<Vec<Option<i64>>> {
        let recent = "SELECT thread, created_at FROM messages
                      WHERE key > (SELECT indexed FROM counters WHERE key = ?1) AND key < ?2 ORDER BY key";
        let mut latest = foldhash::HashMap::<Key, i64>::default();
        for org in threads.iter().copied().map(org_of).collect::<std::collections::BTreeSet<_>>() {
            latest
                .extend(self.rows::<(Key, i64), Vec<_>>(recent, [org, org + KEYS_PER_ORG], |row| Ok(row.try_into()?))?);
        }
        each(threads, |key| {
            let noted = self.row("SELECT last_message_at FROM threads WHERE key = ?1", [key], |row| Ok(row.get(0)?))?;
            Ok(latest.get(key).copied().max(noted.flatten()))
        })
    }

    fn message(&self, key: Key) -> StoreResult<Option<Message>> {
        let sql = "SELECT nonce, m.thread, m.sender, m.recipient, created_at, body, doc, coalesce(pending.tier, delayed_tier, 2),
                     coalesce(pending.read_at, acks.read_at), acked_at, coalesce(origin, m.key), delayed_tier IS NOT NULL,
                     status, runs.tier, deadline_at, attempts, lease, lease_ms, lease_ends_at, due_at, parent, ended_at, text, details
                   FROM messages AS m LEFT JOIN pending ON pending.recipient = m.recipient AND position = m.key
                     LEFT JOIN acks ON position IS NULL AND acks.key = m.key LEFT JOIN runs ON runs.key = m.key
                   WHERE m.key = ?1";
        self.row(sql, [key], |row| {
            let (nonce, thread, sender, recipient, created_at, body, doc, tier, read_at, acked_at, origin, is_delayed) =
                row.try_into()?;
            let (id, tier) = (Id { key, nonce }, word_at(Tier::ALL, tier)?);
            let run = row.get::<_, Option<i64>>(12)?.map(|status| run_in(row, status)).transpose()?.map(Arc::new);
            Ok(Message {
                id,
                origin,
                is_delayed,
                thread,
                sender,
                recipient,
                created_at,
                body,
                doc,
                tier,
                read_at,
                acked_at,
                run,
            })
        })
    }

    fn handoff(&self, key: Key) -> StoreResult<Option<Handoff>> {
        let sql = "SELECT handoffs.nonce, thread, threads.nonce, sender, status, handoffs.created_at, deadline_at
                   FROM handoffs JOIN threads ON threads.key = thread WHERE handoffs.key = ?1";
        self.row(sql, [key], |row| {
            let (nonce, thread, thread_nonce, sender, status, created_at, deadline_at) = row.try_into()?;
            let sql = "SELECT recipient, declined FROM offers WHERE key = ?1";
            let offers = self.rows(sql, [key], |row| Ok(<(Key, bool)>::try_from(row)?))?;
            let (thread, status) = (Id { key: thread, nonce: thread_nonce }, word_at(HandoffStatus::ALL, status)?);
            Ok(Handoff { id: Id { key, nonce }, thread, sender, offers, status, created_at, deadline_at })
        })
    }

    fn receipt(&self, key: &ReceiptKey) -> StoreResult<Option<Receipt>> {
        let sql = "SELECT fingerprint, created_at, reply, sent FROM receipts
                   WHERE idempotency_key = ?1 AND agent = ?2 AND verb = ?3";
        self.row(sql, (&key.idempotency_key, key.agent, key.verb), |row| {
            Ok(Receipt { fingerprint: row.get(0)?, created_at: row.get(1)?, reply: row.get(2)?, sent: row.get(3)? })
        })
    }
}

fn run_in(row: &Row, status: i64) -> StoreResult<Run> {
    Ok(Run {
        status: word_at(RunStatus::ALL, status)?,
        tier: word_at(Tier::ALL, row.get(13)?)?,
        deadline_at: row.get(14)?,
        attempts: row.get(15)?,
        lease: Lease::of(row.get(16)?, row.get(17)?, row.get(18)?),
        due_at: row.get(19)?,
        parent: row.get(20)?,
        ended_at: row.get(21)?,
        text: row.get(22)?,
        details: Details::parse(&row.get::<_, String>(23)?)?,
    })
}

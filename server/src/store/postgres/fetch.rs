//! Looks rows up by their keys, with one statement for each kind.

use sortroom_core::postoffice::wire::{HandoffStatus, RunStatus, Tier};
use tokio_postgres::Row;

use super::statement::{Columns, Statement, values};
use super::{attachments, pages};
use crate::id::KEYS_PER_ORG;
use crate::store::agent::from_commas;
use crate::store::rows::word_at;
use crate::store::*;

/// Runs `query` for each key, which it knows as `asked.key`. Each row begins with the place of its key. `OFFSET` keeps
/// the planner from making a join of it, so each lookup uses the index that it would alone.
fn for_each(query: &str, keys: &[Key]) -> Statement {
    let sql = format!(
        "SELECT place, found.* FROM unnest($1) WITH ORDINALITY AS asked (key, place), LATERAL ({query} OFFSET 0) AS found"
    );
    Statement::for_keys(sql, keys)
}

/// The same for a query of at most one row, which ends with its `size`. Rows stop after [`MAX_FETCH_BYTES`], and until
/// then there is one for each key, with a null first column if nothing was found.
fn for_each_bounded(query: &str, keys: &[Key]) -> Statement {
    let sql = format!(
        "SELECT * FROM (
           SELECT found.*, coalesce(sum(size) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) < {MAX_FETCH_BYTES} AS fits
           FROM unnest($1) AS asked (key) LEFT JOIN LATERAL ({query} OFFSET 0) AS found ON true
         ) AS sized WHERE fits"
    );
    Statement::for_keys(sql, keys)
}

pub fn queries(lookups: &Lookups) -> impl Iterator<Item = Statement> {
    let Lookups {
        heads,
        directories,
        counters,
        backlogs,
        threads,
        last_messages,
        messages,
        moves,
        steps,
        alarms,
        bodies,
        handoffs,
        files,
        pieces,
        receipts,
        feeds,
        pages,
    } = lookups;
    let by_key = [
        for_each("SELECT value, stamp, directory, indexed FROM counters WHERE key = asked.key", heads),
        for_each("SELECT epoch FROM orgs WHERE key = asked.key", directories),
        for_each(
            &format!("SELECT first_key, salt FROM epochs WHERE first_key > asked.key AND first_key < asked.key + {KEYS_PER_ORG} ORDER BY 1"),
            directories,
        ),
        for_each(
            "SELECT key, nonce, name, addressable = 1,
               (SELECT max(coalesce(expires_at, 9223372036854775807)) FROM tokens WHERE agent = agents.key AND revoked_at IS NULL),
               last_seen_at, description, group_names, retired_at, heir, told_senders
             FROM agents WHERE org = asked.key",
            directories,
        ),
        for_each("SELECT value FROM counters WHERE key = asked.key", counters),
        for_each(
            "SELECT key, coalesce((SELECT value FROM counters WHERE key = agents.key), 0),
               (SELECT created_at FROM messages WHERE key =
                 (SELECT position FROM pending WHERE recipient = agents.key ORDER BY position LIMIT 1)),
               (SELECT count(*) FROM (SELECT FROM runs WHERE recipient = agents.key AND status = 0 ORDER BY key + 0 + 0) AS open)
             FROM agents WHERE org = asked.key",
            backlogs,
        ),
        for_each("SELECT key, nonce, subject, project, intent, owner, created_at, handoff FROM threads WHERE key = asked.key", threads),
        for_each("SELECT agent, joined FROM participants WHERE thread = asked.key", threads),
        // The messages that are not yet indexed are walked once for all of an organisation's threads.
        Statement::for_keys(
            format!(
                "WITH recent AS MATERIALIZED (
                   SELECT thread, max(created_at) AS at
                   FROM (SELECT DISTINCT key - key % {KEYS_PER_ORG} AS org FROM unnest($1) AS key) AS orgs, LATERAL (
                     SELECT thread, created_at FROM messages
                     WHERE key > (SELECT indexed FROM counters WHERE key = org) AND key < org + {KEYS_PER_ORG} OFFSET 0
                   ) AS unindexed WHERE thread = ANY($1) GROUP BY thread
                 )
                 SELECT place, greatest((SELECT at FROM recent WHERE thread = asked.key), (SELECT last_message_at FROM threads WHERE key = asked.key))
                 FROM unnest($1) WITH ORDINALITY AS asked (key, place)"
            ),
            last_messages,
        ),
        for_each_bounded(
            "SELECT m.key, nonce, m.thread, m.sender, m.recipient, created_at, body, doc, coalesce(pending.tier, delayed_tier, 2),
               coalesce(pending.read_at, acks.read_at), acked_at, coalesce(origin, m.key), delayed_tier IS NOT NULL,
               status, runs.tier, deadline_at, attempts, lease, lease_ms, lease_ends_at, due_at, parent, ended_at, text, details,
               length(doc) AS size
             FROM messages AS m
               LEFT JOIN LATERAL (SELECT * FROM pending WHERE recipient = m.recipient AND position = m.key OFFSET 0) AS pending ON true
               LEFT JOIN acks ON acks.key = asked.key LEFT JOIN runs ON runs.key = asked.key
             WHERE m.key = asked.key",
            messages,
        ),
        for_each("SELECT key FROM messages WHERE origin = asked.key", moves),
        Statement::for_all(
            "SELECT place, found.* FROM unnest($1, $2, $3) WITH ORDINALITY AS asked (parent, hash, ordinal, place), LATERAL (
               SELECT a, b, c FROM steps WHERE parent = asked.parent AND hash = asked.hash AND ordinal = asked.ordinal OFFSET 0
             ) AS found",
            steps.iter().map(|key| values![key.0, key.1, key.2]),
        ),
        Statement::for_all(
            "SELECT place, found.* FROM unnest($1, $2) WITH ORDINALITY AS asked (key, chore, place),
               LATERAL (SELECT at, mark FROM alarms WHERE key = asked.key AND chore = asked.chore OFFSET 0) AS found",
            alarms.iter().map(|key| values![key.0, key.1 as i64]),
        ),
        for_each_bounded("SELECT key, json, length(json) AS size FROM bodies WHERE key = asked.key", bodies),
        for_each(
            "SELECT key, nonce, thread, (SELECT nonce FROM threads WHERE key = thread), sender, status, created_at, deadline_at
             FROM handoffs WHERE key = asked.key",
            handoffs,
        ),
        for_each("SELECT recipient, declined = 1 FROM offers WHERE key = asked.key", handoffs),
        Statement::for_all(
            "SELECT place, found.* FROM unnest($1, $2, $3) WITH ORDINALITY AS asked (key, agent, verb, place), LATERAL (
               SELECT fingerprint, created_at, reply, sent FROM receipts
               WHERE idempotency_key = asked.key AND agent = asked.agent AND verb = asked.verb OFFSET 0
             ) AS found",
            receipts.iter().map(|key| values![&key.idempotency_key, key.agent, key.verb]),
        ),
        attachments::files(files),
        attachments::pieces(pieces),
    ];
    by_key.into_iter().chain(feeds.iter().map(super::feeds::query)).chain(pages.iter().map(pages::query))
}

/// The answers to [`queries`], in their order.
struct Answers(std::vec::IntoIter<Vec<Row>>);

impl Answers {
    /// Has each row of the next answer fill in the slot whose place it names.
    fn fill<T>(&mut self, slots: &mut [T], read: impl Fn(&mut T, &mut Columns) -> StoreResult<()>) -> StoreResult<()> {
        self.0.next().iter().flatten().try_for_each(|row| {
            let mut row = Columns::of(row);
            read(&mut slots[row.get::<i64>()? as usize - 1], &mut row)
        })
    }

    fn one_each<T: Default>(
        &mut self,
        count: usize,
        read: impl Fn(&mut Columns) -> StoreResult<T>,
    ) -> StoreResult<Vec<T>> {
        let mut slots: Vec<T> = std::iter::repeat_with(T::default).take(count).collect();
        self.fill(&mut slots, |slot, row| read(row).map(|value| *slot = value)).map(|()| slots)
    }

    fn bounded<T>(&mut self, read: impl Fn(Key, &mut Columns) -> StoreResult<T>) -> StoreResult<Vec<Option<T>>> {
        let rows = self.0.next().unwrap_or_default();
        rows.iter()
            .map(Columns::of)
            .map(|mut row| row.get::<Option<Key>>()?.map(|key| read(key, &mut row)).transpose())
            .collect()
    }
}

pub fn read(lookups: &Lookups, answers: Vec<Vec<Row>>) -> StoreResult<Found> {
    let mut answers = Answers(answers.into_iter());
    let heads = answers.one_each(lookups.heads.len(), |row| {
        Ok(Some(Head { last_key: row.get()?, stamp: row.get()?, directory: row.get()?, indexed: row.get()? }))
    })?;
    let mut directories = answers
        .one_each(lookups.directories.len(), |row| Ok(Directory { epoch: row.get()?, ..Directory::default() }))?;
    answers.fill(&mut directories, |directory, row| {
        directory.epochs.push((row.get()?, row.get()?));
        Ok(())
    })?;
    answers.fill(&mut directories, |directory, row| agent(row).map(|agent| directory.agents.push(agent)))?;
    let counters = answers.one_each(lookups.counters.len(), |row| row.get())?;
    let mut backlogs = vec![Vec::new(); lookups.backlogs.len()];
    answers.fill(&mut backlogs, |backlogs, row| {
        backlogs
            .push((row.get()?, Backlog { unacked: row.get()?, oldest_unacked_at: row.get()?, open_runs: row.get()? }));
        Ok(())
    })?;
    let mut threads = answers.one_each(lookups.threads.len(), |row| thread(row).map(Some))?;
    answers.fill(&mut threads, |thread, row| {
        thread.as_mut().map(|thread| Ok(thread.participants.insert(row.get()?, row.get()?))).transpose().map(drop)
    })?;
    let last_messages = answers.one_each(lookups.last_messages.len(), |row| row.get())?;
    let messages = answers.bounded(message)?;
    let moves = answers.one_each(lookups.moves.len(), |row| row.get())?;
    let steps = answers.one_each(lookups.steps.len(), |row| Ok(Some([row.get()?, row.get()?, row.get()?])))?;
    let alarms = answers.one_each(lookups.alarms.len(), |row| Ok(Some(Alarm { at: row.get()?, mark: row.get()? })))?;
    let bodies = answers.bounded(|_, row| Ok(row.text()?.into()))?;
    let mut handoffs = answers.one_each(lookups.handoffs.len(), |row| handoff(row).map(Some))?;
    answers.fill(&mut handoffs, |handoff, row| {
        handoff.as_mut().map(|handoff| Ok(handoff.offers.insert(row.get()?, row.get()?))).transpose().map(drop)
    })?;
    let receipts = answers.one_each(lookups.receipts.len(), |row| {
        Ok(Some(Receipt {
            fingerprint: row.get()?,
            created_at: row.get()?,
            reply: row.maybe_text()?,
            sent: row.maybe_text()?,
        }))
    })?;
    let files = answers.one_each(lookups.files.len(), attachments::file)?;
    let pieces = answers.one_each(lookups.pieces.len(), attachments::piece)?;
    let entries = |rows: Vec<Row>| rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect();
    let feeds = answers.0.by_ref().take(lookups.feeds.len()).map(entries).collect::<StoreResult<_>>()?;
    let pages =
        answers.0.map(|rows| rows.iter().map(|row| Columns::of(row).get()).collect()).collect::<StoreResult<_>>()?;
    Ok(Found {
        heads,
        directories,
        counters,
        backlogs,
        threads,
        last_messages,
        messages,
        moves,
        steps,
        alarms,
        bodies,
        handoffs,
        files,
        pieces,
        receipts,
        feeds,
        pages,
    })
}

fn id(row: &mut Columns) -> StoreResult<Id> {
    Ok(Id { key: row.get()?, nonce: row.get()? })
}

fn agent(row: &mut Columns) -> StoreResult<Agent> {
    Ok(Agent {
        id: id(row)?,
        name: row.text()?.into(),
        is_addressable: row.get()?,
        token_until: row.get()?,
        last_seen_at: row.get()?,
        description: row.maybe_text()?,
        groups: from_commas(row.text()?),
        retired_at: row.get()?,
        heir: row.get()?,
        told_senders: from_commas(row.text()?),
    })
}

fn thread(row: &mut Columns) -> StoreResult<Thread> {
    let (id, subject, project, intent) = (id(row)?, row.text()?.into(), row.maybe_text()?, row.maybe_text()?);
    let (owner, created_at, handoff) = (row.get()?, row.get()?, row.get()?);
    Ok(Thread { id, subject, project, intent, owner, created_at, handoff, participants: Default::default() })
}

fn handoff(row: &mut Columns) -> StoreResult<Handoff> {
    let (id, thread, sender, status) = (id(row)?, id(row)?, row.get()?, word_at(HandoffStatus::ALL, row.get()?)?);
    Ok(Handoff {
        id,
        thread,
        sender,
        status,
        created_at: row.get()?,
        deadline_at: row.get()?,
        offers: Default::default(),
    })
}

fn message(key: Key, row: &mut Columns) -> StoreResult<Message> {
    let (id, thread, sender, recipient) = (Id { key, nonce: row.get()? }, row.get()?, row.get()?, row.get()?);
    let (created_at, body, doc, tier) = (row.get()?, row.get()?, row.text()?.into(), word_at(Tier::ALL, row.get()?)?);
    let (read_at, acked_at, origin, is_delayed) = (row.get()?, row.get()?, row.get()?, row.get()?);
    let run = row.get::<Option<i64>>()?.map(|status| run(status, row)).transpose()?.map(Into::into);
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
}

fn run(status: i64, row: &mut Columns) -> StoreResult<Run> {
    let (status, tier) = (word_at(RunStatus::ALL, status)?, word_at(Tier::ALL, row.get()?)?);
    let (deadline_at, attempts) = (row.get()?, row.get()?);
    let lease = Lease::of(row.get()?, row.get()?, row.get()?);
    let (due_at, parent, ended_at, text) = (row.get()?, row.get()?, row.get()?, row.get()?);
    Ok(Run {
        status,
        tier,
        deadline_at,
        attempts,
        lease,
        due_at,
        parent,
        ended_at,
        text,
        details: Details::parse(row.text()?)?,
    })
}

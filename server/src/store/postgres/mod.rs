//! The store on PostgreSQL, which several servers may share.
//!
//! A round trip costs more than a statement. So each statement takes arrays for all of a group's rows, and statements
//! are queued until an answer is needed. Any failure drops the connection, which undoes the transaction, and the next
//! use makes a new one.

mod address;
mod attachments;
mod feeds;
mod fetch;
mod link;
mod listener;
mod migrate;
mod pages;
mod scans;
mod search;
mod statement;
mod tls;
mod write;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use address::Address;
use link::{Driver, Link, beside};
use listener::Listener;
use statement::{Columns, Statement, values};
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;

use super::*;
use crate::id::KEYS_PER_ORG;

/// "Srtm", which keeps our advisory locks apart from other programs'.
const LOCK_SPACE: i64 = 0x5372_746d;
/// Organisations share this many locks, since PostgreSQL has room for only a few thousand.
const ORG_LOCKS: i64 = 1024;
/// After a failed attempt to connect, work is refused for this long, so that a group waits for one attempt at most.
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

const SESSION: &str = "
    SET search_path = sortroom;
    SET lock_timeout = '7s'; SET statement_timeout = '8s';
    -- A server that freezes or is cut off must not keep its organisations locked.
    SET idle_in_transaction_session_timeout = '5s';
    -- Every query is written for one index, so it is planned once, whatever the table held at the time.
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;
    SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_memoize = off; SET enable_material = off;
    SET max_parallel_workers_per_gather = 0;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub struct Postgres {
    address: Address,
    link: Option<Link>,
    driver: Driver,
    last_refusal: Option<(Instant, String)>,
    queue: Vec<Statement>,
    listener: Listener,
}

impl Postgres {
    pub fn open(url: &str, opening: Opening) -> StoreResult<Self> {
        let (address, driver) = (Address::parse(url)?, Driver::new()?);
        driver.run(migrate::prepare_database(&address, opening))?;
        Ok(Self { address, link: None, driver, last_refusal: None, queue: Vec::new(), listener: Listener::new() })
    }

    fn connect(&mut self) -> StoreResult<Link> {
        if let Some((_, cause)) = self.last_refusal.as_ref().filter(|(at, _)| at.elapsed() < RECONNECT_PAUSE) {
            return Err(StoreError::Other(cause.clone()));
        }
        let link = self.driver.run(Link::open(&self.address, SESSION));
        link.inspect_err(|error| self.last_refusal = Some((Instant::now(), error.to_string())))
    }

    /// Sends all that is queued and then these, in one round trip, and gives the rows of these.
    fn exchange(&mut self, queries: impl IntoIterator<Item = Statement>) -> StoreResult<Vec<Vec<Row>>> {
        let mut statements = std::mem::take(&mut self.queue);
        let queued = statements.len();
        statements.extend(queries);
        let mut link = self.link.take().map_or_else(|| self.connect(), Ok)?;
        // A commit whose answer was lost may still have happened, and a new connection may reach another database.
        let mut answers = self.driver.run(link.perform(&statements)).inspect_err(|_| self.listener.lose_track())?;
        self.link = Some(link);
        Ok(answers.split_off(queued))
    }

    fn query<T>(&mut self, query: Statement, read: impl Fn(&mut Columns) -> StoreResult<T>) -> StoreResult<Vec<T>> {
        self.exchange([query])?.iter().flatten().map(|row| read(&mut Columns::of(row))).collect()
    }
}

impl Store for Postgres {
    fn begin(&mut self, orgs: &[Key]) -> StoreResult<()> {
        // At this level each statement sees all that was committed before the locks were granted.
        self.queue.push(Statement::bare("BEGIN ISOLATION LEVEL READ COMMITTED"));
        // Unlike a lock on a row, an advisory lock writes nothing, so a read that finds no mail costs no sync.
        let locks: BTreeSet<_> = orgs.iter().map(|org| org / KEYS_PER_ORG % ORG_LOCKS).collect();
        let sql = "SELECT pg_advisory_xact_lock(space::int, lock::int) FROM unnest($1, $2) AS locks (space, lock)";
        self.queue.push(Statement::for_all(sql, locks.into_iter().map(|lock| values![LOCK_SPACE, lock])));
        Ok(())
    }

    fn fetch(&mut self, lookups: &Lookups) -> StoreResult<Found> {
        fetch::read(lookups, self.exchange(fetch::queries(lookups))?)
    }

    fn write(&mut self, changes: Changes) -> StoreResult<()> {
        self.queue.extend(write::statements(&changes));
        Ok(())
    }

    fn commit(&mut self, changed: &[Topic]) -> StoreResult<()> {
        let notices = self.listener.notices(changed);
        let sql = format!(
            "SELECT pg_notify('{}', convert_from(notice, 'UTF8')) FROM unnest($1) AS notice",
            listener::CHANNEL
        );
        self.exchange([
            Statement::for_all(sql, notices.iter().map(|notice| values![notice])),
            Statement::bare("COMMIT"),
        ])
        .map(drop)
    }

    fn rollback(&mut self) {
        self.queue.clear();
        if self.link.is_some() {
            // If this fails the connection is dropped, which does as well.
            let _ = self.exchange([Statement::bare("ROLLBACK")]);
        }
    }

    fn start_serving(&mut self, wake: Box<dyn Fn() + Send>) -> StoreResult<()> {
        self.listener.start(self.address.clone(), wake)
    }

    fn news(&mut self, may_ask: bool) -> StoreResult<News> {
        Ok(self.listener.take_news(may_ask))
    }

    fn due(&mut self, horizon: i64, limit: usize, with_leases: bool) -> StoreResult<Due> {
        scans::due(self, horizon, limit as i64, with_leases)
    }

    fn orgs(&mut self) -> StoreResult<Vec<Org>> {
        scans::orgs(self)
    }

    fn tokens(&mut self, hashes: Option<&[TokenHash]>) -> StoreResult<Vec<Token>> {
        scans::tokens(self, hashes)
    }

    fn receipt_ages(&mut self, after: &ReceiptKey, limit: usize) -> StoreResult<Vec<(ReceiptKey, i64)>> {
        scans::receipt_ages(self, after, limit as i64)
    }

    fn ages(&mut self, table: Prunable, after: Key, through: Key, limit: usize) -> StoreResult<Vec<Age>> {
        scans::ages(self, table, [after, through, limit as i64])
    }

    fn search(&mut self) -> &mut dyn SearchStore {
        self
    }

    fn file_ages(&mut self, after: Key, through: Key, limit: usize) -> StoreResult<Vec<FileAge>> {
        attachments::files_in(self, [after, through, limit as i64])
    }

    /// A plain vacuum holds up nobody. It makes the space usable again, and gives back what is at a table's end.
    fn reclaim(&mut self) -> StoreResult<bool> {
        let vacuum = "VACUUM messages, bodies, acks, history, runs, handoffs, offers, receipts, threads, participants, \
                      files, pieces, carriers, activity, failures, search_segments, search_pages";
        self.driver.run(async {
            let Link { client, mut connection, .. } = Link::open(&self.address, "SET search_path = sortroom").await?;
            beside(&mut connection, async { Ok(client.batch_execute(vacuum).await?) }).await.map(|()| false)
        })
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.code() {
            Some(&SqlState::DISK_FULL) => Self::Full,
            Some(&SqlState::LOCK_NOT_AVAILABLE) => Self::Locked,
            _ => failure(&error),
        }
    }
}

/// Says nothing of the URL, which holds a password, and leaves out an error's detail, which may quote a message.
fn failure(error: &(dyn std::error::Error + 'static)) -> StoreError {
    let chain: Vec<_> = std::iter::successors(Some(error), |error| error.source()).collect();
    let refusal = chain.iter().find_map(|error| error.downcast_ref::<tokio_postgres::error::DbError>());
    let cause = match refusal {
        Some(refusal) => refusal.message().to_owned(),
        None => chain.iter().map(ToString::to_string).collect::<Vec<_>>().join(": "),
    };
    StoreError::Other(format!("PostgreSQL: {cause}"))
}

//! The store on PostgreSQL, which several servers may share.
//!
//! A round trip costs more than a statement, so statements are queued until an answer is needed and then sent
//! together. Any failure drops the connection, which undoes the transaction, and the next use makes a new one.

mod address;
mod dialect;
mod link;
mod listener;
mod queue;
mod tls;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use address::Address;
use dialect::Value;
use link::{Driver, Link, beside};
use listener::Listener;
use queue::{Answers, Purpose, Queue};
use refinery::{Migration, Runner};

use super::{News, Param, Row, Store, StoreError, StoreResult, Topic, params};
use crate::id::{KEYS_PER_ORG, Key};

const MIGRATIONS: &[(&str, &str)] = &[("V1__create", include_str!("../../../migrations/postgres/1.sql"))];
/// "Srtm", which keeps our advisory locks apart from other programs'.
const LOCK_SPACE: i64 = 0x5372_746d;
/// Organisations share this many locks, since PostgreSQL has room for only a few thousand.
const ORG_LOCKS: i64 = 1024;
const MIGRATION_LOCK: i64 = -1;
/// After a failed attempt to connect, work is refused for this long, so that a group waits for one attempt at most.
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

const SESSION: &str = "
    SET search_path = sortroom;
    SET statement_timeout = '8s';
    -- A server that freezes or is cut off must not keep its organisations locked.
    SET idle_in_transaction_session_timeout = '5s';
    -- Every query is written for one index, so it is planned once, whatever the table held at the time.
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;
    SET max_parallel_workers_per_gather = 0;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// A migration may take any time, but a server that falls silent in one loses its turn.
const MIGRATION_SESSION: &str = "
    SET search_path = sortroom;
    SET statement_timeout = 0; SET idle_session_timeout = '10s'; SET idle_in_transaction_session_timeout = '10s'";

pub struct Postgres {
    address: Address,
    link: Option<Link>,
    driver: Driver,
    last_refusal: Option<(Instant, String)>,
    queue: Queue,
    answers: Answers,
    in_transaction: bool,
    listener: Listener,
}

impl Postgres {
    pub fn open(url: &str) -> StoreResult<Self> {
        let (address, driver) = (Address::parse(url)?, Driver::new()?);
        driver.run(migrate(&address))?;
        Ok(Self {
            address,
            link: None,
            driver,
            last_refusal: None,
            queue: Queue::default(),
            answers: Answers::default(),
            in_transaction: false,
            listener: Listener::new(),
        })
    }

    fn connect(&mut self) -> StoreResult<Link> {
        if let Some((_, cause)) = self.last_refusal.as_ref().filter(|(at, _)| at.elapsed() < RECONNECT_PAUSE) {
            return Err(StoreError::Other(cause.clone()));
        }
        let link = self.driver.run(Link::open(&self.address, SESSION));
        link.inspect_err(|error| self.last_refusal = Some((Instant::now(), error.to_string())))
    }

    /// Sends all that is queued, and keeps the answers to the queries among it.
    fn flush(&mut self) -> StoreResult<()> {
        let steps = self.queue.take();
        let mut link = self.link.take().map_or_else(|| self.connect(), Ok)?;
        // A commit whose answer was lost may still have happened, and a new connection may reach another database.
        self.driver.run(link.perform(steps, &mut self.answers)).inspect_err(|_| self.listener.lose_track())?;
        self.link = Some(link);
        Ok(())
    }

    fn end_transaction(&mut self) {
        self.in_transaction = false;
        self.answers.clear();
    }
}

impl Store for Postgres {
    fn begin(&mut self, orgs: &[Key]) -> StoreResult<()> {
        self.in_transaction = true;
        // At this level each statement sees all that was committed before the locks were granted.
        self.execute("BEGIN ISOLATION LEVEL READ COMMITTED", &[])?;
        // Unlike a lock on a row, an advisory lock writes nothing, so a read that finds no mail costs no sync.
        let locks: BTreeSet<_> = orgs.iter().map(|org| org / KEYS_PER_ORG % ORG_LOCKS).collect();
        locks
            .into_iter()
            .try_for_each(|lock| self.execute("SELECT pg_advisory_xact_lock(?1, ?2)", params![LOCK_SPACE, lock]))
    }

    fn execute(&mut self, sql: &str, params: &[Param]) -> StoreResult<()> {
        self.queue.push(Purpose::Write, sql, Value::all(params));
        if self.in_transaction && !self.queue.is_full() { Ok(()) } else { self.flush() }
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn expect(&mut self, sql: &str, params: &[Param]) {
        let values = Value::all(params);
        self.answers.take(sql, &values);
        self.queue.push(Purpose::Foresight, sql, values);
    }

    fn query(
        &mut self,
        sql: &str,
        params: &[Param],
        each: &mut dyn FnMut(&dyn Row) -> StoreResult<()>,
    ) -> StoreResult<()> {
        let values = Value::all(params);
        let mut rows = self.answers.take(sql, &values);
        if rows.is_none() {
            if !self.queue.foresees(sql, &values) {
                self.queue.push(Purpose::Query, sql, values.clone());
            }
            self.flush()?;
            rows = self.answers.take(sql, &values);
        }
        rows.expect("every query that is sent is answered").iter().try_for_each(|row| each(row))
    }

    fn commit(&mut self, changed: &[Topic]) -> StoreResult<()> {
        for notice in self.listener.notices(changed) {
            self.execute("SELECT pg_notify(?1, ?2)", params![listener::CHANNEL, &*notice])?;
        }
        self.queue.push(Purpose::Write, "COMMIT", Vec::new());
        self.flush()?;
        self.end_transaction();
        Ok(())
    }

    fn rollback(&mut self) {
        self.queue.take();
        self.end_transaction();
        if self.link.is_some() {
            // If this fails the connection is dropped, which does as well.
            let _ = self.execute("ROLLBACK", &[]);
        }
    }

    fn news(&mut self) -> StoreResult<News> {
        Ok(self.listener.take_news())
    }

    fn has_news(&self) -> bool {
        self.listener.has_news()
    }

    fn start_serving(&mut self, wake: Box<dyn Fn() + Send>) -> StoreResult<()> {
        self.listener.start(self.address.clone(), wake)
    }
}

/// Servers that start together take turns.
async fn migrate(address: &Address) -> StoreResult<()> {
    let Link { mut client, mut connection, .. } = Link::open(address, MIGRATION_SESSION).await?;
    beside(&mut connection, async {
        client.batch_execute(&format!("SELECT pg_advisory_lock({LOCK_SPACE}, {MIGRATION_LOCK})")).await?;
        let facts = client
            .query_one("SELECT to_regnamespace('sortroom') IS NULL, current_setting('fsync') = 'off'", &[])
            .await?;
        // `IF NOT EXISTS` would need the right to create a schema even where there is one.
        if facts.try_get(0)? {
            client.batch_execute("CREATE SCHEMA sortroom").await?;
        }
        if facts.try_get(1)? {
            tracing::warn!("PostgreSQL runs with fsync off, so a power cut can lose confirmed mail");
        }
        let migrations: Result<Vec<_>, _> =
            MIGRATIONS.iter().map(|(name, sql)| Migration::unapplied(name, sql)).collect();
        Runner::new(&migrations?)
            .set_grouped(true)
            .set_migration_table_name("migrations")
            .run_async(&mut client)
            .await?;
        Ok(client.batch_execute("SELECT pg_advisory_unlock_all()").await?)
    })
    .await
}

impl From<refinery::Error> for StoreError {
    fn from(error: refinery::Error) -> Self {
        match error.kind() {
            refinery::error::Kind::MissingVersion(_) => Self::TooNew,
            refinery::error::Kind::Connection(_, cause) => failure(&**cause),
            _ => failure(&error),
        }
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.code() {
            Some(&tokio_postgres::error::SqlState::DISK_FULL) => Self::Full,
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

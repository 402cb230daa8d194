//! Checks a database as it is opened, and creates or migrates its tables in one transaction.

use std::time::Duration;

use refinery::{Migration, Runner};
use tokio_postgres::{Client, SimpleQueryMessage};

use super::address::Address;
use super::link::{Link, beside, within};
use super::{LOCK_SPACE, failure};
use crate::store::{Announcement, Opening, StoreError, StoreResult};

const MIGRATIONS: &[(&str, &str)] = &[
    ("V1__create", include_str!("../../../migrations/postgres/1.sql")),
    (
        "V2__write_messages_once",
        concat!(
            include_str!("../../../migrations/postgres/2.sql"),
            include_str!("../../../migrations/postgres/2-runs.sql"),
            include_str!("../../../migrations/postgres/2-feeds.sql"),
            include_str!("../../../migrations/postgres/2-team.sql"),
            include_str!("../../../migrations/postgres/2-files.sql"),
            include_str!("../../../migrations/postgres/2-search.sql"),
        ),
    ),
];
const MIGRATION_LOCK: i64 = -1;

/// A migration may take any time, but a server that falls silent in one loses its turn.
const SESSION: &str = "
    SET search_path = sortroom;
    SET statement_timeout = 0; SET idle_session_timeout = '10s'; SET idle_in_transaction_session_timeout = '10s'";

/// Every server listens. Of another role's sessions, only the name shows.
const OTHER_SERVERS: &str = "
    SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
    AND (query = 'LISTEN sortroom' OR application_name = 'sortroom' AND query = '<insufficient privilege>')";

/// Servers that start together take turns.
pub async fn prepare_database(address: &Address, opening: Opening) -> StoreResult<()> {
    let mut link = Link::open(address, "").await?;
    within(Duration::from_secs(10), require_sessions(&mut link, address)).await?;
    let Link { mut client, mut connection, .. } = link;
    beside(&mut connection, async {
        client.batch_execute(&format!("{SESSION}; SELECT pg_advisory_lock({LOCK_SPACE}, {MIGRATION_LOCK})")).await?;
        let migrated = migrate(&mut client, opening).await;
        // A pool in session mode may keep the session.
        let unlocked = client.batch_execute("SELECT pg_advisory_unlock_all()").await;
        migrated.and(unlocked.map_err(Into::into))
    })
    .await
}

/// Behind a pool that lends out sessions by the transaction, either one connection reaches two of them or two reach one.
/// This is asked before any setting or lock could be left in a session that others share.
async fn require_sessions(first: &mut Link, address: &Address) -> StoreResult<()> {
    let mut second = Link::open(address, "").await?;
    let (links, mut sessions) = ([first, &mut second], [None, None]);
    for which in [0, 0, 1, 1, 0, 1] {
        let Link { client, connection, .. } = &mut *links[which];
        let ask = "SELECT pg_backend_pid() || ' ' || pg_postmaster_start_time()";
        let session =
            beside(connection, async { Ok(client.simple_query(ask).await?) }).await?.iter().find_map(|answer| {
                if let SimpleQueryMessage::Row(row) = answer { row.get(0).map(str::to_owned) } else { None }
            });
        if sessions[which].replace(session.clone()).is_some_and(|earlier| earlier != session)
            || sessions[0] == sessions[1]
        {
            return Err(StoreError::Other(
                "the URL leads to a pool in transaction mode, which cannot keep our locks and notifications; \
                 use PostgreSQL's own URL, or a pool in session mode"
                    .into(),
            ));
        }
    }
    Ok(())
}

async fn migrate(client: &mut Client, opening: Opening) -> StoreResult<()> {
    let facts = "SELECT to_regnamespace('sortroom') IS NOT NULL, to_regclass('migrations') IS NOT NULL,
                   current_setting('fsync') = 'off'";
    let facts = client.query_typed_one(facts, &[]).await?;
    if facts.try_get(2)? {
        tracing::warn!("PostgreSQL runs with fsync off, so a power cut can lose confirmed mail");
    }
    let version: i32 = match facts.try_get(1)? {
        true => client.query_typed_one("SELECT coalesce(max(version), 0) FROM migrations", &[]).await?.try_get(0)?,
        false => 0,
    };
    let _announcement = match version as usize {
        version if version == MIGRATIONS.len() => return Ok(()),
        version if version > MIGRATIONS.len() => return Err(StoreError::TooNew),
        0 if opening == Opening::Existing => return Err(StoreError::Missing("that PostgreSQL URL".into())),
        0 => None,
        _ if opening != Opening::Migrate => return Err(StoreError::TooOld),
        _ => Some(have_alone(client).await.map(|()| Announcement::start())?),
    };
    // `IF NOT EXISTS` would need the right to create a schema even where there is one.
    if !facts.try_get(0)? {
        client.batch_execute("CREATE SCHEMA sortroom").await?;
    }
    let migrations: Result<Vec<_>, _> = MIGRATIONS.iter().map(|(name, sql)| Migration::unapplied(name, sql)).collect();
    Runner::new(&migrations?).set_grouped(true).set_migration_table_name("migrations").run_async(client).await?;
    Ok(())
}

/// A server that has lost its listening connection makes another within a second, so this looks for longer than that.
async fn have_alone(client: &Client) -> StoreResult<()> {
    let mut looks_alone = 0;
    for _ in 0..12 {
        let others: i64 = client.query_typed_one(OTHER_SERVERS, &[]).await?.try_get(0)?;
        looks_alone = if others == 0 { looks_alone + 1 } else { 0 };
        if looks_alone == 5 {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    Err(StoreError::InUse)
}

impl From<refinery::Error> for StoreError {
    fn from(error: refinery::Error) -> Self {
        match error.kind() {
            refinery::error::Kind::Connection(_, cause) => failure(&**cause),
            _ => failure(&error),
        }
    }
}

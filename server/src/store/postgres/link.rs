//! One connection, driven by the thread that waits on it. No wait on it is without a limit.

use std::time::Duration;

use foldhash::HashMap;
use futures_util::FutureExt;
use futures_util::future::try_join;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::Address;
use super::failure;
use super::statement::Statement;
use crate::store::{StoreError, StoreResult};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// Longer than the session's `statement_timeout`, so that a database that is only slow gives its own reason.
const ANSWER_LIMIT: Duration = Duration::from_secs(10);

type Connection = tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

/// Runs a link's futures to their end.
pub struct Driver(Option<Runtime>);

impl Driver {
    pub fn new() -> StoreResult<Self> {
        Ok(Self(Some(Builder::new_current_thread().enable_all().build().map_err(|error| failure(&error))?)))
    }

    pub fn run<T: Send>(&self, work: impl Future<Output = T> + Send) -> T {
        let runtime = self.0.as_ref().expect("it is taken only by drop");
        if Handle::try_current().is_err() {
            return runtime.block_on(work);
        }
        // A program may open the store from async code, where Tokio forbids blocking on another runtime.
        let outcome = std::thread::scope(|scope| scope.spawn(|| runtime.block_on(work)).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

pub struct Link {
    pub client: Client,
    pub connection: Connection,
    prepared: HashMap<String, tokio_postgres::Statement>,
}

impl Link {
    /// `setup` is SQL for the new session.
    pub async fn open(address: &Address, setup: &str) -> StoreResult<Self> {
        // The driver gives each host its `connect_timeout` in turn.
        let limit = address
            .config
            .get_connect_timeout()
            .map_or(Duration::ZERO, |each| each.saturating_mul(address.config.get_hosts().len() as u32));
        within(limit.max(CONNECT_LIMIT), async {
            let (client, connection) =
                address.config.connect(address.tls.clone()).await.map_err(|error| address.explain(error))?;
            let mut link = Self { client, connection, prepared: HashMap::default() };
            beside(&mut link.connection, async { Ok(link.client.batch_execute(setup).await?) }).await?;
            Ok(link)
        })
        .await
    }

    /// Sends every statement before it waits for the first answer. Nothing is sent after one that cannot be.
    pub async fn perform(&mut self, statements: &[Statement]) -> StoreResult<Vec<Vec<Row>>> {
        let Self { client, connection, prepared } = self;
        let mut sent = Vec::with_capacity(statements.len());
        for statement in statements.iter().filter(|statement| !statement.is_idle) {
            // The driver queues a request when its future is first polled, and the connection is not running yet.
            let mut answer = Box::pin(run(client, statement, prepared.get(&*statement.sql).cloned()));
            if let Some(early) = (&mut answer).now_or_never() {
                return Err(early.err().unwrap_or(StoreError::Other("PostgreSQL answered unasked".into())));
            }
            sent.push(answer);
        }
        beside(connection, async {
            let (mut sent, mut answers) = (sent.into_iter(), Vec::with_capacity(statements.len()));
            for statement in statements {
                let Some(answer) = (!statement.is_idle).then(|| sent.next()).flatten() else {
                    answers.push(Vec::new());
                    continue;
                };
                let (rows, plan) = within(ANSWER_LIMIT, answer).await?;
                prepared.extend(plan.map(|plan| (statement.sql.to_string(), plan)));
                answers.push(rows);
            }
            Ok(answers)
        })
        .await
    }
}

/// A statement is prepared alongside its first run, so that this costs no round trip of its own.
async fn run(
    client: &Client,
    statement: &Statement,
    prepared: Option<tokio_postgres::Statement>,
) -> StoreResult<(Vec<Row>, Option<tokio_postgres::Statement>)> {
    let params = statement.params.iter().map(|(value, kind)| (&**value as &(dyn ToSql + Sync), kind.clone()));
    let (values, types): (Vec<_>, Vec<Type>) = params.clone().unzip();
    if let Some(prepared) = prepared {
        return Ok((client.query(&prepared, &values).await?, None));
    }
    let params: Vec<_> = params.collect();
    let (rows, prepared) =
        try_join(client.query_typed(&statement.sql, &params), client.prepare_typed(&statement.sql, &types)).await?;
    Ok((rows, Some(prepared)))
}

/// Does `work` while the connection carries its requests.
pub async fn beside<T>(connection: &mut Connection, work: impl Future<Output = StoreResult<T>>) -> StoreResult<T> {
    let mut work = std::pin::pin!(work);
    tokio::select! {
        biased;
        result = &mut work => result,
        // The answers that came before the end may be all that was needed, or say why it came.
        ended = connection => work.now_or_never().unwrap_or_else(|| Err(ended.map_or_else(Into::into, |()| closed()))),
    }
}

pub fn closed() -> StoreError {
    StoreError::Other("PostgreSQL closed the connection".into())
}

pub async fn within<T>(limit: Duration, work: impl Future<Output = StoreResult<T>>) -> StoreResult<T> {
    let silent = |_| Err(StoreError::Other(format!("PostgreSQL did not answer within {} s", limit.as_secs())));
    tokio::time::timeout(limit, work).await.unwrap_or_else(silent)
}

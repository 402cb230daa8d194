//! One connection, driven by the thread that waits on it. No wait on it is without a limit.

use std::time::Duration;

use foldhash::HashMap;
use futures_util::FutureExt;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Row, Socket, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::Address;
use super::queue::{Answers, Purpose, Step};
use super::{dialect, failure};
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
    statements: HashMap<String, Prepared>,
}

struct Prepared {
    single: Statement,
    batched: Option<Statement>,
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
            let mut link = Self { client, connection, statements: HashMap::default() };
            beside(&mut link.connection, async { Ok(link.client.batch_execute(setup).await?) }).await?;
            Ok(link)
        })
        .await
    }

    /// Sends every step before it waits for the first answer. Nothing is sent after a step that cannot be.
    pub async fn perform(&mut self, steps: Vec<Step>, answers: &mut Answers) -> StoreResult<()> {
        let Self { client, connection, statements } = self;
        let results = beside(connection, async {
            let mut prepared = Vec::with_capacity(steps.len());
            for step in &steps {
                prepared.push(within(ANSWER_LIMIT, prepare(client, statements, step)).await?);
            }
            let mut sent = Vec::with_capacity(steps.len());
            for (step, statement) in steps.iter().zip(&prepared) {
                // The driver queues a request when its future is first polled, and the connection is not running yet.
                let mut answer = Box::pin(run(client, statement, step));
                if let Some(early) = (&mut answer).now_or_never() {
                    return Err(early.err().unwrap_or(StoreError::Other("PostgreSQL answered unasked".into())));
                }
                sent.push(answer);
            }
            let mut results = Vec::with_capacity(steps.len());
            for answer in sent {
                results.push(within(ANSWER_LIMIT, answer).await?);
            }
            Ok(results)
        })
        .await?;
        let queries = steps.into_iter().zip(results).filter(|(step, _)| step.purpose != Purpose::Write);
        queries.for_each(|(step, rows)| answers.keep(step, rows));
        Ok(())
    }
}

async fn prepare(client: &Client, statements: &mut HashMap<String, Prepared>, step: &Step) -> StoreResult<Statement> {
    let prepared = match statements.get_mut(&step.sql) {
        Some(prepared) => prepared,
        None => {
            let single = client.prepare(&dialect::single(&step.sql)).await?;
            statements.entry(step.sql.clone()).or_insert(Prepared { single, batched: None })
        }
    };
    Ok(match &prepared.batched {
        _ if step.parameters.len() == 1 => prepared.single.clone(),
        Some(batched) => batched.clone(),
        None => {
            let batched = client.prepare(&dialect::batched(&step.sql, prepared.single.params())).await?;
            prepared.batched.insert(batched).clone()
        }
    })
}

/// The rows for each set of the step's parameters.
async fn run(client: &Client, statement: &Statement, step: &Step) -> StoreResult<Vec<Vec<Row>>> {
    if let [values] = step.parameters.as_slice() {
        return Ok(vec![client.query(statement, &borrowed(values)).await?]);
    }
    let column = |index: usize| step.parameters.iter().map(|values| &values[index]).collect::<Vec<_>>();
    let columns: Vec<_> = (0..step.parameters[0].len()).map(column).collect();
    let mut found = vec![Vec::new(); step.parameters.len()];
    for row in client.query(statement, &borrowed(&columns)).await? {
        let place: i64 = row.try_get(row.len() - 1)?;
        found[place as usize - 1].push(row);
    }
    Ok(found)
}

fn borrowed<T: ToSql + Sync>(values: &[T]) -> Vec<&(dyn ToSql + Sync)> {
    values.iter().map(|value| value as _).collect()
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

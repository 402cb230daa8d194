//! What the post office asks of a database: typed operations, each on the rows of a whole group of calls.

mod agent;
mod feed;
mod files;
mod operations;
mod postgres;
mod rows;
mod run;
mod search;
mod sqlite;

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

pub use agent::Agent;
pub use feed::*;
pub use files::*;
pub use operations::*;
pub use postgres::Postgres;
pub use rows::*;
pub use run::*;
pub use search::*;
pub use sqlite::{Sqlite, backup};

pub use crate::id::{Id, Key};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the disk is full")]
    Full,
    #[error("another process holds the database's lock, and may be stopped or hung")]
    Locked,
    #[error("{0} was moved, replaced or deleted while open")]
    Moved(String),
    #[error("there is no database at {0}")]
    Missing(String),
    #[error("the database was written by a newer sortroom; upgrade this one")]
    TooNew,
    #[error("the database is an older sortroom's; stop its servers and start `sortroom serve`, which migrates it")]
    TooOld,
    #[error("the database must be migrated, but an older server or another program is using it; stop that first")]
    InUse,
    #[error("{0}")]
    Other(String),
}

pub type StoreResult<T> = Result<T, StoreError>;

/// Something that a read can wait on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub enum Topic {
    /// New mail for an agent.
    Inbox(Key),
    /// A run that an agent could take.
    Work(Key),
    /// A change to a run, by its origin.
    Run(Key),
    /// Any change in an organisation.
    Org(Key),
}

/// What other processes have committed.
pub enum News {
    /// Changes to these topics, if any.
    Topics(Vec<Topic>),
    /// Something, or perhaps something.
    Unknown,
}

/// One connection. A store holds no rule. It may put off `begin` and `write` until the next `fetch` or `commit`, and
/// report their failure there.
pub trait Store: Send {
    /// Starts a transaction in which nobody else changes these organisations.
    fn begin(&mut self, orgs: &[Key]) -> StoreResult<()>;
    /// Sees all that was written before it. It works outside a transaction too.
    fn fetch(&mut self, lookups: &Lookups) -> StoreResult<Found>;
    fn write(&mut self, changes: Changes) -> StoreResult<()>;
    /// Returns once the transaction is on disk. Other servers are to hear that `changed` has.
    fn commit(&mut self, changed: &[Topic]) -> StoreResult<()>;
    fn rollback(&mut self);

    /// A store that can hear other processes calls `wake`, from any thread, when it has news.
    fn start_serving(&mut self, wake: Box<dyn Fn() + Send>) -> StoreResult<()>;
    /// The news since this was last asked. Unless `may_ask`, only what has come unasked.
    fn news(&mut self, may_ask: bool) -> StoreResult<News>;
    /// Up to `limit` each of the runs, offers and alarms that are due by `horizon`. Leases are listed only if wanted.
    fn due(&mut self, horizon: i64, limit: usize, with_leases: bool) -> StoreResult<Due>;

    fn search(&mut self) -> &mut dyn SearchStore;

    fn orgs(&mut self) -> StoreResult<Vec<Org>>;
    /// Those with these hashes, or else all.
    fn tokens(&mut self, hashes: Option<&[TokenHash]>) -> StoreResult<Vec<Token>>;
    /// The next receipts in the order of their keys, each with when it was made.
    fn receipt_ages(&mut self, after: &ReceiptKey, limit: usize) -> StoreResult<Vec<(ReceiptKey, i64)>>;
    /// The next rows with keys above `after` and up to `through`.
    fn ages(&mut self, table: Prunable, after: Key, through: Key, limit: usize) -> StoreResult<Vec<Age>>;
    fn file_ages(&mut self, after: Key, through: Key, limit: usize) -> StoreResult<Vec<FileAge>>;
    /// Gives back a little of the space that deleting has freed, and says whether there is more.
    fn reclaim(&mut self) -> StoreResult<bool>;
}

/// What opening a database may do to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    Existing,
    /// Creates it if there is none.
    Create,
    /// Also migrates an older one, which only a server does.
    Migrate,
}

/// Opens the database that `--db` names.
pub fn open(location: &str, opening: Opening) -> StoreResult<Box<dyn Store>> {
    match location.split_once("://") {
        Some(("postgres" | "postgresql", _)) => Ok(Box::new(Postgres::open(location, opening)?)),
        // Taken for a path, a mistyped URL would put its password in a folder's name.
        Some(_) => Err(StoreError::Other("a database URL must start with postgres:// or postgresql://".into())),
        None => Ok(Box::new(Sqlite::open(location.as_ref(), opening)?)),
    }
}

/// Shows in the log that a migration is going on, until it is dropped.
struct Announcement {
    _running: Sender<()>,
}

impl Announcement {
    fn start() -> Self {
        tracing::info!("migrating the database; stopping now is safe");
        let ((running, ended), start) = (channel(), Instant::now());
        std::thread::spawn(move || {
            while ended.recv_timeout(Duration::from_secs(2)) == Err(RecvTimeoutError::Timeout) {
                tracing::info!(seconds = start.elapsed().as_secs(), "migrating the database: moving its rows");
            }
        });
        Self { _running: running }
    }
}

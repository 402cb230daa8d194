//! The little that the post office asks of a database: transactions, and statements in SQL that both stores speak.

mod postgres;
mod sqlite;

use std::time::Duration;

pub use postgres::Postgres;
pub use sqlite::{Sqlite, backup};

use crate::id::Key;
pub use crate::ledger::Topic;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the disk is full")]
    Full,
    #[error("the database was written by a newer sortroom; upgrade this one")]
    TooNew,
    #[error("{0}")]
    Other(String),
}

pub type StoreResult<T> = Result<T, StoreError>;

/// The order of these is part of the format of SQLite's redo log.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub enum Param<'a> {
    Null,
    Int(i64),
    /// Any text, NUL included.
    Text(&'a str),
}

impl From<i64> for Param<'_> {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl<'a> From<&'a str> for Param<'a> {
    fn from(value: &'a str) -> Self {
        Self::Text(value)
    }
}

impl<'a, T: Into<Param<'a>>> From<Option<T>> for Param<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::store::Param::from($value)),*] };
}
pub(crate) use params;

pub trait Row {
    fn maybe_int(&self, column: usize) -> StoreResult<Option<i64>>;
    fn maybe_text(&self, column: usize) -> StoreResult<Option<&str>>;

    fn int(&self, column: usize) -> StoreResult<i64> {
        self.maybe_int(column)?.ok_or_else(|| StoreError::Other(format!("column {column} is null")))
    }

    fn text(&self, column: usize) -> StoreResult<&str> {
        self.maybe_text(column)?.ok_or_else(|| StoreError::Other(format!("column {column} is null")))
    }
}

/// What other processes have committed.
pub enum News {
    /// Changes to these topics, if any.
    Topics(Vec<Topic>),
    /// Something, or perhaps something.
    Unknown,
}

/// One connection. Parameters are written `?1`, `?2` and so on, and every number is 64 bits wide. SQL between
/// `/*pg` and `pg*/` is for PostgreSQL alone.
pub trait Store: Send {
    /// Starts a transaction in which nobody else changes these organisations. They are in ascending order, and 0
    /// stands for the list of organisations itself.
    fn begin(&mut self, orgs: &[Key]) -> StoreResult<()>;
    /// A store may put this off until the next query or the commit, and report its failure there. It may also run it
    /// again after a crash, so the effect must depend on nothing but the rows and the parameters.
    fn execute(&mut self, sql: &str, params: &[Param]) -> StoreResult<()>;
    /// Whether a query costs a round trip, so that [`Store::expect`] is worth preparing for.
    fn is_remote(&self) -> bool {
        false
    }
    /// Says that this transaction will probably make this query, so that a store can fetch many in one trip. The first
    /// answer may be as of now, so the rows must not be changed before they have been asked for.
    fn expect(&mut self, _sql: &str, _params: &[Param]) {}
    /// Works inside a transaction or outside one, and must not write.
    fn query(
        &mut self,
        sql: &str,
        params: &[Param],
        each: &mut dyn FnMut(&dyn Row) -> StoreResult<()>,
    ) -> StoreResult<()>;
    /// Returns once the transaction is on disk. Other servers are to hear that `changed` has.
    fn commit(&mut self, changed: &[Topic]) -> StoreResult<()>;
    fn rollback(&mut self);
    /// The news since this was last asked.
    fn news(&mut self) -> StoreResult<News>;
    /// Whether news has come unasked.
    fn has_news(&self) -> bool {
        false
    }
    /// From now on, [`Store::settle`] is called after each transaction and whenever it asks to be. A store that can hear
    /// other processes calls `wake`, from any thread, when [`Store::has_news`] becomes true.
    fn start_serving(&mut self, wake: Box<dyn Fn() + Send>) -> StoreResult<()>;
    /// Leaves the database whole, or says what is missing from it.
    fn stop_serving(&mut self) -> StoreResult<()> {
        Ok(())
    }
    /// Does the work that commits have put off, if it is due. If it is not, says when it will be.
    fn settle(&mut self) -> StoreResult<Option<Duration>> {
        Ok(None)
    }
}

impl dyn Store + '_ {
    pub fn rows<T>(
        &mut self,
        sql: &str,
        params: &[Param],
        read: impl Fn(&dyn Row) -> StoreResult<T>,
    ) -> StoreResult<Vec<T>> {
        let mut rows = Vec::new();
        self.query(sql, params, &mut |row| read(row).map(|value| rows.push(value)))?;
        Ok(rows)
    }

    pub fn row<T>(
        &mut self,
        sql: &str,
        params: &[Param],
        read: impl Fn(&dyn Row) -> StoreResult<T>,
    ) -> StoreResult<Option<T>> {
        let mut found = None;
        self.query(sql, params, &mut |row| read(row).map(|value| found = Some(value)))?;
        Ok(found)
    }

    /// The first column of each row.
    pub fn ints(&mut self, sql: &str, params: &[Param]) -> StoreResult<Vec<i64>> {
        self.rows(sql, params, |row| row.int(0))
    }

    /// The one value of a query, unless it has no row or the value is null.
    pub fn int(&mut self, sql: &str, params: &[Param]) -> StoreResult<Option<i64>> {
        Ok(self.row(sql, params, |row| row.maybe_int(0))?.flatten())
    }
}

/// Opens the database that `--db` names, creating or migrating it as needed.
pub fn open(location: &str) -> StoreResult<Box<dyn Store>> {
    match location.split_once("://") {
        Some(("postgres" | "postgresql", _)) => Ok(Box::new(Postgres::open(location)?)),
        // Taken for a path, a mistyped URL would put its password in a folder's name.
        Some(_) => Err(StoreError::Other("a database URL must start with postgres:// or postgresql://".into())),
        None => Ok(Box::new(Sqlite::open(location.as_ref())?)),
    }
}

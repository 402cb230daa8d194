//! A store whose server can die between its writes and its commit.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sortroom_server::store::*;

pub struct Mortal {
    pub store: Sqlite,
    /// While this is set, nothing is committed.
    pub is_dying: Arc<AtomicBool>,
}

macro_rules! pass_on {
    ($($name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        fn $name(&mut self, $($argument: $type),*) -> $output {
            self.store.$name($($argument),*)
        }
    )*};
}

impl Store for Mortal {
    fn commit(&mut self, changed: &[Topic]) -> StoreResult<()> {
        match self.is_dying.load(Ordering::Relaxed) {
            true => Err(StoreError::Other("killed".into())),
            false => self.store.commit(changed),
        }
    }

    pass_on! {
        begin(orgs: &[Key]) -> StoreResult<()>;
        fetch(lookups: &Lookups) -> StoreResult<Found>;
        write(changes: Changes) -> StoreResult<()>;
        rollback() -> ();
        start_serving(wake: Box<dyn Fn() + Send>) -> StoreResult<()>;
        news(may_ask: bool) -> StoreResult<News>;
        due(horizon: i64, limit: usize, with_leases: bool) -> StoreResult<Due>;
        orgs() -> StoreResult<Vec<Org>>;
        tokens(hashes: Option<&[TokenHash]>) -> StoreResult<Vec<Token>>;
        receipt_ages(after: &ReceiptKey, limit: usize) -> StoreResult<Vec<(ReceiptKey, i64)>>;
        ages(table: Prunable, after: Key, through: Key, limit: usize) -> StoreResult<Vec<Age>>;
        file_ages(after: Key, through: Key, limit: usize) -> StoreResult<Vec<FileAge>>;
        search() -> &mut dyn SearchStore;
        reclaim() -> StoreResult<bool>;
    }
}

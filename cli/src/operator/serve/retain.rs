//! `sortroom serve --retain`: `sortroom prune`, again and again, on a connection of its own.

use std::time::Duration;

use anyhow::Result;
use sortroom_server::prune::{Prune, Pruned};

use crate::operator::Database;

/// The thread ends with the process, since a prune may be stopped at any point.
pub fn keep_pruning(database: Database, age: Duration) {
    let pause = (age / 10).clamp(Duration::from_secs(1), Duration::from_secs(3600));
    std::thread::spawn(move || {
        loop {
            match prune(&database, age) {
                Ok(pruned) if pruned == Pruned::default() => tracing::debug!("nothing to prune"),
                Ok(pruned) => tracing::info!(deleted = %serde_json::json!(pruned), "pruned"),
                Err(error) => tracing::warn!("pruning failed, and will be tried again: {error:#}"),
            }
            std::thread::sleep(pause);
        }
    });
}

fn prune(database: &Database, age: Duration) -> Result<Pruned> {
    Ok(database.open_existing()?.admin().prune(&Prune::older_than(age), drop)?)
}

//! The inbox's rules, on the disk in memory.

mod crashes;
mod damage;
mod digest;
mod lines;
mod marks;
mod trim;

use std::sync::Arc;

use proptest::test_runner::{Config, RngSeed};
use sortroom_core::inbox::{Draft, Entry, Home, Inbox, MemoryDisk};

const FILE: &str = "/home/nodes/a/inbox.jsonl";

/// The same cases on every run. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for more, or for others.
fn seeded() -> Config {
    let config = Config::default();
    let rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    Config { rng_seed, failure_persistence: None, ..config }
}

fn open(disk: &Arc<MemoryDisk>) -> Inbox {
    Home::new(disk.clone(), "/home").inbox("a").unwrap()
}

fn fresh() -> (Arc<MemoryDisk>, Inbox) {
    let disk = MemoryDisk::new(1);
    (disk.clone(), open(&disk))
}

fn say(inbox: &Inbox, body: &str) -> Entry {
    inbox.append(&Draft::message("human", body)).unwrap()
}

fn labels(inbox: &Inbox) -> Vec<String> {
    inbox.read_since(None).unwrap().into_iter().map(|entry| entry.label).collect()
}

fn line(id: &str) -> String {
    format!(r#"{{"entry_id":"{id}","from":"b","tier":"normal","kind":"update","label":"{id}"}}"#)
}

//! What a crash leaves of a busy SQLite store. A copy of its files stands for the crash, since nothing is closed first.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sortroom_server::store::backup::back_up;
use sortroom_server::store::{News, Param, Sqlite, Store};
use tempfile::{TempDir, tempdir};

const ALL_FILES: &[&str] = &["db", "db-wal", "db-redo"];

struct Office {
    store: Box<dyn Store>,
    folder: TempDir,
}

impl Office {
    fn serving(folder: TempDir) -> Self {
        Self { store: serve(&folder.path().join("db")), folder }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&mut self, texts: &[String]) {
        self.store.begin(&[]).unwrap();
        for text in texts {
            self.store.execute("INSERT INTO bodies (json) VALUES (?1)", &[Param::Text(text)]).unwrap();
        }
    }

    fn confirm(&mut self, text: &str) {
        self.write(&[text.into()]);
        self.store.commit(&[]).unwrap();
    }

    fn copy(&self, names: &[&str]) -> TempDir {
        let copy = tempdir().unwrap();
        for name in names.iter().filter(|name| self.path(name).exists()) {
            fs::copy(self.path(name), copy.path().join(name)).unwrap();
        }
        copy
    }
}

fn serve(db: &Path) -> Box<dyn Store> {
    let mut store = Box::new(Sqlite::open(db).unwrap());
    store.start_serving(Box::new(|| {})).unwrap();
    store
}

fn texts(store: &mut dyn Store) -> Vec<String> {
    store.rows("SELECT json FROM bodies ORDER BY key", &[], |row| Ok(row.text(0)?.to_owned())).unwrap()
}

fn stored(folder: &TempDir) -> Vec<String> {
    texts(&mut Sqlite::open(&folder.path().join("db")).unwrap())
}

/// The first write is committed, and the others are in the redo log alone.
fn busy_office() -> Office {
    let mut office = Office::serving(tempdir().unwrap());
    ["a", "b", "c", "d"].into_iter().for_each(|text| office.confirm(text));
    assert_eq!(stored(&office.copy(&["db", "db-wal"])), ["a"]);
    office
}

#[test]
fn a_log_that_is_cut_or_damaged_at_any_byte_gives_the_records_before_that() {
    let office = busy_office();
    let log = fs::read(office.path("db-redo")).unwrap();
    let mut counts = Vec::new();
    for at in 0..log.len() {
        let mut damaged = log.clone();
        damaged[at] ^= 0x40;
        let [after_cut, after_damage] = [&log[..at], &damaged].map(|log| {
            let copy = office.copy(ALL_FILES);
            fs::write(copy.path().join("db-redo"), log).unwrap();
            stored(&copy)
        });
        assert_eq!(after_cut, after_damage);
        assert_eq!(after_cut, ["a", "b", "c"][..after_cut.len()]);
        counts.push(after_cut.len());
    }
    counts.dedup();
    assert_eq!(counts, [1, 2, 3]);
}

#[test]
fn a_log_is_replayed_once_and_only_on_the_database_that_it_was_written_for() {
    let office = busy_office();
    let crashed = office.copy(ALL_FILES);
    assert_eq!([stored(&crashed), stored(&crashed)], [["a", "b", "c", "d"]; 2]);

    for other in [busy_office().copy(&["db", "db-wal"]), tempdir().unwrap()] {
        let before = stored(&other);
        fs::copy(office.path("db-redo"), other.path().join("db-redo")).unwrap();
        assert_eq!(stored(&other), before);
    }
}

#[test]
fn a_store_that_stops_serving_leaves_no_log() {
    let Office { mut store, folder } = busy_office();
    store.stop_serving().unwrap();
    drop(store);
    assert!(!folder.path().join("db-redo").exists());
    assert_eq!(stored(&folder), ["a", "b", "c", "d"]);
}

#[test]
fn a_store_that_is_dropped_half_way_through_a_transaction_keeps_none_of_it() {
    let mut office = busy_office();
    office.write(&["half".into()]);
    drop(office.store);
    assert_eq!(stored(&office.folder), ["a", "b", "c", "d"]);
}

#[test]
fn a_second_server_finds_what_the_first_left_in_the_log_without_being_called() {
    let mut first = Office::serving(tempdir().unwrap());
    let mut second = serve(&first.path("db"));
    first.confirm("a");
    second.news().unwrap();
    first.confirm("b");
    first.store.rollback();
    assert_eq!(texts(&mut *second), ["a"]);
    assert!(matches!(second.news(), Ok(News::Unknown)));
    assert_eq!(texts(&mut *second), ["a", "b"]);
}

#[cfg(unix)]
#[test]
fn the_log_and_the_lock_are_found_by_any_path_to_the_database() {
    let crashed = busy_office().copy(ALL_FILES);
    let elsewhere = tempdir().unwrap();
    std::os::unix::fs::symlink(crashed.path().join("db"), elsewhere.path().join("db")).unwrap();
    assert_eq!(stored(&elsewhere), ["a", "b", "c", "d"]);
    assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 1);
}

#[test]
fn a_process_that_keeps_the_lock_file_is_named_and_not_waited_for_without_end() {
    let mut office = Office::serving(tempdir().unwrap());
    let holder = fs::File::open(office.path("db.lock")).unwrap();
    holder.lock().unwrap();
    assert!(office.store.begin(&[]).unwrap_err().to_string().contains(".lock"));
    holder.unlock().unwrap();
    office.confirm("a");
}

#[derive(Clone, Copy, Debug)]
enum Ending {
    Commit,
    Rollback,
    Crash,
}

fn transactions() -> impl Strategy<Value = Vec<(Vec<String>, Ending)>> {
    // Some transactions are too long for a record.
    let text = prop_oneof![5 => "(?s).{0,20}", 1 => (100_000..200_000usize).prop_map(|size| "x".repeat(size))];
    let ending = prop_oneof![40 => Just(Ending::Commit), 1 => Just(Ending::Rollback), 1 => Just(Ending::Crash)];
    prop::collection::vec((prop::collection::vec(text, 0..3), ending), 0..80)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn exactly_what_was_confirmed_survives_a_crash_and_is_in_a_backup(transactions in transactions()) {
        let mut office = Office::serving(tempdir().unwrap());
        let mut confirmed = Vec::new();
        for (written, ending) in transactions {
            office.write(&written);
            match ending {
                Ending::Commit => {
                    office.store.commit(&[]).unwrap();
                    confirmed.extend(written);
                }
                Ending::Rollback => office.store.rollback(),
                Ending::Crash => office = Office::serving(office.copy(ALL_FILES)),
            }
        }
        let (crashed, backup) = (office.copy(ALL_FILES), tempdir().unwrap());
        back_up(&crashed.path().join("db"), &backup.path().join("db")).unwrap();
        prop_assert!(stored(&backup) == confirmed);
        prop_assert!(stored(&crashed) == confirmed);
        office.write(&[]);
        prop_assert!(texts(&mut *office.store) == confirmed);
    }
}

#[test]
fn the_log_does_not_outgrow_4_mib() {
    let mut office = busy_office();
    (0..100).for_each(|_| office.confirm(&"x".repeat(100_000)));
    assert!((4_000_000..=4 << 20).contains(&office.path("db-redo").metadata().unwrap().len()));
    assert_eq!(stored(&office.copy(ALL_FILES)).len(), 104);
}

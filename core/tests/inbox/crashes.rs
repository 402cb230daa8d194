//! Writers that are interleaved, killed, and cut off by a power failure.

use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use sortroom_core::inbox::{Draft, Entry, Home, InboxKind, MemoryDisk, Report, Tail};

use crate::{open, say, seeded};

#[derive(Clone, Debug)]
struct Writer {
    body: String,
    dies_after: Option<u64>,
    /// The next writer runs at this step of this one's.
    pauses_after: u64,
}

fn writer() -> impl Strategy<Value = Writer> {
    let body = prop_oneof![4 => "[a-zé😀\"{]{1,12}", 1 => Just("long\n".repeat(20))];
    (body, prop::option::of(0..8u64), 0..6u64).prop_map(|(body, dies_after, pauses_after)| Writer {
        body,
        dies_after,
        pauses_after,
    })
}

type Returned = Arc<Mutex<Vec<(Entry, String)>>>;

fn run_nested(disk: &MemoryDisk, writers: &[Writer], returned: &Returned) {
    let Some((writer, others)) = writers.split_first() else { return };
    let process = disk.spawn();
    let (shared, others, theirs) = (disk.spawn(), others.to_vec(), returned.clone());
    process.pause_after(writer.pauses_after, move || run_nested(&shared, &others, &theirs));
    if let Some(steps) = writer.dies_after {
        process.die_after(steps);
    }
    let appended = open(&process).append(&Draft::message("b", &writer.body));
    assert!(appended.is_ok() || writer.dies_after.is_some());
    returned.lock().unwrap().extend(appended.map(|entry| (entry, writer.body.clone())));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_append_that_returned_is_ever_missing(
        seed: u64,
        rounds in prop::collection::vec((prop::collection::vec(writer(), 1..4), any::<bool>()), 1..8),
        chunk in 1..600usize,
    ) {
        let disk = MemoryDisk::new(seed);
        let returned = Returned::default();
        let (mut tail, mut tailed) = (Tail::default(), Vec::new());
        for (writers, cuts_power) in rounds {
            run_nested(&disk, &writers, &returned);
            if cuts_power {
                disk.cut_power();
                (tail, tailed) = Default::default();
            }
            let home = Home::new(disk.spawn(), "/home").with_chunk_bytes(chunk);
            let inbox = home.inbox("a")?;
            let read = inbox.read_since(None)?;
            for (entry, body) in returned.lock().unwrap().iter() {
                prop_assert_eq!(read.iter().filter(|other| *other == entry).count(), 1);
                let whole = entry.reference.as_ref().map(|path| home.read_ref(path)).transpose()?;
                prop_assert_eq!(whole.as_ref().or(entry.body.as_ref()), Some(body));
            }
            for (index, entry) in read.iter().enumerate() {
                prop_assert_eq!(&inbox.read_since(Some(&entry.entry_id))?, &read[index + 1..]);
            }
            prop_assert!(!inbox.digest_since(None)?.contains("unreadable"));
            tailed.extend(inbox.read_news(&mut tail)?.entries);
            prop_assert_eq!(&tailed, &read);
        }
    }
}

#[test]
fn a_cursor_never_outlives_its_entry() {
    for (seed, steps) in (0..8).flat_map(|seed| (0..28).map(move |steps| (seed, steps))) {
        let disk = MemoryDisk::new(seed);
        let first = say(&open(&disk), "first").entry_id;
        open(&disk).write_cursor(&first).unwrap();
        let second = open(&disk).append_batch(&[Draft::message("b", "unsynced")], false).unwrap().remove(0).entry_id;
        disk.die_after(steps);
        let moved = open(&disk).write_cursor(&second).is_ok();
        assert!(moved || steps < 27);
        disk.cut_power();
        let cursor = open(&disk.spawn()).read_cursor().unwrap().unwrap();
        assert!(cursor == second || (cursor == first && !moved));
    }
}

#[test]
fn a_pointer_never_outlives_its_report() {
    for (seed, steps) in (0..4).flat_map(|seed| (0..34).map(move |steps| (seed, steps))) {
        let disk = MemoryDisk::new(seed);
        disk.die_after(steps);
        let report = Report { kind: InboxKind::Final, body: "Green".into(), to: vec!["a".into()], tier: None };
        let pushed = Home::new(disk.clone(), "/home").inbox("b").unwrap().push_report(&report).is_ok();
        assert!(pushed || steps < 33);
        disk.cut_power();
        let digest = open(&disk.spawn()).digest_since(None).unwrap();
        assert!(digest.ends_with("-final.md:\n\nGreen") || (digest == "(inbox empty)" && !pushed), "{digest}");
    }
}

#[test]
fn two_reporters_make_one_notice_wherever_the_first_is_paused_or_killed() {
    for (pause, death) in (0..26).flat_map(|pause| (0..30).map(move |death| (pause, death))) {
        let disk = MemoryDisk::new(pause * 100 + death);
        open(&disk).arm_wait("boss").unwrap();
        let won = Arc::new(Mutex::new(Vec::new()));
        let (first, second, theirs) = (disk.spawn(), disk.spawn(), won.clone());
        first.die_after(death);
        first.pause_after(pause, move || {
            theirs.lock().unwrap().extend(open(&second).append_controller_death_notice("boss").unwrap());
        });
        let own = open(&first).append_controller_death_notice("boss").ok().flatten();
        let seen_before = open(&disk).read_since(None).unwrap();
        let late = open(&disk).append_controller_death_notice("boss").unwrap();
        let won: Vec<_> = won.lock().unwrap().drain(..).chain(own).chain(late).collect();
        let shown = open(&disk).read_since(None).unwrap();
        assert_eq!(shown.len(), 1);
        assert!(won.is_empty() || won == shown);
        assert!(seen_before.is_empty() || seen_before == shown);
        disk.cut_power();
        assert_eq!(open(&disk.spawn()).read_since(None).unwrap(), shown);
    }
}

#[test]
fn a_notice_that_races_a_settle_is_shown_only_if_it_was_returned() {
    let mut outcomes = Vec::new();
    for pause in 0..24 {
        let disk = MemoryDisk::new(pause);
        open(&disk).arm_wait("boss").unwrap();
        let (reporter, settler) = (disk.spawn(), disk.spawn());
        reporter.pause_after(pause, move || open(&settler).settle_wait().unwrap());
        let notice = open(&reporter).append_controller_death_notice("boss").unwrap();
        outcomes.push(notice.is_some());
        assert_eq!(open(&disk).read_since(None).unwrap(), Vec::from_iter(notice));
    }
    assert!(outcomes.contains(&true) && outcomes.contains(&false));
}

//! Trims that are killed, and that are interleaved with a writer and a reader.

use std::sync::Arc;
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use sortroom_core::inbox::{Disk, Draft, Entry, Inbox, MemoryDisk, Tail, Trimmed};

use crate::{FILE, fresh, labels, line, open, say};

const DAY: Duration = Duration::from_secs(86_400);
const DAY_MS: u64 = 86_400_000;

fn spill(inbox: &Inbox, label: &str) -> Entry {
    say(inbox, &format!("{label}{}", "\nlong".repeat(20)))
}

fn has_file(disk: &MemoryDisk, entry: &Entry) -> bool {
    disk.get(entry.reference.as_ref().unwrap()).is_ok()
}

/// An old entry, the cursor's and a pending one, all spilled.
fn filled(seed: u64) -> (Arc<MemoryDisk>, [Entry; 3]) {
    let disk = MemoryDisk::new(seed);
    let entries = ["old", "cursor", "pending"].map(|label| spill(&open(&disk), label));
    open(&disk).write_cursor(&entries[1].entry_id).unwrap();
    disk.set_now_ms(2 * DAY_MS);
    (disk, entries)
}

#[test]
fn a_trim_drops_only_what_is_old_and_dealt_with() {
    let (disk, inbox) = fresh();
    disk.put(FILE, format!("junk\n{}\n{{\"entry_id\":\"cut", line("undated")).as_bytes()).unwrap();
    let [old, shared] = ["old", "shared"].map(|label| spill(&inbox, label));
    disk.set_now_ms(2 * DAY_MS);
    say(&inbox, "young");
    disk.set_now_ms(0);
    let outside = Some("/home/messages/../nodes/a/inbox.jsonl.cursor".into());
    inbox.append(&Draft { reference: outside, ..Draft::message("b", "old too") }).unwrap();
    let cursor = say(&inbox, "cursor").entry_id;
    inbox.append_json(&[&shared.json], true).unwrap();
    disk.set_now_ms(2 * DAY_MS);
    assert_eq!(inbox.trim(DAY).unwrap(), Trimmed::default(), "with no cursor, nothing has been dealt with");

    inbox.write_cursor(&cursor).unwrap();
    assert_eq!(inbox.trim(Duration::MAX).unwrap(), Trimmed::default());
    assert_eq!(inbox.trim(DAY).unwrap(), Trimmed { entries: 3, spilled_files: 1 });
    assert_eq!(labels(&inbox), ["undated", "young", "cursor", "shared"]);
    assert_eq!((has_file(&disk, &old), has_file(&disk, &shared)), (false, true));
    let found = inbox.inspect().unwrap();
    assert_eq!((found.pending, found.damaged.len()), (1, 2));
}

#[test]
fn a_trim_that_dies_at_any_step_loses_nothing_and_the_next_finishes_it() {
    for (steps, cuts_power) in (0..100).flat_map(|steps| [(steps, false), (steps, true)]) {
        let (disk, [old, cursor, pending]) = filled(steps);
        let trimmer = disk.spawn();
        trimmer.die_after(steps);
        assert!(open(&trimmer).trim(DAY).is_ok() || steps < 99);
        let later = say(&open(&disk), "later");
        if cuts_power {
            disk.cut_power();
        }
        let (disk, kept) = (disk.spawn(), [cursor, pending, later]);
        let inbox = open(&disk);
        assert!(inbox.read_since(None).unwrap().ends_with(&kept), "after {steps} steps");
        assert!(!inbox.digest_since(None).unwrap().contains("unreadable"), "after {steps} steps");

        inbox.trim(DAY).unwrap();
        assert_eq!((inbox.read_since(None).unwrap(), has_file(&disk, &old)), (kept.to_vec(), false));
        for suffix in [".trim", ".copy", ".next"] {
            assert_eq!(disk.identity(&format!("{FILE}{suffix}")).unwrap(), None);
        }
    }
}

/// The trim takes `trim_steps`, then `other` takes `other_steps`, then the trim ends, and then `other` does.
fn interleave<T: Send>(
    disk: &MemoryDisk,
    trim_steps: u64,
    other_steps: u64,
    other: impl FnOnce(Inbox) -> T + Send,
) -> T {
    let (trimmer, process) = (disk.spawn(), disk.spawn());
    let ((start, started), (stop, stopped), (resume, resumed)) = (channel(), channel(), channel::<()>());
    let (start_late, stop_early) = (start.clone(), stop.clone());
    trimmer.pause_after(trim_steps, move || start.send(()).map(|()| stopped.recv().unwrap()).unwrap());
    process.pause_after(other_steps, move || {
        let _ = stop.send(());
        let _ = resumed.recv();
    });
    thread::scope(|scope| {
        let other = scope.spawn(move || {
            started.recv().unwrap();
            let outcome = other(open(&process));
            let _ = stop_early.send(());
            outcome
        });
        assert_eq!(open(&trimmer).trim(DAY).unwrap().entries, 1);
        let _ = start_late.send(());
        drop(resume);
        other.join().unwrap()
    })
}

#[test]
fn an_append_is_stored_once_however_its_steps_fall_among_a_trims() {
    // With no limit on its steps, a writer gives up waiting.
    for (trim_steps, writer_steps) in (0..80).flat_map(|trim| (0..12).chain([u64::MAX]).map(move |own| (trim, own))) {
        let (disk, _) = filled(trim_steps);
        interleave(&disk, trim_steps, writer_steps, |inbox| say(&inbox, "new"));
        disk.cut_power();
        let inbox = open(&disk.spawn());
        assert_eq!(labels(&inbox), ["cursor", "pending", "new"], "{trim_steps} and {writer_steps} steps");
        assert_eq!(inbox.inspect().unwrap().damaged, []);
    }
}

#[test]
fn a_reader_sees_no_entry_that_a_trim_then_leaves_behind() {
    for (trim_steps, reader_steps) in (0..80).flat_map(|trim| (0..10).chain([u64::MAX]).map(move |own| (trim, own))) {
        let (disk, _) = filled(trim_steps);
        let writer = disk.spawn();
        let seen = interleave(&disk, trim_steps, reader_steps, move |inbox| {
            // It dies just after its write, and so will not append again.
            writer.die_after(5);
            assert!(open(&writer).append(&Draft::message("b", "unconfirmed")).is_err());
            inbox.read_since(None).unwrap().pop().unwrap()
        });
        assert!(open(&disk).read_since(None).unwrap().contains(&seen), "{trim_steps} and {reader_steps} steps");
    }
}

#[test]
fn a_tail_sees_new_mail_that_is_just_as_long_as_what_was_trimmed() {
    let (disk, inbox) = fresh();
    let [_, cursor] = ["1", "2"].map(|body| say(&inbox, body).entry_id);
    inbox.write_cursor(&cursor).unwrap();
    let (mut tail, size) = (Tail::after(Some(&cursor)), disk.get(FILE).unwrap().len());
    inbox.read_news(&mut tail).unwrap();
    inbox.trim(Duration::ZERO).unwrap();
    let new = say(&inbox, "3");
    assert_eq!((disk.get(FILE).unwrap().len(), inbox.read_news(&mut tail).unwrap().entries), (size, vec![new]));
}

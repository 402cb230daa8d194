//! The mailbox's rules one by one, with exact times.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join;
use serde_json::{Value, json};
use sortroom_core::host::{lock, until};
use sortroom_core::inbox::{Draft, InboxKind, utf16_len};
use sortroom_core::mailbox::{Batch, BatchDelivery, Mailbox, Settings};
use sortroom_core::postoffice::Verb;
use sortroom_core::postoffice::wire::Tier;
use sortroom_simulation::world::{Faults, Process, World};

const ME: &str = "me";

fn world(seed: u64) -> World {
    World::new(seed, &[ME, "peer"])
}

fn send(world: &mut World, count: usize, tier: Tier) {
    let opened = world.office.call("peer", &json!({ "verb": "threads.open", "subject": "Mail" }), world.now);
    let send =
        json!({ "verb": "messages.send", "to": ME, "thread": opened["thread"]["id"], "summary": "Hi", "tier": tier });
    (0..count).for_each(|_| drop(world.office.call("peer", &send, world.now)));
}

fn statuses(world: &mut World) -> Vec<Value> {
    world.office.rows("messages", None, world.now).iter().map(|row| row["status"].clone()).collect()
}

fn note(tier: Tier, body: &str) -> Draft {
    Draft { tier, ..Draft::message("human", body) }
}

async fn within(mailbox: &Mailbox, ms: u64) -> Option<Batch> {
    mailbox.next(Some(Duration::from_millis(ms))).await.unwrap()
}

fn labels(batch: &Batch) -> Vec<String> {
    batch.entries.iter().map(|entry| entry.label.clone()).collect()
}

/// The labels of each batch, all of which it commits.
async fn drain(process: Process, budget: usize) -> Vec<Vec<String>> {
    let mailbox = process.mailbox(Settings { budget, runs: true });
    let mut batches = Vec::new();
    while let Some(batch) = within(&mailbox, 1000).await {
        assert!(utf16_len(&batch.digest) <= budget);
        batches.push(labels(&batch));
        batch.commit().await.unwrap();
    }
    batches
}

#[test]
fn a_death_at_any_step_loses_nothing_and_stores_nothing_twice() {
    for cuts_power in [false, true] {
        let mut deaths = 0;
        for steps in 0.. {
            let mut world = world(steps);
            send(&mut world, 2, Tier::Critical);
            let (began, has_begun) = futures_channel::oneshot::channel();
            let lived = world.run(ME, move |process| async move {
                process.disk.die_after(steps);
                let batch = process.mailbox(Settings::default()).next(None).await.ok()??;
                began.send(()).unwrap();
                batch.commit().await.ok()
            });
            if cuts_power {
                world.cut_power(ME);
            }
            let again = world.run(ME, |process| drain(process, 8000)).unwrap().concat().len();
            let had_begun = { has_begun }.try_recv() == Ok(Some(()));
            assert!(had_begun || again == 2, "lost after {steps} steps");
            assert_eq!(statuses(&mut world), ["acked", "acked"], "after {steps} steps");
            let (inbox, entries) = (world.inbox(ME), world.inbox(ME).read_since(None).unwrap());
            assert_eq!((entries.len(), inbox.read_cursor().unwrap()), (2, Some(entries[1].entry_id.clone())));
            if lived.flatten().is_some() {
                assert_eq!(again, 0);
                break;
            }
            deaths += usize::from(had_begun);
        }
        assert!(deaths > 20, "only {deaths} deaths fell within the commit");
    }
}

#[test]
fn a_restart_neither_drops_nor_releases_a_deferred_entry() {
    let mut world = world(1);
    send(&mut world, 1, Tier::Deferred);
    for _ in 0..2 {
        assert_eq!(world.run(ME, |process| drain(process, 8000)).unwrap().len(), 0);
    }
    world.inbox(ME).append(&note(Tier::Normal, "Now")).unwrap();
    assert_eq!(world.run(ME, |process| drain(process, 8000)).unwrap(), [["Now", "Hi"]]);
    assert_eq!(statuses(&mut world), ["acked"]);
}

#[test]
fn a_critical_after_fifty_comes_first_and_once() {
    let mut world = world(1);
    let bodies: Vec<_> = (10..60).map(|number| format!("Note {number}")).collect();
    let drafts: Vec<_> = bodies.iter().map(|body| note(Tier::Normal, body)).collect();
    world.inbox(ME).append_batch(&[drafts, vec![note(Tier::Critical, "Stop it")]].concat(), true).unwrap();
    let batches = world.run(ME, |process| drain(process, 270)).unwrap();
    assert_eq!(batches[0].len(), 10);
    assert_eq!(batches.concat(), [vec!["Stop it".to_owned()], bodies].concat());
}

#[test]
fn five_hundred_updates_are_counted_behind_a_critical() {
    let mut world = world(1);
    let update = |step| Draft { kind: InboxKind::Update, ..Draft::message("builder", &format!("Step {step}")) };
    let drafts: Vec<_> = (1..=500).map(update).chain([note(Tier::Critical, "Stop")]).collect();
    let entries = world.inbox(ME).append_batch(&drafts, true).unwrap();
    let digest = world.run(ME, |process| async move {
        let batch = within(&process.mailbox(Settings::default()), 0).await.unwrap();
        batch.commit().await.unwrap();
        batch.digest.clone()
    });
    let (first, last) = (&entries[0].entry_id, &entries[498].entry_id);
    let expected = format!(
        "From human — 1 update:\n  [message]\n    Stop\n\nFrom builder — 500 updates:\n  [update] 499 earlier updates \
         are not shown. Read them in /home/nodes/me/inbox.jsonl, from entry {first} to entry {last}.\n  [update]\n    \
         Step 500"
    );
    assert_eq!(digest.unwrap(), expected);
    assert_eq!(world.inbox(ME).inspect().unwrap().pending, 0);
}

/// How long `next` takes while a note comes every 10 ms, and how its batch is to be delivered.
fn wait_in_traffic(notes: u64, critical_at: Option<u64>) -> (u64, BatchDelivery) {
    let wait = move |process: Process| async move {
        let (mailbox, began) = (process.mailbox(Settings::default()), process.host.now_ms());
        let traffic = async {
            for index in 0..notes {
                let tier = if critical_at == Some(index) { Tier::Critical } else { Tier::Normal };
                process.inbox.append(&note(tier, "More")).unwrap();
                process.host.sleep(10).await;
            }
        };
        let waiting = async {
            let batch = mailbox.next_while(None, || true).await.unwrap().unwrap();
            (process.host.now_ms() - began, batch.delivery)
        };
        join(traffic, waiting).await.1
    };
    world(1).run(ME, wait).unwrap()
}

#[test]
fn a_burst_ends_when_it_is_quiet_or_long_and_a_critical_does_not_wait() {
    assert_eq!(wait_in_traffic(1, None), (50, BatchDelivery::FollowUp));
    assert_eq!(wait_in_traffic(100, None), (250, BatchDelivery::FollowUp));
    let (took_ms, delivery) = wait_in_traffic(100, Some(6));
    assert!((60..=100).contains(&took_ms), "{took_ms}");
    assert_eq!(delivery, BatchDelivery::Interrupt);
}

#[test]
fn urgent_mail_reaches_a_waiting_mailbox_with_no_pause() {
    let mut world = world(1);
    let sent_ms = world.now + 1013;
    world.launch("peer", move |process| async move {
        process.host.sleep(sent_ms - process.host.now_ms()).await;
        let send = json!({ "to": ME, "subject": "Fire", "summary": "Fire", "tier": "urgent" });
        process.client.ask::<Value>(Verb::MessagesSend, &send).await.unwrap();
    });
    let next = |process: Process| async move {
        within(&process.mailbox(Settings::default()), 5000).await.unwrap();
        process.host.now_ms()
    };
    let took_ms = world.run(ME, next).unwrap() - sent_ms;
    assert!(took_ms <= 12, "{took_ms} ms, where each of at most four crossings takes up to 3");
}

#[test]
fn a_new_message_gets_past_three_hundred_unacked_ones_without_a_spin() {
    let mut world = world(1);
    send(&mut world, 300, Tier::Deferred);
    world.launch("peer", |process| async move {
        process.host.sleep(60_000).await;
        let opened: Value = process.client.ask(Verb::ThreadsOpen, &json!({ "subject": "New" })).await.unwrap();
        let send = json!({ "to": ME, "thread": opened["thread"]["id"], "summary": "New" });
        process.client.ask::<Value>(Verb::MessagesSend, &send).await.unwrap();
    });
    let began = world.now;
    let next =
        |process: Process| async move { labels(&within(&process.mailbox(Settings::default()), 99_000).await.unwrap()) };
    assert_eq!(world.run(ME, next).unwrap()[0], "New");
    assert!(world.now - began < 60_100);
    let reads = world.sent.iter().filter(|sent| sent.agent == ME).count();
    assert_eq!(reads, 8, "four to catch up, three that wait out the minute, and one behind the new message");
}

#[test]
fn a_plain_server_is_polled_less_and_less_often() {
    let mut world = world(1);
    world.is_plain = true;
    world.run(ME, |process| async move {
        let mailbox = process.mailbox(Settings::default());
        let ask_often = async { while within(&mailbox, 100).await.is_none() {} };
        until(process.host.sleep(120_000), ask_often).await
    });
    assert!(world.sent.iter().all(|sent| sent.call == json!({ "verb": "messages.read", "limit": 100 })));
    let gaps: Vec<_> = world.sent.windows(2).map(|pair| pair[1].at_ms - pair[0].at_ms).collect();
    assert_eq!(gaps.len(), 7);
    for (gap, least) in gaps.iter().zip([1000, 2000, 4000, 8000, 16_000, 30_000, 30_000]) {
        assert!((least..(least * 5 / 4).min(30_000) + 10).contains(gap), "{gaps:?}");
    }
}

#[test]
fn remote_mail_comes_though_every_call_is_shorter_than_a_request() {
    let mut world = world(1);
    send(&mut world, 1, Tier::Normal);
    world.faults.delay = 1000;
    let got = world.run(ME, |process| async move {
        let mailbox = process.mailbox(Settings::default());
        for _ in 0..20 {
            if let Some(batch) = within(&mailbox, 1).await {
                return labels(&batch);
            }
            process.host.sleep(5000).await;
        }
        Vec::new()
    });
    assert_eq!(got.unwrap(), ["Hi"]);
}

#[test]
fn a_post_office_that_never_answers_holds_up_nothing() {
    let mut world = world(1);
    send(&mut world, 1, Tier::Normal);
    world
        .run(ME, |process| async move { within(&process.mailbox(Settings::default()), 1000).await.unwrap().release() });
    world.inbox(ME).append(&note(Tier::Normal, "Local")).unwrap();
    world.faults.loss = 1000;
    let began = world.now;
    world.run(ME, |process| async move {
        let mailbox = process.mailbox(Settings::default());
        let batch = within(&mailbox, 1000).await.unwrap();
        assert_eq!(labels(&batch), ["Local", "Hi"]);
        batch.commit().await.unwrap();
        mailbox.at_rest().await;
        assert!(mailbox.error().is_some());
    });
    assert!(world.now - began <= 50 + 2000 + 4000);
    assert_eq!(world.inbox(ME).read_cursor().unwrap(), None, "the cursor passed a message that is not acked");

    world.faults.loss = 0;
    assert_eq!(world.run(ME, |process| drain(process, 8000)).unwrap().len(), 0);
    assert_eq!(statuses(&mut world), ["acked"]);
    assert_eq!(world.inbox(ME).done_ids().unwrap().len(), 0);
}

#[test]
fn a_copied_line_does_not_carry_the_cursor_over_what_lies_between() {
    let mut world = world(1);
    world.run(ME, |process| async move {
        let first = process.inbox.append(&note(Tier::Normal, "Copied")).unwrap();
        let between = process.inbox.append(&note(Tier::Deferred, "Between")).unwrap();
        let lines = format!("{0}\n{1}\n{0}\n", first.json, between.json);
        process.disk.put(process.inbox.path(), lines.as_bytes()).unwrap();
        drain(process, 75).await
    });
    assert_eq!(world.inbox(ME).inspect().unwrap().pending, 1);
}

#[test]
fn a_consumer_that_keeps_releasing_is_slowed_and_nothing_is_kept_from_it() {
    world(1).run(ME, |process| async move {
        let mailbox = process.mailbox(Settings { budget: 1, runs: true });
        let release_next = async |timeout_ms| {
            let began = process.host.now_ms();
            within(&mailbox, timeout_ms).await.unwrap().release();
            process.host.now_ms() - began
        };
        let mut waits = Vec::new();
        process.inbox.append_batch(&vec![note(Tier::Critical, "Too hard"); 20], true).unwrap();
        for _ in 0..10 {
            waits.push(release_next(60_000).await);
        }
        assert!(waits.is_sorted() && waits[0] == 0 && (10..=12).contains(&waits[1]) && waits[9] == 1000, "{waits:?}");
        assert!(release_next(0).await < 100, "a call with no time to wait only looks at the post office");
        assert_eq!(release_next(30).await, 30, "a call whose time is up takes what is pending");

        process.inbox.append(&note(Tier::Critical, "Stop")).unwrap();
        assert_eq!(release_next(60_000).await, 0, "new mail ends the pause");
    });
}

fn is_poisoned(batch: &Batch) -> bool {
    batch.entries.iter().any(|entry| entry.label == "Poison")
}

#[test]
fn an_entry_goes_alone_after_three_tries_and_then_waits_twice_as_long_each_time() {
    for restarts in [false, true] {
        let mut world = world(1);
        world.inbox(ME).append_batch(&[note(Tier::Normal, "Poison"), note(Tier::Deferred, "Fine")], true).unwrap();
        let seen = world.run(ME, move |process| async move {
            let (mut mailbox, mut seen) = (process.mailbox(Settings::default()), Vec::new());
            let mut began = process.host.now_ms();
            while seen.len() < 15 {
                let batch = mailbox.next(None).await.unwrap().unwrap();
                if !is_poisoned(&batch) {
                    batch.commit().await.unwrap();
                    continue;
                }
                seen.push((batch.tries, batch.entries.len(), (process.host.now_ms() - began) / 1000));
                if restarts {
                    // A process that dies releases nothing.
                    std::mem::forget(batch);
                    mailbox = process.mailbox(Settings::default());
                } else {
                    // The wait starts when it fails, however long that took.
                    process.host.sleep(5000).await;
                }
                began = process.host.now_ms();
            }
            seen
        });
        let sizes = [2, 2, 2].into_iter().chain([1; 12]);
        let waits = [0, 0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300];
        let expected: Vec<_> = (1..).zip(sizes).zip(waits).map(|((tries, size), wait)| (tries, size, wait)).collect();
        assert_eq!(seen.unwrap(), expected);
        let found = world.inbox(ME).inspect().unwrap();
        let failing: Vec<_> = found.failing.iter().flatten().map(|entry| (&*entry.label, entry.tries)).collect();
        assert_eq!((found.pending, failing), (1, vec![("Poison", 15)]));
    }
}

#[test]
fn entries_that_are_due_go_by_tier_and_then_fewest_tries_first() {
    world(1).run(ME, |process| async move {
        let mailbox = process.mailbox(Settings { budget: 1, runs: true });
        for (tier, label, tries) in [(Tier::Normal, "Once", 1), (Tier::Urgent, "Often", 4)] {
            process.inbox.append(&note(tier, label)).unwrap();
            for _ in 0..tries {
                within(&mailbox, 1000).await.unwrap().release();
            }
        }
        process.inbox.append(&note(Tier::Normal, "New")).unwrap();
        process.host.sleep(1000).await;
        assert_eq!(drain(process, 8000).await, [vec!["Often"], vec!["New", "Once"]]);
    });
}

#[test]
fn a_consumer_that_dies_of_a_critical_and_starts_once_an_hour_still_gets_to_the_rest() {
    let mut world = world(1);
    world.inbox(ME).append(&note(Tier::Critical, "Poison")).unwrap();
    send(&mut world, 3, Tier::Normal);
    for _ in 0..14 {
        world.run(ME, |process| async move {
            process.host.sleep(3_600_000).await;
            let mailbox = process.mailbox(Settings::default());
            while let Some(batch) = within(&mailbox, 0).await.filter(|batch| !is_poisoned(batch)) {
                batch.commit().await.unwrap();
            }
        });
    }
    assert_eq!(statuses(&mut world), ["acked"; 3]);
}

/// Poison of any tier, local or remote, that makes its consumer throw or die, among healthy mail and every fault.
#[test]
fn healthy_mail_is_handled_whatever_lies_beside_it() {
    for seed in 0..40 {
        let (mut world, mut rng) = (world(seed), fastrand::Rng::with_seed(seed));
        let opened = world.office.call("peer", &json!({ "verb": "threads.open", "subject": "Mail" }), world.now);
        let (mut healthy, mut poisons) = (BTreeSet::new(), 0);
        for index in 0..rng.usize(2..40) {
            let is_poison = index == 0 || rng.u8(..10) == 0;
            let label = if is_poison { "Poison".to_owned() } else { format!("Fine {index}") };
            let tier = Tier::ALL[rng.usize(..4)];
            if rng.bool() {
                let thread = &opened["thread"]["id"];
                let send =
                    json!({ "verb": "messages.send", "to": ME, "thread": thread, "summary": label, "tier": tier });
                world.office.call("peer", &send, world.now);
            } else {
                let kind = if rng.bool() { InboxKind::Update } else { InboxKind::Message };
                world.inbox(ME).append(&Draft { kind, ..note(tier, &label) }).unwrap();
            }
            poisons += u64::from(is_poison);
            healthy.extend((!is_poison).then_some(label));
        }
        let handled = Arc::new(Mutex::new(BTreeSet::new()));
        let (record, budget) = (handled.clone(), 150 << rng.u32(..6));
        world.launch(ME, move |process| consume_or_fail(process, budget, record.clone()));
        world.faults = Faults { loss: 100, delay: 100, crash: 5, disk_crash: 300, ..Faults::default() };
        let began = world.now;
        let is_over = |world: &mut World| {
            let found = world.inbox(ME).inspect().unwrap();
            let rows = world.office.rows("messages", None, world.now);
            let is_fair = rows.iter().all(|row| (row["status"] == "acked") == (row["summary"] != "Poison"));
            is_fair && *lock(&handled) == healthy && found.pending == poisons
        };
        while !is_over(&mut world) {
            assert!(world.now < began + 600_000, "seed {seed} handled only {:?}", lock(&handled));
            let check_at = world.now + 5000;
            while world.now < check_at {
                world.turn();
            }
            world.faults = Faults::default();
        }
    }
}

async fn consume_or_fail(process: Process, budget: usize, handled: Arc<Mutex<BTreeSet<String>>>) {
    let mailbox = process.mailbox(Settings { budget, runs: true });
    while let Ok(Some(batch)) = mailbox.next_while(None, || true).await {
        assert!(batch.tries <= 3 || batch.entries.len() == 1);
        process.host.sleep(process.below(2) * process.below(1500)).await;
        if !is_poisoned(&batch) {
            lock(&handled).extend(labels(&batch));
            let _ = batch.commit().await;
        } else if process.below(2) == 0 {
            return process.disk.die_after(0);
        }
    }
}

/// The bytes that are read from the disk and written to it, for each entry of a backlog that is drained.
fn cost_of_draining(count: usize, is_remote: bool, holds_cursor: bool) -> u64 {
    let mut world = world(1);
    if holds_cursor {
        world.inbox(ME).append(&note(Tier::Critical, "Poison")).unwrap();
    }
    match is_remote {
        true => send(&mut world, count, Tier::Normal),
        false => drop(world.inbox(ME).append_batch(&vec![note(Tier::Normal, "Hi"); count], true).unwrap()),
    }
    let drain = move |process: Process| async move {
        let (mailbox, mut left) = (process.mailbox(Settings { budget: 1000, runs: true }), count);
        let before = process.disk.bytes_read() + process.disk.bytes_written();
        while left > 0 {
            let batch = within(&mailbox, 60_000).await.unwrap();
            if !is_poisoned(&batch) {
                batch.commit().await.unwrap();
                left -= batch.entries.len();
            }
        }
        (process.disk.bytes_read() + process.disk.bytes_written() - before) / count as u64
    };
    world.run(ME, drain).unwrap()
}

#[test]
fn an_entry_costs_the_same_however_long_the_backlog() {
    for (is_remote, holds_cursor) in [(false, false), (false, true), (true, false), (true, true)] {
        let [short, long] = [500, 2500].map(|count| cost_of_draining(count, is_remote, holds_cursor));
        assert!(long < short * 5 / 4, "{short} and {long} bytes; remote {is_remote}, cursor held {holds_cursor}");
    }
}

#[test]
fn a_line_that_is_deleted_by_hand_is_neither_handed_out_nor_made_the_cursor() {
    world(1).run(ME, |process| async move {
        let entries =
            process.inbox.append_batch(&["Poison", "Fine"].map(|body| note(Tier::Normal, body)), true).unwrap();
        let mailbox = process.mailbox(Settings { budget: 1, runs: true });
        let batch = within(&mailbox, 0).await.unwrap();
        process.disk.put(process.inbox.path(), format!("{}\n", entries[1].json).as_bytes()).unwrap();
        batch.commit().await.unwrap();
        assert_eq!(process.inbox.read_cursor().unwrap(), None);
        assert_eq!(labels(&within(&mailbox, 0).await.unwrap()), ["Fine"]);
    });
}

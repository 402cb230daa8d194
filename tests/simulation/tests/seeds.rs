//! Plays the seeds in `SORTROOM_SEEDS`, such as `0..10000`.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::catch_unwind;

use sortroom_simulation::world::World;
use sortroom_simulation::{fairness, story, trees};

fn play_seeds(play: fn(u64) -> World, by_default: &str) {
    let range = std::env::var("SORTROOM_SEEDS").unwrap_or(by_default.into());
    let (first, end) = range.split_once("..").expect("SORTROOM_SEEDS is FIRST..END");
    let mut struck = BTreeMap::<_, u64>::new();
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let Ok(faults) = catch_unwind(|| play(seed).struck) else {
            panic!("To see it again, set SORTROOM_SEEDS={seed}..{}", seed + 1)
        };
        faults.into_iter().for_each(|(fault, times)| *struck.entry(fault).or_default() += times);
    }
    println!("Seeds {range} survived {struck:?}");
}

#[test]
fn every_promise_holds_whatever_fails() {
    play_seeds(story::play, "0..300");
}

#[test]
fn a_healthy_run_is_delivered_unless_its_deadline_passes() {
    play_seeds(fairness::play, "0..300");
}

#[test]
fn trees_replay_retries_and_delays_keep_their_promises() {
    play_seeds(trees::play, "0..150");
}

#[test]
fn a_slow_reply_and_a_short_sleep_together_cost_no_lease() {
    fairness::play(2106);
}

/// These seeds are far from the others: settles of one run take turns across a whole process.
#[test]
fn a_seed_repeats_itself_and_all_kinds_of_fault_strike() {
    let trace = |seed| {
        [story::play(seed), fairness::play(seed), trees::play(seed)].map(|world| {
            (world.sent.iter().map(|sent| (sent.at_ms, sent.call.clone())).collect::<Vec<_>>(), world.struck)
        })
    };
    let seeds = u64::MAX - 10..u64::MAX;
    let first: Vec<_> = seeds.clone().flat_map(trace).collect();
    assert!(seeds.flat_map(trace).eq(first.iter().cloned()));
    let kinds: BTreeSet<_> = first.into_iter().flat_map(|(_, struck)| struck.into_keys()).collect();
    let all = "clock jumps, crashes, deaths on the disk, delays, groups, lost commits, lost replies, lost requests, \
               outages, poisonings, power cuts, server crashes, server pauses, sleeps";
    assert_eq!(Vec::from_iter(kinds).join(", "), all);
}

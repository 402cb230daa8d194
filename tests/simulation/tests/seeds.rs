//! Plays the seeds in `SORTROOM_SEEDS`, such as `0..10000`.

use std::collections::BTreeMap;
use std::panic::catch_unwind;

use sortroom_simulation::story::play;

#[test]
fn every_promise_holds_whatever_fails() {
    let range = std::env::var("SORTROOM_SEEDS").unwrap_or("0..300".into());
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

/// These seeds are far from the others: settles of one run take turns across a whole process.
#[test]
fn a_seed_repeats_itself_and_all_kinds_of_fault_strike() {
    let trace = |seed| {
        let world = play(seed);
        (world.sent.iter().map(|sent| (sent.at_ms, sent.call.clone())).collect::<Vec<_>>(), world.struck)
    };
    let seeds = u64::MAX - 10..u64::MAX;
    let first: Vec<_> = seeds.clone().map(trace).collect();
    assert!(seeds.map(trace).eq(first.iter().cloned()));
    let kinds: BTreeMap<_, _> = first.into_iter().flat_map(|(_, struck)| struck).collect();
    let all =
        ["crashes", "deaths on the disk", "delays", "lost replies", "lost requests", "power cuts", "server crashes"];
    assert_eq!(kinds.into_keys().collect::<Vec<_>>(), all);
}

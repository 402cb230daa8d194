//! One seed's story of healthy runs among poison ones, while the post office comes and goes and clocks jump.
//!
//! Nothing but poison kills a worker here, so every other run must be delivered unless its deadline passes.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use futures_util::FutureExt;
use serde_json::{Value, json};
use sortroom_core::delegation::{self, WorkOptions};
use sortroom_core::host::lock;
use sortroom_core::postoffice::wire::Message;

use crate::roles::{BUILDER, LEAD};
use crate::world::{Process, World};

const RUNS: usize = 10;
const POISON: &str = "Poison";
/// No jump of a clock reaches this far.
const FAR_DEADLINE_MS: u64 = 86_400_000;

/// How often each run's handler has been called.
type Calls = Arc<Mutex<BTreeMap<String, u32>>>;

/// Panics if a run is treated unfairly. Otherwise it gives the world as the story left it.
pub fn play(seed: u64) -> World {
    let mut world = World::new(seed, &[LEAD, BUILDER]);
    let mut rng = Rng::with_seed(!seed);
    // The longest is over the post office's grace after an outage.
    let lease_ms = if seed.is_multiple_of(10) { 120_000 } else { rng.u64(600..3000) };
    let has_poison = rng.bool();
    let calls = Calls::default();
    for _ in 0..rng.u8(1..=3) {
        let (calls, concurrency) = (calls.clone(), Some(rng.usize(1..=4)));
        let options = WorkOptions { concurrency, lease_ms: Some(lease_ms), max_waiting: None };
        world.launch(BUILDER, move |process| work(process, options, calls.clone()));
    }
    for _ in 0..RUNS {
        let send = json!({
            "verb": "messages.send", "to": BUILDER, "subject": "Work", "intent": "request",
            "summary": if has_poison && rng.u8(..5) == 0 { POISON } else { "Healthy" },
            "deadline_ms": if rng.u8(..8) == 0 { 4 * lease_ms } else { FAR_DEADLINE_MS },
        });
        world.office.call(LEAD, &send, world.now);
        if rng.bool() {
            pass(&mut world, rng.u64(..lease_ms));
            world.upset(3 * lease_ms);
            let back_in_ms = world.office.down_until.max(world.office.paused_until).saturating_sub(world.now);
            pass(&mut world, back_in_ms);
        }
    }
    for _ in 0..100 {
        pass(&mut world, 2 * lease_ms);
        let runs = world.office.rows("runs", None, world.now);
        if runs.iter().all(|run| run["status"] != "started") {
            runs.iter().for_each(|run| check(run, &mut world, has_poison, &lock(&calls)));
            return world;
        }
    }
    panic!("some never ended: {:?}", world.office.rows("runs", None, world.now))
}

fn pass(world: &mut World, ms: u64) {
    let end = world.now + ms;
    while world.now < end {
        world.turn();
    }
}

fn check(run: &Value, world: &mut World, has_poison: bool, calls: &BTreeMap<String, u32>) {
    let (id, reason) = (run["id"].as_str().unwrap(), run["error"].as_str().unwrap_or_default());
    if reason.contains("deadline") {
        assert!(run["ended_at"].as_str() >= run["deadline_at"].as_str(), "failed before its deadline: {run}");
    } else if run["summary"] == POISON {
        assert!(reason.contains("lapsed 5 times"), "{run}");
    } else {
        assert_eq!(run["status"], "delivered", "{run}");
        let is_unhurried = world.office.rows("messages", Some(id), world.now)[0]["deadline_ms"] == FAR_DEADLINE_MS;
        // Poison can take a neighbour with it twice, and after that the neighbour is worked on alone.
        let most_calls = if has_poison { 3 } else { 1 };
        assert!(calls[id] <= most_calls || !is_unhurried, "its handler was called {} times: {run}", calls[id]);
    }
}

async fn work(process: Process, options: WorkOptions, calls: Calls) {
    // Each run's `attempts`, for as long as its handler lives.
    let handling = Mutex::new(Vec::<(String, std::sync::Weak<u32>)>::new());
    let handler = |request: Message, _| {
        let attempts = Arc::new(request.attempts.unwrap());
        let mut handling = lock(&handling);
        for (id, other) in handling.iter().filter_map(|(id, other)| Some((id, other.upgrade()?))) {
            assert_ne!(*id, request.id, "a second copy was started");
            assert!(*other.max(attempts.clone()) < 3, "a run that had lapsed twice was not worked on alone");
        }
        handling.push((request.id.clone(), Arc::downgrade(&attempts)));
        *lock(&calls).entry(request.id).or_default() += 1;
        let (process, work_ms) = (process.clone(), process.below(2) * process.below(3 * options.lease_ms.unwrap()));
        async move {
            let _alive = attempts;
            process.host.sleep(work_ms).await;
            if request.summary == POISON {
                process.die();
            }
            Ok("Done".to_owned())
        }
        .boxed()
    };
    delegation::work(&process.client, &handler, options, &|_| {}, pending::<()>()).await.unwrap();
}

//! One seed's story: a storm of faults, then calm, in which every promise must come true.

use sortroom_core::host::lock;

use crate::checks;
use crate::roles::{self, BUILDER, HUMAN, LEAD, PEER, Shared};
use crate::world::{Faults, World, with};

const STORM_MS: u64 = 8000;
/// Longer than all the time-outs and pauses that the storm can leave running, one after another.
const LONGEST_CALM_MS: u64 = 300_000;
const CHECK_EVERY_MS: u64 = 2000;

/// Panics if a promise is broken. Otherwise it gives the world as the story left it.
pub fn play(seed: u64) -> World {
    let mut world = World::new(seed, &[LEAD, BUILDER, HUMAN, PEER]);
    let mut rng = fastrand::Rng::with_seed(!seed);
    world.faults = Faults::some(&mut rng);
    world.is_plain = seed.is_multiple_of(8);

    let facts = Shared::default();
    cast(&mut world, &facts);
    let calm_at = world.now + STORM_MS;
    let (mut check_at, mut checked_calls) = (calm_at, 0);
    let mut upset_at = world.now + rng.u64(..STORM_MS);
    loop {
        world.turn();
        if (upset_at..calm_at).contains(&world.now) {
            world.upset(3 * roles::LEASE_MS);
            upset_at = world.now + rng.u64(..STORM_MS);
        }
        while let Some(sent) = world.sent.get(checked_calls) {
            checked_calls += 1;
            if sent.call["verb"] == "messages.ack" {
                let (agent, message) = (sent.agent, sent.call["message"].as_str().unwrap().to_owned());
                checks::ack_is_earned(&mut world, &lock(&facts), agent, &message);
            }
        }
        if world.now >= check_at {
            world.faults = Faults::default();
            check_at += CHECK_EVERY_MS;
            match checks::all_is_done(&mut world, &lock(&facts)) {
                Ok(()) => return world,
                Err(missing) => assert!(world.now < calm_at + LONGEST_CALM_MS, "{missing}"),
            }
        }
    }
}

fn cast(world: &mut World, facts: &Shared) {
    for from in [HUMAN, PEER] {
        world.launch(from, with(facts, move |process, facts| roles::send(process, facts, from)));
    }
    world.launch(LEAD, with(facts, roles::append));
    world.launch(LEAD, with(facts, roles::consume));
    world.launch(BUILDER, with(facts, roles::consume));
    if !world.is_plain {
        world.launch(LEAD, with(facts, roles::delegate));
        world.launch(LEAD, with(facts, roles::deliver));
        world.launch(BUILDER, roles::work);
        world.launch(BUILDER, roles::work);
    }
}

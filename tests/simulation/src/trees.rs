//! One seed's story of runs that ask, wait, retry and are cancelled as trees, and of mail that is delayed.

mod checks;
mod plan;
mod roles;

use fastrand::Rng;
use sortroom_core::host::lock;

use self::plan::Task;
use self::roles::Shared;
use crate::roles::{BUILDER, HUMAN, LEAD, LEASE_MS, PEER};
use crate::world::{Faults, MOST_CLOCK_ERROR_MS, World, with};

const ROOTS: usize = 3;
const STORM_MS: u64 = 10_000;
/// Far less than any deadline but the short ones, so that a run which only its deadline would end is found out.
const LONGEST_CALM_MS: u64 = 600_000;
const CHECK_EVERY_MS: u64 = 3000;

/// Panics if a promise is broken. Otherwise it gives the world as the story left it.
pub fn play(seed: u64) -> World {
    let mut world = World::new(seed, &[LEAD, BUILDER, HUMAN, PEER]);
    let mut rng = Rng::with_seed(!seed);
    world.faults = Faults::some(&mut rng);
    let facts = Shared::default();
    for _ in 0..ROOTS {
        let root = Task::root(rng.u64(..));
        world.launch(LEAD, with(&facts, move |process, facts| roles::order(process, facts, root)));
    }
    for _ in 0..rng.u8(1..=2) {
        let slots = rng.usize(1..=3);
        world.launch(BUILDER, with(&facts, move |process, facts| roles::work(process, facts, slots)));
    }
    world.launch(LEAD, with(&facts, roles::send_letters));
    world.launch(LEAD, with(&facts, roles::withdraw_letter));
    world.launch(HUMAN, with(&facts, roles::read_letters));

    let calm_at = world.now + STORM_MS;
    let (mut check_at, mut upset_at) = (world.now, world.now + rng.u64(..STORM_MS));
    loop {
        world.turn();
        if (upset_at..calm_at).contains(&world.now) {
            world.upset(3 * LEASE_MS);
            upset_at = world.now + rng.u64(..STORM_MS);
        }
        if world.now >= calm_at {
            world.faults = Faults::default();
            // A delay ends at an instant on the post office's clock, which may have been set back since it began.
            world.office.clock_error_ms =
                if world.struck.contains_key("clock jumps") { MOST_CLOCK_ERROR_MS } else { 0 };
        }
        if world.now >= check_at && world.now >= world.office.down_until.max(world.office.paused_until) {
            check_at = world.now + CHECK_EVERY_MS;
            match checks::all_is_done(&mut world, &lock(&facts)) {
                Ok(()) => return world,
                Err(missing) => assert!(world.now < calm_at + LONGEST_CALM_MS, "{missing}"),
            }
        }
    }
}

//! Leases follow the time that a server has been running, and deadlines the wall clock.

use serde_json::{Value, json};
use sortroom_server::Now;

use crate::office::{Office, answer, delegation};

const HOUR_MS: i64 = 3_600_000;

/// An office in which Bob holds a run of ten hours, and that lease.
fn with_lease(lease_ms: i64) -> (Office, Value) {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    office.ok("ann", delegation(&thread, 10 * HOUR_MS));
    let lease = office.ok("bob", json!({"verb": "messages.read", "lease_ms": lease_ms}))["messages"][0]["lease"].take();
    (office, lease)
}

/// The attempt on which the run can be taken now, if it can.
fn take(office: &mut Office, working: &[&Value]) -> Option<u64> {
    office.ok("bob", json!({"verb": "messages.read", "lease_ms": 1000, "working": working}))["messages"][0]["attempts"]
        .as_u64()
}

#[test]
fn after_an_outage_a_lease_has_its_length_again_up_to_30_seconds() {
    for (lease_ms, grace_ms) in [(150, 150), (5000, 5000), (HOUR_MS, 30_000)] {
        for is_restart in [false, true] {
            let (mut office, _) = with_lease(lease_ms);
            office.now += 2 * lease_ms;
            if is_restart {
                office.restart();
            }
            office.pass(grace_ms - 1);
            assert_eq!(take(&mut office, &[]), None, "{lease_ms} {is_restart}");
            office.pass(1);
            assert_eq!(take(&mut office, &[]), Some(2), "{lease_ms} {is_restart}");
        }
    }
}

#[test]
fn a_jump_of_the_wall_clock_moves_no_lease_and_no_wait() {
    for jump_ms in [HOUR_MS, -HOUR_MS] {
        let (mut office, _) = with_lease(2000);
        let mut waiting =
            office.submit(&[("bob", json!({"verb": "messages.read", "lease_ms": 1000, "wait_ms": 5000}))]).remove(0);
        for steady in (office.now..).step_by(100).take(21) {
            assert_eq!(answer(&mut waiting), None);
            office.engines[0].handle(Vec::new(), Now { wall: steady + jump_ms, steady });
        }
        assert_eq!(answer(&mut waiting).unwrap().1["messages"][0]["attempts"], 2);
    }
}

#[test]
fn a_late_renewal_undoes_a_lapse_until_another_has_taken_the_run() {
    let (mut office, lease) = with_lease(1000);
    let renew = json!({"verb": "messages.read", "renew": [lease]});
    for _ in 0..6 {
        office.pass(1500);
        assert_eq!(take(&mut office, &[&lease]), None);
        assert_eq!(office.ok("bob", renew.clone())["messages"][0]["attempts"], 1);
        assert_eq!(take(&mut office, &[]), None);
    }
    office.pass(1500);
    assert_eq!(take(&mut office, &[]), Some(2));
    assert_eq!(office.ok("bob", renew)["messages"], json!([]));
}

#[test]
fn a_read_that_releases_a_run_may_take_it_again() {
    let (mut office, lease) = with_lease(1000);
    office.server = 1;
    let page = office.ok("bob", json!({"verb": "messages.read", "release": [lease], "lease_ms": 1000}));
    assert_eq!(page["messages"][0]["attempts"], 1);
}

#[test]
fn renewals_through_one_server_keep_the_other_from_lapsing_a_lease() {
    let (mut office, lease) = with_lease(900);
    office.server = 1;
    for _ in 0..20 {
        office.pass(300);
        assert_eq!(take(&mut office, &[]), None);
        office.ok("bob", json!({"verb": "messages.read", "renew": [lease]}));
    }
}

#[test]
fn deadlines_that_pass_together_are_applied_in_steps_between_calls() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    for _ in 0..4 {
        office.group(&vec![("ann", delegation(&thread, 1000)); 250]);
    }
    office.now += 1000;
    let open_runs = |office: &mut Office| {
        office.ok("cy", json!({"verb": "agents.list", "stats": true}))["agents"][1]["open_runs"].take()
    };
    assert_eq!([(); 5].map(|()| open_runs(&mut office)), [744, 488, 232, 0, 0]);
}

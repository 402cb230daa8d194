//! Runs that are tried again, their stages and their progress.

use serde_json::{Value, json};

use crate::office::{Office, answer, delegation, with};

fn started(more: Value) -> (Office, Value) {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let run = office.sent("ann", with(delegation(&thread, 60_000), more));
    (office, run)
}

fn retry(request: &Value, more: Value) -> Value {
    with(json!({"verb": "runs.retry", "lease": request["lease"]}), more)
}

#[test]
fn throws_are_tried_again_after_growing_pauses_apart_from_lapses() {
    let (mut office, run) = started(json!({"retries": 2}));
    for _ in 0..4 {
        office.take_run("bob");
        office.pass(1000);
    }
    for (retried, pause_ms) in [(0, 1000), (1, 2000)] {
        let request = office.take_run("bob");
        assert_eq!([&request["attempts"], &request["retried"]], [5 + retried, retried]);
        assert_eq!(office.ok("bob", retry(&request, json!({"error": "Early"})))["run"]["stage"], "delayed");
        assert_eq!(office.refusal("bob", retry(&request, json!({"error": "Early"}))), "409 lease_lost");
        office.restart();
        office.pass(pause_ms - 1);
        assert_eq!(office.take_run("bob"), Value::Null);
        office.pass(1);
    }
    let request = office.take_run("bob");
    office.ok("bob", retry(&request, json!({"error": "Last"})));
    let run = office.run(&run);
    assert_eq!([&run["status"], &run["error"], &run["stage"]], [&json!("failed"), &json!("Last"), &Value::Null]);
    assert_eq!(office.unacked("ann"), ["Failed: Hello"]);
}

#[test]
fn giving_a_run_back_until_later_spends_nothing_and_the_deadline_holds() {
    let (mut office, run) = started(json!({}));
    for _ in 0..7 {
        let request = office.take_run("bob");
        assert_eq!(request["attempts"], 1);
        office.ok("bob", retry(&request, json!({"delay_ms": 300})));
        office.pass(300);
    }
    let request = office.take_run("bob");
    assert_eq!(office.refusal("cy", retry(&request, json!({"delay_ms": 1}))), "409 lease_lost");
    office.ok("bob", retry(&request, json!({"delay_ms": 600_000})));
    office.pass(60_000);
    assert!(office.run(&run)["error"].as_str().unwrap().ends_with("it was not finished."));
}

#[test]
fn runs_are_taken_by_tier_and_then_oldest_first() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let tiers = ["deferred", "normal", "critical", "urgent", "critical"];
    let ids = tiers.map(|tier| office.sent("ann", with(delegation(&thread, 60_000), json!({"tier": tier}))));
    office.ok("bob", json!({"verb": "messages.ack", "message": ids[2]}));
    office.server = 1;
    assert_eq!([(); 5].map(|()| office.take_run("bob")["id"].take()), [2, 4, 3, 1, 0].map(|place| ids[place].clone()));
}

#[test]
fn a_watcher_hears_of_each_stage_and_of_progress_but_not_of_a_renewal() {
    let (mut office, run) = started(json!({}));
    let after = |office: &mut Office, change: &dyn Fn(&mut Office)| {
        let watch = json!({"verb": "runs.watch", "run": run, "version": office.run(&run)["version"], "wait_ms": 9000});
        let mut reply = office.submit(&[("ann", watch)]).remove(0);
        change(office);
        answer(&mut reply).map_or(Value::Null, |(_, mut reply)| reply["run"].take())
    };
    let progress = json!({"verb": "runs.progress", "run": run, "text": "Half", "data": {"done": 5}});
    assert_eq!(office.refusal("ann", progress.clone()), "403 not_your_run");
    assert_eq!(office.refusal("cy", json!({"verb": "runs.watch", "run": run})), "404 unknown_run");
    assert_eq!(after(&mut office, &|office| drop(office.take_run("bob")))["stage"], "working");
    assert_eq!(after(&mut office, &|office| drop(office.ok("bob", progress.clone())))["progress"]["data"]["done"], 5);
    assert_eq!(after(&mut office, &|office| office.pass(1000))["stage"], "queued");
    let renew = json!({"verb": "messages.read", "renew": [office.take_run("bob")["lease"]]});
    office.pass(100);
    assert_eq!(after(&mut office, &|office| drop(office.ok("bob", renew.clone()))), Value::Null);
    office.end("bob", &run, "delivered");
    assert_eq!(office.refusal("bob", progress), "409 run_settled");
    assert_eq!(office.unacked("ann"), ["Done: Hello"]);
}

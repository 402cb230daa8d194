//! The orders and figures that a page for people needs, and the signal on which it reads them again.

use std::collections::BTreeSet;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::office::{AGENTS, Office, answer, delegation, send, with};

/// Every row of a list, by its cursors.
fn listed(office: &mut Office, agent: &str, name: &str, more: Value) -> Vec<Value> {
    let (mut rows, mut after) = (Vec::new(), Value::Null);
    loop {
        let mut page = office.ok(agent, with(json!({"verb": format!("{name}.list"), "after": after}), more.clone()));
        rows.append(page[name].as_array_mut().unwrap());
        after = page["cursor"].take();
        if after.is_null() {
            return rows;
        }
    }
}

fn picked(rows: &[Value], pointer: &str) -> Vec<Value> {
    rows.iter().map(|row| row.pointer(pointer).cloned().into()).collect()
}

#[test]
fn a_watch_is_held_until_anything_changes_on_either_server() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let run = office.sent("ann", delegation(&thread, 60_000));
    let note = office.sent("ann", send(&thread, json!({})));
    let changes = [
        ("bob", json!({"verb": "messages.read"})),
        ("bob", json!({"verb": "messages.ack", "message": note})),
        ("bob", json!({"verb": "runs.progress", "run": run, "text": "Half way"})),
        ("ann", json!({"verb": "threads.open", "subject": "Another"})),
        ("ann", json!({"verb": "handoff.request", "thread": thread})),
        ("ann", send(&thread, json!({}))),
        // An agent has come online.
        ("cy", json!({"verb": "agents.list"})),
    ];
    let mut version = office.ok("observer", json!({"verb": "changes.watch"}))["version"].take();
    for (turn, (agent, change)) in changes.into_iter().enumerate() {
        let mut held =
            office.submit(&[("observer", json!({"verb": "changes.watch", "version": version, "wait_ms": 9000}))]);
        assert!(answer(&mut held[0]).is_none(), "before {change}");
        office.server = turn % 2;
        office.ok(agent, change.clone());
        let at_once = answer(&mut held[0]);
        assert_eq!(at_once.is_some(), office.server == 0, "{change}");
        office.server = 0;
        office.pass(400);
        assert_ne!(at_once.or_else(|| answer(&mut held[0])).unwrap().1["version"], version);
        version = office.ok("observer", json!({"verb": "changes.watch"}))["version"].take();
    }
}

#[test]
fn a_woken_watch_gives_the_version_that_was_committed() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let watch = |version: &Value| json!({"verb": "changes.watch", "version": version, "wait_ms": 9000});
    let first = office.ok("bob", watch(&json!("unknown")));
    assert_eq!(first["now"], "2027-01-15T08:00:00.000Z");
    let woken = office.group(&[("bob", watch(&first["version"])), ("ann", send(&thread, json!({})))]).remove(0).1;
    assert!(answer(&mut office.submit(&[("bob", watch(&woken["version"]))])[0]).is_none());
}

#[test]
fn threads_are_listed_by_their_latest_activity_whatever_is_indexed() {
    let (mut office, mut random) = (Office::new(), StdRng::seed_from_u64(1));
    let mut threads: Vec<(Value, Value, BTreeSet<&str>)> = Vec::new();
    for round in 0..40 {
        let [from, to] = [(); 2].map(|()| AGENTS[random.random_range(0..3)]);
        if round % 3 == 0 {
            threads.insert(0, (office.open_thread(from), Value::Null, [from].into()));
        } else {
            let (thread, _, mut agents) = threads.remove(random.random_range(0..threads.len()));
            let sent = office.group(&vec![(from, send(&thread, json!({"to": to}))); random.random_range(1..30)]);
            agents.extend([from, to]);
            threads.insert(0, (thread, sent.last().unwrap().1["message"]["id"].clone(), agents));
        }
        office.pass(random.random_range(0..2) * 1500);
        for agent in [to, "observer"] {
            let rows = listed(&mut office, agent, "threads", json!({"limit": 4}));
            let seen = threads.iter().filter(|(.., agents)| agent == "observer" || agents.contains(agent));
            let expected: (Vec<_>, Vec<_>) = seen.map(|(thread, latest, _)| (thread.clone(), latest.clone())).unzip();
            assert_eq!((picked(&rows, "/thread/id"), picked(&rows, "/latest/id")), expected, "round {round}");
        }
    }
    office.ok("ann", send(&threads[0].0, json!({"summary": "Secret", "delay_ms": 5000})));
    assert!(!json!(listed(&mut office, "bob", "threads", json!({}))).to_string().contains("Secret"));
    for (more, refusal) in [(json!({"after": "x"}), "400 unknown_cursor"), (json!({"limit": 0}), "400 list_rejected")] {
        assert_eq!(office.refusal("ann", with(json!({"verb": "threads.list"}), more)), refusal);
    }
    office.enter_new_org();
    assert!(listed(&mut office, "observer", "threads", json!({})).is_empty());
}

#[test]
fn failures_are_listed_by_when_they_ended_and_go_with_a_prune() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let [slow, quick, good] = [(); 3].map(|()| office.sent("ann", delegation(&thread, 60_000)));
    let overdue = office.sent("ann", with(delegation(&thread, 500), json!({"to": "cy"})));
    let offer = json!({"verb": "handoff.request", "thread": thread, "to": "bob", "deadline_ms": 1000});
    let offer = office.ok("ann", offer)["handoff"]["id"].take();
    office.end("bob", &quick, "failed");
    office.end("bob", &good, "delivered");
    office.pass(2000);
    office.end("bob", &slow, "failed");
    let mut ids = |agent, more| {
        let rows = listed(&mut office, agent, "failures", with(json!({"limit": 1}), more));
        json!(rows.iter().map(|row| row.get("run").unwrap_or(&row["handoff"])["id"].clone()).collect::<Vec<_>>())
    };
    assert_eq!(ids("observer", json!({})), json!([slow, offer, overdue, quick]));
    assert_eq!(ids("bob", json!({"from": "ann"})), json!([slow, offer, quick]));
    assert_eq!(ids("observer", json!({"to": "cy"})), json!([overdue]));
    assert_eq!(ids("cy", json!({"to": "bob"})), json!([]));
    assert_eq!(ids("observer", json!({"from": "bob"})), json!([]));
    assert_eq!(listed(&mut office, "bob", "failures", json!({}))[0]["run"]["error"], "Text");

    for message in office.all_mail() {
        office.ok(message["to"].as_str().unwrap(), json!({"verb": "messages.ack", "message": message["id"]}));
    }
    office.pass(2 * 24 * 3_600_000 / 1000);
    office.prune();
    let page = office.ok("observer", json!({"verb": "failures.list", "limit": 1}));
    assert_eq!(page, json!({"failures": []}));
}

#[test]
fn open_runs_are_listed_by_stage_past_any_number_of_others() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let [waiting, working] = [(); 2].map(|()| office.sent("ann", delegation(&thread, 60_000)));
    let delayed = office.sent("ann", with(delegation(&thread, 60_000), json!({"delay_ms": 9000})));
    office.ok("bob", json!({"verb": "messages.read", "lease_ms": 9000}));
    let child = office.sent("bob", with(delegation(&thread, 9000), json!({"parent": waiting, "awaited": true})));
    for _ in 0..3 {
        office.group(&vec![("ann", with(delegation(&thread, 60_000), json!({"to": "cy"}))); 100]);
        office.ok("cy", json!({"verb": "messages.read", "lease_ms": 9000, "limit": 100}));
    }
    for (stage, run) in [("waiting", waiting), ("working", working), ("delayed", delayed), ("queued", child)] {
        let party = if stage == "delayed" { "ann" } else { "bob" };
        for (agent, more) in [(party, json!({})), ("observer", json!({"to": "bob"}))] {
            let rows = listed(&mut office, agent, "runs", with(json!({"stage": stage}), more));
            assert_eq!(json!(picked(&rows, "/id")), json!([run]), "{stage} for {agent}");
        }
    }
    assert_eq!(listed(&mut office, "ann", "runs", json!({"stage": "working", "limit": 100})).len(), 301);
    assert!(listed(&mut office, "ann", "runs", json!({"stage": "queued"})).is_empty());
}

#[test]
fn every_delivery_is_counted_in_its_minute() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    office.ok("ann", send(&thread, json!({"delay_ms": 60_000})));
    office.group(&vec![("ann", send(&thread, json!({"to": ["bob", "cy"]}))); 100]);
    office.pass(1500);
    office.ok("ann", send(&thread, json!({})));
    office.now += 60_000;
    office.pass(400);
    let counts = office.ok("cy", json!({"verb": "messages.count", "minutes": 3}));
    assert_eq!(counts, json!({"since": "2027-01-15T07:59:00.000Z", "counts": [0, 201, 1]}));
    assert_eq!(office.refusal("cy", json!({"verb": "messages.count", "minutes": 1441})), "400 list_rejected");
    office.enter_new_org();
    assert_eq!(office.ok("cy", json!({"verb": "messages.count"}))["counts"], json!(vec![0; 60]));
}

#[test]
fn a_read_goes_on_from_any_row_in_either_order_and_finds_the_first_unacked() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let ids = [(); 4].map(|()| office.sent("ann", send(&thread, json!({}))));
    let offer = office.ok("ann", json!({"verb": "handoff.request", "thread": thread}))["handoff"]["id"].take();
    office.ok("bob", json!({"verb": "messages.ack", "messages": [ids[0]], "read": [ids[1]]}));
    let mut read = |more| {
        office.ok("ann", with(json!({"verb": "messages.read", "box": "thread", "thread": thread, "limit": 1}), more))
    };
    let at = read(json!({"id": ids[2]}))["cursor"].take();
    assert_eq!(read(json!({"after": at}))["messages"][0]["id"], ids[3]);
    assert_eq!(read(json!({"after": at, "order": "newest"}))["messages"][0]["id"], ids[1]);
    assert_eq!(read(json!({"status": "unacked"}))["messages"][0]["id"], ids[1]);
    let at = read(json!({"view": "handoffs", "id": offer}))["cursor"].take();
    assert_eq!(read(json!({"after": at}))["messages"][0]["handoff"], offer);
}

#[test]
fn an_answer_that_names_its_offer_applies_to_no_other() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let offer = json!({"verb": "handoff.request", "thread": thread, "to": "bob"});
    let [replaced, open] = [(); 2].map(|()| office.ok("ann", offer.clone())["handoff"]["id"].take());
    let accept =
        |handoff: &Value| json!({"verb": "handoff.respond", "thread": thread, "accept": true, "handoff": handoff});
    assert_eq!(office.refusal("bob", accept(&replaced)), "409 handoff_closed");
    assert_eq!(office.ok("bob", accept(&open))["thread"]["owner"], "bob");
}

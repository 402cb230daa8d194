//! Children, their replay, and the end of a tree.

use serde_json::{Value, json};

use crate::office::{Office, delegation, with};

const DAY_MS: i64 = 24 * 3_600_000;
const TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

/// An office in which Bob has taken a run of Ann's, and its request.
fn with_parent() -> (Office, Value) {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    office.ok("ann", with(delegation(&thread, 3 * DAY_MS), json!({"retries": 1, "traceparent": TRACE})));
    let request = office.take_run("bob");
    (office, request)
}

/// An awaited child for Cy.
fn child(parent: &Value, more: Value) -> Value {
    let call = json!({"verb": "messages.send", "to": "cy", "subject": "Part", "summary": "Part", "intent": "request"});
    with(with(call, json!({"parent": parent["id"], "lease": parent["lease"], "awaited": true})), more)
}

fn start(office: &mut Office, parent: &Value, children: &[Value]) -> Vec<Value> {
    let calls: Vec<_> = children.iter().map(|more| ("bob", child(parent, more.clone()))).collect();
    office
        .group(&calls)
        .into_iter()
        .map(|(_, reply)| reply["message"]["id"].as_str().expect("it starts").into())
        .collect()
}

#[test]
fn a_child_inherits_its_parents_deadline_and_trace() {
    let (mut office, parent) = with_parent();
    for (deadline_ms, is_parents) in [(None, true), (Some(9 * DAY_MS), true), (Some(5000), false)] {
        let call = child(&parent, json!({"deadline_ms": deadline_ms, "idempotency_key": format!("{deadline_ms:?}")}));
        let reply = office.ok("bob", call.clone());
        let message = &reply["message"];
        assert_eq!(message["deadline_at"] == parent["deadline_at"], is_parents);
        assert_eq!([&message["traceparent"], &office.run(&message["id"])["parent"]], [&json!(TRACE), &parent["id"]]);
        assert_eq!(office.ok("bob", call), reply);
    }
    assert_eq!(office.refusal("ann", child(&parent, json!({}))), "403 not_your_run");
    assert_eq!(office.refusal("bob", child(&parent, json!({"traceparent": "00-1"}))), "400 message_rejected");
    assert_eq!(office.refusal("bob", child(&parent, json!({"to": "*"}))), "400 message_rejected");
}

#[test]
fn a_handler_that_is_run_again_gets_the_same_children_past_a_day_and_a_prune() {
    let (mut office, parent) = with_parent();
    let meta = json!({"meta": {"a": 1}});
    let first =
        start(&mut office, &parent, &[json!({}), json!({}), meta.clone(), json!({"key": "k", "summary": "One"})]);
    assert!(first[0] != first[1]);
    office.end("cy", &first[0], "delivered");
    office.end("cy", &first[1], "failed");
    office.pass(1000);
    office.now += 2 * DAY_MS;
    office.prune();
    office.restart();
    let again = office.take_run("bob");
    assert_eq!(office.refusal("bob", child(&parent, json!({}))), "409 lease_lost");
    let second =
        start(&mut office, &again, &[json!({"key": "k", "summary": "Two"}), meta, json!({}), json!({}), json!({})]);
    assert_eq!(second[..4], [3, 2, 0, 1].map(|place| first[place].clone()));
    assert!(!first.contains(&second[4]));
    assert_eq!(office.run(&first[0])["text"], "Text");

    office.end("bob", &parent["id"], "delivered");
    office.pass(0);
    office.prune();
    assert_eq!(office.all_mail().iter().map(|message| &message["summary"]).collect::<Vec<_>>(), ["Done: Hello"]);
}

#[test]
fn a_retry_after_a_throw_starts_only_failed_children_anew() {
    for throw in [json!({"error": "No"}), json!({"delay_ms": 1000})] {
        let (mut office, parent) = with_parent();
        let asked = [json!({}), json!({}), json!({"key": "k"}), json!({})];
        let first = start(&mut office, &parent, &asked);
        first.iter().zip(["delivered", "failed", "failed"]).for_each(|(id, outcome)| office.end("cy", id, outcome));
        office.ok("bob", with(json!({"verb": "runs.retry", "lease": parent["lease"]}), throw));
        office.pass(1000);
        let again = office.take_run("bob");
        let second = start(&mut office, &again, &asked);
        assert_eq!([0, 1, 2, 3].map(|place| first[place] == second[place]), [true, false, false, true]);
        office.end("cy", &second[3], "failed");
        office.pass(1000);
        let again = office.take_run("bob");
        assert_eq!(start(&mut office, &again, &asked), second);
    }
}

#[test]
fn replaying_many_like_children_takes_a_fixed_few_fetches() {
    let (mut office, parent) = with_parent();
    let asked = vec![json!({}); 200];
    let first = start(&mut office, &parent, &asked);
    office.pass(1000);
    office.restart();
    let again = office.take_run("bob");
    let before = office.fetches();
    assert_eq!(start(&mut office, &again, &asked), first);
    assert!(office.fetches() - before <= 6, "{}", office.fetches() - before);
}

#[test]
fn a_lapse_while_it_waits_is_not_counted() {
    let (mut office, mut parent) = with_parent();
    let mut asked = Vec::new();
    for _ in 0..7 {
        asked = start(&mut office, &parent, &[json!({})]);
        assert_eq!(office.run(&parent["id"])["stage"], "waiting");
        office.pass(1000);
        assert_eq!(office.run(&parent["id"])["stage"], "queued");
        parent = office.take_run("bob");
        assert_eq!(parent["attempts"], 1);
    }
    // The worker may have died before the child ended.
    start(&mut office, &parent, &[json!({})]);
    office.end("cy", &asked[0], "delivered");
    assert_eq!(office.run(&parent["id"])["stage"], "working");
    for attempts in [1, 2, 3, 4, 5] {
        office.pass(1000);
        parent = office.take_run("bob");
        assert_eq!(parent["attempts"], attempts);
        start(&mut office, &parent, &[json!({})]);
    }
    office.pass(1000);
    assert_eq!(office.run(&parent["id"])["status"], "failed");
}

#[test]
fn a_tree_ends_with_its_root_and_leaves_no_mail_behind() {
    for ending in ["cancelled", "failed", "overdue"] {
        let (mut office, root) = with_parent();
        let mut open = start(&mut office, &root, &vec![json!({"awaited": false}); 500]);
        open.extend(start(&mut office, &root, &[json!({"delay_ms": 9 * DAY_MS})]));
        office.end("cy", &open.remove(0), "delivered");
        // A chain in which every other run has been delivered.
        let mut parent = root.clone();
        for depth in 0..40 {
            let id = start(&mut office, &parent, &[json!({"to": "bob", "awaited": false})]).remove(0);
            match depth % 2 {
                0 => open.push(id.clone()),
                _ => office.end("bob", &open.pop().unwrap(), "delivered"),
            }
            parent = json!({"id": id});
        }
        // Under a run that was delivered, an overdue run fails by its own deadline.
        open.extend((ending != "overdue").then(|| parent["id"].take()));
        match ending {
            "overdue" => office.now += 3 * DAY_MS,
            _ => office.end(if ending == "failed" { "bob" } else { "ann" }, &root["id"], ending),
        }
        office.restart();
        office.pass(100);
        let watches: Vec<_> = open.iter().map(|id| ("observer", json!({"verb": "runs.watch", "run": id}))).collect();
        assert!(office.group(&watches).iter().all(|(_, reply)| reply["run"]["status"] == "cancelled"), "{ending}");
        assert_eq!(office.unacked("cy"), [""; 0]);
        assert_eq!(office.unacked("bob"), Vec::from_iter((ending == "cancelled").then_some("Cancelled: Hello")));
        assert_eq!(office.unacked("ann").len(), 1);
    }
}

#[test]
fn a_delivered_run_leaves_only_its_delegated_children_running() {
    let (mut office, parent) = with_parent();
    let children = start(&mut office, &parent, &[json!({}), json!({"awaited": false})]);
    office.end("bob", &parent["id"], "delivered");
    office.pass(0);
    let page = office.ok("bob", json!({"verb": "messages.read", "view": "runs", "parent": parent["id"]}));
    assert_eq!([&page["runs"][0]["status"], &page["runs"][1]["status"]], ["cancelled", "started"]);
    assert_eq!(office.refusal("bob", child(&parent, json!({}))), "409 run_settled");
    office.end("cy", &children[1], "delivered");
    assert_eq!(office.unacked("bob"), ["Done: Part"]);
}

//! Notices of requests that lie unread.

use std::process::Command;

use serde_json::{Value, json};

use crate::office::{Database, Office, delegation, send};
use crate::team::with;

const MINUTE_MS: i64 = 60_000;
const SECOND_MS: i64 = 1000;

fn request(thread: &Value, more: Value) -> Value {
    with(send(thread, json!({"intent": "request"})), more)
}

fn office() -> (Office, Value) {
    let mut office = Office::with_boss();
    let thread = office.open_thread("ann");
    (office, thread)
}

#[test]
fn a_request_that_lies_unread_for_15_minutes_is_noticed_once() {
    let (mut office, thread) = office();
    office.ok("bob", json!({"verb": "agents.list"}));
    let id = office.ok("ann", request(&thread, json!({})))["message"]["id"].take();
    office.skip(MINUTE_MS);
    office.ok("ann", request(&thread, json!({"to": "cy"})));
    office.restart();
    office.skip(14 * MINUTE_MS - SECOND_MS);
    assert!(office.notices("ann").is_empty());
    office.pass(SECOND_MS);
    let about_bob = r#"bob has not read your request "Hello". It was last seen at 2027-01-15T08:00:00.000Z."#;
    assert_eq!(office.notices("ann"), [about_bob]);
    let notice = office.rows("ann", json!({})).remove(0);
    assert_eq!(json!([notice["from"], notice["thread"], notice["reply_to"]]), json!([null, thread, id]));
    office.skip(60 * MINUTE_MS);
    assert_eq!(office.notices("ann"), [about_bob, r#"cy has not read your request "Hello". It has never been seen."#]);
}

#[test]
fn there_is_one_for_each_pair_until_the_recipient_reads_again() {
    let (mut office, thread) = office();
    let soon = request(&thread, json!({"notify_after_ms": SECOND_MS}));
    let count_after = |office: &mut Office, call: Value| {
        office.ok("bob", call);
        office.ok("ann", json!([soon, soon, request(&thread, json!({}))]));
        office.skip(16 * MINUTE_MS);
        office.restart();
        office.notices("ann").len()
    };
    office.ok("ann", (0..250).map(|_| send(&thread, json!({}))).collect());
    office.ok("ann", (0..250).map(|_| request(&thread, json!({}))).collect());
    office.ok("cy", (0..250).map(|_| request(&thread, json!({}))).collect());
    assert_eq!(count_after(&mut office, json!({"verb": "agents.list"})), 1);
    assert_eq!(office.notices("cy").len(), 1);
    assert_eq!(count_after(&mut office, json!({"verb": "messages.read", "peek": true})), 1);
    assert_eq!(count_after(&mut office, json!({"verb": "messages.read", "lease_ms": 1000})), 1);
    assert_eq!(count_after(&mut office, json!({"verb": "messages.read", "limit": 1})), 2);
    let first = office.rows("bob", json!({})).remove(0)["id"].take();
    assert_eq!(count_after(&mut office, json!({"verb": "messages.ack", "message": first})), 3);
    assert_eq!(office.notices("cy").len(), 1);
}

#[test]
fn other_mail_causes_none() {
    let (mut office, thread) = office();
    let run =
        office.ok("boss", with(delegation(&thread, 600 * MINUTE_MS), json!({"to": "ann"})))["message"]["id"].take();
    office.ok("ann", json!({"verb": "messages.read"}));
    let calls = [
        request(&thread, json!({"to": "cy"})),
        request(&thread, json!({"to": "cy", "notify_after_ms": 1000})),
        request(&thread, json!({"notify_after_ms": 0})),
        request(&thread, json!({"parent": run})),
        request(&thread, json!({"parent": run, "notify_after_ms": 1000})),
        request(&thread, json!({"to": "ann"})),
        send(&thread, json!({"notify_after_ms": 1000})),
        send(&thread, json!({"intent": "respond"})),
        json!({"verb": "handoff.request", "thread": thread, "to": "bob"}),
    ];
    calls.into_iter().for_each(|call| _ = office.ok("ann", call));
    let withdrawn = office.ok("ann", request(&thread, json!({"delay_ms": 1000})))["message"]["id"].take();
    office.ok("ann", json!({"verb": "messages.withdraw", "message": withdrawn}));
    office.ok("cy", json!({"verb": "messages.read"}));
    office.skip(60 * MINUTE_MS);
    assert!(office.notices("ann").is_empty() && office.notices("boss").is_empty());
    assert_eq!(office.refusal("ann", request(&thread, json!({"notify_after_ms": u64::MAX}))), "400 message_rejected");
}

#[test]
fn mail_from_before_the_upgrade_causes_none() {
    let (mut office, old) = (Office::new(), Database::new());
    let dump = |store| format!("{}/../tests/fixtures/0.1.0/{store}.sql", env!("CARGO_MANIFEST_DIR"));
    if old.location.starts_with("postgres") {
        let loaded = Command::new("psql").args(["--quiet", "--file", &dump("postgres"), &old.location]).output();
        assert!(loaded.unwrap().status.success());
    } else {
        let sql = std::fs::read_to_string(dump("sqlite")).unwrap();
        rusqlite::Connection::open(&old.location).unwrap().execute_batch(&sql).unwrap();
    }
    office.database = old;
    for server in 0..2 {
        office.server = server;
        office.restart();
    }
    office.tokens.insert("boss", "boss".into());
    let sent = office.rows("boss", json!({"box": "sent", "to": "worker", "status": "sent"}));
    let unread = sent.iter().find(|message| message["intent"] == "request").unwrap();
    office.ok("boss", request(&unread["thread"], json!({"to": "gone"})));
    office.skip(60 * MINUTE_MS);
    let notices: Vec<_> = office.notices("boss").into_iter().filter(|text| text.contains("has not read")).collect();
    assert!(notices.len() == 1 && notices[0].starts_with("gone "), "{notices:?}");
}

#[test]
fn a_run_is_noticed_only_once_its_agent_is_offline() {
    let (mut office, thread) = office();
    office.ok("ann", with(delegation(&thread, 60 * MINUTE_MS), json!({"notify_after_ms": SECOND_MS})));
    for _ in 0..4 {
        office.server = 1;
        office.ok("bob", json!({"verb": "agents.list"}));
        office.skip(20 * SECOND_MS);
    }
    assert!(office.notices("ann").is_empty());
    office.skip(2 * MINUTE_MS);
    assert_eq!(office.notices("ann").len(), 1);
}

#[test]
fn the_time_counts_from_a_delayed_delivery_and_from_a_forwarding() {
    let (mut office, thread) = office();
    office.ok("ann", request(&thread, json!({"delay_ms": 10 * MINUTE_MS, "to": "boss"})));
    office.ok("ann", request(&thread, json!({})));
    office.skip(10 * MINUTE_MS);
    office.ok("observer", json!({"verb": "agents.list"}));
    office.ok("boss", json!({"verb": "agents.retire", "name": "bob", "forward_to": "cy"}));
    office.pass(1);
    office.skip(14 * MINUTE_MS);
    assert!(office.notices("ann").is_empty());
    office.skip(2 * MINUTE_MS);
    let mut names: Vec<_> =
        office.notices("ann").iter().map(|text| text.split(' ').next().unwrap().to_owned()).collect();
    names.sort();
    assert_eq!(names, ["boss", "cy"]);
}

#[test]
fn a_request_costs_no_more_fetches_than_other_mail() {
    let costs =
        [json!({}), json!({"intent": "request"}), json!({"intent": "request", "notify_after_ms": 5})].map(|more| {
            let (mut office, thread) = office();
            [0, 0, 1, 0].map(|server| {
                office.server = server;
                let before = office.fetches();
                let id = office.ok("ann", send(&thread, more.clone()))["message"]["id"].take();
                office.ok("bob", json!({"verb": "messages.read"}));
                office.ok("bob", json!({"verb": "messages.ack", "message": id}));
                office.fetches() - before
            })
        });
    assert_eq!([costs[1], costs[2]], [costs[0]; 2]);
}

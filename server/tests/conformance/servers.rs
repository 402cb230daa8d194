//! Several servers on one database.

use std::collections::HashSet;
use std::thread;

use serde_json::{Value, json};
use sortroom_server::admin::NewToken;
use sortroom_server::engine::Engine;

use crate::office::{Database, Office, answer, delegation, send};

/// Gives each engine its calls, one group for each, on a thread of its own. Returns all the replies.
fn race(office: &mut Office, calls: [Vec<(&str, Value)>; 2]) -> Vec<(u16, Value)> {
    let [(first, mut replies), (second, more)] =
        calls.map(|calls| calls.iter().map(|(agent, call)| office.job(agent, call)).unzip::<_, _, Vec<_>, Vec<_>>());
    let now = office.now;
    thread::scope(|scope| {
        for (engine, jobs) in office.engines.iter_mut().zip([first, second]) {
            scope.spawn(move || {
                jobs.into_iter().for_each(|job| engine.handle(vec![job], sortroom_server::Now::at(now)))
            });
        }
    });
    replies.extend(more);
    replies.iter_mut().map(|reply| answer(reply).unwrap()).collect()
}

#[test]
fn servers_may_start_together_on_an_empty_database() {
    let database = Database::new();
    let start =
        |name: &str| Engine::new(database.open(), None).admin().issue_token(&NewToken::for_agent(name)).unwrap();
    thread::scope(|scope| {
        for name in ["a", "b", "c", "d", "e", "f"] {
            scope.spawn(move || start(name));
        }
    });
    assert_eq!(Engine::new(database.open(), None).admin().tokens().unwrap().len(), 6);
}

#[test]
fn a_store_may_be_opened_and_used_from_async_code() {
    let database = Database::new();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert_eq!(runtime.block_on(async { Engine::new(database.open(), None).admin().tokens().unwrap().len() }), 0);
}

#[test]
fn the_same_sends_on_two_servers_are_stored_once() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let sends: Vec<_> =
        (0..50).map(|key| ("ann", send(&thread, json!({"idempotency_key": key.to_string()})))).collect();
    let replies = race(&mut office, [sends.clone(), sends]);
    assert!(replies.iter().all(|(status, _)| *status == 200));
    assert_eq!(replies[..50], replies[50..]);
    assert_eq!(office.all_mail().len(), 50);
}

#[test]
fn workers_on_two_servers_never_hold_the_same_run() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    office.group(&vec![("ann", delegation(&thread, 60_000)); 40]);
    let takes = vec![("bob", json!({"verb": "messages.read", "lease_ms": 1000, "limit": 1})); 20];
    let taken = race(&mut office, [takes.clone(), takes]);
    let runs: HashSet<_> = taken.iter().map(|(_, page)| page["messages"][0]["id"].as_str().unwrap()).collect();
    assert_eq!(runs.len(), 40);

    let endings = |agent, outcome| {
        runs.iter().map(|run| (agent, json!({"verb": "messages.send", "reply_to": run, "outcome": outcome}))).collect()
    };
    let ended = race(&mut office, [endings("bob", "delivered"), endings("ann", "cancelled")]);
    for (delivery, cancellation) in ended[..40].iter().zip(&ended[40..]) {
        assert!(matches!((delivery.0, cancellation.0), (200, 409) | (409, 200)), "{delivery:?} {cancellation:?}");
    }
}

#[test]
fn a_lease_lapses_on_every_server() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    office.ok("ann", delegation(&thread, 60_000));
    let take = json!({"verb": "messages.read", "lease_ms": 1000});
    let lease = office.ok("bob", take.clone())["messages"][0]["lease"].take();
    // The other server times it from when it first sees it.
    office.server = 1;
    office.pass(999);
    assert_eq!(office.ok("bob", take.clone())["messages"], json!([]));
    office.pass(1);
    assert_eq!(office.ok("bob", take)["messages"][0]["attempts"], 2);
    office.server = 0;
    assert_eq!(office.ok("bob", json!({"verb": "messages.read", "renew": [lease]}))["messages"], json!([]));
}

#[test]
fn a_deadline_that_two_servers_notice_is_applied_once() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    office.group(&vec![("ann", delegation(&thread, 1000)); 20]);
    office.ok("ann", json!({"verb": "handoff.request", "thread": thread, "to": "cy", "deadline_ms": 1000}));
    office.now += 1000;
    let any_call = vec![("cy", json!({"verb": "agents.list"}))];
    race(&mut office, [any_call.clone(), any_call]);
    let told: Vec<_> = office.all_mail().into_iter().filter(|message| message["to"] == "ann").collect();
    assert_eq!(told.iter().filter(|message| message["outcome"] == "failed").count(), 20);
    assert_eq!(told.len(), 21);
}

#[test]
fn a_send_on_one_server_ends_a_wait_on_the_other() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let mut waiting = office.submit(&[("bob", json!({"verb": "messages.read", "wait_ms": 60_000}))]).remove(0);
    assert_eq!(answer(&mut waiting), None);
    office.server = 1;
    let sent = office.ok("ann", send(&thread, json!({})));
    (office.now, office.server) = (office.now + 200, 0);
    office.submit(&[]);
    assert_eq!(answer(&mut waiting).unwrap().1["messages"][0], sent["message"]);
}

#[test]
fn a_revocation_reaches_the_other_server() {
    let mut office = Office::new();
    office.open_thread("ann");
    let token = office.engines[1].admin().tokens().unwrap().into_iter().find(|token| token.agent == "ann").unwrap();
    office.engines[1].admin().revoke_token(&token.id).unwrap();
    office.now += 200;
    assert_eq!(office.refusal("ann", json!({"verb": "agents.list"})), "401 invalid_token");
}

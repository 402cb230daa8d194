//! What becomes of a retired agent's tokens, mail, runs, offers and threads.

use serde_json::{Value, json};
use sortroom_server::admin::NewToken;
use sortroom_server::{Now, Scope};

use crate::office::{Office, answer, delegation, send};
use crate::team::{column, with};

const HOUR_MS: i64 = 3_600_000;

fn retirement(name: &str, heir: Option<&str>) -> Value {
    json!({"verb": "agents.retire", "name": name, "forward_to": heir})
}

fn retire(office: &mut Office, name: &str, heir: Option<&str>) {
    office.ok("boss", retirement(name, heir));
    office.pass(5);
}

fn sent(office: &mut Office, agent: &str, call: Value) -> Value {
    office.ok(agent, call)["message"]["id"].take()
}

fn take(office: &mut Office, agent: &str) -> Vec<Value> {
    office.ok(agent, json!({"verb": "messages.read", "lease_ms": HOUR_MS}))["messages"].as_array().unwrap().clone()
}

fn ending(run: &Value, outcome: &str) -> Value {
    json!({"verb": "messages.send", "reply_to": run, "outcome": outcome, "body": "Done"})
}

#[test]
fn retiring_needs_manage_and_an_heir_needs_observe() {
    let mut office = Office::with_boss();
    office.issue("clerk", &[Scope::Manage]);
    assert_eq!(office.call("ann", retirement("ann", None)).1["required"], "postoffice.manage");
    assert_eq!(office.call("clerk", retirement("bob", Some("clerk"))).1["required"], "postoffice.observe");
    assert_eq!(office.refusal("boss", retirement("bob", Some("BOB"))), "400 agent_rejected");
    assert_eq!(office.refusal("boss", retirement("bob", Some("observer"))), "404 unknown_recipient");
    assert_eq!(office.refusal("boss", retirement("rob", None)), "404 unknown_agent");
    let call = with(retirement("bob", None), json!({"idempotency_key": "once"}));
    assert_eq!(office.ok("clerk", call.clone()), office.ok("clerk", call));
    assert_eq!(office.refusal("boss", retirement("bob", Some("cy"))), "409 agent_retired");
    assert_eq!(office.refusal("boss", retirement("cy", Some("bob"))), "409 agent_retired");
}

#[test]
fn a_retired_agent_is_gone_at_once_and_for_good() {
    let mut office = Office::with_boss();
    let thread = office.open_thread("ann");
    let word = sent(&mut office, "bob", send(&thread, json!({"to": "ann"})));
    let waits = [json!({}), json!({"lease_ms": 1000}), json!({"view": "handoffs"})]
        .map(|more| ("bob", with(json!({"verb": "messages.read", "wait_ms": 60_000}), more)));
    let mut waiting = office.submit(&waits);
    office.server = 1;
    waiting.extend(office.submit(&waits));
    let replies = office.group(&[("boss", retirement("bob", Some("cy"))), ("bob", json!({"verb": "messages.read"}))]);
    assert_eq!((replies[0].0, replies[1].0), (200, 401));
    office.pass(500);
    assert!(waiting.iter_mut().all(|reply| answer(reply).unwrap().0 == 401));

    let tokens = office.engines[0].admin().tokens().unwrap();
    assert!(tokens.iter().all(|token| token.revoked_at.is_some() == (token.agent == "bob")));
    let again = NewToken { org: Some("org1".into()), ..NewToken::for_agent("bob") };
    assert!(office.engines[0].admin().issue_token(&again).is_err());
    assert_eq!(office.refusal("boss", json!({"verb": "agents.create", "name": "Bob"})), "409 agent_retired");
    assert_eq!(office.listed("bob"), None);
    assert_eq!(office.rows("ann", json!({"from": "bob"})).len(), 1);

    let later = [
        send(&thread, json!({})),
        send(&thread, json!({"to": ["boss", "bob"]})),
        json!({"verb": "messages.send", "reply_to": word, "summary": "Thanks"}),
        json!({"verb": "handoff.request", "thread": thread, "to": "bob"}),
    ];
    for call in later.clone() {
        assert_eq!(office.call("ann", call).1["detail"], "bob was retired, and cy has taken its place.");
    }
    retire(&mut office, "cy", Some("boss"));
    assert_eq!(office.call("ann", later[0].clone()).1["detail"], "bob was retired, and boss has taken its place.");
    assert_eq!(office.ok("ann", send(&thread, json!({"to": "*"})))["messages"].as_array().unwrap().len(), 1);
}

#[test]
fn the_heir_gets_unacked_mail_past_its_cursor_and_delayed_mail_on_time() {
    let mut office = Office::with_boss();
    let thread = office.open_thread("ann");
    let [acked, seen] =
        ["Acked", "Seen"].map(|summary| sent(&mut office, "ann", send(&thread, json!({"summary": summary}))));
    office.ok("bob", json!({"verb": "messages.ack", "messages": [acked], "read": [seen]}));
    let new = sent(
        &mut office,
        "ann",
        send(&thread, json!({"body": r#","to":"bob""#, "tier": "urgent", "meta": {"a": 1, "to": "bob"}})),
    );
    let delayed = sent(&mut office, "ann", send(&thread, json!({"delay_ms": HOUR_MS})));
    office.ok("ann", send(&thread, json!({"to": "cy"})));
    let after = office.ok("cy", json!({"verb": "messages.read"}))["cursor"].take();
    let mut waiting = office.submit(&[("cy", json!({"verb": "messages.read", "after": after, "wait_ms": 9000}))]);
    retire(&mut office, "bob", Some("cy"));

    let got = answer(&mut waiting[0]).unwrap().1["messages"].as_array().unwrap().clone();
    assert_eq!(column(&got, "id"), json!([seen, new]));
    let fields = ["from", "to", "forwarded_from", "status", "tier", "body", "meta"].map(|field| got[1][field].clone());
    assert_eq!(json!(fields), json!(["ann", "cy", "bob", "sent", "urgent", r#","to":"bob""#, {"a": 1, "to": "bob"}]));
    office.ok("cy", json!({"verb": "messages.ack", "messages": [seen, new]}));
    assert_eq!(office.listed("cy").unwrap()["unacked"], 1);
    office.skip(HOUR_MS);
    assert_eq!(office.rows("cy", json!({}))[1]["id"], delayed);
}

#[test]
fn the_heir_carries_on_a_run_with_the_children_that_it_had() {
    let mut office = Office::with_boss();
    office.create("dee", json!({}));
    let thread = office.open_thread("ann");
    let run = sent(&mut office, "ann", delegation(&thread, HOUR_MS));
    take(&mut office, "bob");
    office.ok("bob", json!({"verb": "messages.ack", "message": run}));
    let ask = |summary| json!({"verb": "messages.send", "to": "dee", "subject": "Part", "summary": summary, "intent": "request", "parent": run, "awaited": true});
    let [ended, open] = ["First", "Second"].map(|summary| sent(&mut office, "bob", ask(summary)));
    office.ok("dee", ending(&ended, "delivered"));
    let own = sent(&mut office, "bob", with(delegation(&thread, HOUR_MS), json!({"to": "dee"})));
    retire(&mut office, "bob", Some("cy"));

    let taken = take(&mut office, "cy");
    assert_eq!((column(&taken, "id"), column(&taken, "attempts")), (json!([run]), json!([1])));
    assert_eq!(["First", "Second"].map(|summary| sent(&mut office, "cy", ask(summary))), [ended.clone(), open.clone()]);
    let mut waiting =
        office.submit(&[("cy", json!({"verb": "messages.read", "view": "runs", "id": open, "wait_ms": 9000}))]);
    office.ok("dee", ending(&open, "delivered"));
    office.pass(1);
    assert_eq!(answer(&mut waiting[0]).unwrap().1["runs"][0]["text"], "Done");
    assert_eq!(office.rows("cy", json!({"view": "runs", "id": ended}))[0]["text"], "Done");
    assert_eq!(office.rows("cy", json!({"view": "runs", "parent": run})).len(), 2);

    office.ok("cy", ending(&run, "delivered"));
    let told = office.rows("ann", json!({}));
    assert_eq!((column(&told, "reply_to"), column(&told, "agent")), (json!([run]), json!(["cy"])));
    office.ok("cy", ending(&own, "cancelled"));
    assert_eq!(column(&office.rows("cy", json!({})), "reply_to"), json!([own]));
}

#[test]
fn with_no_heir_the_senders_are_told_and_the_runs_fail() {
    let mut office = Office::with_boss();
    let thread = office.open_thread("ann");
    let left = [0, 0, HOUR_MS].map(|delay_ms| sent(&mut office, "ann", send(&thread, json!({"delay_ms": delay_ms}))));
    office.ok("boss", send(&thread, json!({})));
    let runs =
        [0, HOUR_MS].map(|ms| sent(&mut office, "ann", with(delegation(&thread, HOUR_MS), json!({"delay_ms": ms}))));
    let child = sent(&mut office, "bob", send(&thread, json!({"to": "cy", "intent": "request", "parent": runs[0]})));
    let own = sent(&mut office, "bob", with(delegation(&thread, HOUR_MS), json!({"to": "cy"})));
    retire(&mut office, "bob", None);

    let news = "bob was retired, and nobody has taken its place.";
    let told = office.rows("ann", json!({}));
    assert_eq!(column(&told, "reply_to"), json!([runs[0], runs[1], left[0]]));
    assert_eq!(column(&told, "outcome"), json!(["failed", "failed", null]));
    assert_eq!(
        column(&told, "body"),
        json!([news, news, format!("{}\n{}", left[1].as_str().unwrap(), left[2].as_str().unwrap())])
    );
    assert_eq!(office.notices("boss"), [format!(r#"{news} It had not acked your message "Hello"."#)]);
    assert_eq!(office.rows("cy", json!({"view": "runs", "id": child}))[0]["status"], "cancelled");
    office.ok("cy", ending(&own, "delivered"));
    let in_thread = office.rows("boss", json!({"box": "thread", "thread": thread}));
    assert!(in_thread.iter().any(|row| row["id"] == left[1]) && in_thread.iter().all(|row| row["id"] != left[2]));
    office.skip(2 * HOUR_MS);
    let kept = office.rows("observer", json!({"box": "all", "to": "bob"}));
    assert!(kept.len() > 6 && kept.iter().all(|message| message["status"] == "acked"), "{kept:?}");
    assert_eq!(office.rows("ann", json!({})).len(), 3);
}

#[test]
fn threads_and_offers_go_to_the_heir_or_count_as_declined() {
    for heir in [Some("cy"), None] {
        let mut office = Office::with_boss();
        let [owned, offered, joined] = ["bob", "ann", "ann"].map(|owner| office.open_thread(owner));
        office.ok("ann", json!({"verb": "handoff.request", "thread": offered, "to": "bob"}));
        office.ok("bob", send(&joined, json!({"to": "boss"})));
        retire(&mut office, "bob", heir);

        let offer = office.ok("ann", json!({"verb": "handoff.request", "thread": joined}))["handoff"].take();
        assert_eq!(offer["to"], json!(["boss"]));
        if heir.is_some() {
            office.ok("cy", json!({"verb": "handoff.respond", "thread": offered, "accept": true}));
            let threads = office.rows("cy", json!({"view": "threads"}));
            assert_eq!(
                (column(&threads, "id"), column(&threads, "owner")),
                (json!([owned, offered]), json!(["cy", "cy"]))
            );
        } else {
            assert_eq!(office.rows("ann", json!({"view": "handoffs"}))[0]["status"], "declined");
            assert_eq!(office.notices("ann"), ["bob was retired, which counts as declining the handoff."]);
        }
    }
}

#[test]
fn a_large_backlog_goes_in_steps_once_and_in_order_through_restarts() {
    let mut office = Office::with_boss();
    let letter =
        |number: usize| json!({"verb": "messages.send", "to": "bob", "subject": "One", "summary": number.to_string()});
    for first in (0..2000).step_by(250) {
        office.ok("ann", (first..first + 250).map(letter).collect());
    }
    for _ in 0..3 {
        office.ok("bob", (0..200).map(|_| json!({"verb": "threads.open", "subject": "Mine"})).collect());
    }
    let ids = column(&office.rows("bob", json!({})), "id");
    office.ok("boss", retirement("bob", Some("cy")));
    office.restart();
    let forwarded = office.listed("cy").unwrap()["unacked"].as_u64().unwrap();
    assert!((1..=768).contains(&forwarded), "{forwarded}");
    for _ in 0..12 {
        office.restart();
        office.engines[0].handle(Vec::new(), Now::at(office.now));
    }
    assert_eq!(column(&office.rows("cy", json!({})), "id"), ids);
    assert_eq!(office.rows("cy", json!({"view": "threads"})).iter().filter(|row| row["owner"] == "cy").count(), 600);

    // An heir that is retired halfway passes on both what it has and what is still to come.
    office.ok("boss", retirement("cy", Some("ann")));
    office.ok("boss", retirement("ann", Some("boss")));
    office.pass(50);
    let mail = office.rows("boss", json!({}));
    assert!(mail.len() == 2000 && mail.iter().all(|message| message["forwarded_from"] == "bob"));
    assert_eq!(office.listed("boss").unwrap()["unacked"], 2000);
}

//! Mail that is stored now and delivered later.

use serde_json::{Value, json};

use crate::office::{Office, answer, delegation, send, with};

fn read(office: &mut Office, agent: &str, more: Value) -> Value {
    office.ok(agent, with(json!({"verb": "messages.read"}), more))
}

#[test]
fn delayed_mail_comes_once_past_any_cursor_and_across_a_restart() {
    for is_indexed in [false, true] {
        let mut office = Office::new();
        let thread = office.open_thread("ann");
        let later =
            json!({"summary": "Later", "delay_ms": 5000, "tier": "urgent", "body": "Long", "idempotency_key": "k"});
        let first = office.ok("ann", send(&thread, later.clone()));
        assert_eq!(first["message"]["status"], "delayed");
        office.group(&vec![("ann", send(&thread, json!({}))); if is_indexed { 70 } else { 1 }]);
        office.pass(2000);
        let reads = [json!({}), json!({"from": "ann"}), json!({"box": "thread", "thread": thread})];
        let reads = reads.map(|filter| {
            let page = read(&mut office, "bob", with(filter.clone(), json!({"limit": 100})));
            assert!(page["messages"].as_array().unwrap().iter().all(|message| message["summary"] == "Hello"));
            with(filter, json!({"after": page["cursor"]}))
        });
        let id = &first["message"]["id"];
        assert_eq!(office.refusal("bob", json!({"verb": "messages.ack", "message": id})), "404 unknown_message");
        assert_eq!(read(&mut office, "bob", json!({"id": id}))["messages"], json!([]));
        for (agent, r#box) in [("ann", "sent"), ("observer", "all")] {
            assert_eq!(
                read(&mut office, agent, json!({"box": r#box, "status": "delayed"}))["messages"],
                json!([first["message"]])
            );
        }

        office.restart();
        office.pass(2999);
        assert_eq!(read(&mut office, "bob", reads[0].clone())["messages"], json!([]));
        office.pass(1000);
        for after in reads {
            let page = read(&mut office, "bob", after);
            assert_eq!(page["messages"].as_array().unwrap().len(), 1);
            assert_eq!([&page["messages"][0]["id"], &page["messages"][0]["body"]], [id, &json!("Long")]);
        }
        assert_eq!(&read(&mut office, "bob", json!({"tier": "urgent"}))["messages"][0]["id"], id);
        assert_eq!(read(&mut office, "ann", json!({"box": "sent", "status": "delayed"}))["messages"], json!([]));
        assert_eq!(office.ok("ann", send(&thread, later)), first);
        office.server = 1;
        assert_eq!(office.ok("bob", json!({"verb": "messages.ack", "message": id}))["message"]["status"], "acked");
        let stats = office.ok("cy", json!({"verb": "agents.list", "stats": true}));
        assert_eq!(stats["agents"][1]["unacked"], if is_indexed { 70 } else { 1 });
    }
}

#[test]
fn it_wakes_a_waiting_read_and_only_then_joins_its_recipient_to_the_thread() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    office.ok("ann", send(&thread, json!({"delay_ms": 700})));
    let whole_thread = json!({"verb": "messages.read", "box": "thread", "thread": thread});
    assert_eq!(office.refusal("bob", whole_thread.clone()), "404 unknown_thread");
    let mut waiting = office.submit(&[("bob", json!({"verb": "messages.read", "wait_ms": 5000}))]).remove(0);
    office.pass(699);
    assert_eq!(answer(&mut waiting), None);
    office.pass(1);
    assert_eq!(answer(&mut waiting).unwrap().1["messages"][0]["status"], "sent");
    office.ok("bob", whole_thread);
}

#[test]
fn its_sender_may_withdraw_a_copy_until_it_is_due_and_the_others_keep_their_body() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let copies =
        office.ok("ann", send(&thread, json!({"to": ["bob", "cy", "ann"], "delay_ms": 500, "body": "Shared"})));
    let withdraw = |copy: usize| json!({"verb": "messages.withdraw", "message": copies["messages"][copy]["id"]});
    assert_eq!(office.refusal("bob", withdraw(0)), "404 unknown_message");
    office.ok("ann", withdraw(0));
    assert_eq!(office.prune(), 0);
    office.pass(500);
    assert_eq!(office.refusal("ann", withdraw(1)), "409 already_delivered");
    assert_eq!(office.unacked("bob"), [""; 0]);
    office.ok("cy", json!({"verb": "messages.ack", "message": copies["messages"][1]["id"]}));
    assert_eq!(office.prune(), 1);
    office.restart();
    assert_eq!(read(&mut office, "ann", json!({}))["messages"][0]["body"], "Shared");
}

#[test]
fn a_delayed_run_is_taken_when_it_is_due_and_its_deadline_counts_from_then() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let [run, withdrawn] =
        [(); 2].map(|()| office.sent("ann", with(delegation(&thread, 900), json!({"delay_ms": 2000}))));
    office.ok("ann", json!({"verb": "messages.withdraw", "message": withdrawn}));
    assert_eq!(office.run(&withdrawn)["status"], "cancelled");
    assert_eq!(office.run(&withdrawn)["to"], "bob");
    for view in [json!({"view": "runs"}), json!({"status": "acked"}), json!({"box": "received"})] {
        let page = read(&mut office, "bob", view);
        assert_eq!(page.get("runs").or(page.get("messages")), Some(&json!([])));
    }
    assert_eq!(office.refusal("bob", json!({"verb": "runs.watch", "run": run})), "404 unknown_run");
    assert_eq!(office.ok("bob", json!({"verb": "runs.list", "stage": "delayed"}))["runs"], json!([]));
    assert_eq!(read(&mut office, "ann", json!({"view": "runs", "status": "started"}))["runs"][0]["id"], run);
    office.pass(1999);
    assert_eq!((office.take_run("bob"), office.run(&run)["stage"].take()), (Value::Null, json!("delayed")));
    office.pass(1);
    assert_eq!(office.unacked("bob"), ["Hello"]);
    assert_eq!(office.take_run("bob")["id"], run);
    office.pass(899);
    assert_eq!(office.run(&run)["stage"], "working");
    office.pass(1);
    assert_eq!(read(&mut office, "ann", json!({"view": "runs", "id": run}))["runs"][0]["status"], "failed");
}

//! Text, idempotency, limits and transactions.

use serde_json::{Value, json};
use sortroom_server::store::{Changes, Lookups, StoreError};

use crate::office::{Database, Office, delegation, send};

const DAY_MS: i64 = 24 * 3_600_000;

#[test]
fn any_text_comes_back_unchanged() {
    let mut office = Office::new();
    let text = "nul \0 quote ' \" slash \\x00 ?1 $1 /*pg {a,b} 👩‍👩‍👧 שלום";
    let open = json!({"verb": "threads.open", "subject": text, "idempotency_key": text});
    let thread = office.ok("ann", open.clone())["thread"].take();
    assert_eq!(thread["subject"], text);
    assert_eq!(office.ok("ann", open)["thread"], thread);

    // Several in a group take another way into the database than one alone.
    let letter = |key: usize| {
        let key = format!("{text}{key}");
        (
            "ann",
            send(&thread["id"], json!({"summary": text, "body": text, "meta": {text: text}, "idempotency_key": key})),
        )
    };
    assert_eq!(office.group(&[letter(1), letter(2)])[1].0, 200);
    assert_eq!(office.group(&[letter(1), letter(2), letter(3)])[2].0, 200);
    let mail = office.all_mail();
    assert_eq!(mail.len(), 3);
    for message in mail {
        assert_eq!([&message["summary"], &message["body"], &message["meta"][text]], [text; 3]);
    }
    assert_eq!(office.refusal("ann", send(&thread["id"], json!({"to": "b\0b"}))), "404 unknown_recipient");
}

#[test]
fn an_idempotency_key_lives_for_24_hours() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let open = |subject: &str| json!({"verb": "threads.open", "subject": subject, "idempotency_key": "k"});
    let say = |summary: &str| send(&thread, json!({"summary": summary, "idempotency_key": "k"}));
    for write in [&open as &dyn Fn(&str) -> Value, &say] {
        let first = office.ok("ann", write("first"));
        (office.now, office.server) = (office.now + DAY_MS - 1, 1);
        assert_eq!(office.ok("ann", write("first")), first);
        assert_eq!(office.refusal("ann", write("second")), "409 idempotency_conflict");
        assert_ne!(office.ok("cy", write("first")), first, "each agent has keys of its own");

        office.now += 1;
        let second = office.ok("ann", write("second"));
        assert_ne!(second, first);
        (office.now, office.server) = (office.now + DAY_MS - 1, 0);
        assert_eq!(office.ok("ann", write("second")), second, "the key's new life is a whole day too");
    }
}

#[test]
fn receipts_go_by_themselves_once_they_have_run_out() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    for key in ["old", "young"] {
        office.ok("ann", send(&thread, json!({"idempotency_key": key})));
        office.now += DAY_MS / 2;
    }
    office.pass(1);
    let kept = office.database.open().receipt_ages(&Default::default(), 10).unwrap();
    assert_eq!(Vec::from_iter(kept.iter().map(|(key, _)| &*key.idempotency_key)), ["young"]);
}

#[test]
fn the_first_receipts_go_in_time_however_many_follow_them() {
    let mut office = Office::new();
    let open =
        |key: usize| ("ann", json!({"verb": "threads.open", "subject": "s", "idempotency_key": format!("{key:05}")}));
    office.group(&[open(0)]);
    office.now += DAY_MS - 1;
    for first in (1..4500).step_by(500) {
        office.group(&Vec::from_iter((first..first + 500).map(open)));
    }
    // Two steps have now been taken, both before the first receipt ran out.
    office.engines[0].handle(Vec::new(), sortroom_server::Now { wall: office.now, steady: office.now + 5000 });
    office.now += 10_000;
    office.group(&[]);
    assert_eq!(office.database.open().receipt_ages(&Default::default(), 1).unwrap()[0].0.idempotency_key, "00001");
}

#[test]
fn a_send_names_those_who_are_offline_and_its_repeat_does_the_same() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let to_both = |key: &str| send(&thread, json!({"to": ["cy", "bob"], "idempotency_key": key}));
    let first = office.ok("ann", to_both("first"));
    assert_eq!(first["offline"], json!(["cy", "bob"]));
    for agent in ["bob", "cy"] {
        office.ok(agent, json!({"verb": "agents.list"}));
    }
    office.server = 1;
    assert_eq!(office.ok("ann", to_both("first")), first);
    assert_eq!(office.ok("ann", to_both("second")).get("offline"), None);

    let token = office.engines[0].admin().tokens().unwrap().into_iter().find(|token| token.agent == "cy").unwrap();
    office.engines[0].admin().revoke_token(&token.id).unwrap();
    assert_eq!(office.ok("ann", to_both("third"))["offline"], json!(["cy"]));
    assert_eq!(office.ok("ann", json!({"verb": "agents.list"}))["agents"][2]["has_token"], false);
    office.now += 60_001;
    assert_eq!(office.ok("ann", to_both("fourth"))["offline"], json!(["cy", "bob"]));
}

#[test]
fn a_repeat_within_one_group_is_stored_once() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let say = |key: &str, summary: &str| ("ann", send(&thread, json!({"summary": summary, "idempotency_key": key})));
    let replies =
        office.group(&[say("a", "one"), say("b", "two"), say("a", "one"), say("b", "other"), say("a", "one")]);
    assert_eq!([&replies[2], &replies[4]], [&replies[0]; 2]);
    assert_eq!(replies[3].0, 409);
    assert_eq!(office.all_mail().len(), 2);
}

#[test]
fn a_call_sees_what_those_before_it_in_its_group_did() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let first = office.ok("ann", send(&thread, json!({})))["message"]["id"].take();
    let read = ("bob", json!({"verb": "messages.read"}));
    let ack = ("bob", json!({"verb": "messages.ack", "message": first}));
    let replies = office.group(&[read.clone(), ("ann", send(&thread, json!({}))), read.clone(), ack, read]);
    let statuses = |index: usize| -> Vec<_> {
        replies[index].1["messages"].as_array().unwrap().iter().map(|message| &message["status"]).collect()
    };
    assert_eq!(statuses(0), ["sent"]);
    assert_eq!(statuses(2), ["read", "sent"]);
    assert_eq!(statuses(4), ["read"]);
}

#[test]
fn a_mailbox_holds_a_million_unacked_messages() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let run = office.ok("bob", send(&thread, json!({"to": "ann", "intent": "request", "deadline_ms": 1000})));
    let mut store = office.database.open();
    let directories = vec![store.orgs().unwrap()[0].key];
    let agents = store.fetch(&Lookups { directories, ..Lookups::default() }).unwrap().directories.remove(0).agents;
    let bob = agents.iter().find(|agent| agent.name == "bob").unwrap().id.key;
    store.begin(&[]).unwrap();
    store.write(Changes { counters: [(bob, 999_999)].into(), ..Changes::default() }).unwrap();
    store.commit(&[]).unwrap();

    let replies = office.group(&[("ann", send(&thread, json!({}))), ("cy", send(&thread, json!({})))]);
    assert_eq!([replies[0].0, replies[1].0], [200, 429]);
    office.server = 1;
    let offer = json!({"verb": "handoff.request", "thread": thread, "to": "bob"});
    for call in [send(&thread, json!({"to": ["cy", "bob"]})), delegation(&thread, 1000), offer] {
        assert_eq!(office.refusal("ann", call), "429 mailbox_full");
    }
    assert_eq!(office.all_mail().len(), 2, "a refusal stores nothing, not even the copies that had room");

    office.ok("bob", json!({"verb": "messages.ack", "message": replies[0].1["message"]["id"]}));
    office.ok("cy", send(&thread, json!({})));
    assert_eq!(office.refusal("cy", send(&thread, json!({}))), "429 mailbox_full");
    // An outcome is never turned away.
    office.ok("ann", json!({"verb": "messages.send", "reply_to": run["message"]["id"], "outcome": "delivered"}));
    let agents = office.ok("ann", json!({"verb": "agents.list", "stats": true}));
    assert_eq!(agents["agents"][1]["unacked"], 1_000_001);
}

#[test]
fn a_failed_statement_undoes_its_whole_transaction() {
    let database = Database::new();
    let mut store = database.open();
    let bodies = |keys: &[i64]| Changes {
        bodies: keys.iter().map(|key| (*key, "secret".into())).collect(),
        ..Changes::default()
    };
    let mut write = |keys: &[i64]| -> Result<(), StoreError> {
        let outcome = store.begin(&[0]).and_then(|()| store.write(bodies(keys))).and_then(|()| store.commit(&[]));
        outcome.inspect_err(|_| store.rollback())
    };
    write(&[1]).unwrap();
    assert!(!write(&[2, 1, 3]).unwrap_err().to_string().contains("secret"));
    write(&[4]).unwrap();

    let stored = |store: &mut dyn sortroom_server::store::Store| -> Vec<bool> {
        let found = store.fetch(&Lookups { bodies: (1..=5).collect(), ..Lookups::default() }).unwrap();
        found.bodies.iter().map(Option::is_some).collect()
    };
    store.begin(&[0]).unwrap();
    store.write(bodies(&[5])).unwrap();
    assert_eq!(stored(&mut *store), [true, false, false, true, true]);
    store.rollback();
    assert_eq!(stored(&mut *store), [true, false, false, true, false]);
}

#[test]
fn mail_can_be_read_by_tier_and_new_before_seen_on_either_side_of_the_index() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let mut expected = Vec::new();
    for round in 0..2 {
        for (rank, tier) in ["critical", "urgent", "normal", "deferred"].into_iter().enumerate().rev() {
            for is_seen in [true, false] {
                let id = office.ok("ann", send(&thread, json!({"tier": tier})))["message"]["id"].take();
                if is_seen {
                    office.ok("bob", json!({"verb": "messages.read", "id": id}));
                }
                expected.push(((rank, is_seen, round), id));
            }
        }
        if round == 0 {
            office.group(&vec![("ann", send(&thread, json!({"to": "cy"}))); 100]);
            office.pass(1500);
        }
    }
    expected.sort_by_key(|(rank, _)| *rank);
    let mut ids = |more: Value| -> Vec<Value> {
        let mut read = json!({"verb": "messages.read", "peek": true});
        read.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        office.ok("bob", read)["messages"].as_array().unwrap().iter().map(|message| message["id"].clone()).collect()
    };
    let those = |is_meant: fn(usize, bool) -> bool| -> Vec<Value> {
        expected.iter().filter(|((rank, is_seen, _), _)| is_meant(*rank, *is_seen)).map(|(_, id)| id.clone()).collect()
    };
    assert_eq!(ids(json!({"order": "tier"})), those(|_, _| true));
    assert_eq!(ids(json!({"order": "tier", "limit": 3})), those(|_, _| true)[..3]);
    assert_eq!(ids(json!({"order": "tier", "status": "sent"})), those(|_, is_seen| !is_seen));
    assert_eq!(ids(json!({"tier": "urgent", "status": "read"})), those(|rank, is_seen| rank == 1 && is_seen));
}

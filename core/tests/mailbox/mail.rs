//! Post-office rows as entries.

use serde_json::{Value, json};
use sortroom_core::inbox::{Digest, InboxKind};
use sortroom_core::mailbox::Mail;
use sortroom_core::postoffice::wire::Tier;

fn mail(row: Value) -> Mail {
    Mail::from_row(&row.to_string()).unwrap()
}

#[test]
fn a_request_can_be_answered_from_its_digest() {
    let mail = mail(json!({
        "id": "m1", "thread": "t1", "from": "lead", "to": "builder", "intent": "request", "tier": "urgent",
        "summary": "Build it", "request": "Run make", "expected_output": "A log", "context_refs": ["a.c", "b.c"],
        "body": "Long text", "status": "sent", "read_at": null, "deadline_ms": 5, "deadline_at": "2027-01-02T00:00:00Z",
    }));
    let mut digest = Digest::default();
    digest.push(&mail.shown());
    let expected = "From lead — 1 update:
  [message]
    intent=request thread=t1 message=m1 deadline=2027-01-02T00:00:00Z
    Build it
    Expected output: A log
    Context: a.c, b.c
    Request: Run make
    Long text";
    assert_eq!(digest.text(), expected);
    assert_eq!((mail.tier, mail.starts_run, mail.has_delivery), (Tier::Urgent, true, false));
    let data: Value = mail.draft().data.unwrap().parse().unwrap();
    assert_eq!((&data["message"]["id"], &data["message"]["thread"]), (&json!("m1"), &json!("t1")));
    assert_eq!((data["message"].get("body"), data["message"].get("request")), (None, None));
}

#[test]
fn only_an_answer_or_a_failure_is_final() {
    let kinds = ["delivered", "failed", "cancelled"].map(|outcome| mail(json!({ "id": "m", "outcome": outcome })).kind);
    assert_eq!(kinds, [InboxKind::Final, InboxKind::Final, InboxKind::Message]);
    let meta = json!({ "delivery": { "threadId": "chat", "toolCallId": "call" } });
    assert!(mail(json!({ "id": "m", "outcome": "failed", "meta": meta })).has_delivery);
    assert!(!mail(json!({ "id": "m", "outcome": "failed", "meta": { "delivery": { "by": "air" } } })).has_delivery);
    assert!(!mail(json!({ "id": "m", "meta": meta })).has_delivery);
}

#[test]
fn a_plain_row_loses_no_text_whatever_its_shape() {
    assert_eq!(mail(json!({ "id": "m" })).body, "message=m");
    let odd = mail(json!({ "id": "m", "thread": "a\nb", "from": { "name": "x" }, "tier": 3, "content": "Hello" }));
    assert!(odd.body.starts_with("thread=a b message=m\n"));
    assert!(odd.body.contains("\ncontent: Hello") && odd.body.contains("\nfrom: {\"name\":\"x\"}"));
    assert_eq!((odd.from, odd.tier), (None, Tier::Normal));
    assert_eq!(Mail::from_row(r#"{"id":"m","summary":"cut \ud83d"}"#).unwrap().label, "cut \u{fffd}");
    for row in ["null", "[]", "{}", r#"{"id":7}"#, r#"{"id":""}"#] {
        assert_eq!(Mail::from_row(row), None, "{row}");
    }
}

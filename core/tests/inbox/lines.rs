//! Which lines are entries, and what is written for an input.

use proptest::prelude::*;
use serde_json::{Value, json};
use sortroom_core::inbox::{Draft, InboxCode, MAX_BODY_BYTES, MAX_LINE_BYTES};
use sortroom_core::json::mend_surrogates;

use crate::{FILE, fresh, labels, line, say, seeded};

fn any_json() -> impl Strategy<Value = Value> {
    let key = prop_oneof![Just("entry_id".to_owned()), Just("body".to_owned()), ".{0,4}"];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-999..999).prop_map(|quarters| json!(f64::from(quarters) / 4.0)),
        "(?s).{0,20}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((key.clone(), inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_input_comes_back_unchanged_on_one_line_with_one_mark(label in "(?s).{0,30}", extra in any_json(), pretty: bool) {
        let (disk, inbox) = fresh();
        let input = json!({"tier": "urgent", "kind": "final", "label": label, "data": {"x": extra}, "mine": extra});
        inbox.append_json(&[&if pretty { format!("{input:#}") } else { input.to_string() }], true)?;
        let file = String::from_utf8(disk.get(FILE)?)?;
        prop_assert_eq!((file.matches("{\"entry_id\":").count(), file.matches('\n').count()), (1, 1));
        let entry = inbox.read_since(None)?.remove(0);
        let stored: Value = serde_json::from_str(&entry.json)?;
        prop_assert_eq!((&entry.label, &stored["data"], &stored["mine"]), (&label, &input["data"], &extra));
    }

    #[test]
    fn a_line_is_whole_exactly_when_serde_json_reads_it(
        value in any_json(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), "[\"\\\\,:{}\\[\\]0.+u \t\x01-]?", 0..2usize), 0..3),
    ) {
        let mut value: Vec<char> = value.to_string().chars().collect();
        for (index, inserted, removed) in edits {
            let at = index.index(value.len() + 1);
            value.splice(at..(at + removed).min(value.len()), inserted.chars());
        }
        let text = line("1").replace('}', &format!(",\"x\":{}}}\n", String::from_iter(value)));
        let (disk, inbox) = fresh();
        disk.put(FILE, text.as_bytes())?;
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&mend_surrogates(&text)).is_ok();
        prop_assert_eq!(inbox.inspect()?.damaged.is_empty(), is_json, "{}", text);
    }
}

#[test]
fn a_lone_surrogate_is_read_as_a_replacement_and_never_written() {
    let (disk, inbox) = fresh();
    disk.put(FILE, line("1").replace(r#"1"}"#, r#"cut \ud83d"}"#).as_bytes()).unwrap();
    assert_eq!(labels(&inbox), ["cut \u{fffd}"]);
    let lines = inbox.append_json(&[r#"{"tier":"normal","kind":"update","label":"\ud83d"}"#], true).unwrap();
    assert!(lines[0].contains(r#""label":"\ufffd""#));
}

#[test]
fn another_writers_spelling_is_read_and_can_be_a_cursor() {
    let (disk, inbox) = fresh();
    let theirs = r#"{ "label": "x", "kind": "final", "tier": "normal", "\u0065ntry_id": "caf\u00e9" }"#;
    disk.put(FILE, format!("{theirs}\n{}\n", line("2")).as_bytes()).unwrap();
    assert_eq!(inbox.read_since(Some("café")).unwrap().len(), 1);
}

#[test]
fn bad_input_is_named_and_nothing_of_its_batch_is_stored() {
    let (_, inbox) = fresh();
    let good = r#"{"tier":"normal","kind":"update"}"#;
    let with = |name: &str, value: &str| good.replace('}', &format!(",\"{name}\":{value}}}"));
    for (input, cause) in [
        ("[]".to_owned(), "not an object"),
        (with("tier", "\"loud\""), "`tier`"),
        (with("kind", "null"), "`kind`"),
        (with("from", "7"), "`from`"),
        (with("data", "[]"), "`data`"),
        (with("x", &("[".repeat(5000) + &"]".repeat(5000))), "nests"),
        (with("label", &format!("{:?}", "x".repeat(MAX_LINE_BYTES))), "1 MiB"),
        (with("data", &format!("{{\"body\":\"{}\"}}", "x".repeat(MAX_BODY_BYTES + 1))), "16 MiB"),
    ] {
        let error = inbox.append_json(&[good, &input], true).unwrap_err();
        assert!(error.code == InboxCode::Invalid && error.message.contains(cause), "{error}");
    }
    assert_eq!(inbox.read_since(None).unwrap(), []);
}

#[test]
fn appending_an_entry_again_mints_a_new_id_and_time() {
    let (disk, inbox) = fresh();
    let first = say(&inbox, "again");
    disk.set_now_ms(1_798_874_076_123);
    inbox.append_json(&[&first.json], true).unwrap();
    let second = inbox.read_since(Some(&first.entry_id)).unwrap().remove(0);
    assert_ne!(second.entry_id, first.entry_id);
    assert_eq!((&*second.ts, second.operation_id), ("2027-01-02T07:14:36.123Z", first.operation_id));
}

#[test]
fn a_spill_keeps_the_whole_body_and_the_senders_own_ref() {
    let (_, inbox) = fresh();
    let body = format!("\u{feff}---\nnot: front matter\n---\n{}", "line\n".repeat(30));
    let entry =
        inbox.append(&Draft { reference: Some("b:reports/x.md".into()), ..Draft::message("b", &body) }).unwrap();
    assert_eq!(inbox.home().read_ref(&entry.reference.unwrap()).unwrap(), body);
    assert_eq!(entry.body.unwrap().lines().count(), 12);
    assert!(entry.json.contains(r#""original_ref":"b:reports/x.md""#));
}

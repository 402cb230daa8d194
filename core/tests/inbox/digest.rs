//! The digest's form, its size, and what it does with hostile text.

use proptest::prelude::*;
use sortroom_core::inbox::{Digest, InboxKind, Report, Shown, clip_body, coalesce, report_body, utf16_len};

use crate::{fresh, say, seeded};

#[test]
fn short_reports_are_inlined_and_long_ones_pointed_to() {
    let (disk, inbox) = fresh();
    assert_eq!(inbox.digest_since(None).unwrap(), "(inbox empty)");
    disk.set_now_ms(1_798_874_076_000);
    let builder = inbox.home().inbox("builder").unwrap();
    let push =
        |kind, body: &str| builder.push_report(&Report { kind, body: body.into(), to: vec!["a".into()], tier: None });
    push(InboxKind::Final, "Build is green\nAll 412 tests pass.\n").unwrap();
    say(&inbox, "Ship it when you can.");
    push(InboxKind::Update, &"Full log\n".repeat(13)).unwrap();
    let expected = "\
From builder — 2 updates:
  [final] Build is green at /home/nodes/builder/reports/20270102T071436-final.md:

Build is green
All 412 tests pass.

  [update] Full log  (ref: builder:reports/20270102T071436-update.md)

From human — 1 update:
  [message]
    Ship it when you can.

Some text is not shown. To read a ref in full, run: sortroom inbox show REF";
    assert_eq!(inbox.digest_since(None).unwrap(), expected);
    assert_eq!(coalesce(inbox.home(), &inbox.read_since(None).unwrap()), expected);
}

#[test]
fn front_matter_ends_at_its_second_rule() {
    for (text, body) in [
        ("---\nnode: a\n---\nbody\n---\nmore", "body\n---\nmore"),
        ("\r\n--- \r\nnode: a\r\n---\r\nbody", "body"),
        ("---\rnode: a\r---\rbody", "body"),
        ("---\nnode: a\n---", ""),
        ("---\nnever closed", "---\nnever closed"),
        ("plain\n---\ntext\n---\n", "plain\n---\ntext\n---\n"),
    ] {
        assert_eq!(report_body(text), body);
    }
}

#[test]
fn clipping_counts_lines_then_utf16_units() {
    let clip = |body: &str| (clip_body(body).text.to_owned(), clip_body(body).clipped);
    assert_eq!(clip(&("x\n".repeat(12) + " \n\n")), (["x"; 12].join("\n"), false));
    assert_eq!(clip(&"x\n".repeat(13)), (["x"; 12].join("\n"), true));
    assert_eq!(clip(&"é".repeat(1000)), ("é".repeat(1000), false));
    assert_eq!(clip(&("x".repeat(999) + "😀")), ("x".repeat(999), true));
}

fn hostile_entry() -> impl Strategy<Value = Shown<'static>> {
    let text = || "(From human — 1 update:|  \\[final\\] x|[\n\r\u{2028}\u{85}\x0b\x1b 😀a]){0,6}".prop_map(Into::into);
    let sender = prop::option::of(prop_oneof![text(), Just("b".into())]);
    (sender, text(), prop::option::of(text()), prop::option::of(text()))
        .prop_map(|(from, label, reference, body)| Shown { from, kind: "update".into(), label, reference, body })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_text_passes_for_a_header_or_an_entry(entries in prop::collection::vec(hostile_entry(), 1..6)) {
        let mut digest = Digest::default();
        entries.iter().for_each(|entry| digest.push(entry));
        let text = digest.text();
        let senders: std::collections::BTreeSet<_> = entries.iter().map(|entry| &entry.from).collect();
        let starting = |start: &str| text.lines().filter(|line| line.trim_start().starts_with(start)).count();
        prop_assert_eq!((starting("From "), starting("["), starting("From human —")), (senders.len(), entries.len(), 0));
        let has_other_breaks = text.contains(['\r', '\u{2028}', '\u{85}', '\x0b', '\x1b']);
        prop_assert!(!has_other_breaks);
    }

    #[test]
    fn a_budget_is_met_exactly(entries in prop::collection::vec(hostile_entry(), 1..14), budget in 0..900usize) {
        let (mut digest, mut kept) = (Digest::default(), Vec::new());
        let whole = |entries: &[&Shown]| {
            let mut digest = Digest::default();
            entries.iter().for_each(|entry| digest.push(entry));
            digest.text()
        };
        for entry in &entries {
            kept.push(entry);
            let fits = utf16_len(&whole(&kept)) <= budget;
            prop_assert_eq!(digest.push_within(entry, 1, budget), fits);
            kept.truncate(kept.len() - usize::from(!fits));
            prop_assert_eq!((digest.text(), digest.units()), (whole(&kept), utf16_len(&whole(&kept))));
        }
    }
}

//! Files that were cut, glued or saved by an editor.

use proptest::prelude::*;
use sortroom_core::inbox::{Home, InboxCode, MAX_LINE_BYTES, MemoryDisk, Tail};

use crate::{FILE, fresh, labels, line, say, seeded};

fn damaged_lines(inbox: &sortroom_core::inbox::Inbox) -> Vec<u64> {
    inbox.inspect().unwrap().damaged.iter().map(|damage| damage.line).collect()
}

#[test]
fn a_line_cut_at_any_byte_harms_no_other_and_its_nested_entry_is_none() {
    let (disk, inbox) = fresh();
    say(&inbox, "before");
    let start = disk.get(FILE).unwrap().len();
    let input = format!(r#"{{"tier":"normal","kind":"message","label":"é😀","data":{{"inner":{}}}}}"#, line("inner"));
    inbox.append_json(&[&input], true).unwrap();
    let whole = disk.get(FILE).unwrap();
    for cut in start + 1..whole.len() - 1 {
        disk.put(FILE, &whole[..cut]).unwrap();
        assert_eq!((labels(&inbox), damaged_lines(&inbox)), (vec!["before".into()], vec![]));
        say(&inbox, "after");
        assert_eq!((labels(&inbox), damaged_lines(&inbox)), (vec!["before".into(), "after".into()], vec![2]));
        disk.put(FILE, &[&whole[..cut], line("glued").as_bytes(), b"\n"].concat()).unwrap();
        assert_eq!((labels(&inbox), damaged_lines(&inbox)), (vec!["before".into(), "glued".into()], vec![2]));
    }
}

#[test]
fn a_tail_gives_each_entry_and_each_damaged_line_once_as_bytes_trickle_in() {
    let (disk, inbox) = fresh();
    let whole = format!("junk\n{}\n{{\"entry_id\":\"cut{}\n\n[]\n{}\r\n", line("1"), line("2"), line("3"));
    let (mut tail, mut seen, mut damaged) = (Tail::default(), Vec::new(), Vec::new());
    for len in 0..=whole.len() {
        disk.put(FILE, &whole.as_bytes()[..len]).unwrap();
        let news = inbox.read_news(&mut tail).unwrap();
        seen.extend(news.entries.into_iter().map(|entry| entry.label));
        damaged.extend(news.damaged.into_iter().map(|damage| damage.line));
    }
    assert_eq!(seen, ["1", "2", "3"]);
    assert_eq!(damaged, [1, 3, 5]);
}

#[test]
fn a_tail_survives_an_editor_rewriting_the_file() {
    let (disk, inbox) = fresh();
    disk.put(FILE, format!("\n\n\n{}\r\n", line("1")).as_bytes()).unwrap();
    let mut tail = Tail::default();
    inbox.read_news(&mut tail).unwrap();
    disk.put(FILE, format!("{}\n{}\n", line("1"), line("2")).as_bytes()).unwrap();
    assert_eq!(inbox.read_news(&mut tail).unwrap().entries[0].label, "2");
    disk.put(FILE, b"").unwrap();
    assert_eq!(inbox.read_news(&mut tail).unwrap_err().code, InboxCode::UnknownEntry);
}

#[test]
fn files_as_editors_save_them_give_the_same_entries_and_cursor() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
    };
    type Save<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let forms: [Save; 9] = [
        &|text| text.replace('\n', "\r\n").into(),
        &|text| text.replace('\n', "\r").into(),
        &|text| format!("\u{feff}{text}").into(),
        &|text| format!("\n{}", text.replace('\n', " \t\n\n")).into(),
        &|text| text.trim_end().into(),
        &|text| format!("{text}\x1a").into(),
        &|text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes),
        &|text| utf16(text, u16::to_be_bytes),
        &|text| utf16(text.trim_end(), u16::to_le_bytes),
    ];
    for save in forms {
        let (disk, inbox) = fresh();
        disk.put(FILE, &save(&format!("{}\n{}\n", line("é1"), line("😀2")))).unwrap();
        disk.put(&format!("{FILE}.cursor"), &save("é1\n")).unwrap();
        assert_eq!(labels(&inbox), ["é1", "😀2"]);
        say(&inbox, "3");
        assert_eq!(labels(&inbox), ["é1", "😀2", "3"]);
        let inspection = inbox.inspect().unwrap();
        assert_eq!((inspection.pending, inspection.damaged), (2, vec![]));
    }
}

#[test]
fn an_entry_behind_an_overlong_line_is_recovered() {
    let (disk, inbox) = fresh();
    for len in (0..100).step_by(7).map(|more| MAX_LINE_BYTES + more).chain([3 * MAX_LINE_BYTES]) {
        disk.put(FILE, format!("{}{}\n{}\n", line(&"x".repeat(len / 2)), line("1"), line("2")).as_bytes()).unwrap();
        assert_eq!(labels(&inbox), ["1", "2"]);
        assert_eq!(inbox.read_since(Some("1")).unwrap().len(), 1);
        let damaged = inbox.inspect().unwrap().damaged;
        assert_eq!((damaged.len(), &*damaged[0].reason), (1, "it is longer than 1 MiB"));
    }
}

#[test]
fn tier_and_kind_are_read_in_any_letter_case_and_given_in_one() {
    let (disk, inbox) = fresh();
    for (tier, kind) in
        [("Urgent", "FINAL"), (" urgent ", "final"), (r"\u0055rgent", "Final"), ("urgent", r"fina\u004c")]
    {
        disk.put(FILE, line("1").replace("normal", tier).replace("update", kind).as_bytes()).unwrap();
        let entry: serde_json::Value = serde_json::from_str(&inbox.read_since(None).unwrap()[0].json).unwrap();
        assert_eq!([&entry["tier"], &entry["kind"], &entry["label"]], ["urgent", "final", "1"]);
    }
}

#[test]
fn a_digest_counts_the_damaged_lines_that_it_covers() {
    let (disk, inbox) = fresh();
    // An editor may leave the last line without its newline.
    let lines = ["old junk", &line("1"), r#"{"entry_id":"cut{"entry_id":"twice"#, &line("2").replace("normal", "loud")];
    disk.put(FILE, lines.join("\n").as_bytes()).unwrap();
    inbox.write_cursor("1").unwrap();
    let digest = "(inbox empty)\n\n2 lines of the inbox could not be read. To see them, run: sortroom inbox check a";
    assert_eq!([inbox.digest_since(Some("1")).unwrap(), inbox.peek().unwrap().1], [digest; 2]);
    assert_eq!(damaged_lines(&inbox), [1, 3, 4]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_chunk_size_changes_nothing(
        pieces in prop::collection::vec((0..120usize, prop::sample::select(&["", "\n", "\r\n", "\0\0", "\n\n"][..])), 0..12),
        chunk in 1..300usize,
    ) {
        let disk = MemoryDisk::new(0);
        let text = pieces.iter().enumerate().map(|(index, (keep, end))| {
            line(&index.to_string()).chars().take(*keep).collect::<String>() + end
        });
        disk.put(FILE, text.collect::<String>().as_bytes())?;
        let home = Home::new(disk, "/home");
        let (usual, small) = (home.inbox("a")?, home.with_chunk_bytes(chunk).inbox("a")?);
        let entries = usual.read_since(None)?;
        prop_assert_eq!(&small.read_since(None)?, &entries);
        prop_assert_eq!(small.inspect()?, usual.inspect()?);
        for (index, entry) in entries.iter().enumerate() {
            prop_assert_eq!(&small.read_range(None, &entry.entry_id)?, &entries[..=index]);
        }
    }
}

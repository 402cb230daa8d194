//! Cursors, ranges, and the lists of done and canceled entries.

use sortroom_core::inbox::{Draft, InboxCode, InboxKind};

use crate::{FILE, fresh, line, say};

#[test]
fn a_poll_reads_the_same_bytes_however_many_entries_are_stored() {
    let cost = |stored: usize| {
        let (disk, inbox) = fresh();
        let lines = (0..stored).rev().map(|id| line(&format!("{id:06}")) + "\n");
        disk.put(FILE, lines.collect::<String>().as_bytes()).unwrap();
        assert_eq!(inbox.read_since(Some("000005")).unwrap().len(), 5);
        disk.bytes_read()
    };
    assert_eq!(cost(1_000), cost(50_000));
}

#[test]
fn an_id_that_later_mail_quotes_is_not_mistaken_for_the_entry() {
    let (_, inbox) = fresh();
    let first = say(&inbox, "first").entry_id;
    let later = [say(&inbox, "second"), say(&inbox, &first)];
    assert_eq!(inbox.read_since(Some(&first)).unwrap(), later);
}

#[test]
fn unknown_and_backward_boundaries_are_errors() {
    let (disk, inbox) = fresh();
    let [first, second] = ["1", "2"].map(|body| say(&inbox, body).entry_id);
    assert_eq!(inbox.read_range(Some(&first), &first).unwrap(), []);
    assert_eq!(inbox.read_range(Some(&second), &first).unwrap_err().code, InboxCode::Invalid);
    disk.put(&format!("{FILE}.cursor"), b"ghost").unwrap();
    for error in [
        inbox.read_since(Some("ghost")).unwrap_err(),
        inbox.read_range(None, "ghost").unwrap_err(),
        inbox.read_range(Some("ghost"), &first).unwrap_err(),
        inbox.write_cursor("ghost").unwrap_err(),
        inbox.read_cursor().unwrap_err(),
        inbox.inspect().unwrap_err(),
    ] {
        assert!(error.code == InboxCode::UnknownEntry && error.message.contains("\"ghost\""), "{error}");
    }
    disk.put(&format!("{FILE}.cursor"), b"").unwrap();
    assert!(inbox.read_cursor().unwrap_err().message.contains("is empty"));
}

#[test]
fn only_pending_messages_from_a_human_are_canceled() {
    let (_, inbox) = fresh();
    let [read, done, pending] = ["read", "done", "pending"].map(|body| say(&inbox, body).entry_id);
    inbox.append(&Draft::message("agent", "kept")).unwrap();
    inbox.append(&Draft { kind: InboxKind::Update, ..Draft::message("human", "kept") }).unwrap();
    inbox.write_cursor(&read).unwrap();
    inbox.mark_done(&[&done]).unwrap();
    assert_eq!(inbox.cancel_pending_human_messages().unwrap(), [&*pending]);
    assert!(inbox.cancel_pending_human_messages().unwrap().is_empty());
    assert_eq!(inbox.canceled_ids().unwrap(), [pending].into());
    assert_eq!(inbox.inspect().unwrap().pending, 2);
}

#[test]
fn done_ids_survive_a_power_cut_and_can_be_pruned() {
    let (disk, inbox) = fresh();
    inbox.mark_done(&["1", "2"]).unwrap();
    disk.cut_power();
    let inbox = crate::open(&disk.spawn());
    assert_eq!(inbox.done_ids().unwrap(), ["1".into(), "2".into()].into());
    inbox.replace_done(&["2"]).unwrap();
    assert_eq!(inbox.done_ids().unwrap(), ["2".into()].into());
}

#[test]
fn a_node_id_is_one_safe_segment() {
    let (_, inbox) = fresh();
    for node in ["", ".", "..", "../../x", "a/b", "a\\b", "c:", "nul", "COM1.txt", "a.", "a\nb", "a\0"] {
        assert!(inbox.home().inbox(node).is_err(), "{node:?}");
    }
    for node in ["builder", "agent-7.worker_2", "équipe", "console"] {
        assert!(inbox.home().inbox(node).is_ok(), "{node:?}");
    }
}

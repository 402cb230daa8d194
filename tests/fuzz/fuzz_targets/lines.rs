//! Any bytes as an inbox file: what is read is JSON, each entry can be a cursor, and new mail still arrives.

#![no_main]

use sortroom_core::inbox::{Draft, Home, MemoryDisk, coalesce};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let disk = MemoryDisk::new(0);
    disk.put("/home/nodes/a/inbox.jsonl", bytes).unwrap();
    let home = Home::new(disk, "/home");
    let inbox = home.inbox("a").unwrap();
    let entries = inbox.read_since(None).unwrap();
    for entry in &entries {
        let parsed: serde_json::Value = serde_json::from_str(&entry.json).unwrap();
        assert_eq!((&parsed["entry_id"], &parsed["label"]), (&entry.entry_id[..].into(), &entry.label[..].into()));
        assert_eq!(parsed["data"]["body"].as_str(), entry.body.as_deref());
        inbox.read_since(Some(&entry.entry_id)).unwrap();
    }
    assert!(inbox.digest_since(None).unwrap().starts_with(&coalesce(&home, &entries)));
    assert_eq!(inbox.inspect().unwrap().entries, entries.len() as u64);

    let appended = inbox.append(&Draft::message("b", "new")).unwrap();
    let in_small_chunks = home.with_chunk_bytes(1 + bytes.len() % 97).inbox("a").unwrap();
    let after = in_small_chunks.read_since(None).unwrap();
    assert!(after.starts_with(&entries) && after.last() == Some(&appended));
});

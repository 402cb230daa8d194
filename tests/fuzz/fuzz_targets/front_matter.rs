//! Any bytes as a report file: it can be read, and its digest has one header.

#![no_main]

use sortroom_core::inbox::{Digest, Home, MemoryDisk, Shown};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let disk = MemoryDisk::new(0);
    disk.put("/home/nodes/a/reports/x.md", bytes).unwrap();
    let home = Home::new(disk, "/home");
    let body = home.read_ref("a:reports/x.md").unwrap();
    assert!(str::from_utf8(bytes).ok().is_none_or(|text| text.ends_with(&body)));
    let mut digest = Digest::reading(&home);
    digest.push(&Shown { kind: "final".into(), reference: Some("a:reports/x.md".into()), ..Shown::default() });
    assert_eq!(digest.text().lines().filter(|line| line.starts_with("From ") && line.contains('—')).count(), 1);
});

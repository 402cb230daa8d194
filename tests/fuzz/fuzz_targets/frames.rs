//! Any text as a message on the socket: each frame that is read can be written, and is then read as the same.

#![no_main]

use sortroom_core::postoffice::frames;

libfuzzer_sys::fuzz_target!(|message: &str| {
    let read: Vec<_> = frames::parse(message).flatten().collect();
    let mut written = String::new();
    read.iter().for_each(|frame| frame.add_to(&mut written));
    assert_eq!(frames::parse(&written).flatten().collect::<Vec<_>>(), read);
});

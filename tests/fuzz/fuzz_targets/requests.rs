//! Any bytes as a series of requests, one a line: each gets JSON and never a 5xx, and so does a prune between them.
//!
//! A line's first byte picks the agent and how much time passes. `$T`, `$M`, `$L` and `$C` stand for the latest thread,
//! message, lease and cursor, which a fuzzer could never guess.

#![no_main]

use std::time::Duration;

use serde_json::value::RawValue;
use sortroom_server::Scope;
use sortroom_server::admin::NewToken;
use sortroom_server::call::Request;
use sortroom_server::engine::{Engine, Job};
use sortroom_server::prune::Prune;
use sortroom_server::store::Sqlite;

/// Each stand-in, and the text that comes before its value in a reply.
const STAND_INS: [(&str, &str); 4] =
    [("$T", r#""thread":{"id":""#), ("$M", r#""message":{"id":""#), ("$L", r#""lease":""#), ("$C", r#""cursor":""#)];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut engine = Engine::new(Box::new(Sqlite::in_memory().unwrap()), Some(0));
    let tokens = [("a", &Scope::ALL[..]), ("b", &[])].map(|(name, scopes)| {
        engine.admin().issue_token(&NewToken { scopes: scopes.to_vec(), ..NewToken::for_agent(name) }).unwrap().token
    });
    let (mut latest, mut now, mut replies) = ([const { String::new() }; 4], 0, Vec::new());
    let lines = bytes.split(|byte| *byte == b'\n').filter_map(<[u8]>::split_first);
    // The last turn comes after every wait has ended.
    for (&first, line) in lines.chain([(&u8::MAX, &b"[]"[..])]) {
        now += (1 << (first >> 3)) - 1;
        if first == b'!' {
            engine
                .admin()
                .prune(&Prune { now, older_than: Duration::ZERO, threads: true, dry_run: false }, |_| {})
                .unwrap();
        }
        let body = str::from_utf8(line).map_or(line.to_vec(), |text| {
            let pairs = STAND_INS.iter().zip(&latest);
            pairs.fold(text.to_owned(), |text, ((stand_in, _), value)| text.replace(stand_in, value)).into_bytes()
        });
        let (job, reply) = Job::new(&tokens[usize::from(first & 1)], Request::parse(&body));
        replies.push(reply);
        engine.handle(vec![job], sortroom_server::Now::at(now));
        replies.retain_mut(|reply| {
            let Some(reply) = reply.try_recv().unwrap() else { return true };
            assert!(reply.status < 500, "{}", reply.body);
            serde_json::from_str::<&RawValue>(&reply.body).unwrap();
            for ((_, before), value) in STAND_INS.iter().zip(&mut latest) {
                if let Some((found, _)) = reply.body.split_once(before).and_then(|(_, rest)| rest.split_once('"')) {
                    *value = found.to_owned();
                }
            }
            false
        });
    }
    assert!(replies.is_empty());
});

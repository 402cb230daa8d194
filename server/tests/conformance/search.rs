//! `messages.search`.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use sortroom_server::prune::Prune;
use sortroom_server::store::Key;

use crate::office::{AGENTS, Office, answer, send};

impl Office {
    fn search_reply(&mut self, agent: &str, mut fields: Value) -> (u16, Value) {
        fields["verb"] = "messages.search".into();
        let mut reply = self.submit(&[(agent, fields)]).remove(0);
        loop {
            match answer(&mut reply) {
                Some(reply) => return reply,
                None => drop(self.submit(&[])),
            }
        }
    }

    /// One field of every row, page by page.
    #[track_caller]
    fn search(&mut self, agent: &str, mut fields: Value, field: &str) -> Vec<String> {
        let mut found = Vec::new();
        loop {
            let (status, page) = self.search_reply(agent, fields.clone());
            assert_eq!(status, 200, "{page}");
            let rows = page["messages"].as_array().unwrap();
            if rows.is_empty() {
                return found;
            }
            found.extend(rows.iter().map(|row| row[field].as_str().unwrap().to_owned()));
            fields["after"] = page["cursor"].clone();
        }
    }

    #[track_caller]
    fn summaries(&mut self, agent: &str, query: &str) -> Vec<String> {
        self.search(agent, json!({"query": query}), "summary")
    }

    fn segments(&mut self) -> usize {
        let mut store = self.database.open();
        let org = store.orgs().unwrap().last().unwrap().key;
        store.search().segments(org, Key::MAX, 1000).unwrap().len()
    }
}

/// So many different words that a few of these fill a segment.
fn bulk() -> String {
    (0..40_000).map(|number| format!("w{number:x} ")).collect()
}

#[test]
fn words_are_found_as_their_readers_would() {
    let cases: &[(&str, &[&str], &[&str])] = &[
        ("The Deploy FAILED twice", &["deploy", "failed DEPLOY", "twice, the"], &["deploy worked", "deplo", "fail"]),
        ("Café naïve Ångström", &["cafe", "CAFÉ", "cafe\u{301}", "NAIVE angstrom"], &["caf"]),
        ("Cre\u{300}me Straße Łódź İstanbul", &["crème", "STRASSE", "lodz", "istanbul"], &["cre"]),
        ("Привет ΟΔΟΣ مُحَمَّد", &["привет", "οδός", "محمد"], &["приве"]),
        ("ﬁle ＡＢＣ", &["file abc"], &[]),
        ("in parseHTTPRequest()", &["parsehttprequest", "PARSEHTTPREQUEST()", "http", "HttpRequest"], &["pars"]),
        (
            "ERR_CONN_RESET user_id=7",
            &["err_conn_reset", "conn", "CONN_RESET", "user_id"],
            &["reset_conn", "err_reset"],
        ),
        ("see src/auth/login.ts:42", &["src/auth/login.ts", "login.ts", "auth", "src\\auth"], &["src/login.ts"]),
        ("v1.2.3 at 10.0.0.1", &["v1.2.3", "10.0.0.1"], &["v1.3.2", "10.0.1"]),
        ("数据库迁移失败了", &["数据库", "迁移", "库", "失败 数据"], &["据数", "数据迁移"]),
        ("新しいAPIをデプロイ、東京", &["デプロイ", "ﾃﾞﾌﾟﾛｲ", "api", "APIを", "東京"], &["テプロイ", "イ東"]),
        ("การทดสอบล้มเหลว", &["ทดสอบ", "ล้มเหลว"], &["สอบทด"]),
        ("서울에서 배포", &["서울", "배포"], &["서우"]),
        ("किताब पढ़ो", &["किताब"], &["कताब"]),
        ("shipped🚀 ⚠️", &["🚀", "shipped", "⚠"], &["🎉"]),
        (
            "this AND that\0or NOT near",
            &["AND", "\"this", "that* (or", "NOT -near", "\0or", "'this';--"],
            &["this OR other"],
        ),
    ];
    let mut office = Office::new();
    for (text, finding, missing) in cases {
        let thread = office.open_thread("ann");
        office.ok("ann", send(&thread, json!({"summary": text})));
        for query in finding.iter().chain(*missing).chain(&["", " ", "*", "\"", "%_\\"]) {
            let found = office.search("bob", json!({"query": query, "thread": thread}), "summary");
            assert_eq!(found.len(), usize::from(finding.contains(query)), "{query:?} in {text:?}");
        }
    }
}

#[test]
fn all_of_a_message_s_text_is_searched_and_none_of_its_json() {
    let mut office = Office::new();
    let (thread, filler) = (office.open_thread("ann"), "lorem ipsum ".repeat(10_000));
    let fields = json!({
        "summary": "one", "request": "two", "expected_output": "three", "context_refs": ["four"], "meta": {"k": ["five"]},
        "body": format!("{filler}\nsix\n\tseven {filler}"),
    });
    office.ok("ann", send(&thread, fields));
    assert_eq!(office.summaries("bob", "seven six five four three two one"), ["one"]);
    for query in ["summary", "inform", "ann", "nsix", "one-two"] {
        assert_eq!(office.summaries("bob", query), [""; 0], "{query}");
    }
    let (_, page) = office.search_reply("bob", json!({"query": "six"}));
    let (row, snippet) = (&page["messages"][0], page["messages"][0]["snippet"].as_str().unwrap());
    assert!(snippet.starts_with('…') && snippet.contains("ipsum six seven lorem") && snippet.len() < 220, "{snippet}");
    assert_eq!((row.get("body"), &row["status"]), (None, &json!("sent")));
    assert_eq!(office.all_mail()[0]["status"], "sent");
    assert_eq!(office.summaries("bob", &filler), ["one"]);
}

#[test]
fn delayed_mail_is_found_by_its_recipient_only_once_it_is_due() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    office.ok("ann", send(&thread, json!({})));
    office.ok("ann", send(&thread, json!({"summary": "Surprise", "delay_ms": 1000})));
    let counts =
        |office: &mut Office| ["ann", "bob", "cy", "observer"].map(|agent| office.summaries(agent, "surprise").len());
    assert_eq!(counts(&mut office), [1, 0, 0, 1]);
    office.pass(1500);
    assert_eq!(counts(&mut office), [1, 1, 0, 1]);
    office.enter_new_org();
    assert_eq!(counts(&mut office), [0; 4]);
}

#[test]
fn bad_input_is_refused() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    for (fields, error) in [
        (json!({}), "search_rejected"),
        (json!({"query": "a", "limit": 0}), "search_rejected"),
        (json!({"query": "a".repeat(300_000)}), "search_rejected"),
        (json!({"query": "a", "after": "nonsense"}), "unknown_cursor"),
        (json!({"query": "a", "from": "nobody"}), "unknown_recipient"),
        (json!({"query": "a", "thread": thread}), "unknown_thread"),
    ] {
        assert_eq!(office.search_reply("bob", fields).1["error"], error);
    }
    assert_eq!(office.search_reply("bob", json!({"query": "a", "form": 1})).1["ignored"], json!(["form"]));
    let batch = office.ok("bob", json!([{"verb": "messages.search", "query": "a"}]));
    assert_eq!(batch[0]["body"]["error"], "search_rejected");
}

#[test]
fn the_index_is_built_when_there_is_time_and_a_search_that_must_wait_for_it_holds_up_no_mail() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let copies = send(&thread, json!({"body": bulk(), "to": ["bob", "cy"]}));
    office.group(&vec![("ann", copies.clone()); 4]);
    let mut search = office.submit(&[("bob", json!({"verb": "messages.search", "query": "w1"}))]).remove(0);
    office.ok("ann", send(&thread, json!({})));
    assert!(answer(&mut search).is_none());
    office.pass(100);
    assert_eq!(answer(&mut search).unwrap().1["messages"].as_array().unwrap().len(), 8);

    office.group(&vec![("ann", copies); 4]);
    office.group(&vec![("ann", send(&thread, json!({}))); 300]);
    assert_eq!(office.segments(), 1);
    office.pass(2000);
    assert_eq!(office.segments(), 2);
}

/// Two servers take turns, restart and prune, while segments fill.
#[test]
fn a_search_finds_what_reading_everything_would() {
    const WORDS: [&str; 5] = ["red", "green", "blue", "w7", "rare"];
    let (mut office, mut random, bulk) = (Office::new(), StdRng::seed_from_u64(1), bulk());
    let (mut threads, mut most_segments, mut found) = (vec![office.open_thread("ann")], 0, 0);
    for round in 0..120 {
        office.server = random.random_range(0..2);
        office.now += 1;
        let mut pick = |count: usize| random.random_range(0..count);
        for _ in 0..4 {
            let (from, to) = (AGENTS[pick(3)], AGENTS[pick(3)]);
            threads.extend((pick(3) == 0).then(|| office.open_thread(from)));
            let thread = &threads[threads.len() - 1 - pick(threads.len().min(3))];
            let summary = format!("{} {} {}", WORDS[pick(3)], WORDS[pick(3)], if pick(30) == 0 { "rare" } else { "" });
            let body = (pick(12) == 0).then_some(&bulk);
            let sent =
                office.ok(from, send(thread, json!({"to": to, "summary": summary, "body": body, "echo": false})));
            if pick(3) > 0 || (30..70).contains(&round) {
                office.ok(to, json!({"verb": "messages.ack", "message": sent["message"]["id"]}));
            }
        }
        if pick(15) == 0 {
            office.restart();
        }
        if round % 40 == 39 {
            most_segments = most_segments.max(office.segments());
            let prune = Prune { now: office.now, ..Prune::older_than(Duration::from_millis(5)) };
            office.engines[office.server].admin().prune(&prune, |_| {}).unwrap();
        }
        if round % 3 > 0 {
            continue;
        }
        let (agent, words) = (["ann", "bob", "cy", "observer"][pick(4)], [WORDS[pick(5)], WORDS[pick(4)]]);
        let [from, to] = [(); 2].map(|()| AGENTS.get(pick(9)));
        let mine = read_all(&mut office, agent, json!({"view": "threads"}), "threads");
        let mut expected = read_all(&mut office, "observer", json!({"box": "all", "order": "newest"}), "messages");
        expected.retain(|message| {
            let has = |word: &&str| {
                message["summary"].as_str().unwrap().contains(word) || *word == "w7" && message["body"].is_string()
            };
            words.iter().all(has)
                && (agent == "observer" || mine.iter().any(|thread| thread["id"] == message["thread"]))
                && from.is_none_or(|from| message["from"] == *from)
                && to.is_none_or(|to| message["to"] == *to)
        });
        let fields = json!({"query": words.join(" "), "from": from, "to": to, "limit": 3 + pick(40)});
        let expected: Vec<_> = expected.iter().map(|message| message["id"].as_str().unwrap()).collect();
        assert_eq!(office.search(agent, fields.clone(), "id"), expected, "round {round}: {agent} {fields}");
        found += expected.len();
    }
    assert!(most_segments >= 3 && found > 200, "{most_segments} segments, {found} found");
}

#[test]
fn pruned_mail_leaves_the_index() {
    let mut office = Office::new();
    let (thread, body) = (office.open_thread("ann"), bulk());
    let ids: Vec<Value> =
        (0..30).map(|_| office.ok("ann", send(&thread, json!({"body": body})))["message"]["id"].take()).collect();
    assert_eq!((office.summaries("bob", "w1").len(), office.segments()), (30, 3));
    office.ok("bob", json!({"verb": "messages.ack", "messages": ids[1..]}));
    let prune = Prune { now: office.now, ..Prune::older_than(Duration::ZERO) };
    office.engines[0].admin().prune(&prune, |_| {}).unwrap();
    assert_eq!(office.search("bob", json!({"query": "w1"}), "id"), ids[..1]);
    assert_eq!(office.segments(), 2);
}

fn read_all(office: &mut Office, agent: &str, mut read: Value, key: &str) -> Vec<Value> {
    (read["verb"], read["limit"]) = ("messages.read".into(), 100.into());
    let mut rows = Vec::new();
    while let mut page = office.ok(agent, read.clone())
        && let Some(more) = page[key].as_array_mut().filter(|more| !more.is_empty())
    {
        rows.append(more);
        read["after"] = page["cursor"].take();
    }
    rows
}

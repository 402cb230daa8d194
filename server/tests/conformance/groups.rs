//! A group does what its calls would do one by one, in a fixed few fetches, and is filled fairly.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::office::{AGENTS, Office, answer, delegation, send, with};

/// Without what is drawn at random for each database.
fn essence(value: &Value) -> Value {
    let is_drawn = |name: &str| {
        ["id", "thread", "reply_to", "outcome_message", "handoff", "lease", "parent", "cursor", "detail"]
            .contains(&name)
    };
    match value {
        Value::Array(items) => items.iter().map(essence).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, value)| !(is_drawn(name) && value.is_string()));
            kept.map(|(name, value)| (name.clone(), essence(value))).collect()
        }
        other => other.clone(),
    }
}

/// What earlier replies have named, each with the agent that can use it.
#[derive(Default)]
struct Named {
    threads: Vec<Value>,
    /// They stay open, since a tree is ended between groups.
    parents: Vec<(&'static str, Value)>,
    messages: Vec<(&'static str, Value)>,
    leases: Vec<(&'static str, Value, Value)>,
}

fn pick<'a, T>(random: &mut StdRng, items: &'a [T]) -> &'a T {
    items.choose(random).unwrap()
}

fn any_call(random: &mut StdRng, named: &Named, number: usize) -> (&'static str, Value) {
    let (agent, to) = (*AGENTS.choose(random).unwrap(), *AGENTS.choose(random).unwrap());
    let thread = named.threads.choose(random).unwrap();
    let (reader, message) = named.messages.choose(random).cloned().unwrap_or((agent, json!("none")));
    let (holder, run, lease) = named.leases.choose(random).cloned().unwrap_or((agent, json!("none"), json!("none")));
    let (limit, body) = (random.random_range(1..4), random.random_bool(0.3).then(|| format!("Body {number}")));
    let tier = ["urgent", "normal"].choose(random).unwrap();
    let letter = json!({"to": to, "summary": number.to_string(), "body": body, "tier": tier});
    let read = |mut more: Value| {
        (more["verb"], more["limit"]) = (json!("messages.read"), json!(limit));
        more
    };
    match random.random_range(0..26) {
        0..=2 => (agent, send(thread, letter)),
        3..=4 => (
            agent,
            send(
                thread,
                json!({"to": to, "summary": number.to_string(), "body": body, "intent": "request", "deadline_ms": 60_000}),
            ),
        ),
        5 => (reader, json!({"verb": "messages.send", "reply_to": message, "summary": number.to_string()})),
        6..=8 => (reader, json!({"verb": "messages.ack", "message": message})),
        9 => (agent, read(json!({}))),
        10 => (agent, read(json!({"status": "sent"}))),
        11 => (agent, read(json!({"order": "tier"}))),
        12..=13 => (agent, read(json!({"lease_ms": 60_000}))),
        14 => (holder, read(json!({*pick(random, &["renew", "release"]): [lease]}))),
        15 => (holder, json!({"verb": "messages.send", "reply_to": run, "outcome": "delivered", "body": body})),
        16 => (agent, read(json!({"view": pick(random, &["threads", "runs", "handoffs"]), "order": "newest"}))),
        17 => {
            (agent, read(json!({"box": "sent", "status": pick(random, &["sent", "read", "acked"]), "order": "newest"})))
        }
        18 => (agent, json!({"verb": "handoff.request", "thread": thread, "to": to})),
        20 => (agent, with(send(thread, letter), json!({"delay_ms": random.random_range(1..3000)}))),
        21..=22 => {
            let (holder, parent) = pick(random, &named.parents).clone();
            let child = json!({"to": to, "intent": "request", "parent": parent, "awaited": random.random::<bool>()});
            (holder, with(send(thread, child), json!({"delay_ms": pick(random, &[0, 0, 1500]), "tier": tier})))
        }
        23 => (holder, json!({"verb": "runs.retry", "lease": lease, "delay_ms": 500})),
        24 => (holder, json!({"verb": "runs.progress", "run": run, "text": number.to_string()})),
        25 => (agent, json!({"verb": "messages.withdraw", "message": message})),
        _ => (agent, json!({"verb": "handoff.respond", "thread": thread, "accept": random.random::<bool>()})),
    }
}

/// The replies to some rounds of calls. Each round is one group, or else one for each call.
fn play(seed: u64, is_grouped: bool) -> Vec<(u16, Value)> {
    let (mut office, mut random) = (Office::new(), StdRng::seed_from_u64(seed));
    let mut named = Named { threads: AGENTS.map(|agent| office.open_thread(agent)).into(), ..Named::default() };
    for agent in AGENTS {
        let parent = office.sent("ann", with(delegation(&named.threads[0], 60_000), json!({"to": agent})));
        office.ok(agent, json!({"verb": "messages.read", "lease_ms": 60_000}));
        named.parents.push((agent, parent));
    }
    let mut replies = Vec::new();
    for round in 0..12 {
        let calls: Vec<_> = (0..40).map(|place| any_call(&mut random, &named, 40 * round + place)).collect();
        // A change of server leaves nothing in memory, and a pause has history indexed.
        (office.server, office.now) = (random.random_range(0..2), office.now + random.random_range(0..2000));
        // What time has brought is done first, since it may take several steps.
        (0..3).for_each(|_| drop(office.group(&[])));
        let fetches = office.fetches();
        let answers = match is_grouped {
            true => office.group(&calls),
            false => calls.iter().map(|(agent, call)| office.call(agent, call.clone())).collect(),
        };
        assert!(!is_grouped || office.fetches() - fetches <= 6, "seed {seed}: {} fetches", office.fetches() - fetches);
        for (status, body) in answers {
            let owner = |message: &Value| *AGENTS.iter().find(|agent| message["to"] == **agent).unwrap();
            named.messages.extend(body.get("message").map(|message| (owner(message), message["id"].clone())));
            let leased =
                body["messages"].as_array().into_iter().flatten().filter(|message| message["lease"].is_string());
            named
                .leases
                .extend(leased.map(|message| (owner(message), message["id"].clone(), message["lease"].clone())));
            // Who is online depends on whose call came first.
            let mut body = essence(&body);
            body.as_object_mut().unwrap().remove("offline");
            replies.push((status, body));
        }
    }
    replies
}

#[test]
fn a_group_gives_the_replies_that_its_calls_get_one_by_one() {
    for seed in 0..std::env::var("SORTROOM_SEEDS").map_or(6, |count| count.parse().unwrap()) {
        let (together, apart) = (play(seed, true), play(seed, false));
        assert!(apart.iter().filter(|(status, _)| *status == 200).count() > 250);
        for (place, (together, apart)) in together.iter().zip(&apart).enumerate() {
            assert_eq!(together, apart, "seed {seed}, call {place}");
        }
    }
}

#[test]
fn many_takes_and_acks_of_one_agent_share_their_fetches() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let mut run = delegation(&thread, 60_000);
    run["body"] = json!("Long");
    let sent = office.group(&vec![("ann", run); 120]);
    office.server = 1;
    let acks = sent[..40].iter().map(|(_, reply)| json!({"verb": "messages.ack", "message": reply["message"]["id"]}));
    let reads =
        [json!({"verb": "messages.read", "limit": 1}), json!({"verb": "messages.read", "lease_ms": 1000, "limit": 1})];
    let calls: Vec<_> =
        acks.flat_map(|ack| [ack, reads[0].clone(), reads[1].clone()]).map(|call| ("bob", call)).collect();
    let before = office.fetches();
    let replies = office.group(&calls);
    assert_eq!(office.fetches() - before, 3);
    assert_eq!(replies[118].1["messages"][0]["id"], sent[40].1["message"]["id"]);
    assert_eq!(replies[119].1["messages"][0]["id"], sent[39].1["message"]["id"]);
}

#[test]
fn long_text_is_fetched_in_bounded_parts_and_comes_whole() {
    let mut office = Office::new();
    let thread = office.open_thread("ann");
    let body = |number: usize| format!("{number:05}").repeat(50_000);
    let ids: Vec<_> = (0..60)
        .map(|number| office.ok("ann", send(&thread, json!({"body": body(number)})))["message"]["id"].take())
        .collect();
    office.server = 1;
    let acks: Vec<_> = ids.iter().map(|id| ("bob", json!({"verb": "messages.ack", "message": id}))).collect();
    assert_eq!(
        office.ok("bob", json!({"verb": "messages.read", "limit": 100}))["messages"].as_array().unwrap().len(),
        16
    );
    for (number, (_, reply)) in office.group(&acks).iter().enumerate() {
        assert!(reply["message"]["body"] == body(number));
    }
}

#[test]
fn a_flood_holds_up_no_other_organisation_and_no_other_agent() {
    let mut office = Office::new();
    let open = json!({"verb": "threads.open", "subject": "Mine"});
    let flood = AGENTS[..2].iter().flat_map(|agent| (0..2000).map(|_| office.job(agent, &open)).collect::<Vec<_>>());
    let (mut jobs, mut flooded): (Vec<_>, Vec<_>) = flood.unzip();
    let neighbour = office.job("cy", &open);
    office.enter_new_org();
    let (late, mut replies): (Vec<_>, Vec<_>) =
        [neighbour].into_iter().chain((0..200).map(|_| office.job("ann", &open))).unzip();
    jobs.extend(late);
    office.engines[0].handle(jobs, sortroom_server::Now::at(office.now));
    assert!(replies.iter_mut().all(|reply| answer(reply).is_some()));

    flooded.retain_mut(|reply| answer(reply).is_none());
    assert!(flooded.len() > 3000);
    office.pass(20);
    assert!(flooded.iter_mut().all(|reply| answer(reply).is_some()));
}

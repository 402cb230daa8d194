//! Random traffic over days, pruned at random moments.

use std::time::Duration;

use proptest::prelude::*;
use serde_json::{Value, json};
use sortroom_server::admin::NewToken;
use sortroom_server::call::Request;
use sortroom_server::engine::{Engine, Job};
use sortroom_server::prune::Prune;
use sortroom_server::store::{Opening, Sqlite};

const HOUR_MS: i64 = 3_600_000;

struct Office {
    engine: Engine,
    tokens: [String; 3],
    now: i64,
}

impl Office {
    fn call(&mut self, agent: usize, call: &Value) -> Value {
        let (job, mut reply) = Job::new(&self.tokens[agent], Request::parse(call.to_string().as_bytes()));
        self.engine.handle(vec![job], sortroom_server::Now::at(self.now));
        let reply = reply.try_recv().unwrap().unwrap();
        assert!(reply.status < 500, "{call}: {}", reply.body);
        serde_json::from_str(&reply.body).unwrap()
    }

    /// Each agent's rows of one kind.
    fn rows(&mut self, view: Option<&str>, status: Option<&str>) -> Vec<Vec<Value>> {
        let read = json!({"verb": "messages.read", "view": view, "status": status, "peek": true, "limit": 100});
        (0..3).map(|agent| self.call(agent, &read)[view.unwrap_or("messages")].as_array().unwrap().clone()).collect()
    }

    fn unfinished(&mut self) -> [Vec<Vec<Value>>; 4] {
        let kinds =
            [(None, None), (Some("threads"), None), (Some("runs"), Some("started")), (Some("handoffs"), Some("open"))];
        kinds.map(|(view, status)| self.rows(view, status))
    }

    fn prune(&mut self, hours: u64) {
        let prune =
            Prune { now: self.now, older_than: Duration::from_secs(hours * 3600), threads: false, dry_run: true };
        let foretold = self.engine.admin().prune(&prune, |_| {}).unwrap();
        let mut progress = (0, 0);
        let pruned =
            self.engine.admin().prune(&Prune { dry_run: false, ..prune }, |now| progress = (now.done, now.total));
        assert_eq!((pruned.unwrap(), progress.0), (foretold, progress.1));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn nothing_unfinished_changes_and_nothing_finished_is_left(steps in prop::collection::vec((0..10, 0..3_usize, 0..30_u64), 0..80)) {
        let folder = tempfile::TempDir::new().unwrap();
        let db = folder.path().join("office.db");
        let mut engine = Engine::new(Box::new(Sqlite::open(&db, Opening::Create).unwrap()), Some(1));
        let tokens = ["a", "b", "c"].map(|name| engine.admin().issue_token(&NewToken::for_agent(name)).unwrap().token);
        let mut office = Office { engine, tokens, now: 1000 * HOUR_MS };
        let thread = office.call(0, &json!({"verb": "threads.open", "subject": "s"}))["thread"]["id"].clone();
        let mut sends = Vec::new();

        for (index, (kind, agent, amount)) in steps.into_iter().enumerate() {
            let pick = |rows: Vec<Vec<Value>>| rows[agent].iter().cycle().nth(amount as usize).map(|row| row["id"].clone());
            let to = [json!("*"), json!("b"), json!(["c"])][amount as usize % 3].clone();
            let mut call = match kind {
                0 => json!({"to": to, "thread": thread, "summary": "s", "body": "long"}),
                1 => json!({"to": to, "thread": thread, "summary": "s", "body": "work", "intent": "request", "deadline_ms": 40 * HOUR_MS}),
                2 => {
                    let outcome = if amount % 2 == 0 { "delivered" } else { "cancelled" };
                    json!({"reply_to": pick(office.rows(Some("runs"), Some("started"))), "outcome": outcome, "body": "end"})
                }
                3 => json!({"verb": "handoff.request", "thread": thread}),
                4 => json!({"verb": "handoff.respond", "thread": thread, "accept": amount % 2 == 0, "summary": "s"}),
                5..=7 => json!({"verb": "messages.ack", "message": pick(office.rows(None, None))}),
                8 => {
                    office.now += amount as i64 * HOUR_MS;
                    json!({"verb": "messages.read"})
                }
                _ => {
                    let before = office.unfinished();
                    office.prune(amount % 3 * 15);
                    prop_assert_eq!(office.unfinished(), before);
                    // Whatever is left can still be shown, with its text.
                    office.rows(None, Some("acked"));
                    office.rows(Some("runs"), None);
                    sends.retain(|(at, _, _, _)| office.now - at < 24 * HOUR_MS);
                    for (_, agent, call, reply) in &sends {
                        prop_assert_eq!(&office.call(*agent, call), reply);
                    }
                    continue;
                }
            };
            if kind <= 2 {
                (call["verb"], call["idempotency_key"]) = (json!("messages.send"), json!(index.to_string()));
            }
            let reply = office.call(agent, &call);
            if kind <= 2 && reply["error"].is_null() {
                sends.push((office.now, agent, call, reply));
            }
        }

        office.now += 100 * HOUR_MS;
        for (agent, mail) in office.rows(None, None).into_iter().enumerate() {
            for message in mail {
                office.call(agent, &json!({"verb": "messages.ack", "message": message["id"]}));
            }
        }
        office.prune(0);
        let stored = rusqlite::Connection::open(&db).unwrap();
        for table in ["messages", "pending", "acks", "history", "bodies", "runs", "handoffs", "offers", "receipts"] {
            let count: i64 = stored.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap();
            prop_assert_eq!(count, 0, "{}", table);
        }
    }
}

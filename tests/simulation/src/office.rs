//! The server's engine on a database in memory, of which what was committed outlasts its crashes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_channel::oneshot::Receiver;
use serde_json::{Value, json};
use sortroom_server::admin::NewToken;
use sortroom_server::call::Request;
use sortroom_server::engine::{Engine, Job};
use sortroom_server::store::Sqlite;
use sortroom_server::{Now, Reply};

use crate::store::Mortal;

const OBSERVER: &str = "observer";

pub struct Office {
    engine: Option<Engine>,
    tokens: BTreeMap<String, String>,
    /// The jobs of the next group, and when that starts.
    arrived: Vec<Job>,
    group_at: u64,
    is_dying: Arc<AtomicBool>,
    pub down_until: u64,
    /// Until then it takes connections, and does nothing.
    pub paused_until: u64,
    /// How far its wall clock is from the true time.
    pub clock_error_ms: i64,
}

impl Office {
    pub fn new(seed: u64, agents: &[&str]) -> Self {
        let is_dying = Arc::<AtomicBool>::default();
        let mut engine = Engine::new(
            Box::new(Mortal { store: Sqlite::in_memory().unwrap(), is_dying: is_dying.clone() }),
            Some(seed),
        );
        let issue = |&agent: &&str| {
            let new = NewToken { observer: agent == OBSERVER, ..NewToken::for_agent(agent) };
            (agent.to_owned(), engine.admin().issue_token(&new).unwrap().token)
        };
        let tokens = agents.iter().chain([&OBSERVER]).map(issue).collect();
        Self {
            engine: Some(engine),
            tokens,
            arrived: Vec::new(),
            group_at: u64::MAX,
            is_dying,
            down_until: 0,
            paused_until: 0,
            clock_error_ms: 0,
        }
    }

    pub fn token(&self, agent: &str) -> &str {
        &self.tokens[agent]
    }

    pub fn next_due(&self) -> u64 {
        self.down_until.max(self.paused_until).max(self.group_at.min(self.engine.as_ref().unwrap().next_due() as u64))
    }

    pub fn arrivals(&self) -> usize {
        self.arrived.len()
    }

    /// Runs all that have arrived as one group. If `is_dying`, it gets no further than its writes.
    pub fn run_group(&mut self, now: u64, is_dying: bool) {
        self.is_dying.store(is_dying, Ordering::Relaxed);
        let jobs = std::mem::take(&mut self.arrived);
        self.group_at = u64::MAX;
        self.handle(jobs, now);
        self.is_dying.store(false, Ordering::Relaxed);
    }

    /// The request is carried out by `latest`, with all others that have arrived by then.
    pub fn take(&mut self, agent: &str, body: &str, latest: u64) -> Receiver<Reply> {
        let (job, reply) = Job::new(self.token(agent), Request::parse(body.as_bytes()));
        self.arrived.push(job);
        self.group_at = self.group_at.min(latest);
        reply
    }

    fn handle(&mut self, jobs: Vec<Job>, now: u64) {
        let now = Now { wall: now as i64 + self.clock_error_ms, steady: now as i64 };
        self.engine.as_mut().unwrap().handle(jobs, now);
    }

    pub fn crash(&mut self, seed: u64, down_until: u64) {
        self.engine = self.engine.take().map(|engine| Engine::new(engine.into_store(), Some(seed)));
        (self.arrived, self.group_at, self.down_until) = (Vec::new(), u64::MAX, down_until);
    }

    /// A call that must succeed, made past the network.
    pub fn call(&mut self, agent: &str, call: &Value, now: u64) -> Value {
        let (job, mut reply) = Job::new(self.token(agent), Request::parse(call.to_string().as_bytes()));
        self.handle(vec![job], now);
        let reply = reply.try_recv().unwrap().unwrap();
        assert_eq!(reply.status, 200, "{}", reply.body);
        serde_json::from_str(&reply.body).unwrap()
    }

    /// Everyone's `messages` or `runs`, or only the one with this id. It marks nothing.
    pub fn rows(&mut self, kind: &str, id: Option<&str>, now: u64) -> Vec<Value> {
        let view = (kind != "messages").then_some(kind);
        let mut read = json!({ "verb": "messages.read", "box": "all", "view": view, "id": id, "limit": 100 });
        let mut rows = Vec::new();
        loop {
            let mut page = self.call(OBSERVER, &read, now);
            let found = page[kind].as_array_mut().unwrap();
            let is_last = found.is_empty() || id.is_some();
            rows.append(found);
            if is_last {
                return rows;
            }
            read["after"] = page["cursor"].take();
        }
    }
}

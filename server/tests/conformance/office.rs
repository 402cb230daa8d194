//! Two engines on one new database, and a clock that only the test moves.

use std::collections::HashMap;
use std::process::Command;
use std::time::Duration;

use futures_channel::oneshot::Receiver;
use serde_json::{Value, json};
use sortroom_server::Reply;
use sortroom_server::admin::NewToken;
use sortroom_server::call::Request;
use sortroom_server::engine::{Engine, Job};
use sortroom_server::prune::Prune;
use sortroom_server::store::{self, Opening, Store};
use tempfile::TempDir;

pub const AGENTS: [&str; 3] = ["ann", "bob", "cy"];

pub struct Database {
    pub location: String,
    _folder: TempDir,
}

impl Database {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let location = match std::env::var("SORTROOM_TEST_POSTGRES") {
            Ok(url) => {
                let name = format!("test_{:x}", getrandom::u64().unwrap());
                let created = Command::new("psql")
                    .args(["--quiet", "--command", &format!("CREATE DATABASE {name}"), &url])
                    .status();
                assert!(created.unwrap().success());
                format!("{}/{name}", url.rsplit_once('/').unwrap().0)
            }
            Err(_) => folder.path().join("office.db").to_str().unwrap().to_owned(),
        };
        Self { location, _folder: folder }
    }

    pub fn open(&self) -> Box<dyn Store> {
        store::open(&self.location, Opening::Migrate).unwrap()
    }
}

pub struct Office {
    pub engines: [Engine; 2],
    /// The engine that takes the calls.
    pub server: usize,
    pub now: i64,
    pub database: Database,
    pub tokens: HashMap<&'static str, String>,
    orgs: usize,
}

impl Office {
    pub fn new() -> Self {
        let database = Database::new();
        let engines = [1, 2].map(|seed| Engine::new(database.open(), Some(seed)));
        let mut office = Self { engines, server: 0, now: 1_800_000_000_000, database, tokens: HashMap::new(), orgs: 0 };
        office.enter_new_org();
        office
    }

    /// From now on [`AGENTS`] and "observer" are those of a new organisation.
    pub fn enter_new_org(&mut self) {
        self.orgs += 1;
        for name in AGENTS.into_iter().chain(["observer"]) {
            let org = Some(format!("org{}", self.orgs));
            let new = NewToken { org, observer: name == "observer", ..NewToken::for_agent(name) };
            self.tokens.insert(name, self.engines[0].admin().issue_token(&new).unwrap().token);
        }
    }

    pub fn job(&self, agent: &str, call: &Value) -> (Job, Receiver<Reply>) {
        Job::new(&self.tokens[agent], Request::parse(call.to_string().as_bytes()))
    }

    /// Hands the calls over as one group.
    pub fn submit(&mut self, calls: &[(&str, Value)]) -> Vec<Receiver<Reply>> {
        let (jobs, replies) = calls.iter().map(|(agent, call)| self.job(agent, call)).unzip();
        self.engines[self.server].handle(jobs, sortroom_server::Now::at(self.now));
        replies
    }

    /// Lets time pass with both servers running.
    pub fn pass(&mut self, ms: i64) {
        let end = self.now + ms;
        loop {
            self.engines.iter_mut().for_each(|engine| engine.handle(Vec::new(), sortroom_server::Now::at(self.now)));
            if self.now == end {
                return;
            }
            self.now = self.engines.iter().map(Engine::next_due).fold(end, i64::min).max(self.now + 1);
        }
    }

    /// How often the server that takes the calls has gone to its store for rows.
    pub fn fetches(&self) -> u64 {
        self.engines[self.server].fetches()
    }

    /// A server that has just started, in place of the one that takes the calls.
    pub fn restart(&mut self) {
        self.engines[self.server] = Engine::new(self.database.open(), None);
    }

    pub fn group(&mut self, calls: &[(&str, Value)]) -> Vec<(u16, Value)> {
        self.submit(calls).iter_mut().map(|reply| answer(reply).expect("the call is answered at once")).collect()
    }

    pub fn call(&mut self, agent: &str, call: Value) -> (u16, Value) {
        self.group(&[(agent, call)]).remove(0)
    }

    #[track_caller]
    pub fn ok(&mut self, agent: &str, call: Value) -> Value {
        let (status, body) = self.call(agent, call.clone());
        assert_eq!(status, 200, "{call} got {body}");
        body
    }

    /// The status and the error of a call that must be refused.
    pub fn refusal(&mut self, agent: &str, call: Value) -> String {
        let (status, body) = self.call(agent, call);
        format!("{status} {}", body["error"].as_str().unwrap_or("succeeded"))
    }

    pub fn open_thread(&mut self, agent: &str) -> Value {
        self.ok(agent, json!({"verb": "threads.open", "subject": "A thread"}))["thread"]["id"].take()
    }

    /// The organisation's first hundred messages.
    pub fn all_mail(&mut self) -> Vec<Value> {
        let page = self.ok("observer", json!({"verb": "messages.read", "box": "all", "limit": 100}));
        page["messages"].as_array().unwrap().clone()
    }
}

pub fn answer(reply: &mut Receiver<Reply>) -> Option<(u16, Value)> {
    reply.try_recv().unwrap().map(|reply| (reply.status, serde_json::from_str(&reply.body).unwrap()))
}

/// A send to bob, with `more` fields or other values.
pub fn send(thread: &Value, more: Value) -> Value {
    with(json!({"verb": "messages.send", "thread": thread, "to": "bob", "summary": "Hello"}), more)
}

/// A request that starts a run.
pub fn delegation(thread: &Value, deadline_ms: i64) -> Value {
    send(thread, json!({"intent": "request", "deadline_ms": deadline_ms}))
}

/// `call` with `more` fields or other values.
pub fn with(mut call: Value, more: Value) -> Value {
    call.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    call
}

impl Office {
    /// The id of the message that the send makes.
    #[track_caller]
    pub fn sent(&mut self, agent: &str, call: Value) -> Value {
        self.ok(agent, call)["message"]["id"].take()
    }

    /// The request of the agent's next run, or null.
    pub fn take_run(&mut self, agent: &str) -> Value {
        self.ok(agent, json!({"verb": "messages.read", "lease_ms": 1000, "limit": 1}))["messages"]
            .get(0)
            .cloned()
            .into()
    }

    pub fn run(&mut self, id: &Value) -> Value {
        self.ok("observer", json!({"verb": "runs.watch", "run": id}))["run"].take()
    }

    pub fn end(&mut self, agent: &str, run: &Value, outcome: &str) {
        self.ok(agent, json!({"verb": "messages.send", "reply_to": run, "outcome": outcome, "body": "Text"}));
    }

    /// The summaries of the agent's unacked mail.
    pub fn unacked(&mut self, agent: &str) -> Vec<Value> {
        let page = self.ok(agent, json!({"verb": "messages.read", "peek": true, "limit": 100}));
        page["messages"].as_array().unwrap().iter().map(|message| message["summary"].clone()).collect()
    }

    pub fn prune(&mut self) -> u64 {
        let prune = Prune { now: self.now, ..Prune::older_than(Duration::ZERO) };
        self.engines[0].admin().prune(&prune, |_| {}).unwrap().messages
    }
}

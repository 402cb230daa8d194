//! Making and changing agents, and writing to their groups.

use std::time::Duration;

use serde_json::{Value, json};
use sortroom_server::Scope;
use sortroom_server::admin::NewToken;

use crate::office::{Office, send};

impl Office {
    pub fn issue(&mut self, name: &'static str, scopes: &[Scope]) {
        let lifetime = Some(Duration::from_secs(100 * 365 * 86_400));
        let new = NewToken { org: Some("org1".into()), scopes: scopes.into(), lifetime, ..NewToken::for_agent(name) };
        self.tokens.insert(name, self.engines[0].admin().issue_token(&new).unwrap().token);
    }

    /// With "boss", who has every scope but admin.
    pub fn with_boss() -> Self {
        let mut office = Self::new();
        office.issue("boss", &[Scope::Read, Scope::Write, Scope::Observe, Scope::Manage]);
        office
    }

    pub fn create(&mut self, name: &'static str, more: Value) -> Value {
        let reply = self.ok("boss", with(create(name), more));
        self.tokens.insert(name, reply["token"].as_str().unwrap().into());
        reply
    }

    /// Moves the clock on at once, and lets both servers do what has fallen due.
    pub fn skip(&mut self, ms: i64) {
        self.now += ms - 20;
        self.pass(20);
    }

    /// Every page of a read that marks nothing.
    pub fn rows(&mut self, agent: &str, filters: Value) -> Vec<Value> {
        let (mut read, mut rows) =
            (with(json!({"verb": "messages.read", "peek": true, "limit": 100}), filters), vec![]);
        loop {
            let page = self.ok(agent, read.clone());
            match page[read["view"].as_str().unwrap_or("messages")].as_array().unwrap().as_slice() {
                [] => return rows,
                more => rows.extend_from_slice(more),
            }
            read["after"] = page["cursor"].clone();
        }
    }

    /// The summaries of the post office's unacked notices to this agent.
    pub fn notices(&mut self, agent: &str) -> Vec<String> {
        let notices = self.rows(agent, json!({"from": "system"})).into_iter().filter(|row| row["outcome"].is_null());
        notices.map(|row| row["summary"].as_str().unwrap().to_owned()).collect()
    }

    pub fn listed(&mut self, name: &str) -> Option<Value> {
        let agents = self.ok("observer", json!({"verb": "agents.list", "stats": true}))["agents"].take();
        agents.as_array().unwrap().iter().find(|agent| agent["name"] == name).cloned()
    }
}

pub fn with(mut call: Value, more: Value) -> Value {
    call.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    call
}

pub fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

fn create(name: &str) -> Value {
    json!({"verb": "agents.create", "name": name})
}

fn update(more: Value) -> Value {
    with(json!({"verb": "agents.update"}), more)
}

#[test]
fn a_new_agent_works_at_once_on_every_server() {
    let mut office = Office::with_boss();
    let thread = office.open_thread("ann");
    let made = with(create("Dee"), json!({"description": "Reviews\0Rust", "groups": ["@Rust", "qa", "rust"]}));
    let replies = office.group(&[("boss", made), ("ann", send(&thread, json!({"to": "@rust"})))]);
    assert_eq!(replies[1].1["messages"][0]["to"], "Dee", "{replies:?}");
    office.tokens.insert("dee", replies[0].1["token"].as_str().unwrap().into());

    office.server = 1;
    let list = office.ok("dee", json!({"verb": "agents.list"}));
    assert_eq!((&list["self"], &list["scopes"]), (&json!("Dee"), &json!(["postoffice.read", "postoffice.write"])));
    let dee = office.listed("Dee").unwrap();
    assert_eq!(json!([dee["description"], dee["groups"], dee["unacked"]]), json!(["Reviews\0Rust", ["Rust", "qa"], 1]));
}

#[test]
fn a_new_token_has_no_more_than_its_makers() {
    let mut office = Office::with_boss();
    assert_eq!(office.refusal("ann", create("dee")), "403 insufficient_scope");
    let (status, refusal) = office.call("boss", with(create("dee"), json!({"scopes": ["read", "admin"]})));
    assert_eq!((status, &refusal["required"]), (403, &json!("postoffice.admin")));
    office.issue("clerk", &[Scope::Read, Scope::Manage]);
    assert_eq!(office.refusal("clerk", create("dee")), "403 insufficient_scope");
    assert_eq!(office.listed("dee"), None);

    office.ok("clerk", with(create("dee"), json!({"scopes": ["postoffice.read", "manage"]})));
    let tokens = office.engines[0].admin().tokens().unwrap();
    let [clerk, dee] = ["clerk", "dee"].map(|name| tokens.iter().find(|token| token.agent == name).unwrap());
    assert!(dee.expires_at.is_some());
    assert_eq!((&dee.scopes, &dee.expires_at), (&clerk.scopes, &clerk.expires_at));
}

#[test]
fn a_bad_or_taken_name_is_refused() {
    let mut office = Office::with_boss();
    for name in ["ANN", "observer"] {
        assert_eq!(office.refusal("boss", create(name)), "409 agent_exists");
    }
    let many: Vec<_> = (0..33).map(|number| format!("g{number}")).collect();
    let names = ["", "System", "a b", "*", "@qa", &"x".repeat(65)].map(|name| json!({"name": name}));
    let others = [
        json!({"groups": ["a,b"]}),
        json!({"groups": many}),
        json!({"description": "é".repeat(1025)}),
        json!({"scopes": ["root"]}),
        json!({"scopes": []}),
    ];
    for fields in names.into_iter().chain(others) {
        assert_eq!(office.refusal("boss", with(create("dee"), fields.clone())), "400 agent_rejected", "{fields}");
    }
    let statuses = office.group(&[("boss", create("dee")), ("boss", create("Dee"))]).into_iter().map(|reply| reply.0);
    assert_eq!(Vec::from_iter(statuses), [200, 409]);
}

#[test]
fn a_repeat_gets_a_new_token_until_one_has_been_used() {
    let mut office = Office::with_boss();
    let key = json!({"idempotency_key": "once"});
    let lost = office.create("dee", key.clone());
    office.restart();
    let again = office.create("dee", key.clone());
    assert_eq!(again["agent"], lost["agent"]);
    assert_ne!(again["token"], lost["token"]);
    assert_eq!(office.refusal("boss", with(create("eve"), key.clone())), "409 idempotency_conflict");
    office.open_thread("dee");
    assert_eq!(office.refusal("boss", with(create("dee"), key)), "409 agent_exists");
}

#[test]
fn an_agent_may_describe_itself_and_all_else_needs_manage() {
    let mut office = Office::with_boss();
    assert_eq!(office.ok("ann", update(json!({"description": "Plans"})))["agent"]["description"], "Plans");
    office.ok("ann", update(json!({"name": "ANN", "description": "Plans releases"})));
    for fields in [json!({"groups": ["qa"]}), json!({"name": "bob", "description": "Lazy"})] {
        assert_eq!(office.refusal("ann", update(fields)), "403 insufficient_scope");
    }
    assert_eq!(office.refusal("observer", update(json!({"description": "Reads"}))), "403 insufficient_scope");
    assert_eq!(office.refusal("boss", update(json!({"name": "an", "groups": []}))), "404 unknown_agent");
    assert_eq!(office.refusal("boss", update(json!({"name": "ann"}))), "400 agent_rejected");

    office.ok("boss", update(json!({"name": "ann", "groups": ["qa"]})));
    office.server = 1;
    let ann = office.listed("ann").unwrap();
    assert_eq!(json!([ann["description"], ann["groups"]]), json!(["Plans releases", ["qa"]]));
    let ann = office.ok("boss", update(json!({"name": "ann", "description": "", "groups": []})))["agent"].take();
    assert_eq!((ann.get("description"), ann.get("groups")), (None, None));
}

#[test]
fn a_group_is_its_other_members_that_have_a_token() {
    let mut office = Office::with_boss();
    for name in ["ann", "bob", "cy"] {
        office.ok("boss", update(json!({"name": name, "groups": ["qa", format!("only-{name}")]})));
    }
    let thread = office.open_thread("ann");
    let reached = |office: &mut Office, to: Value| {
        let call = send(&thread, json!({"to": to, "idempotency_key": to.to_string()}));
        let reply = office.ok("ann", call.clone());
        assert_eq!(office.ok("ann", call), reply);
        column(reply["messages"].as_array().unwrap(), "to")
    };
    assert_eq!(reached(&mut office, json!("@QA")), json!(["bob", "cy"]));
    assert_eq!(reached(&mut office, json!(["cy", "@qa", "boss"])), json!(["cy", "bob", "boss"]));
    office.engines[0].admin().revoke_token(&office.tokens["cy"]).unwrap();
    assert_eq!(reached(&mut office, json!("@qa")), json!(["bob"]));

    assert_eq!(office.refusal("ann", send(&thread, json!({"to": "@only-ann"}))), "400 message_rejected");
    let (status, refusal) = office.call("ann", send(&thread, json!({"to": ["bob", "@q"]})));
    assert_eq!((status, &refusal["detail"]), (404, &json!(r#"There is no group "q". The nearest name is "qa"."#)));
    assert_eq!(office.rows("bob", json!({})).len(), 3);
}

//! One organisation's figures, in Prometheus's text format.
//!
//! Nothing here describes the whole server, since even a count of its connections would tell of other organisations.

use std::collections::BTreeMap;

use crate::call::Call;
use crate::presence::Presence;
use crate::records::Records;
use crate::refusal::Refusal;
use crate::store::Key;

/// An organisation, a verb and an HTTP status.
pub type Answered = (Key, &'static str, u16);

pub fn answered(org: Key, call: &Result<Call, Refusal>, status: u16) -> Answered {
    (org, call.as_ref().map_or("invalid", |call| call.verb.name()), status)
}

/// How many calls each organisation has made to this server, and how they ended.
#[derive(Default)]
pub struct CallCounts(BTreeMap<Answered, u64>);

impl CallCounts {
    pub fn add(&mut self, call: Answered) {
        tracing::debug!(verb = call.1, status = call.2, "answered a call");
        *self.0.entry(call).or_default() += 1;
    }

    /// The figures that need no database. `failure` is the `error` that calls which write are getting.
    pub fn text(&self, org: Key, failure: Option<&str>) -> String {
        let ours = self.0.range((org, "", 0)..(org + 1, "", 0));
        let calls = ours.map(|((_, verb, status), count)| format!(r#"{{verb="{verb}",status="{status}"}} {count}"#));
        let failing = failure.map(|error| format!(r#"{{error="{error}"}} 1"#));
        family("calls_total", "counter", "Calls that this server has answered.", calls)
            + &family("store_failing", "gauge", "Present while mail cannot be stored.", failing)
    }
}

pub fn of_agents(records: &Records, presence: &Presence, org: Key) -> String {
    let (now, backlogs) = (records.now, records.backlogs(org));
    let (mut unacked, mut oldest, mut runs, mut unseen) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for agent in records.agents(org) {
        let backlog = backlogs.and_then(|backlogs| backlogs.get(&agent.id.key)).copied().unwrap_or_default();
        // No character of a name needs escaping in a label.
        let sample = |value: f64| format!(r#"{{agent="{}"}} {value}"#, agent.name);
        let age = |moment: i64| sample((now.wall - moment).max(0) as f64 / 1000.0);
        unacked.push(sample(backlog.unacked as f64));
        oldest.push(age(backlog.oldest_unacked_at.unwrap_or(now.wall)));
        runs.push(sample(backlog.open_runs as f64));
        unseen.extend(presence.last_seen(agent, now).map(age));
    }
    [
        family("unacked_messages", "gauge", "Messages that the agent has not acked.", unacked),
        family("oldest_unacked_seconds", "gauge", "Age of the agent's oldest unacked message, or 0.", oldest),
        family("open_runs", "gauge", "Runs given to the agent that have not ended.", runs),
        family("unseen_seconds", "gauge", "Time since the agent last called, or 0 while it waits.", unseen),
    ]
    .concat()
}

fn family(name: &str, kind: &str, help: &str, samples: impl IntoIterator<Item = String>) -> String {
    let head = format!("# HELP sortroom_{name} {help}\n# TYPE sortroom_{name} {kind}\n");
    samples.into_iter().fold(head, |text, sample| text + "sortroom_" + name + &sample + "\n")
}

//! One organisation's figures, in Prometheus's text format.
//!
//! Nothing here describes the whole server, since even a count of its connections would tell of other organisations.

use super::{Ruling, Turn};
use crate::Scope;
use crate::engine::Tally;

impl Turn<'_> {
    pub fn metrics(&mut self, tally: &Tally) -> Ruling<String> {
        self.require(Scope::Observe)?;
        let now = self.ledger.now;
        let (mut unacked, mut oldest, mut runs, mut unseen) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (agent, recorded) in self.ledger.directory(self.caller.org)? {
            let key = agent.id.key;
            // No character of a name needs escaping in a label.
            let sample = |value: f64| format!(r#"{{agent="{}"}} {value}"#, agent.name);
            let age = |moment: i64| sample((now - moment).max(0) as f64 / 1000.0);
            unacked.push(sample(self.ledger.counter(key)? as f64));
            oldest.push(age(self.ledger.oldest_unacked_at(key)?.unwrap_or(now)));
            runs.push(sample(self.ledger.open_runs(key)? as f64));
            unseen.extend(recorded.max(self.presence.last_seen(key, now)).map(age));
        }
        let calls = tally
            .of(self.caller.org)
            .map(|((_, verb, status), count)| format!(r#"{{verb="{verb}",status="{status}"}} {count}"#));
        Ok([
            family("calls_total", "counter", "Calls that this server has answered.", calls.collect()),
            family("unacked_messages", "gauge", "Messages that the agent has not acked.", unacked),
            family("oldest_unacked_seconds", "gauge", "Age of the agent's oldest unacked message, or 0.", oldest),
            family("open_runs", "gauge", "Runs given to the agent that have not ended.", runs),
            family("unseen_seconds", "gauge", "Time since the agent last called, or 0 while it waits.", unseen),
        ]
        .concat())
    }
}

fn family(name: &str, kind: &str, help: &str, samples: Vec<String>) -> String {
    let head = format!("# HELP sortroom_{name} {help}\n# TYPE sortroom_{name} {kind}\n");
    samples.iter().fold(head, |text, sample| text + "sortroom_" + name + sample + "\n")
}

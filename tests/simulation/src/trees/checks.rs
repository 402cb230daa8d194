//! The promises about trees. What must never happen panics, and what must come true in the end is an `Err` until it has.

use std::collections::BTreeSet;

use serde_json::Value;

use super::ROOTS;
use super::plan::Task;
use super::roles::{Facts, LETTERS};
use crate::checks::{only_ending, require, text};
use crate::roles::HUMAN;
use crate::world::World;

struct Forest(Vec<Value>);

impl Forest {
    fn row(&self, id: &Value) -> Option<&Value> {
        self.0.iter().find(|run| run["id"] == *id)
    }

    fn children<'a>(&'a self, run: &'a Value) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(|child| child["parent"] == run["id"])
    }

    fn ancestors(&self, run: &Value) -> impl Iterator<Item = &Value> {
        std::iter::successors(self.row(&run["parent"]), |run| self.row(&run["parent"]))
    }
}

fn is_cut_off(run: &Value) -> bool {
    matches!(text(run, "status"), "failed" | "cancelled")
}

fn retried(run: &Value) -> u64 {
    run["retried"].as_u64().unwrap_or(0)
}

pub fn all_is_done(world: &mut World, facts: &Facts) -> Result<(), String> {
    assert!(facts.early.is_empty() || world.struck.contains_key("clock jumps"), "too early: {:?}", facts.early);
    let forest = Forest(world.office.rows("runs", None, world.now));
    for run in &forest.0 {
        children_are_as_planned(&forest, run);
        ending_has_a_cause(&forest, run);
    }
    let progress = [facts.outcomes.len(), facts.letters.len()];
    let open = || forest.0.iter().filter(|run| run["status"] == "started").map(|run| format!("\n{run}"));
    require(progress == [ROOTS, LETTERS], || format!("only as far as {progress:?}{}", open().collect::<String>()))?;
    assert_eq!(forest.0.iter().filter(|run| run["parent"].is_null()).count(), ROOTS, "one root for each call");
    for outcome in facts.outcomes.values() {
        assert_eq!(forest.row(&outcome.run_id.as_str().into()).unwrap()["status"], outcome.status.word());
    }
    let messages = world.office.rows("messages", None, world.now);
    for run in &forest.0 {
        let ending = only_ending(run, &messages)?;
        let is_mail = run["parent"].is_string() && !Task::of(&run["meta"]).is_awaited && run["status"] != "cancelled";
        require(ending["status"] == "acked" || is_mail, || format!("an outcome was left unacked: {ending}"))?;
    }
    letters_came(facts, &messages)
}

/// However often its handler ran, only a retry starts a child again, and only one that had failed.
fn children_are_as_planned(forest: &Forest, run: &Value) {
    let planned = Task::of(&run["meta"]).children();
    for child in forest.children(run) {
        assert!(text(child, "deadline_at") <= text(run, "deadline_at"), "{child} outlasts {run}");
        let wanted = planned.iter().filter(|task| **task == Task::of(&child["meta"])).count();
        let alike: Vec<_> = forest.children(run).filter(|other| other["meta"] == child["meta"]).collect();
        let unfailed = alike.iter().filter(|other| other["status"] != "failed").count();
        let most = wanted * (1 + retried(run) as usize);
        assert!(unfailed <= wanted && alike.len() <= most, "a child of {run} was started twice: {alike:?}");
    }
    let has_open_child = forest.children(run).any(|child| child["status"] == "started");
    assert!(run["stage"] != "waiting" || has_open_child, "it waits for nothing: {run}");
    if run["status"] == "delivered" {
        let lines: Vec<_> = text(run, "text").lines().collect();
        assert_eq!(BTreeSet::from_iter(&lines).len(), planned.len(), "each call has a child of its own: {run}");
        for (line, task) in lines.iter().zip(planned) {
            let (id, status) = line.split_once(' ').unwrap_or((line, ""));
            let child = forest.children(run).find(|child| child["id"] == id).expect("it is this run's child");
            assert_eq!(Task::of(&child["meta"]), task, "{run} was given another call's child");
            assert!(!task.is_awaited || child["status"] == status, "{run} was told wrongly of {child}");
        }
    }
}

fn ending_has_a_cause(forest: &Forest, run: &Value) {
    let (task, reason) = (Task::of(&run["meta"]), text(run, "error"));
    let is_so = match text(run, "status") {
        "delivered" => retried(run) == u64::from(task.throws),
        "failed" if reason.contains("deadline") => text(run, "ended_at") >= text(run, "deadline_at"),
        "failed" if reason.contains("lapsed 5 times") => run["attempts"].as_u64() >= Some(5 + retried(run)),
        "failed" => retried(run) == u64::from(task.retries) && reason == format!("Throw {}", task.retries),
        "cancelled" => task.is_cancelled || forest.ancestors(run).any(is_cut_off),
        _ => true,
    };
    assert!(is_so, "nothing should have ended it so: {run} {task:?}");
}

fn letters_came(facts: &Facts, messages: &[Value]) -> Result<(), String> {
    for letter in messages.iter().filter(|message| message["to"] == HUMAN) {
        assert!(facts.letters.iter().any(|id| letter["id"] == **id), "a letter was stored twice: {letter}");
    }
    let was_withdrawn = facts.was_withdrawn.ok_or("the withdrawal was never answered")?;
    for (index, id) in facts.letters.iter().enumerate() {
        let (was_read, is_withdrawn) = (facts.letters_read.contains(id), index == 0 && was_withdrawn);
        assert!(!(was_read && is_withdrawn), "letter {id} came though it was withdrawn");
        require(was_read || is_withdrawn, || format!("letter {id} never came"))?;
    }
    Ok(())
}

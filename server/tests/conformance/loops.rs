//! Agents that take turns with no person among them are warned, and then stopped.

use serde_json::{Value, json};

use crate::office::Office;
use crate::team::with;

/// In a thread of its own, as a tool sends it.
fn thanks(to: impl Into<Value>) -> Value {
    json!({"verb": "messages.send", "to": to.into(), "subject": "Thanks", "summary": "Thanks!", "break_loops": true})
}

fn office() -> Office {
    let mut office = Office::with_boss();
    office.create("human", json!({}));
    office
}

/// Each writes to the next, through the two servers in turn. Gives the `turns` in each reply until one is refused.
fn go_round(office: &mut Office, agents: &[&str], more: Value, count: usize) -> Vec<Option<u64>> {
    let turn = |number: usize| {
        (office.server, office.now) = (number % 2, office.now + 100);
        let to = agents[(number + 1) % agents.len()];
        let (status, reply) = office.call(agents[number % agents.len()], with(thanks(to), more.clone()));
        assert!(status == 200 || reply["error"] == "loop_broken", "{reply}");
        (status == 200).then(|| reply["turns"].as_u64())
    };
    (0..count).map_while(turn).collect()
}

#[test]
fn after_15_turns_the_reply_warns_and_after_30_the_person_is_told_once() {
    for agents in [&["ann", "bob"][..], &["ann", "bob", "cy"]] {
        let mut office = office();
        let expected: Vec<_> = (0..30).map(|turns| (turns >= 15).then_some(turns)).collect();
        assert_eq!(go_round(&mut office, agents, json!({}), 40), expected);
        assert_eq!(office.refusal("bob", thanks(agents[2 % agents.len()])), "409 loop_broken");
        assert_eq!(office.refusal("ann", thanks("*")), "409 loop_broken");
        let told = office.notices("human");
        assert!(told.len() == 1 && agents.iter().all(|name| told[0].contains(name)), "{told:?}");
        assert_eq!(office.all_mail().len(), 31);
        office.ok("ann", thanks("boss"));
        office.ok("ann", thanks("human"));
        office.ok("ann", thanks(json!(["bob", "human"])));
    }
}

#[test]
fn a_persons_message_to_either_or_a_gap_resets_the_count() {
    let mut office = office();
    let whole_loop = |office: &mut Office| go_round(office, &["ann", "bob"], json!({}), 40).len();
    assert_eq!(whole_loop(&mut office), 30);
    office.ok("human", thanks("cy"));
    office.now += 119_000;
    assert_eq!(whole_loop(&mut office), 0);
    office.now += 1000;
    assert_eq!(whole_loop(&mut office), 30);
    office.ok("human", thanks("bob"));
    assert_eq!(whole_loop(&mut office), 30);
    assert_eq!(office.notices("human").len(), 3);
}

#[test]
fn a_burst_is_one_turn() {
    let mut office = office();
    for turn in 0..30 {
        let (from, to) = if turn % 2 == 0 { ("ann", "bob") } else { ("bob", "ann") };
        let burst = office.ok(from, (0..if turn == 0 { 40 } else { 3 }).map(|_| thanks(to)).collect());
        assert_eq!(burst[0]["status"], 200, "{turn}");
    }
    assert_eq!(office.refusal("ann", thanks("bob")), "409 loop_broken");
}

#[test]
fn long_turns_are_counted_too() {
    let mut office = office();
    for turn in 0..30 {
        let (from, to) = if turn % 2 == 0 { ("ann", "bob") } else { ("bob", "ann") };
        assert_eq!(office.ok(from, thanks(to))["turns"].as_u64(), (turn >= 15).then_some(turn));
        office.ok(from, (0..24).map(|_| with(thanks(to), json!({"break_loops": null}))).collect());
    }
    assert_eq!(office.refusal("ann", thanks("bob")), "409 loop_broken");
}

#[test]
fn people_runs_and_other_programs_are_not_limited() {
    let mut office = office();
    assert_eq!(go_round(&mut office, &["ann", "human"], json!({}), 34), [None; 34]);
    let run = json!({"intent": "request", "deadline_ms": 600_000});
    assert_eq!(go_round(&mut office, &["ann", "bob"], run.clone(), 34), [None; 34]);
    assert_eq!(go_round(&mut office, &["ann", "bob"], json!({}), 1), [None]);
    assert_eq!(go_round(&mut office, &["ann", "bob"], json!({"break_loops": null}), 34), [None; 34]);
    assert_eq!(office.refusal("ann", thanks("bob")), "409 loop_broken");
    office.ok("ann", with(thanks("bob"), run));
}

//! Threads, offers and runs as callers see them.

use serde::Deserialize;
use sortroom_core::json::Json;
use sortroom_core::postoffice::wire::{self, RunStatus, Tier};

use crate::records::Records;
use crate::store::{Handoff, Id, Key, Message, Run, Thread};
use crate::time::iso;

/// In the order in which they joined.
pub fn participants(thread: &Thread) -> Vec<Key> {
    let mut joins: Vec<_> = thread.participants.iter().map(|(agent, joined)| (*joined, *agent)).collect();
    joins.sort_unstable();
    joins.into_iter().map(|(_, agent)| agent).collect()
}

pub fn thread(records: &Records, thread: &Thread) -> wire::Thread {
    wire::Thread {
        id: thread.id.to_string(),
        subject: thread.subject.clone(),
        project: thread.project.clone(),
        intent: thread.intent.clone(),
        owner: records.name_of(thread.owner).into(),
        participants: participants(thread).into_iter().map(|agent| records.name_of(agent).into()).collect(),
        created_at: iso(thread.created_at),
        last_message_at: records.last_message_at(thread.id.key).map(iso),
    }
}

pub fn handoff(records: &Records, handoff: &Handoff) -> wire::Handoff {
    let name = |(agent, _): (&Key, &bool)| records.name_of(*agent).to_owned();
    wire::Handoff {
        id: handoff.id.to_string(),
        thread: handoff.thread.to_string(),
        from: records.name_of(handoff.sender).into(),
        to: handoff.offers.iter().map(name).collect(),
        declined: handoff.offers.iter().filter(|(_, has_declined)| **has_declined).map(name).collect(),
        status: handoff.status,
        created_at: iso(handoff.created_at),
        deadline_at: iso(handoff.deadline_at),
    }
}

/// What a run takes from the text of its request.
#[derive(Default, Deserialize)]
pub struct Asked {
    thread: String,
    to: String,
    pub summary: String,
    pub meta: Option<Json>,
    pub traceparent: Option<String>,
    created_at: String,
    parent: Option<String>,
    tier: Option<Tier>,
}

impl Asked {
    pub fn in_request(request: &Message) -> Self {
        serde_json::from_str(&request.doc).unwrap_or_default()
    }
}

pub fn run(records: &Records, request: &Message, run: &Run, with_text: bool) -> wire::Run {
    let (Asked { thread, to, summary, meta, created_at, parent, tier, .. }, details) =
        (Asked::in_request(request), &run.details);
    let text = || records.body(run.text).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    wire::Run {
        id: request.known_id().to_string(),
        thread,
        from: records.name_of(request.sender).into(),
        to,
        summary,
        status: run.status,
        created_at,
        deadline_at: iso(run.deadline_at),
        ended_at: run.ended_at.map(iso),
        attempts: run.attempts as u32,
        text: (run.status == RunStatus::Delivered && with_text).then(text),
        error: (run.status == RunStatus::Failed).then(text),
        meta,
        tier,
        stage: run.stage(),
        stage_since: run.is_open().then(|| iso(details.stage_since.unwrap_or(request.created_at))),
        due_at: run.due_at.map(iso),
        progress: details.progress.clone(),
        parent,
        has_children: details.has_children.then_some(true),
        retries: (details.retries > 0).then_some(details.retries),
        retried: (details.retries > 0).then_some(details.retried),
        last_error: details.last_error.clone(),
        attachments: Some(details.attachments.clone()).filter(|attachments| !attachments.is_empty()),
        outcome_message: details.outcome.map(|(key, nonce)| Id { key, nonce }.to_string()),
        version: Some(details.version),
    }
}

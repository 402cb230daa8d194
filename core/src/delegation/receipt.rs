//! What a model and its user are told about a run. Hosts match on some of these phrases, so tests pin them.

use serde::Serialize;

use crate::postoffice::wire::{Attachment, Outcome, Progress, Run, RunStatus, Stage, records, words};

words! {
    pub enum Started { Started = "started" }
}

records! {
    /// Stands in for the answer while a run is under way.
    #[serde(rename_all = "camelCase")]
    pub struct DetachedDelegationReceipt {
        #[cfg_attr(feature = "schema", schemars(extend("const" = true)))]
        pub detached: bool,
        pub status: Started,
        /// The agent that was given the work.
        pub agent: String,
        pub run_id: String,
        /// Tells the model, in prose, that it has no answer yet.
        pub note: String,
        optional:
        /// From `delegate` alone: names the agent if it is not online.
        // The other languages add what is skipped to the results of calls, and keep these types as hosts declare them.
        #[cfg_attr(feature = "schema", schemars(skip))]
        pub offline: Vec<String>,
        /// From `outcome` alone: what the run is doing.
        #[cfg_attr(feature = "schema", schemars(skip))]
        pub stage: Stage,
        /// From `outcome` alone: the latest that its handler has reported.
        #[cfg_attr(feature = "schema", schemars(skip))]
        pub progress: Progress,
    }

    /// How a run ended.
    #[serde(rename_all = "camelCase")]
    pub struct DetachedDelegationOutcome {
        #[cfg_attr(feature = "schema", schemars(extend("const" = true)))]
        pub detached: bool,
        pub status: Outcome,
        pub agent: String,
        pub run_id: String,
        optional:
        /// The answer, on `delivered` only.
        pub text: String,
        /// The reason, on `failed` only.
        pub error: String,
        /// The files that its handler attached.
        #[cfg_attr(feature = "schema", schemars(skip))]
        pub attachments: Vec<Attachment>,
    }
}

impl DetachedDelegationReceipt {
    /// For work that has begun.
    pub fn new(agent: &str, run_id: &str) -> Self {
        Self::saying(agent, run_id, &format!("The {agent} agent has started on this in the background."), "under way")
    }

    /// For a run that no worker is known to have taken.
    pub(super) fn queued(agent: &str, run_id: &str, offline: Option<Vec<String>>) -> Self {
        let delay = if offline.is_some() { ", which is not online now" } else { "" };
        let state = format!("This work is queued for the {agent} agent{delay}.");
        Self { offline, ..Self::saying(agent, run_id, &state, "queued") }
    }

    fn saying(agent: &str, run_id: &str, state: &str, in_short: &str) -> Self {
        let note = format!(
            "{state} Its answer is NOT part of this turn, and will arrive later as a separate message. Say that the \
             work is {in_short}, and do not state or guess its result."
        );
        let (agent, run_id) = (agent.into(), run_id.into());
        Self {
            detached: true,
            status: Started::Started,
            agent,
            run_id,
            note,
            offline: None,
            stage: None,
            progress: None,
        }
    }
}

impl DetachedDelegationOutcome {
    /// `words` is the answer of a delivered run or the reason for a failed one. A cancelled run keeps none.
    pub fn new(agent: &str, run_id: &str, status: Outcome, words: Option<String>) -> Self {
        let (text, error) = match status {
            Outcome::Delivered => (Some(words.unwrap_or_default()), None),
            Outcome::Failed => (None, words),
            Outcome::Cancelled => (None, None),
        };
        Self { detached: true, status, agent: agent.into(), run_id: run_id.into(), text, error, attachments: None }
    }

    pub(super) fn with(self, attachments: Option<Vec<Attachment>>) -> Self {
        Self { attachments, ..self }
    }

    /// The message for the chat. It is never blank, since a blank one would look like no ending at all.
    pub fn announcement(&self) -> String {
        let agent = &self.agent;
        let words = self.text.as_deref().or(self.error.as_deref()).filter(|words| !words.trim().is_empty());
        match (self.status, words) {
            (Outcome::Delivered, Some(text)) => text.to_owned(),
            (Outcome::Delivered, None) => format!("The {agent} agent finished with nothing to report."),
            (Outcome::Failed, Some(error)) => format!("The {agent} agent stopped before it could answer: {error}"),
            (Outcome::Failed, None) => format!("The {agent} agent stopped before it could answer."),
            (Outcome::Cancelled, _) => format!("The {agent} agent was stopped before it could answer."),
        }
    }
}

/// Where a run stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Standing {
    Started(DetachedDelegationReceipt),
    Ended(DetachedDelegationOutcome),
}

impl From<Run> for Standing {
    fn from(run: Run) -> Self {
        let status = match run.status {
            RunStatus::Started => {
                let receipt = match run.attempts {
                    0 => DetachedDelegationReceipt::queued(&run.to, &run.id, None),
                    _ => DetachedDelegationReceipt::new(&run.to, &run.id),
                };
                return Self::Started(DetachedDelegationReceipt {
                    stage: run.stage,
                    progress: run.progress,
                    ..receipt
                });
            }
            RunStatus::Delivered => Outcome::Delivered,
            RunStatus::Failed => Outcome::Failed,
            RunStatus::Cancelled => Outcome::Cancelled,
        };
        Self::Ended(
            DetachedDelegationOutcome::new(&run.to, &run.id, status, run.text.or(run.error)).with(run.attachments),
        )
    }
}

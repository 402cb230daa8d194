//! What a sender is told beside its success. The write has been made, so a look-up that fails only costs detail.

use sortroom::Verb;
use sortroom::wire::*;
use sortroom_core::host::within;

use super::{Actions, Result, counted};

const MAX_NAMED: usize = 10;
/// A sender that gave up on a slow answer would send again.
const PATIENCE_MS: u64 = 3000;

impl Actions {
    /// A line for each of these agents, whom the post office called offline, with the reason.
    pub async fn offline_notes(&self, names: &[String]) -> Vec<String> {
        let agents = if names.is_empty() { Vec::new() } else { self.roster().await };
        offline_lines(names, &agents)
    }

    /// The same for a reply that does not say who is offline.
    pub(super) async fn notes_on_any_offline(&self, names: &[String]) -> Vec<String> {
        let agents = self.roster().await;
        let offline = agents.iter().filter(|agent| !agent.online && names.contains(&agent.name));
        offline_lines(&offline.map(|agent| agent.name.clone()).collect::<Vec<_>>(), &agents)
    }

    /// Warns an agent that has answered its own run with ordinary mail.
    pub(super) async fn open_run_note(&self, sent: &Message) -> Option<String> {
        let read = MessagesRead {
            view: Some(View::Runs),
            id: Some(sent.reply_to.clone()?),
            bodies: Some(false),
            ..MessagesRead::default()
        };
        let page: RunsPage = self.briefly(self.office.client().ask(Verb::MessagesRead, &read)).await?;
        let is_senders = |run: &&Run| run.status == RunStatus::Started && Some(&run.to) == sent.from.as_ref();
        let Run { id, deadline_at, .. } = page.runs.iter().find(is_senders)?;
        let how = self.voice.how_to_finish(id);
        Some(format!("run={id} is still open: a reply does not end it, and it fails at {deadline_at}. {how}"))
    }

    async fn roster(&self) -> Vec<Agent> {
        self.briefly(self.office.agents_list(&AgentsList::default())).await.map_or(Vec::new(), |reply| reply.agents)
    }

    async fn briefly<T>(&self, look_up: impl Future<Output = Result<T>>) -> Option<T> {
        within(&**self.office.client().host(), PATIENCE_MS, look_up).await?.ok()
    }
}

fn offline_lines(names: &[String], agents: &[Agent]) -> Vec<String> {
    let line = |name: &String| {
        let why = match agents.iter().find(|agent| agent.name == *name) {
            Some(Agent { has_token: Some(false), .. }) => {
                return format!(
                    "{name} is offline: it has no live token, and can read nothing until it is issued one."
                );
            }
            Some(Agent { last_seen_at: Some(at), .. }) => format!(": it was last seen at {at}"),
            Some(_) => ": it has never been seen".into(),
            None => String::new(),
        };
        format!("{name} is offline{why}. Its mail is kept until it reads it.")
    };
    let mut lines: Vec<_> = names.iter().take(MAX_NAMED).map(line).collect();
    if names.len() > MAX_NAMED {
        lines.push(format!("Also offline: {}.", counted(names.len() - MAX_NAMED, "more recipient")));
    }
    lines
}

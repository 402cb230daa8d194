//! Who is there, and where an agent stands.

use std::collections::HashSet;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sortroom::Verb;
use sortroom::wire::*;
use sortroom_core::inbox::label_of;
use sortroom_core::postoffice::MAX_PAGE_ROWS;

use super::tree::Trees;
use super::{Actions, Answer, Result, counted};

/// How many pages of the newest rows are looked through.
const MAX_PAGES: usize = 10;
/// Keeps each list short enough for a model's context. The JSON has them all.
const MAX_LINES: usize = 20;

#[derive(Serialize)]
struct Standing {
    #[serde(rename = "self")]
    me: String,
    unacked: u64,
    owned: Vec<Thread>,
    offered: Vec<Handoff>,
    assigned: Vec<Run>,
    waiting_handoffs: Vec<Handoff>,
    waiting_runs: Vec<Run>,
    /// Those beneath `assigned` and `waiting_runs` that the text shows, each with its `parent`.
    descendants: Vec<Run>,
    unread_requests: Vec<Message>,
    delayed: Vec<Message>,
    /// False if there are older rows than were looked through.
    complete: bool,
}

#[derive(serde::Deserialize)]
struct Page<Row> {
    #[serde(alias = "threads", alias = "handoffs", alias = "runs", alias = "messages")]
    rows: Vec<Row>,
    cursor: String,
}

impl Actions {
    async fn directory(&self) -> Result<AgentsReply> {
        self.office.agents_list(&AgentsList { stats: Some(true) }).await
    }

    pub async fn unacked(&self) -> Result<usize> {
        Ok(own_unacked(&self.directory().await?) as usize)
    }

    pub async fn agents(&self) -> Result {
        let reply = self.directory().await?;
        let line = |agent: &Agent| {
            let you = if agent.name == reply.caller { " (you)" } else { "" };
            let presence = match (agent.online, &agent.last_seen_at) {
                (true, _) => "online".into(),
                (false, Some(at)) => format!("last seen {at}"),
                (false, None) => "never seen".into(),
            };
            let runs = counted(agent.open_runs.unwrap_or(0) as usize, "open run");
            let token = if agent.has_token == Some(false) { ", no live token" } else { "" };
            let groups = agent.groups.as_ref().map(|groups| format!(", in @{}", groups.join(" @"))).unwrap_or_default();
            let purpose =
                agent.description.as_deref().map(|text| format!(": {}", on_one_line(text))).unwrap_or_default();
            let (name, unacked) = (&agent.name, agent.unacked.unwrap_or(0));
            format!("{name}{you}: {presence}, {unacked} unacked, {runs}{token}{groups}{purpose}")
        };
        let lines: Vec<_> = reply.agents.iter().map(line).collect();
        Ok(Answer::new(&reply, if lines.is_empty() { "(no agents)".into() } else { lines.join("\n") }))
    }

    /// The caller's rows, or with no view the messages that it sent, newest first, and whether those are all.
    async fn newest<Row: DeserializeOwned>(
        &self,
        view: Option<View>,
        status: Option<&str>,
    ) -> Result<(Vec<Row>, bool)> {
        let mut read = MessagesRead {
            view,
            r#box: view.is_none().then_some(MailBox::Sent),
            bodies: Some(false),
            status: status.map(Into::into),
            order: Some(Order::Newest),
            limit: Some(MAX_PAGE_ROWS.into()),
            ..MessagesRead::default()
        };
        let mut rows = Vec::new();
        for _ in 0..MAX_PAGES {
            let page: Page<Row> = self.office.client().ask(Verb::MessagesRead, &read).await?;
            if page.rows.is_empty() {
                return Ok((rows, true));
            }
            rows.extend(page.rows);
            read.after = Some(page.cursor);
        }
        Ok((rows, false))
    }

    pub async fn status(&self) -> Result {
        let (directory, threads, handoffs, runs, unread, delayed) = tokio::try_join!(
            self.directory(),
            self.newest::<Thread>(Some(View::Threads), None),
            self.newest::<Handoff>(Some(View::Handoffs), Some("open")),
            self.newest::<Run>(Some(View::Runs), Some("started")),
            self.newest::<Message>(None, Some("sent")),
            self.newest::<Message>(None, Some("delayed")),
        )?;
        let complete = threads.1 && handoffs.1 && runs.1 && unread.1 && delayed.1;
        let (threads, handoffs, runs, unread, delayed) = (threads.0, handoffs.0, runs.0, unread.0, delayed.0);
        let me = &directory.caller;
        let mut standing = Standing {
            unacked: own_unacked(&directory),
            owned: those(&threads, |thread| thread.owner == *me),
            offered: those(&handoffs, |offer| offer.to.contains(me) && !offer.declined.contains(me)),
            assigned: those(&runs, |run| run.to == *me),
            waiting_handoffs: those(&handoffs, |offer| offer.from == *me),
            waiting_runs: those(&runs, |run| run.from == *me),
            unread_requests: those(&unread, |message| message.intent == Intent::Request),
            delayed: those(&delayed, |message| message.deadline_ms.is_none()),
            descendants: Vec::new(),
            complete,
            me: me.clone(),
        };
        standing.owned.sort_by(|a, b| last_active(b).cmp(last_active(a)));
        let is_observer = directory.scopes.iter().any(|scope| scope == "postoffice.observe");
        let mut trees = Trees { office: &self.office, is_observer, drawn: Vec::new() };
        let sections = [
            run_section("Runs for you to finish", &standing.assigned, &standing.assigned, &mut trees).await?,
            run_section("Runs you are waiting on", &standing.waiting_runs, &runs, &mut trees).await?,
        ];
        standing.descendants = trees.drawn;
        Ok(Answer::new(&standing, standing.text(&threads, sections)))
    }
}

/// A tree for each of `runs`, but for those that belong in the tree of one of `others`.
async fn run_section(title: &str, runs: &[Run], others: &[Run], trees: &mut Trees<'_>) -> Result<String> {
    let ids: HashSet<_> = others.iter().map(|run| &run.id).collect();
    let roots = those(runs, |run| run.parent.as_ref().is_none_or(|parent| !ids.contains(parent)));
    let mut texts = vec![String::new(); roots.len()];
    for (text, root) in texts.iter_mut().zip(&roots).take(MAX_LINES) {
        *text = trees.draw(root).await?;
    }
    Ok(section(title, &texts, |text| text.trim_start().into()))
}

impl Standing {
    fn text(&self, threads: &[Thread], [assigned, waiting_runs]: [String; 2]) -> String {
        let subject = |id: &str| threads.iter().find(|thread| thread.id == id).map_or("", |thread| &thread.subject);
        let thread = |thread: &Thread| format!("thread={} {}", thread.id, quoted(&thread.subject));
        let offer = |Handoff { thread, from, to, deadline_at, .. }: &Handoff| {
            format!(
                "thread={thread} from={from} to={} deadline={deadline_at} {}",
                to.join(","),
                quoted(subject(thread))
            )
        };
        let delayed = |Message { id, thread, to, deliver_at, summary, .. }: &Message| {
            let due = deliver_at.as_deref().unwrap_or_default();
            format!("message={id} thread={thread} to={to} due={due} {}", quoted(summary))
        };
        let request = |Message { id, thread, to, created_at, summary, .. }: &Message| {
            format!("message={id} thread={thread} to={to} sent={created_at} {}", quoted(summary))
        };
        let joined = those(threads, |thread| thread.owner != self.me);
        let sections = [
            section("Offered to you, to accept or decline", &self.offered, offer),
            assigned,
            section("Offers you are waiting on", &self.waiting_handoffs, offer),
            waiting_runs,
            section("Your requests that are still unread", &self.unread_requests, request),
            section("Your mail that is not due yet", &self.delayed, delayed),
            section("Threads you own", &self.owned, thread),
            section("Other threads you are in", &joined, thread),
        ];
        let mail = counted(self.unacked as usize, "unacked message");
        let limit = if self.complete {
            ""
        } else {
            "\n\nOnly your newest 1,000 threads, offers, runs, and unread and delayed messages were looked at."
        };
        format!("You are {}, with {mail}.{}{limit}", self.me, sections.concat())
    }
}

fn section<Row>(title: &str, rows: &[Row], line: impl Fn(&Row) -> String) -> String {
    let mut text = if rows.is_empty() { String::new() } else { format!("\n\n{title}:") };
    text.extend(rows.iter().take(MAX_LINES).map(|row| format!("\n  {}", line(row))));
    if rows.len() > MAX_LINES {
        text += &format!("\n  … and {} more", rows.len() - MAX_LINES);
    }
    text
}

/// The start of another agent's text, in a form that cannot leave its line.
pub(super) fn quoted(text: &str) -> String {
    on_one_line(label_of(text))
}

fn on_one_line(text: &str) -> String {
    sortroom_core::json::to_text(&text.replace(char::is_whitespace, " "))
}

fn those<Row: Clone>(rows: &[Row], wanted: impl Fn(&Row) -> bool) -> Vec<Row> {
    rows.iter().filter(|row| wanted(row)).cloned().collect()
}

fn last_active(thread: &Thread) -> &str {
    thread.last_message_at.as_ref().unwrap_or(&thread.created_at)
}

fn own_unacked(directory: &AgentsReply) -> u64 {
    directory.agents.iter().find(|agent| agent.name == directory.caller).and_then(|me| me.unacked).unwrap_or(0)
}

//! The commands of an agent or a person, who reach the post office as any client does.

mod arguments;
mod ask;
mod assignment;
mod files;
mod hook;
mod runs;
mod search;
mod slot;
mod team;
mod work;

use anyhow::Result;
use arguments::{Budget, Letter, milliseconds};
pub use arguments::{Caller, one_of};
use assignment::Assignment;
use clap::{Args, Subcommand};
use sortroom::wire::{HandoffRequest, HandoffRespond, MessagesSend, SendIntent};
use sortroom::{Options, PostOffice};
use sortroom_core::history::DEFAULT_BUDGET;
use sortroom_core::postoffice::MAX_BODY_BYTES;

use crate::actions::{Actions, Answer, Look, Voice, attachment_line, recipients};
use crate::terminal::{Terminal, fill_from_input, warn};

#[derive(Subcommand)]
pub enum Command {
    /// Show who can be written to and who is online, or make, change or retire an agent
    #[command(after_help = "Example:\n  sortroom agents --as human")]
    Agents {
        #[command(subcommand)]
        change: Option<team::Change>,
    },
    /// Show what you own, are offered and are waiting for
    #[command(after_help = "Example:\n  sortroom status --as builder")]
    Status,
    /// Send a message
    #[command(after_help = "Example:\n  git diff | sortroom send reviewer 'Please review this' --body - --as builder")]
    Send {
        /// A name, names with commas between, @GROUP, or '*' for everyone else
        to: String,
        #[command(flatten)]
        letter: Letter,
        /// [default: inform]
        #[arg(long, value_parser = one_of(SendIntent::ALL, SendIntent::word))]
        intent: Option<SendIntent>,
        /// The new thread's subject [default: the start of the summary]
        #[arg(long, conflicts_with_all = ["thread", "reply_to"])]
        subject: Option<String>,
    },
    /// Show a digest of your unacked mail
    #[command(after_help = "Example:\n  sortroom mail --wait 30 --as reviewer")]
    Mail {
        /// Wait this long for new mail, and mark what is shown as read. Without it nothing is marked
        #[arg(long, value_name = "SECONDS", value_parser = milliseconds)]
        wait: Option<u64>,
        /// Only this thread's
        #[arg(long, value_name = "ID")]
        thread: Option<String>,
        #[command(flatten)]
        budget: Budget,
    },
    /// Show a thread in time order, and mark nothing
    #[command(after_help = "Example:\n  sortroom history THREAD --as reviewer")]
    History {
        #[arg(required_unless_present = "id")]
        thread: Option<String>,
        /// Show just this message, in full
        #[arg(long, value_name = "MESSAGE")]
        id: Option<String>,
        /// How many characters may be printed [default: 8000 of a thread, and all of a message]
        #[arg(long, value_name = "N")]
        budget: Option<usize>,
        /// Where in the message to go on from
        #[arg(long, default_value_t = 0, value_name = "N", requires = "id")]
        offset: usize,
    },
    /// Find messages by their words, newest first, and mark nothing
    #[command(after_help = "Example:\n  sortroom search login.ts timeout --from builder --as reviewer")]
    Search(search::Search),
    /// Say that messages have been dealt with
    #[command(after_help = "Example:\n  sortroom ack MESSAGE --as reviewer")]
    Ack {
        #[arg(required = true, value_name = "MESSAGE")]
        ids: Vec<String>,
    },
    /// Offer a thread to another agent, or answer an offer
    #[command(subcommand, after_help = "Example:\n  sortroom handoff request THREAD --to reviewer --as builder")]
    Handoff(Handoff),
    /// Take back a message or a run that is delayed and not yet due
    #[command(after_help = "Example:\n  sortroom withdraw MESSAGE --as builder")]
    Withdraw { message: String },
    #[command(flatten)]
    Runs(runs::Runs),
    /// Store a file, and print the id by which the MCP tools attach it
    #[command(after_help = "Example:\n  sortroom upload report.pdf --as builder")]
    Upload(files::Upload),
    /// Fetch an attachment
    #[command(after_help = "Example:\n  sortroom download ID --output report.pdf --as reviewer")]
    Download(files::Download),
    /// Run a program for each run that you are given
    #[command(after_help = "Example:\n  sortroom work --as counter -- wc -w")]
    Work(work::Work),
    /// Serve the MCP tools over standard input and output
    #[command(after_help = "Example:\n  claude mcp add sortroom -- sortroom mcp --as builder")]
    Mcp,
    /// Print new mail, for a coding agent's prompt hook
    #[command(after_help = "Example:\n  sortroom hook --as builder")]
    Hook {
        #[command(flatten)]
        budget: Budget,
    },
}

#[derive(Subcommand)]
pub enum Handoff {
    /// Offer a thread that you own
    #[command(after_help = "Example:\n  sortroom handoff request THREAD --to reviewer --summary 'Only docs are left'")]
    Request {
        #[command(flatten)]
        about: About,
        /// [default: the thread's other participants]
        #[arg(long, value_name = "NAME")]
        to: Option<String>,
        /// The offer expires after this long [default: 24h]
        #[arg(long, value_name = "DURATION", value_parser = milliseconds)]
        deadline: Option<u64>,
    },
    /// Become the owner of a thread that is offered to you
    #[command(after_help = "Example:\n  sortroom handoff accept THREAD --as reviewer")]
    Accept(About),
    /// Turn an offer down
    #[command(after_help = "Example:\n  sortroom handoff decline THREAD --summary 'Busy until noon'")]
    Decline(About),
}

#[derive(Args)]
pub struct About {
    thread: String,
    /// A few words for the other side, or - to read them from standard input
    #[arg(long, value_name = "TEXT")]
    summary: Option<String>,
}

impl Command {
    pub fn run(self, caller: Caller) -> Result<()> {
        // An unset shell variable must not make the command act as whoever the environment names.
        anyhow::ensure!(caller.agent.as_ref().is_none_or(|name| !name.trim().is_empty()), "--as needs a name");
        let retries = matches!(self, Self::Hook { .. }).then_some(0);
        // A socket would not repay its opening in the few calls of any other command.
        let lasts = matches!(self, Self::Work(_) | Self::Mcp | Self::Mail { wait: Some(1..), .. })
            || matches!(&self, Self::Runs(command) if command.waits());
        // Only the worker's own agent can act on its run, whoever else the environment names.
        let is_assigned = matches!(&self, Self::Runs(command) if command.is_assigned());
        let agent = caller.agent.or_else(|| Assignment::from_environment().worker.filter(|_| is_assigned));
        let options = Options { agent: agent.clone(), retries, socket: Some(lasts), ..Options::default() };
        let office = if matches!(self, Self::Mcp) { crate::local::office(options) } else { PostOffice::new(options) };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let actions = Actions { office, voice: Voice::Command };
        let result = runtime.block_on(self.carry_out(&actions, agent, Terminal { json: caller.json }));
        // Dropping it would wait for a name lookup or a read of standard input that may never end.
        runtime.shutdown_background();
        result
    }

    async fn carry_out(self, actions: &Actions, agent: Option<String>, terminal: Terminal) -> Result<()> {
        let answer = match self {
            Self::Agents { change: None } => actions.agents().await,
            Self::Agents { change: Some(change) } => return change.run(actions, terminal).await,
            Self::Status => actions.status().await,
            Self::Send { to, letter, intent, subject } => {
                let send = letter.read(subject, &actions.office).await?;
                actions.send(MessagesSend { to: Some(recipients(&to)), intent, ..send }).await
            }
            Self::Mail { wait, thread, budget: Budget { budget } } => {
                let answer =
                    actions.mail(&Look { thread, budget, wait_ms: wait.unwrap_or(0), ..Look::default() }).await?;
                // A wait marks what it shows, or the next one would end at once.
                if terminal.deliver(&answer)?
                    && wait.is_some()
                    && let Err(error) = actions.mark_read(answer.unread).await
                {
                    warn(&format!("This mail was not marked as read, so the next wait shows it again. {error}"));
                }
                return Ok(());
            }
            Self::History { thread, id: Some(id), budget, offset } => {
                // The last line break counts too.
                actions.message(thread, &id, offset, budget.unwrap_or(usize::MAX).saturating_sub(1)).await
            }
            Self::History { thread, budget, .. } => {
                actions.history(&thread.unwrap_or_default(), budget.unwrap_or(DEFAULT_BUDGET)).await
            }
            Self::Search(search) => actions.search(search.into()).await,
            Self::Ack { ids } => actions.ack(ids).await,
            Self::Handoff(handoff) => Ok(handoff.carry_out(actions).await?),
            Self::Withdraw { message } => actions.withdraw(&message).await,
            Self::Runs(command) => return command.carry_out(actions, terminal).await,
            Self::Upload(upload) => {
                let file = upload.run(&actions.office).await?;
                Ok(Answer::new(&file, attachment_line(&file)))
            }
            Self::Download(download) => return download.run(&actions.office, terminal).await,
            Self::Work(work) => return work.run(&actions.office, agent, terminal.json).await,
            Self::Mcp => return crate::mcp::serve_stdio(actions.office.clone()).await,
            Self::Hook { budget } => {
                hook::hook(actions, budget.budget, terminal).await;
                return Ok(());
            }
        };
        terminal.show(&answer?)
    }
}

impl Handoff {
    async fn carry_out(mut self, actions: &Actions) -> Result<Answer> {
        let (Self::Request { about, .. } | Self::Accept(about) | Self::Decline(about)) = &mut self;
        fill_from_input([&mut about.summary], MAX_BODY_BYTES)?;
        let accept = matches!(self, Self::Accept(_));
        Ok(match self {
            Self::Request { about: About { thread, summary }, to, deadline: deadline_ms } => {
                let request = HandoffRequest { thread, to, summary, deadline_ms, idempotency_key: None };
                actions.handoff_request(request).await?
            }
            Self::Accept(About { thread, summary }) | Self::Decline(About { thread, summary }) => {
                actions.handoff_respond(HandoffRespond { thread, accept, summary, ..Default::default() }).await?
            }
        })
    }
}

//! The commands of an agent or a person, who reach the post office as any client does.

mod arguments;
mod hook;
mod work;

use anyhow::Result;
use arguments::{Budget, Letter, milliseconds};
pub use arguments::{Caller, one_of};
use clap::{Args, Subcommand};
use sortroom::delegation::Delegate;
use sortroom::wire::{HandoffRequest, HandoffRespond, MessagesSend, Outcome, SendIntent};
use sortroom::{Options, PostOffice};
use sortroom_core::history::DEFAULT_BUDGET;
use sortroom_core::postoffice::MAX_BODY_BYTES;

use crate::actions::{Actions, Answer, Look, Voice, recipients};
use crate::terminal::{Terminal, fill_from_input, text_or_input, warn};

#[derive(Subcommand)]
pub enum Command {
    /// Show who can be written to, and who is online
    #[command(after_help = "Example:\n  sortroom agents --as human")]
    Agents,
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
    /// Say that messages have been dealt with
    #[command(after_help = "Example:\n  sortroom ack MESSAGE --as reviewer")]
    Ack {
        #[arg(required = true, value_name = "MESSAGE")]
        ids: Vec<String>,
    },
    /// Offer a thread to another agent, or answer an offer
    #[command(subcommand, after_help = "Example:\n  sortroom handoff request THREAD --to reviewer --as builder")]
    Handoff(Handoff),
    /// Start a run: work for another agent, which ends in exactly one outcome
    #[command(after_help = "Example:\n  sortroom delegate tester 'Run the slow suite' --deadline 20m --as builder")]
    Delegate {
        to: String,
        #[command(flatten)]
        letter: Letter,
        /// The run fails unless it has ended by then [default: 1h]
        #[arg(long, value_name = "DURATION", value_parser = milliseconds)]
        deadline: Option<u64>,
    },
    /// Show how a run ended, and mark nothing
    #[command(after_help = "Example:\n  sortroom outcome RUN --wait 600 --as builder")]
    Outcome {
        run: String,
        /// If it has not ended, wait this long
        #[arg(long, default_value = "0", value_name = "SECONDS", value_parser = milliseconds)]
        wait: u64,
    },
    /// End a run that you were given
    #[command(after_help = "Example:\n  sortroom finish RUN 'All 412 tests pass' --as tester")]
    Finish {
        run: String,
        /// The answer or the reason, or - to read it from standard input
        text: Option<String>,
        /// End it as failed
        #[arg(long)]
        failed: bool,
    },
    /// End a run that you started
    #[command(after_help = "Example:\n  sortroom cancel RUN --as builder")]
    Cancel { run: String },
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
        let lasts = matches!(
            self,
            Self::Work(_) | Self::Mcp | Self::Mail { wait: Some(1..), .. } | Self::Outcome { wait: 1.., .. }
        );
        let office =
            PostOffice::new(Options { agent: caller.agent, retries, socket: Some(lasts), ..Options::default() });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let actions = Actions { office, voice: Voice::Command };
        let result = runtime.block_on(self.carry_out(&actions, Terminal { json: caller.json }));
        // Dropping it would wait for a name lookup or a read of standard input that may never end.
        runtime.shutdown_background();
        result
    }

    async fn carry_out(self, actions: &Actions, terminal: Terminal) -> Result<()> {
        let answer = match self {
            Self::Agents => actions.agents().await,
            Self::Status => actions.status().await,
            Self::Send { to, letter, intent, subject } => {
                actions.send(MessagesSend { to: Some(recipients(&to)), intent, ..letter.read(subject)? }).await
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
            Self::Ack { ids } => actions.ack(ids).await,
            Self::Handoff(handoff) => Ok(handoff.carry_out(actions).await?),
            Self::Delegate { to, letter, deadline } => actions.delegate(as_run(to, letter.read(None)?, deadline)).await,
            Self::Outcome { run, wait } => actions.outcome(&run, wait).await,
            Self::Finish { run, text, failed } => {
                let outcome = if failed { Outcome::Failed } else { Outcome::Delivered };
                actions.finish(&run, outcome, text_or_input(text.unwrap_or_default(), MAX_BODY_BYTES)?).await
            }
            Self::Cancel { run } => actions.finish(&run, Outcome::Cancelled, String::new()).await,
            Self::Work(work) => return work.run(&actions.office, terminal.json).await,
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

fn as_run(to: String, send: MessagesSend, deadline_ms: Option<u64>) -> Delegate {
    Delegate {
        to,
        deadline_ms,
        summary: send.summary.unwrap_or_default(),
        thread: send.thread,
        body: send.body,
        reply_to: send.reply_to,
        tier: send.tier,
        context_refs: send.context_refs,
        expected_output: send.expected_output,
        meta: send.meta,
        idempotency_key: send.idempotency_key,
        ..Delegate::default()
    }
}

//! The commands that start runs, follow them and end them.

use anyhow::Result;
use clap::Subcommand;
use sortroom::Json;
use sortroom::wire::Outcome;
use sortroom_core::postoffice::MAX_BODY_BYTES;

use super::arguments::{json, milliseconds};
use super::ask::{Task, hand_over};
use super::assignment::{Assignment, patiently};
use super::files::{Attach, Upload};
use super::slot;
use crate::actions::{Actions, Answer, attachment_line};
use crate::terminal::{Terminal, text_or_input};

#[derive(Subcommand)]
pub enum Runs {
    /// Start a run and wait for its answer. Under `sortroom work` it is a child of the run at hand
    #[command(after_help = "Example:\n  sortroom ask human 'Publish this?' --deadline 1d --as builder")]
    Ask(Task),
    /// Start a run: work for another agent, which ends in exactly one outcome
    #[command(after_help = "Example:\n  sortroom delegate tester 'Run the slow suite' --deadline 20m --as builder")]
    Delegate {
        #[command(flatten)]
        task: Task,
        /// Make it a child of SORTROOM_RUN: it is started once however often that is run, and cancelled with it
        #[arg(long)]
        child: bool,
    },
    /// Show how a run ended, or how far it is
    #[command(after_help = "Example:\n  sortroom outcome RUN --wait 600 --ack --as builder")]
    Outcome {
        run: String,
        /// If it has not ended, wait this long
        #[arg(long, default_value = "0", value_name = "SECONDS", value_parser = milliseconds)]
        wait: u64,
        /// Ack the outcome's message, so that your mail does not tell of it again
        #[arg(long)]
        ack: bool,
    },
    /// Say how far you are with a run that you were given
    #[command(
        allow_missing_positional = true,
        after_help = "Example:\n  sortroom progress RUN 'Half done' --as tester"
    )]
    Progress {
        /// [default: SORTROOM_RUN]
        run: Option<String>,
        /// Up to 2,048 characters, or - to read them from standard input
        text: String,
        /// Any JSON of your own
        #[arg(long, value_name = "JSON", value_parser = json)]
        data: Option<Json>,
    },
    /// Add a file to the outcome of a run that you were given, in place of any of that name
    #[command(allow_missing_positional = true, after_help = "Example:\n  sortroom attach RUN report.pdf --as tester")]
    Attach {
        /// [default: SORTROOM_RUN]
        run: Option<String>,
        #[command(flatten)]
        file: Upload,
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
        #[command(flatten)]
        files: Attach,
    },
    /// End a run that you started, and its descendants
    #[command(after_help = "Example:\n  sortroom cancel RUN --as builder")]
    Cancel { run: String },
}

impl Runs {
    /// Whether it acts on the run that `sortroom work` has given to this program, if there is one.
    pub fn is_assigned(&self) -> bool {
        use Runs::*;
        matches!(self, Ask(_) | Delegate { child: true, .. } | Progress { run: None, .. } | Attach { run: None, .. })
    }

    pub fn waits(&self) -> bool {
        matches!(self, Self::Ask(_) | Self::Outcome { wait: 1.., .. })
    }

    pub async fn carry_out(self, actions: &Actions, terminal: Terminal) -> Result<()> {
        let assignment = Assignment::from_environment();
        let answer = match self {
            Self::Ask(task) => return task.ask(&assignment, actions, terminal).await,
            Self::Delegate { task, child } => {
                let parent = child.then(|| assignment.parent()).transpose()?;
                assignment.heed(actions.delegate(task.read(actions).await?, parent.as_ref()).await).await?
            }
            Self::Outcome { run, wait, ack } => {
                let waiting = actions.await_run(&run, wait, false);
                let run = slot::freed_during(assignment.slot.as_deref().filter(|_| wait > 0), waiting).await?;
                let answer = actions.outcome(run);
                return hand_over(Answer { taken: answer.taken.filter(|_| ack), ..answer }, actions, terminal).await;
            }
            Self::Progress { run, text, data } => {
                let (text, id) = (text_or_input(text, MAX_BODY_BYTES)?, assignment.run_unless(run.clone())?);
                let answer =
                    patiently(&actions.office, || actions.progress(&id, text.trim_end(), data.clone())).await?;
                quiet_under_work(answer, run)
            }
            Self::Attach { run, file } => {
                let (id, file) = (assignment.run_unless(run.clone())?, file.run(&actions.office).await?);
                let reply = patiently(&actions.office, || actions.attach(&id, file.id.clone())).await?;
                quiet_under_work(Answer::new(&reply, attachment_line(&file)), run)
            }
            Self::Finish { run, text, failed, files } => {
                let outcome = if failed { Outcome::Failed } else { Outcome::Delivered };
                let text = text_or_input(text.unwrap_or_default(), MAX_BODY_BYTES)?;
                actions.finish(&run, outcome, text, files.upload(&actions.office).await?).await?
            }
            Self::Cancel { run } => actions.finish(&run, Outcome::Cancelled, String::new(), Vec::new()).await?,
        };
        terminal.show(&answer)
    }
}

/// Whatever a worker's program prints becomes part of its answer.
fn quiet_under_work(answer: Answer, named_run: Option<String>) -> Answer {
    if named_run.is_some() { answer } else { Answer { text: String::new(), ..answer } }
}

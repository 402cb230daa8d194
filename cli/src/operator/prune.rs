//! `sortroom prune`.

use std::io::{Write, stdout};

use anyhow::{Context, Result};
use clap::Args;
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use sortroom_server::prune::{self, Progress, Pruned};

use super::Database;
use crate::actions::counted;
use crate::age::age;

#[derive(Args)]
pub struct Prune {
    #[command(flatten)]
    database: Database,
    /// How long to keep what is acked or ended, such as 36h or 90d
    #[arg(long, value_name = "DURATION", value_parser = age)]
    older_than: humantime::Duration,
    /// Also delete threads that old which have nothing left in them
    #[arg(long)]
    threads: bool,
    /// Count, but delete nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Prune {
    pub fn run(self) -> Result<()> {
        let prune = prune::Prune {
            threads: self.threads,
            dry_run: self.dry_run,
            ..prune::Prune::older_than(self.older_than.into())
        };
        // It is drawn on standard error, and only if that is a terminal.
        let style = ProgressStyle::with_template("{wide_bar} {percent}%, {msg} rows looked at")?;
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        let show = move |Progress { rows, done, total }| {
            bar.set_length(total);
            bar.set_message(HumanCount(rows).to_string());
            bar.set_position(done);
        };
        let pruned =
            self.database.open_existing()?.admin().prune(&prune, show).context("pruning stopped part of the way")?;
        if self.json {
            return Ok(writeln!(stdout(), "{}", serde_json::to_string_pretty(&pruned)?)?);
        }
        let Pruned { messages, runs, handoffs, threads, files, idempotency_keys } = pruned;
        let [messages, runs, handoffs, keys] =
            [(messages, "message"), (runs, "run"), (handoffs, "offer"), (idempotency_keys, "expired idempotency key")]
                .map(|(count, noun)| counted(count as usize, noun));
        let [threads, files] = [(threads, "thread"), (files, "file")]
            .map(|(count, noun)| count.map(|count| format!(", {}", counted(count as usize, noun))).unwrap_or_default());
        let verb = if self.dry_run { "Would delete" } else { "Deleted" };
        Ok(writeln!(stdout(), "{verb} {messages}, {runs}, {handoffs}{threads}{files} and {keys}.")?)
    }
}

//! The commands that work on the database itself.

mod backup;
mod prune;
mod serve;
mod token;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use sortroom::ProcessEnvironment;
use sortroom_core::environment::home_folder;
use sortroom_server::engine::Engine;

#[derive(Subcommand)]
pub enum Command {
    /// Run the post office
    #[command(after_help = "Example:\n  sortroom serve --db mail.db --listen 127.0.0.1:7678")]
    Serve(serve::Serve),
    /// Issue, list and revoke agents' tokens
    #[command(after_help = "Example:\n  sortroom token issue planner --save")]
    Token(token::Token),
    /// Copy a SQLite database to a new file, while the post office runs
    #[command(after_help = "Example:\n  sortroom backup monday.db")]
    Backup(backup::Backup),
    /// Put a backup in place of a SQLite database, while the post office is stopped
    #[command(after_help = "Example:\n  sortroom restore monday.db")]
    Restore(backup::Backup),
    /// Delete old mail that is acked, and old runs and offers that have ended
    #[command(after_help = "Example:\n  sortroom prune --older-than 90d --dry-run")]
    Prune(prune::Prune),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Serve(serve) => serve.run(),
            Self::Token(token) => token.run(),
            Self::Backup(backup) => backup.take(),
            Self::Restore(backup) => backup.restore(),
            Self::Prune(prune) => prune.run(),
        }
    }
}

#[derive(Args)]
struct Database {
    /// The SQLite file, or a postgres:// URL [default: postoffice.db in ~/.sortroom]
    #[arg(long, env = "SORTROOM_DB", hide_env_values = true, global = true, value_name = "FILE_OR_URL")]
    db: Option<String>,
}

impl Database {
    fn location(&self) -> Result<String> {
        let in_home = || Some(format!("{}/postoffice.db", home_folder(&ProcessEnvironment)?));
        self.db.clone().filter(|db| !db.is_empty()).or_else(in_home).context("there is no home folder; pass --db")
    }

    fn open(&self) -> Result<Engine> {
        Ok(Engine::new(sortroom_server::store::open(&self.location()?).context("cannot open the database")?, None))
    }
}

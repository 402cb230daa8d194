//! The commands that work on the database itself.

mod backup;
mod prune;
mod serve;
mod token;

use anyhow::{Context, Result, ensure};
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
        let given = self.db.clone().filter(|db| !db.is_empty());
        // Taken for a path, one of these would make a new database, perhaps with a password in its name.
        let is_foreign = |db: &String| {
            !db.contains("://")
                && (["postgres:", "postgresql:", "file:", ":memory:"].iter().any(|start| db.starts_with(start))
                    || ["host=", "dbname=", "password="].iter().any(|word| db.contains(word)))
        };
        ensure!(!given.as_ref().is_some_and(is_foreign), "the database must be a file's path, or a postgres:// URL");
        given.or_else(in_home).context("there is no home folder; pass --db")
    }

    /// For commands that would only seem to work on a database that a mistyped path had just created.
    fn open_existing(&self) -> Result<Engine> {
        let location = self.location()?;
        ensure!(location.contains("://") || std::fs::exists(&location)?, "there is no database at {location}");
        self.open()
    }

    fn open(&self) -> Result<Engine> {
        Ok(Engine::new(sortroom_server::store::open(&self.location()?).context("cannot open the database")?, None))
    }
}

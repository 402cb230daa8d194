//! The commands that work on the database itself.

mod backup;
mod prune;
mod serve;
mod token;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use sortroom::{ProcessEnvironment, TokioHost};
use sortroom_core::environment::{home_folder, setting};
use sortroom_core::host::{Host, HttpRequest, within};
use sortroom_core::postoffice::config::DEFAULT_URL;
use sortroom_server::engine::Engine;
use sortroom_server::http::DATABASE_PATH;
use sortroom_server::store::{self, Opening, StoreError};
pub use token::{issue_token, set_aside};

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
pub struct Database {
    /// The SQLite file, or a postgres:// URL [default: postoffice.db in ~/.sortroom]
    #[arg(long, env = "SORTROOM_DB", hide_env_values = true, global = true, value_name = "FILE_OR_URL")]
    db: Option<String>,
}

impl Database {
    pub fn at(location: &str) -> Self {
        Self { db: Some(location.into()) }
    }

    pub fn is_given(&self) -> bool {
        self.db.as_ref().is_some_and(|db| !db.is_empty())
    }

    pub fn location(&self) -> Result<String> {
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
    pub fn open_existing(&self) -> Result<Engine> {
        self.open(Opening::Existing)
    }

    fn open(&self, opening: Opening) -> Result<Engine> {
        Ok(Engine::new(store::open(&self.location()?, opening).context("cannot open the database")?, None))
    }

    /// Creates the database if need be, unless it is only the default one and the post office serves another.
    fn open_for_issuing(&self) -> Result<Engine> {
        let mut existing = match self.open_existing() {
            Err(error) if matches!(error.downcast_ref(), Some(StoreError::Missing(_))) => None,
            opened => Some(opened?),
        };
        let (location, url) =
            (self.location()?, setting(&ProcessEnvironment, "SORTROOM_URL").unwrap_or_else(|| DEFAULT_URL.into()));
        if !self.is_given()
            && let Some(served) = database_served_at(&url)?
        {
            let ours = existing.as_mut().map(|engine| engine.admin().database_id()).transpose()?;
            ensure!(
                ours == Some(served),
                "the post office at {url} serves another database than {location}, and would not know this token; \
                 pass the --db that it was started with, or set SORTROOM_DB"
            );
        }
        existing.map(Ok).unwrap_or_else(|| {
            let created = self.open(Opening::Create)?;
            eprintln!(
                "Created a new database {}.",
                if location.contains("://") { "in PostgreSQL".into() } else { format!("at {location}") }
            );
            Ok(created)
        })
    }
}

/// None unless a post office of ours answers there.
pub fn database_served_at(url: &str) -> Result<Option<String>> {
    let request = HttpRequest {
        url: [url.trim_end_matches('/'), DATABASE_PATH].concat(),
        authorization: String::new(),
        body: String::new(),
        file: None,
    };
    let (host, runtime) = (TokioHost::default(), tokio::runtime::Builder::new_current_thread().enable_all().build()?);
    let reply = runtime.block_on(async { within(&host, 2000, host.send(request)).await }).and_then(Result::ok);
    runtime.shutdown_background();
    Ok(reply
        .filter(|reply| reply.status == 200 && reply.has_protocol)
        .map(|reply| String::from_utf8_lossy(&reply.body).into()))
}

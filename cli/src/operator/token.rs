//! `sortroom token`.

use std::io::{Write, stdout};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, anyhow};
use clap::{Args, Subcommand};
use sortroom::ProcessEnvironment;
use sortroom_core::postoffice::config::saved_token_path;
use sortroom_server::Scope;
use sortroom_server::admin::{Admin, DEFAULT_ORG, NewToken, TokenRecord};

use super::Database;
use crate::home::save_privately;

#[derive(Args)]
pub struct Token {
    #[command(flatten)]
    database: Database,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print a new token for an agent, creating the agent if it is new
    #[command(after_help = "Example:\n  export SORTROOM_TOKEN=$(sortroom token issue planner --expires 90d)")]
    Issue {
        name: String,
        /// The agent's organisation. Organisations see nothing of each other [default: default]
        #[arg(long)]
        org: Option<String>,
        /// read, write, observe, admin or manage. May be repeated [default: read and write]
        #[arg(long)]
        scope: Vec<Scope>,
        /// Sees all of the organisation's mail. A new agent that only observes cannot be addressed
        #[arg(long)]
        observer: bool,
        /// How long the token lasts, such as 12h or 90d [default: until revoked]
        #[arg(long, value_name = "DURATION")]
        expires: Option<humantime::Duration>,
        /// Also keep it in the home folder, for SORTROOM_AGENT and --as
        #[arg(long)]
        save: bool,
    },
    /// Show the tokens' ids, agents and scopes, but never the tokens
    #[command(after_help = "Example:\n  sortroom token list --json")]
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop a token from working, within a second
    #[command(after_help = "Example:\n  sortroom token revoke 3f9a1c0b7e52")]
    Revoke {
        /// From `sortroom token list`, or the token itself
        id: String,
    },
}

impl Token {
    pub fn run(self) -> Result<()> {
        let may_create = matches!(self.action, Action::Issue { .. });
        let mut engine = if may_create { self.database.open_for_issuing() } else { self.database.open_existing() }?;
        let mut admin = engine.admin();
        match self.action {
            Action::Issue { name, org, scope, observer, expires, save } => {
                let new = NewToken { agent: name, org, scopes: scope, observer, lifetime: expires.map(Into::into) };
                writeln!(stdout(), "{}", issue_token(&mut admin, &new, save)?)?;
            }
            Action::List { json: true } => writeln!(stdout(), "{}", serde_json::to_string_pretty(&admin.tokens()?)?)?,
            Action::List { json: false } => write!(stdout(), "{}", table(&admin.tokens()?))?,
            Action::Revoke { id } => admin.revoke_token(&id)?,
        }
        Ok(())
    }
}

pub fn issue_token(admin: &mut Admin, new: &NewToken, save: bool) -> Result<String> {
    let path = save.then(|| saved_token_path(&ProcessEnvironment, &new.agent));
    let path = path.transpose().map_err(|cause| anyhow!(cause))?;
    let token = admin.issue_token(new)?.token;
    if let Some(path) = path {
        set_aside_unless_renewed(&path, new, admin)
            .and_then(|()| save_privately(path.as_ref(), &token))
            .with_context(|| format!("cannot save the token in {path}"))?;
    }
    Ok(token)
}

/// Tokens are saved by name alone, so the file may hold the only copy of one for another organisation or database.
fn set_aside_unless_renewed(path: &str, new: &NewToken, admin: &mut Admin) -> Result<()> {
    if !std::fs::exists(path)? {
        return Ok(());
    }
    let org = admin.org_of_token(String::from_utf8_lossy(&std::fs::read(path)?).trim())?;
    if org.is_none_or(|org| !org.eq_ignore_ascii_case(new.org.as_deref().unwrap_or(DEFAULT_ORG))) {
        let aside = set_aside(path)?;
        eprintln!("The token that was saved under this name is not this organisation's. It is now in {aside}.");
    }
    Ok(())
}

/// Copies a saved token that is about to be replaced, and says where to.
pub fn set_aside(path: &str) -> Result<String> {
    let aside = format!("{path}.replaced-{}", UNIX_EPOCH.elapsed()?.as_millis());
    std::fs::copy(path, &aside)?;
    Ok(aside)
}

fn table(tokens: &[TokenRecord]) -> String {
    let row = |token: &TokenRecord| {
        let state = match (&token.revoked_at, &token.expires_at) {
            (Some(at), _) => format!("revoked {at}"),
            (None, Some(at)) => format!("until {at}"),
            (None, None) => "active".into(),
        };
        [token.id.clone(), token.org.clone(), token.agent.clone(), token.scopes.join(","), state]
    };
    let rows: Vec<_> = [["ID", "ORG", "AGENT", "SCOPES", "STATE"].map(String::from)]
        .into_iter()
        .chain(tokens.iter().map(row))
        .collect();
    let widths: [usize; 5] = std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let line =
        |row: &[String; 5]| row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>();
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}

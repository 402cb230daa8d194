//! `sortroom agents create|update|retire`.

use anyhow::{Context, Result, anyhow};
use clap::{Args, Subcommand};
use sortroom::ProcessEnvironment;
use sortroom::wire::{AgentsCreate, AgentsRetire, AgentsUpdate};
use sortroom_core::postoffice::config::saved_token_path;

use crate::actions::{Actions, Answer};
use crate::home::save_privately;
use crate::operator::set_aside;
use crate::terminal::{Terminal, warn};

#[derive(Subcommand)]
pub enum Change {
    /// Make an agent, and print its token. Needs the scope manage
    #[command(
        after_help = "Example:\n  sortroom agents create tester --description 'Runs the suites' --group qa --save"
    )]
    Create {
        name: String,
        #[command(flatten)]
        profile: Profile,
        /// One that you have yourself. May be repeated [default: read and write]
        #[arg(long = "scope", value_name = "SCOPE")]
        scopes: Option<Vec<String>>,
        /// Also keep the token in the home folder, for SORTROOM_AGENT and --as
        #[arg(long)]
        save: bool,
    },
    /// Change a description or groups. All but your own description needs the scope manage
    #[command(after_help = "Example:\n  sortroom agents update --description 'Reviews Rust' --as reviewer")]
    Update {
        /// [default: you]
        name: Option<String>,
        #[command(flatten)]
        profile: Profile,
        /// Take it out of all its groups
        #[arg(long, conflicts_with = "groups")]
        no_groups: bool,
    },
    /// Revoke an agent's tokens for good, and pass on its work. Needs the scope manage
    #[command(after_help = "Example:\n  sortroom agents retire tester --forward-to reviewer --as lead")]
    Retire {
        name: String,
        /// Who gets its unacked mail, open runs and threads. Needs the scope observe [default: the senders are told]
        #[arg(long, value_name = "NAME")]
        forward_to: Option<String>,
    },
}

#[derive(Args)]
pub struct Profile {
    /// What it is for, so that others can choose whom to ask
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// A group that it is in. May be repeated, and together they replace any that it had
    #[arg(long = "group", value_name = "NAME", value_delimiter = ',')]
    groups: Option<Vec<String>>,
}

impl Change {
    pub async fn run(self, actions: &Actions, terminal: Terminal) -> Result<()> {
        let office = &actions.office;
        match self {
            Self::Create { name, profile: Profile { description, groups }, scopes, save } => {
                let path = save.then(|| saved_token_path(&ProcessEnvironment, &name));
                let path = path.transpose().map_err(|cause| anyhow!(cause))?;
                let create = AgentsCreate { name, description, groups, scopes, idempotency_key: None };
                let reply = office.agents_create(&create).await?;
                // It cannot be had again, so it is both shown and saved, whichever of those fails.
                let saved = path.map_or(Ok(()), |path| {
                    save_token(&path, &reply.token).with_context(|| format!("cannot save the token in {path}"))
                });
                terminal.show(&Answer::new(&reply, reply.token.clone())).and(saved)
            }
            Self::Update { name, profile: Profile { description, groups }, no_groups } => {
                let groups = if no_groups { Some(Vec::new()) } else { groups };
                let reply =
                    office.agents_update(&AgentsUpdate { name, description, groups, idempotency_key: None }).await?;
                terminal.show(&Answer::new(&reply, format!("Updated {}.", reply.agent.name)))
            }
            Self::Retire { name, forward_to } => {
                let sequel = match &forward_to {
                    Some(heir) => format!("Its unacked mail, open runs and threads go to {heir}."),
                    None => "Its open runs fail, and the senders of its unacked mail are told.".into(),
                };
                let reply = office.agents_retire(&AgentsRetire { name, forward_to, idempotency_key: None }).await?;
                terminal.show(&Answer::new(&reply, format!("Retired {}. {sequel}", reply.agent.name)))
            }
        }
    }
}

/// The name is new in this organisation, so a token that is saved under it is another's, and may be its only copy.
fn save_token(path: &str, token: &str) -> Result<()> {
    if std::fs::exists(path)? {
        warn(&format!("Another token was saved under this name. It is now in {}.", set_aside(path)?));
    }
    save_privately(path.as_ref(), token)
}

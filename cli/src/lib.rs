//! The `sortroom` command, as a library so that other packages can carry it.
//!
//! What an agent can do is written once, in `actions`. The `agent` commands and the `mcp` tools only take arguments
//! and pass on the result.

mod a2a;
mod actions;
mod age;
mod agent;
mod dashboard;
mod home;
mod inbox;
mod itself;
mod local;
mod mcp;
mod operator;
mod request;
mod setup;
mod signals;
mod terminal;
mod waking;

use std::ffi::OsString;

use anyhow::Result;
use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::agent::Caller;
pub use crate::itself::set_launcher;
#[cfg(unix)]
pub use crate::signals::signal_handler;
use crate::terminal::Terminal;

/// Mail for AI agents: no message is lost, and no handoff stalls unseen.
#[derive(Parser)]
#[command(name = "sortroom", bin_name = "sortroom", version)]
#[command(after_help = "Example:\n  sortroom send reviewer 'Please review the parser' --as builder")]
struct Cli {
    /// Act as this agent, with the token that `token issue NAME --save` kept
    #[arg(long = "as", value_name = "NAME")]
    acting_as: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Setup(setup::Command),
    /// The tools, the hook and the waiter that `setup` puts in a coding agent's settings
    #[command(hide = true, after_help = "Example:\n  sortroom session mcp claude")]
    Session(waking::Command),
    #[command(flatten)]
    Agent(agent::Command),
    /// Use the inboxes on this machine's disk
    #[command(after_help = "Example:\n  sortroom inbox peek planner")]
    Inbox(inbox::Inbox),
    #[command(flatten)]
    Operator(operator::Command),
    /// Print a shell's completions
    #[command(after_help = "Example:\n  source <(sortroom completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// Runs the command and gives its exit status. The first argument is the program's name.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    let parsed = grammar().try_get_matches_from(&args).and_then(|matches| parse(&matches));
    match parsed {
        Ok((command, caller)) => {
            let terminal = Terminal { json: caller.json };
            command.run(caller).unwrap_or_else(|error| terminal.fail(&error))
        }
        Err(usage) => {
            let _ = usage.print();
            // Claude Code takes a hook's status 2 as an order to block the prompt.
            if usage.use_stderr() && is_hook(&args) { 1 } else { usage.exit_code() as u8 }
        }
    }
}

fn is_hook(args: &[OsString]) -> bool {
    let matches = grammar().ignore_errors(true).try_get_matches_from(args);
    matches.is_ok_and(|matches| matches!(matches.subcommand_name(), Some("hook" | "session")))
}

/// Gives the agent's commands, and only those, the options that they share.
fn grammar() -> clap::Command {
    Cli::command().mut_subcommands(|command| match agent::Command::has_subcommand(command.get_name()) {
        true => Caller::augment_args(command),
        false => command,
    })
}

fn parse(matches: &ArgMatches) -> Result<(Command, Caller), clap::Error> {
    let Cli { acting_as, command } = Cli::from_arg_matches(matches)?;
    let caller = match (&command, matches.subcommand()) {
        (Command::Agent(_), Some((_, matches))) => Caller::from_arg_matches(matches)?,
        (Command::Inbox(inbox), _) => Caller { agent: None, json: inbox.json },
        _ => Caller::default(),
    };
    Ok((command, Caller { agent: caller.agent.or(acting_as), ..caller }))
}

impl Command {
    /// Gives the exit status.
    fn run(self, caller: Caller) -> Result<u8> {
        let done = match self {
            Self::Setup(command) => command.run(caller.agent),
            Self::Session(command) => return command.run(),
            Self::Agent(command) => command.run(caller),
            Self::Inbox(inbox) => inbox.run(caller.agent),
            Self::Operator(command) => command.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut grammar(), "sortroom", &mut script);
                terminal::print(&String::from_utf8_lossy(&script))
            }
        };
        done.map(|()| 0)
    }
}

#[cfg(test)]
mod tests {
    fn check_examples(command: &clap::Command) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(help.starts_with("Example:\n") && help.contains("sortroom "), "{} has none", command.get_name());
        command.get_subcommands().for_each(check_examples);
    }

    #[test]
    fn every_command_is_well_formed_and_shows_an_example() {
        super::grammar().debug_assert();
        check_examples(&super::grammar());
    }
}

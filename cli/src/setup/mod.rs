//! `setup`, `stop` and `doctor`: the commands that join a coding agent to a post office.

mod access;
mod doctor;
mod program;
mod seat;
mod settings;
mod steps;

use std::net::SocketAddr;
use std::path::Path;

use access::{Access, HUMAN};
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
pub use program::Program;
pub use seat::Seat;
use settings::Ledger;
use sortroom_core::postoffice::config::is_agent_name;

use crate::home::Home;
use crate::local;
use crate::operator::Database;
use crate::terminal::print;

const LOCK: &str = "setup/lock";

#[derive(Subcommand)]
pub enum Command {
    /// Give the coding agent in this folder a name and mail, and have new mail wake it
    #[command(after_help = "Example:\n  sortroom setup claude --as builder")]
    Setup(Setup),
    /// Check all that `setup` has made, and say how to mend what is wrong
    #[command(after_help = "Example:\n  sortroom doctor")]
    Doctor {
        /// Check only this agent
        #[arg(long = "as", value_name = "NAME")]
        name: Option<String>,
    },
    /// End the local post office. Nothing starts it again until `setup` or `serve`
    #[command(after_help = "Example:\n  sortroom stop")]
    Stop,
    /// Start the local post office again, unless it was stopped
    #[command(hide = true, after_help = "Example:\n  sortroom revive")]
    Revive,
}

#[derive(Args)]
pub struct Setup {
    program: Program,
    /// The agent's name, in this folder and those inside it
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
    /// Undo this folder's setup. The post office, its mail and the tokens stay
    #[arg(long)]
    remove: bool,
    /// Where a post office that this starts is to listen [default: 127.0.0.1:7678]
    #[arg(long, value_name = "IP:PORT")]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    database: Database,
}

impl Command {
    pub fn run(self, acting_as: Option<String>) -> Result<()> {
        let home = Home::find()?;
        match self {
            Self::Setup(setup) => {
                let folder = std::env::current_dir()?.canonicalize()?;
                match setup.name.as_deref().or(acting_as.as_deref()) {
                    name if setup.remove => remove(&home, setup.program, &folder, name),
                    name => setup.run(&home, &folder, name.context("give the agent a name, with --as NAME")?),
                }
            }
            Self::Doctor { name } => doctor::run(&home, name.or(acting_as).as_deref()),
            Self::Stop => {
                let news = if local::stop(&home)? { "has ended" } else { "was not running" };
                print(&format!("The local post office {news}. Only `sortroom setup` or `sortroom serve` starts it."))
            }
            Self::Revive => local::revive(&home),
        }
    }
}

impl Setup {
    fn run(&self, home: &Home, folder: &Path, name: &str) -> Result<()> {
        ensure!(is_agent_name(name), "{name:?} cannot be a name: use 1 to 64 letters, digits, \".\", \"_\" or \"-\"");
        ensure!(![HUMAN, "system"].contains(&&*name.to_ascii_lowercase()), "the name {name} is reserved; pick another");
        ensure!(folder.to_str().is_some(), "this folder's path is not UTF-8");
        let (program, _lock) = (self.program, home.lock(LOCK)?);
        let (mut ledger, before) = (Ledger::read(home)?, Seat::all(home)?);
        let was = before.iter().find(|seat| seat.is_for(program, folder) && seat.name.eq_ignore_ascii_case(name));
        let access = Access::choose(home, self.listen, &self.database, was)?;
        let seat = access.seat(program, folder, name);
        let (gone, mut seats): (Vec<_>, Vec<_>) = before.iter().cloned().partition(|seat| !seat.folder.exists());
        seats.retain(|other| !other.is_for(program, folder));
        // A name has one saved token, which must not go to two post offices.
        if let Some(other) = seats.iter().find(|other| other.name.eq_ignore_ascii_case(name) && other.url != seat.url) {
            bail!(
                "{name} is set up in {} for the post office at {}; pick another name",
                other.folder.display(),
                other.url
            );
        }

        // A file that cannot be edited stops everything, before anything has changed.
        let needs = program.needs(home, folder)?;
        needs.iter().try_for_each(|need| ledger.plan_setup(program, folder, need).map(drop))?;
        access.grant(home, &seat)?;
        if !before.contains(&seat) || !gone.is_empty() {
            seats.push(seat.clone());
            Seat::save_all(home, &seats)?;
        }
        let mut has_changed = !before.contains(&seat);
        for need in &needs {
            // It is read again, since its program may have written it meanwhile.
            if ledger.carry_out(home, ledger.plan_setup(program, folder, need)?)? {
                print(&format!("Changed {}: added {}.", need.path.display(), need.what))?;
                has_changed = true;
            }
        }
        gone.iter().try_for_each(|seat| undo_settings(home, &mut ledger, seat.program, &seat.folder))?;

        let (title, word, folder) = (program.title(), program.word(), folder.display());
        print(&match (has_changed, program) {
            (false, _) => format!("{title} is {name} in {folder} already. No settings were changed."),
            (true, Program::Codex | Program::Opencode) => {
                format!(
                    "{title} is {name} in {folder}, from its next start. Once `{word}` has had a prompt, mail wakes it."
                )
            }
            (true, _) => format!("{title} is {name} in {folder}, from its next start."),
        })?;
        steps::steps_left(&seat, &ledger).iter().try_for_each(|step| print(&format!("Left for you: {step}")))
    }
}

fn remove(home: &Home, program: Program, folder: &Path, name: Option<&str>) -> Result<()> {
    let _lock = home.lock(LOCK)?;
    let (gone, seats): (Vec<_>, Vec<_>) = Seat::all(home)?.into_iter().partition(|seat| seat.is_for(program, folder));
    let (title, shown) = (program.title(), folder.display());
    let Some(Seat { name: known, .. }) = gone.first() else {
        return print(&format!("{title} is not set up in {shown}. `sortroom doctor` shows where it is."));
    };
    ensure!(name.is_none_or(|name| name.eq_ignore_ascii_case(known)), "{title} is {known} here; leave --as out");
    undo_settings(home, &mut Ledger::read(home)?, program, folder)?;
    Seat::save_all(home, &seats)?;
    print(&format!("{title} is no longer {known} in {shown}. Its mail and token are kept."))
}

fn undo_settings(home: &Home, ledger: &mut Ledger, program: Program, folder: &Path) -> Result<()> {
    for step in ledger.plan_removal(program, folder)? {
        let path = step.path.clone();
        if ledger.carry_out(home, step)? {
            print(&format!("Took sortroom's settings out of {}.", path.display()))?;
        }
    }
    Ok(())
}

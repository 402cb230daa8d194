//! Which agent a program is in which folder.
//!
//! No program's settings hold a name. Codex has one set for all folders, and Claude Code shares a repository's among
//! its worktrees. So the tools and hooks look the name up here, by the folder that they are run for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sortroom::{Options, PostOffice, ProcessEnvironment};
use sortroom_core::environment::Environment;
use sortroom_core::host::Host;
use sortroom_core::postoffice::Client;

use super::Program;
use crate::home::Home;

const SEATS: &str = "setup/agents.json";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    pub program: Program,
    /// With its links resolved. The folders inside it count too.
    pub folder: PathBuf,
    pub name: String,
    pub url: String,
    /// The URL is not that of the local post office, which may move.
    pub is_elsewhere: bool,
    pub allows_http: bool,
}

impl Seat {
    pub fn all(home: &Home) -> Result<Vec<Self>> {
        home.read(SEATS)
    }

    pub fn save_all(home: &Home, seats: &[Self]) -> Result<()> {
        home.write(SEATS, &seats)
    }

    /// The seat of this folder, or else of the nearest that holds it.
    pub fn find(home: &Home, program: Program, folder: &Path) -> Result<Option<Self>> {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
        let around =
            Self::all(home)?.into_iter().filter(|seat| seat.program == program && folder.starts_with(&seat.folder));
        Ok(around.max_by_key(|seat| seat.folder.as_os_str().len()))
    }

    pub fn is_for(&self, program: Program, folder: &Path) -> bool {
        self.program == program && self.folder == folder
    }

    /// A client with the token saved for the seat's name, whatever this process's variables say.
    pub fn office(&self, home: &Home, host: impl Host, options: Options) -> PostOffice {
        let options = Options { agent: Some(self.name.clone()), allow_http: Some(self.allows_http), ..options };
        Client::new(Arc::new(host), Settings { home: home.clone(), url: self.url.clone() }, options).into()
    }
}

struct Settings {
    home: Home,
    url: String,
}

impl Environment for Settings {
    fn var(&self, name: &str) -> Option<String> {
        match name {
            "SORTROOM_HOME" => Some(self.home.0.to_string_lossy().into()),
            "SORTROOM_URL" => Some(self.url.clone()),
            _ => ProcessEnvironment.var(name),
        }
    }

    fn user_folder(&self) -> Option<String> {
        ProcessEnvironment.user_folder()
    }

    fn read_file(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        ProcessEnvironment.read_file(path)
    }
}

//! What a coding agent tells a hook.

use std::io::stdin;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::setup::Program;

#[derive(Serialize, Deserialize)]
pub struct Event {
    pub hook_event_name: String,
    #[serde(default)]
    pub session_id: String,
    pub cwd: Option<PathBuf>,
    pub transcript_path: Option<PathBuf>,
    /// Set if a subagent is at work, and not the agent itself.
    pub agent_id: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Start,
    Prompt,
    AfterTool,
    /// The turn is about to end, and can be made to go on.
    Stop,
    /// The turn has ended, and cannot.
    Interrupted,
    End,
}

impl Event {
    /// Does not wait for the input to be closed.
    pub fn read() -> Result<Self> {
        Self::deserialize(&mut serde_json::Deserializer::from_reader(stdin().lock()))
            .context("standard input must be a coding agent's hook event, as JSON")
    }

    pub fn moment(&self) -> Option<Moment> {
        Some(match self.hook_event_name.as_str() {
            _ if self.agent_id.is_some() => return None,
            "SessionStart" => Moment::Start,
            "UserPromptSubmit" | "BeforeAgent" => Moment::Prompt,
            "PostToolUse" | "AfterTool" => Moment::AfterTool,
            "Stop" | "AfterAgent" => Moment::Stop,
            "Interrupt" | "StopFailure" => Moment::Interrupted,
            "SessionEnd" => Moment::End,
            _ => return None,
        })
    }
}

/// The folder in which the session began. Claude Code's `cwd` follows its shell.
pub fn folder(program: Program, cwd: Option<&Path>) -> Result<PathBuf> {
    let project = std::env::var_os("CLAUDE_PROJECT_DIR").filter(|_| program == Program::Claude).map(PathBuf::from);
    Ok(project.or(cwd.map(Into::into)).map_or_else(std::env::current_dir, Ok)?)
}

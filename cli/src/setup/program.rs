//! The coding agents, and what each needs in its settings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sortroom::ProcessEnvironment;
use sortroom_core::environment::setting;

use super::settings::{Change, Entry, peek};
use crate::home::Home;

/// Claude Code ends a waiter at its time-out, and a timer of JavaScript holds no more than 24 days.
const WAITER_SECONDS: u32 = 23 * 86_400;
/// Given any plugin, opencode waits for an `npm install` that ours does not need. Offline, its retries take 70 s.
const NO_RETRIES: &str = "fetch-retries=0 ; Added by `sortroom setup opencode`.";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Program {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

/// One file's part of a setup.
pub struct Need {
    pub path: PathBuf,
    pub what: &'static str,
    pub change: Change,
}

impl Program {
    /// Its command.
    pub fn word(self) -> &'static str {
        ["claude", "codex", "gemini", "opencode"][self as usize]
    }

    pub fn title(self) -> &'static str {
        ["Claude Code", "Codex", "Gemini CLI", "opencode"][self as usize]
    }

    pub fn needs(self, home: &Home, folder: &Path) -> Result<Vec<Need>> {
        let user = std::env::home_dir().context("there is no home folder")?;
        let moved = |variable| setting(&ProcessEnvironment, variable).and_then(|path| std::path::absolute(path).ok());
        let mut start = [crate::itself::words()?, vec!["session".into()]].concat();
        // Codex gives its MCP servers hardly any variables.
        if home.0 != user.join(".sortroom") {
            start.extend(["--home".into(), home.0.to_str().context("the home folder's path is not UTF-8")?.into()]);
        }
        let words = |part: &str| [&start[..], &[part.into(), self.word().into()]].concat();
        let line = |part| shlex::try_join(words(part).iter().map(String::as_str));
        let (mcp, hook) = (words("mcp"), json!({ "type": "command", "command": line("hook")? }));
        let (command, args) = (&mcp[0], &mcp[1..]);
        let need = |path, what, change| Need { path, what, change };

        Ok(match self {
            Self::Claude => {
                let server = json!({ "type": "stdio", "command": command, "args": args });
                let waiter = json!({ "type": "command", "command": line("wait")?, "asyncRewake": true, "timeout": WAITER_SECONDS });
                let local = [
                    vec![Entry::add(&["permissions", "allow"], json!("mcp__sortroom"))],
                    hooks(&["SessionStart", "UserPromptSubmit", "Stop", "StopFailure"], json!([hook, waiter])),
                    hooks(&["PostToolUse", "SessionEnd"], json!([hook])),
                ];
                let (global, server) =
                    (moved("CLAUDE_CONFIG_DIR").unwrap_or(user), Entry::set(&["mcpServers", "sortroom"], server));
                vec![
                    need(global.join(".claude.json"), "the MCP server", Change::Json(vec![server])),
                    need(
                        folder.join(".claude/settings.local.json"),
                        "the hooks, and leave to use sortroom's tools",
                        Change::Json(local.concat()),
                    ),
                ]
            }
            Self::Codex => {
                let global = moved("CODEX_HOME").unwrap_or(user.join(".codex"));
                let server = json!({ "command": command, "args": args, "default_tools_approval_mode": "approve" });
                let events = ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "Interrupt", "SessionEnd"];
                vec![
                    need(
                        global.join("config.toml"),
                        "the MCP server, with leave to use its tools",
                        Change::Toml(server),
                    ),
                    need(global.join("hooks.json"), "the hooks", Change::Json(hooks(&events, json!([hook])))),
                ]
            }
            Self::Gemini => {
                let server = json!({ "command": command, "args": args, "trust": true });
                let mut entries = vec![Entry::set(&["mcpServers", "sortroom"], server)];
                entries.extend(hooks(&["SessionStart", "BeforeAgent", "AfterTool", "AfterAgent"], json!([hook])));
                let path = moved("GEMINI_CLI_HOME").unwrap_or(user).join(".gemini/settings.json");
                vec![need(path, "the MCP server, with leave to use its tools, and the hooks", Change::Json(entries))]
            }
            Self::Opencode => {
                let global = moved("XDG_CONFIG_HOME").unwrap_or(user.join(".config")).join("opencode");
                let path = Some(global.join("opencode.jsonc")).filter(|path| path.exists());
                let path = path.unwrap_or(global.join("opencode.json"));
                let mut entries = vec![Entry::set(&["mcp", "sortroom"], json!({ "type": "local", "command": mcp }))];
                // One word there is the owner's rule for every tool, and has no room for another.
                if !peek(&path)["permission"].is_string() {
                    entries.push(Entry::set(&["permission", "sortroom_*"], json!("allow")));
                }
                let plugin = include_str!("opencode.js").replace("['sortroom', 'session']", &json!(start).to_string());
                vec![
                    need(path, "the MCP server, with leave to use its tools", Change::Json(entries)),
                    need(global.join("plugins/sortroom.js"), "the plugin that runs the hooks", Change::Whole(plugin)),
                    need(
                        global.join(".npmrc"),
                        "a line that keeps it quick to start offline",
                        Change::Line(NO_RETRIES.into()),
                    ),
                ]
            }
        })
    }
}

fn hooks(events: &[&str], hooks: Value) -> Vec<Entry> {
    events.iter().map(|event| Entry::add(&["hooks", event], json!({ "hooks": hooks }))).collect()
}

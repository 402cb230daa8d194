//! What only the user can do: give a consent, or take back a setting of their own that is in the way.

use std::path::Path;

use serde_json::Value;

use super::settings::{Change, Entry, Ledger, peek, read, trusted_hooks};
use super::{Program, Seat};

pub fn steps_left(seat: &Seat, ledger: &Ledger) -> Vec<String> {
    let mut steps = Vec::new();
    for (path, change) in ledger.changes_for(seat.program, &seat.folder) {
        let Change::Json(entries) = change else { continue };
        let (settings, shown) = (peek(path), path.display());
        if settings["disableAllHooks"] == true || settings["hooksConfig"]["enabled"] == false {
            steps.push(format!("{shown} turns all hooks off. Turn them on, or the agent will not hear of its mail."));
        }
        match seat.program {
            Program::Claude => steps.extend(server_in_the_way(&settings, &seat.folder)),
            Program::Codex if !entries.iter().all(|entry| is_trusted(path, &settings, entry)) => steps.push(
                "Codex runs no hook until you trust it. Start `codex`, and trust sortroom's when it asks, or in /hooks."
                    .into(),
            ),
            Program::Opencode if settings["permission"].as_str().is_some_and(|rule| rule != "allow") => steps.push(
                format!(r#"In {shown}, write "permission" as an object, as in {{"*": "ask"}}, and run setup again."#),
            ),
            _ => {}
        }
    }
    steps
}

/// Claude Code prefers a folder's own MCP server to the user's.
fn server_in_the_way(settings: &Value, folder: &Path) -> Option<String> {
    let has_one =
        |folder: &&Path| settings["projects"][&*folder.to_string_lossy()]["mcpServers"]["sortroom"].is_object();
    let folder = folder.ancestors().find(has_one)?.display();
    Some(format!("{folder} has an older sortroom server. Run `claude mcp remove sortroom --scope local` there."))
}

/// Codex knows a hook by its file, its event and its place.
fn is_trusted(path: &Path, hooks: &Value, entry: &Entry) -> bool {
    let Some(event) = entry.keys.last() else { return true };
    let Some(place) = hooks["hooks"][event].as_array().and_then(|all| all.iter().position(|one| *one == entry.value))
    else {
        return true;
    };
    let config = read(&path.with_file_name("config.toml")).ok().flatten().unwrap_or_default();
    let end = format!("hooks.json:{}:{place}:0", event.to_lowercase());
    let is_beside = |key: &str| {
        let file = key.rsplitn(4, ':').last().map(Path::new);
        file.and_then(|file| file.canonicalize().ok()) == path.canonicalize().ok()
    };
    trusted_hooks(&config).iter().any(|key| key.replace('_', "").ends_with(&end) && is_beside(key))
}

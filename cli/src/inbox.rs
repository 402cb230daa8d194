//! `sortroom inbox`.

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};
use serde_json::json;
use sortroom::inbox::{self, Draft, FailingEntry, InboxKind};
use sortroom::wire::Tier;
use sortroom_core::inbox::MAX_BODY_BYTES;
use sortroom_core::json::to_text;

use crate::actions::{Answer, counted};
use crate::age::age;
use crate::agent::one_of;
use crate::terminal::{AlreadyShown, Terminal, text_or_input};

#[derive(Args)]
pub struct Inbox {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Append an entry to a node's inbox
    #[command(after_help = "Example:\n  make test 2>&1 | sortroom inbox push planner - --from builder --kind final")]
    Push {
        node: String,
        /// The text, or - to read it from standard input
        body: String,
        /// [default: human]
        #[arg(long, value_name = "NAME")]
        from: Option<String>,
        #[arg(long, default_value = "message", value_parser = one_of(InboxKind::ALL, InboxKind::word))]
        kind: InboxKind,
        #[arg(long, default_value = "normal", value_parser = one_of(Tier::ALL, Tier::word))]
        tier: Tier,
        /// [default: the start of the text]
        #[arg(long)]
        label: Option<String>,
    },
    /// Show a digest of what is pending, and move nothing
    #[command(after_help = "Example:\n  sortroom inbox peek planner")]
    Peek { node: String },
    /// Print the whole text behind a digest's ref
    #[command(after_help = "Example:\n  sortroom inbox show builder:reports/20270102T071201-update.md")]
    Show {
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// Count the entries, name those that keep failing, and fail if there is no such inbox or any line is damaged
    #[command(after_help = "Example:\n  sortroom inbox check planner")]
    Check { node: String },
    /// Drop old entries that have been dealt with, and their spilled files
    #[command(after_help = "Example:\n  sortroom inbox trim planner --older-than 90d")]
    Trim {
        node: String,
        /// How long to keep what has been dealt with, such as 36h or 90d
        #[arg(long, value_name = "DURATION", value_parser = age)]
        older_than: humantime::Duration,
    },
}

impl Inbox {
    pub fn run(self, acting_as: Option<String>) -> Result<()> {
        let terminal = Terminal { json: self.json };
        match self.action {
            Action::Push { node, body, from, kind, tier, label } => {
                let inbox = inbox::open(&node)?;
                let from = from.or(acting_as).unwrap_or_else(|| "human".into());
                let message = Draft::message(&from, &text_or_input(body, MAX_BODY_BYTES)?);
                let entry = inbox.append(&Draft { kind, tier, label, ..message })?;
                terminal.show(&Answer { text: entry.entry_id, json: entry.json, ..Answer::default() })
            }
            Action::Peek { node } => terminal.show(&pending(&inbox::open(&node)?)?),
            Action::Show { reference } => {
                let body = inbox::home()?.read_ref(&reference)?;
                terminal.show(&Answer::new(&json!({ "ref": reference, "body": body }), body.clone()))
            }
            Action::Check { node } => {
                let found = existing(&node)?.inspect()?;
                let mut text = format!("Entries: {}\nPending: {}", found.entries, found.pending);
                text.extend(found.damaged.iter().map(|damage| format!("\nLine {}: {}", damage.line, damage.reason)));
                for FailingEntry { entry_id, label, tries } in found.failing.iter().flatten() {
                    text += &format!("\nEntry {entry_id} is still pending after {tries} tries: {}", to_text(label));
                }
                terminal.show(&Answer::new(&found, text))?;
                if !found.damaged.is_empty() {
                    bail!(AlreadyShown(format!("the inbox has {}", counted(found.damaged.len(), "damaged line"))));
                }
                Ok(())
            }
            Action::Trim { node, older_than } => {
                let trimmed = existing(&node)?.trim(older_than.into())?;
                let text =
                    format!("Entries dropped: {}\nSpilled files deleted: {}", trimmed.entries, trimmed.spilled_files);
                terminal.show(&Answer::new(&trimmed, text))
            }
        }
    }
}

fn existing(node: &str) -> Result<inbox::Inbox> {
    let inbox = inbox::open(node)?;
    let path = inbox.path();
    ensure!(std::fs::exists(path)?, "there is no inbox for {node}: {path} does not exist");
    Ok(inbox)
}

fn pending(inbox: &inbox::Inbox) -> Result<Answer> {
    let (entries, text) = inbox.peek()?;
    let rows: Vec<_> = entries.iter().map(|entry| entry.json.as_str()).collect();
    Ok(Answer {
        json: format!(r#"{{"entries":[{}],"digest":{}}}"#, rows.join(","), to_text(&text)),
        text,
        ..Answer::default()
    })
}

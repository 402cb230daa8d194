//! Reports, which are written once and pointed to from many inboxes, and the reading of refs.

use std::io::{self, ErrorKind};

use serde::Deserialize;

use super::clip::label_of;
use super::draft::{new_id, timestamp};
use super::error::cannot;
use super::home::is_safe_segment;
use super::{Draft, Entry, Error, Home, Inbox, InboxKind, MAX_BODY_BYTES, Mode, Result, clip_body};
use crate::environment::decode_text;
use crate::json::to_text;
use crate::postoffice::wire::Tier;

const MAX_FILE_BYTES: usize = MAX_BODY_BYTES + (4 << 10);
/// Enough of a report to see, nearly always, that it is long.
const HEAD_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Report {
    pub kind: InboxKind,
    pub body: String,
    /// The nodes that get a pointer.
    pub to: Vec<String>,
    /// By default `urgent` for that kind, else `normal`.
    pub tier: Option<Tier>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PushedReport {
    pub reference: String,
    /// Absolute.
    pub path: String,
    /// The pointers, in the order of `to`.
    pub entries: Vec<Entry>,
}

pub(super) enum Preview {
    Short { path: String, body: String },
    Long,
    Unreadable,
}

struct Target {
    path: String,
    is_report: bool,
}

impl Inbox {
    /// Writes a report of this node's, then appends a pointer to it for each recipient.
    pub fn push_report(&self, report: &Report) -> Result<PushedReport> {
        let Report { kind, body, to, tier } = report;
        let recipients = to.iter().map(|node| self.home.inbox(node)).collect::<Result<Vec<_>>>()?;
        if body.len() > MAX_BODY_BYTES {
            return Err(Error::invalid("The report is refused: its body is longer than 16 MiB."));
        }
        let disk = &*self.home.disk;
        let ts = timestamp(disk);
        let is_plain_yaml = self.node.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
        let node = if is_plain_yaml { self.node.clone() } else { to_text(&self.node) };
        let text = format!("---\nnode: {node}\nkind: {kind}\nts: {ts}\n---\n{body}");

        let folder = self.make_real_folder("reports")?;
        let stem = format!("{}-{kind}", ts[.."2000-01-01T00:00:00".len()].replace(['-', ':'], ""));
        let mut name = format!("{stem}.md");
        while let Err(error) = self.home.write_new(&format!("{folder}/{name}"), &text) {
            if error.kind() != ErrorKind::AlreadyExists {
                return Err(cannot("write a report in", &folder)(error));
            }
            name = format!("{stem}-{}.md", &new_id(disk)[..8]);
        }
        self.home.sync_folder(&folder)?;

        let reference = format!("{}:reports/{name}", self.node);
        let pointer = Draft {
            from: Some(self.node.clone()),
            tier: tier.unwrap_or(if *kind == InboxKind::Urgent { Tier::Urgent } else { Tier::Normal }),
            label: Some(label_of(body).into()),
            reference: Some(reference.clone()),
            operation_id: Some(new_id(disk)),
            ..Draft::empty(*kind)
        };
        // One recipient's broken inbox must not keep the report from the others.
        let appended: Vec<_> = recipients.iter().map(|inbox| inbox.append(&pointer)).collect();
        let entries = appended.into_iter().collect::<Result<_>>()?;
        Ok(PushedReport { reference, path: format!("{folder}/{name}"), entries })
    }
}

impl Home {
    /// The whole body behind a ref, without a report's front matter.
    pub fn read_ref(&self, reference: &str) -> Result<String> {
        let target = self.resolve(reference)?;
        let bytes = self.disk.open(&target.path, Mode::Read).and_then(|file| file.read_all(MAX_FILE_BYTES));
        Ok(target.body(&bytes.map_err(cannot("read", &target.path))?))
    }

    pub(super) fn preview_ref(&self, reference: &str, wants_body: bool) -> Preview {
        match self.resolve(reference) {
            Ok(target) if wants_body => self.preview_file(target).unwrap_or(Preview::Unreadable),
            Ok(_) => Preview::Long,
            Err(_) => Preview::Unreadable,
        }
    }

    fn preview_file(&self, target: Target) -> io::Result<Preview> {
        let file = self.disk.open(&target.path, Mode::Read)?;
        let mut bytes = Vec::new();
        if file.read_onto(&mut bytes, 0, HEAD_BYTES)? == HEAD_BYTES && !clip_body(&target.body(&bytes)).clipped {
            bytes = file.read_all(MAX_FILE_BYTES)?;
        }
        let body = target.body(&bytes).replace("\r\n", "\n").replace('\r', "\n");
        let clip = clip_body(&body);
        let body = clip.text.trim_start_matches('\n').into();
        Ok(if clip.clipped { Preview::Long } else { Preview::Short { path: target.path, body } })
    }

    /// Anyone who can send mail chooses refs, so one counts only if its real path is a report or a spilled body.
    fn resolve(&self, reference: &str) -> Result<Target> {
        let forbidden = || {
            Error::invalid(format!(
                "The ref {reference:.300?} is not a file under a node's reports or messages folder."
            ))
        };
        let nodes = format!("{}/nodes", self.path);
        let root = self.disk.real_path(&nodes).map_err(cannot("find", &nodes))?.path;
        let is_separator = |byte: &u8| matches!(byte, b'/' | b'\\');
        let path = match reference.split_once(':') {
            _ if reference.starts_with(&root) => reference.into(),
            Some((node, rest)) if is_safe_segment(node) && rest.starts_with(char::is_alphabetic) => {
                format!("{nodes}/{node}/{rest}")
            }
            // Merely looking up a network path would have Windows sign in to that host.
            _ => match reference.as_bytes() {
                [first, second, ..] if is_separator(first) && (is_separator(second) || *second == b'?') => {
                    return Err(forbidden());
                }
                [b'/', ..] | [_, b':', b'/' | b'\\', ..] => reference.into(),
                _ => return Err(forbidden()),
            },
        };
        let real = self.disk.real_path(&path).map_err(cannot("find", reference))?;
        let separator = if root.starts_with('/') { '/' } else { '\\' };
        let inside = real.path.strip_prefix(&root).and_then(|rest| rest.strip_prefix(separator));
        match inside.map(|rest| rest.splitn(3, separator).collect::<Vec<_>>()).as_deref() {
            Some(&[_, folder @ ("reports" | "messages"), _]) if real.is_file => {
                Ok(Target { is_report: folder == "reports", path: real.path.clone() })
            }
            _ => Err(forbidden()),
        }
    }
}

impl Target {
    fn body(&self, bytes: &[u8]) -> String {
        // A spilled body is the sender's text exactly, even if it begins with dashes or a byte-order mark.
        if self.is_report { report_body(&decode_text(bytes)).into() } else { String::from_utf8_lossy(bytes).into() }
    }
}

/// What follows the front matter, or the whole text if it has none.
pub fn report_body(text: &str) -> &str {
    let mut end = 0;
    let mut lines = text.split_inclusive(['\n', '\r']).map(|line| {
        end += line.len();
        (line.trim_end(), end)
    });
    if !matches!(lines.find(|(line, _)| !line.is_empty()), Some(("---", _))) {
        return text;
    }
    let Some((_, end)) = lines.find(|(line, _)| *line == "---") else { return text };
    let splits_crlf = text[..end].ends_with('\r') && text[end..].starts_with('\n');
    &text[end + usize::from(splits_crlf)..]
}

//! A thread as one text, in time order, for an agent that has to catch up. Reading it marks nothing.

use serde::Deserialize;

use crate::inbox::{Digest, Layout, first_units, looks_like_structure, utf16_len};
use crate::json::{Json, Members, to_text};
use crate::mailbox::Mail;
use crate::postoffice::wire::{MailBox, MessagesRead, Order};
use crate::postoffice::{Client, Error, Verb};
use crate::surface::{Operation, parse};

/// In UTF-16 units.
pub const DEFAULT_BUDGET: usize = 8000;
/// Where a library's user finds the rest of a clipped message.
const CLIP_NOTE: &str = "read the message by its id for the rest";
const EMPTY: &str = "(no messages)";
const OLDER: &str = "(Older messages are not shown. A larger budget shows more.)\n\n";
/// No message takes less room than this, since its first line holds two ids.
pub const SHORTEST_ENTRY: usize = 100;
/// The copies of one message take almost no room, so the budget alone would not end a read of them.
const MAX_PAGES_OF_COPIES: usize = 20;
const MAX_NAMED_RECIPIENTS: usize = 8;

/// A page of messages, each as it came.
#[derive(Deserialize)]
pub struct Rows {
    pub messages: Vec<Json>,
    pub cursor: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct History {
    pub digest: String,
    /// The rows that the digest shows, oldest first.
    pub messages: Vec<Json>,
    /// False if older messages were left out.
    pub is_whole: bool,
}

/// One send: a message, or its copies to several agents. Both lists are newest first.
struct Sent {
    mail: Mail,
    at: String,
    to: Vec<String>,
    rows: Vec<Json>,
}

impl Sent {
    fn of(row: Json) -> Option<Self> {
        let members: Members = row.parse().ok()?;
        let word = |name| members.read::<String>(name).unwrap_or_default();
        Some(Self { mail: Mail::from_row(row.text())?, at: word("created_at"), to: vec![word("to")], rows: vec![row] })
    }

    /// Each copy of a run's request is a run of its own, whose id must be shown.
    fn has_copy(&self, other: &Self) -> bool {
        let text = |sent: &Self| sent.mail.body.replacen(&sent.mail.id, "", 1);
        (&self.at, &self.mail.from) == (&other.at, &other.mail.from)
            && !self.mail.starts_run
            && !self.to.contains(&other.to[0])
            && text(self) == text(other)
    }

    /// An inbox's reader knows that mail is for it and is new. A thread's reader must be told to whom, and when.
    fn push_onto(&self, digest: &mut Digest, budget: usize) -> bool {
        let named: Vec<_> = self.to.iter().rev().take(MAX_NAMED_RECIPIENTS).map(String::as_str).collect();
        let others = if self.to.len() > named.len() { format!(",+{}", self.to.len() - named.len()) } else { "".into() };
        let body = format!("to={}{others} at={} {}", named.join(","), self.at, self.mail.body);
        let mut shown = self.mail.shown();
        shown.body = Some(body.into());
        digest.push_within(&shown, 1, budget)
    }
}

/// What every library's `history` gives.
pub async fn digest(client: &Client, thread: &str, budget: Option<usize>) -> Result<String, Error> {
    Ok(history(client, thread, budget.unwrap_or(DEFAULT_BUDGET), CLIP_NOTE).await?.digest)
}

/// [`digest`] with JSON at both ends.
pub(crate) fn operation(client: &Client, input: &str) -> Operation {
    #[derive(Deserialize)]
    struct Input {
        thread: String,
        budget: Option<usize>,
    }
    let (client, input) = (client.clone(), parse(input));
    Box::pin(async move {
        let Input { thread, budget } = input?;
        Ok(to_text(&digest(&client, &thread, budget).await?))
    })
}

/// The newest messages of a thread that fit `budget`, and always at least one.
pub async fn history(client: &Client, thread: &str, budget: usize, clip_note: &'static str) -> Result<History, Error> {
    let layout = Layout { in_order: true, clip_note: Some(clip_note) };
    let mut read = MessagesRead {
        r#box: Some(MailBox::Thread),
        thread: Some(thread.into()),
        order: Some(Order::Newest),
        limit: Some((budget / SHORTEST_ENTRY).clamp(25, 100) as u64),
        ..MessagesRead::default()
    };
    let mut newest_first: Vec<Sent> = Vec::new();
    // A digest is as long backward as forward, so this one finds out what fits.
    let mut trial = Digest::laid_out(layout);
    let mut lengths = Vec::new();
    let mut pages_of_copies = 0;
    let is_whole = 'reading: loop {
        let page: Rows = client.ask(Verb::MessagesRead, &read).await?;
        let (is_last, known) = (page.messages.is_empty(), newest_first.len());
        for sent in page.messages.into_iter().filter_map(Sent::of) {
            match newest_first.last_mut() {
                Some(newer) if newer.has_copy(&sent) => {
                    newer.to.extend(sent.to);
                    newer.rows.extend(sent.rows);
                }
                _ => newest_first.push(sent),
            }
        }
        pages_of_copies += usize::from(!is_last && newest_first.len() == known);
        let stops = is_last || pages_of_copies > MAX_PAGES_OF_COPIES;
        // The oldest so far may have more copies on the next page.
        let complete = newest_first.len().saturating_sub(usize::from(!stops));
        for sent in newest_first.iter().take(complete).skip(lengths.len()) {
            if !sent.push_onto(&mut trial, if lengths.is_empty() { usize::MAX } else { budget }) {
                break 'reading false;
            }
            lengths.push(trial.units());
        }
        if stops {
            break is_last;
        }
        read.after = Some(page.cursor);
    };

    let notice = if is_whole { "" } else { OLDER };
    newest_first.truncate(lengths.partition_point(|length| length + utf16_len(notice) <= budget).max(1));
    let mut digest = Digest::laid_out(layout);
    for sent in newest_first.iter().rev() {
        sent.push_onto(&mut digest, usize::MAX);
    }
    Ok(History {
        digest: if newest_first.is_empty() { EMPTY.into() } else { [notice, &digest.text()].concat() },
        messages: newest_first.into_iter().flat_map(|sent| sent.rows).rev().collect(),
        is_whole,
    })
}

/// One message with none of its text left out, or `None` unless the row is a message.
pub fn whole_message(row: &Json) -> Option<String> {
    let mut digest = Digest::laid_out(Layout { in_order: true, clip_note: None });
    Sent::of(row.clone())?.push_onto(&mut digest, usize::MAX);
    Some(digest.text())
}

/// A digest's text from `offset` on, in at most `budget` units. If that is not all, the last line is `go_on` of the
/// next offset. A budget too small for that line still brings a character.
pub fn part_of(text: &str, offset: usize, budget: usize, go_on: impl Fn(usize) -> String) -> Result<String, Error> {
    let (before, rest) = text.split_at(first_units(text, offset).len());
    let length = utf16_len(text);
    if rest.is_empty() {
        return Err(Error::rejected(format!("The offset {offset} is past the end: there are {length} characters.")));
    }
    // The middle of a sender's line becomes the start of one, where it could pass for a header.
    let is_mid_line = !before.is_empty() && !before.ends_with('\n');
    let poses = is_mid_line && rest.lines().next().is_some_and(looks_like_structure);
    let escape = if poses { "\\" } else { "" };
    let room = |reserved: usize| budget.saturating_sub(escape.len() + reserved).max(2);
    if utf16_len(rest) <= room(0) {
        return Ok([escape, rest].concat());
    }
    let head = first_units(rest, room(1 + utf16_len(&go_on(length))));
    let line_end = head.rfind('\n').filter(|at| *at >= head.len() / 2);
    let head = line_end.map_or(head, |at| &head[..=at]);
    Ok(format!("{escape}{head}\n{}", go_on(utf16_len(before) + utf16_len(head))))
}

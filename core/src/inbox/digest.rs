//! Many entries as one text for a model, grouped by sender. Nothing that a sender writes can pass for its structure.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::report::Preview;
use super::{Clip, Entry, Home, clip_body, utf16_len};

const EMPTY: &str = "(inbox empty)";
const HINT: &str = "\nSome text is not shown. To read a ref in full, run: sortroom inbox show REF\n";
const INDENT: &str = "    ";

/// The parts of an entry that a digest shows.
#[derive(Clone, Debug, Default)]
pub struct Shown<'a> {
    pub from: Option<Cow<'a, str>>,
    pub kind: Cow<'a, str>,
    pub label: Cow<'a, str>,
    pub reference: Option<Cow<'a, str>>,
    pub body: Option<Cow<'a, str>>,
}

/// How a digest is laid out.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Keeps the entries' order, with a new header whenever the sender changes.
    pub in_order: bool,
    /// Follows a clipped body, and says where the rest is. Without one, bodies are shown whole.
    pub clip_note: Option<&'static str>,
}

impl Default for Layout {
    fn default() -> Self {
        Self { in_order: false, clip_note: Some("the rest is in the entry's data.body") }
    }
}

/// What refs are read through. It is a trait object so that a build without files holds no file code.
trait Refs: Sync {
    fn preview(&self, reference: &str, wants_body: bool) -> Preview;
}

impl Refs for Home {
    fn preview(&self, reference: &str, wants_body: bool) -> Preview {
        self.preview_ref(reference, wants_body)
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    count: usize,
    /// A report stands between blank lines, and the second is written only if something follows.
    ends_in_report: bool,
}

struct Group {
    sender: String,
    text: String,
    tally: Tally,
}

/// A digest in the making. The default one reads no refs, and shows each as a pointer.
#[derive(Default)]
pub struct Digest<'a> {
    refs: Option<&'a dyn Refs>,
    layout: Layout,
    groups: Vec<Group>,
    by_sender: FxHashMap<String, usize>,
    has_hint: bool,
    /// Unknown after a `push`, which does not spend time on counting.
    units: Option<usize>,
}

/// The digest of these entries, with refs read from `home`.
pub fn coalesce(home: &Home, entries: &[Entry]) -> String {
    let mut digest = Digest::reading(home);
    entries.iter().for_each(|entry| digest.push(&entry.shown()));
    digest.text()
}

impl<'a> Digest<'a> {
    pub fn reading(home: &'a Home) -> Self {
        Self { refs: Some(home), ..Self::default() }
    }

    pub fn laid_out(layout: Layout) -> Self {
        Self { layout, ..Self::default() }
    }

    pub fn push(&mut self, entry: &Shown) {
        let index = self.group_of(entry);
        self.write(index, entry, 1);
        self.units = None;
    }

    /// Adds the entry if the whole digest then has at most `budget` UTF-16 units, and says whether it did. The
    /// header counts it as `stands_for` updates, which is more than 1 for a line that sums up others.
    pub fn push_within(&mut self, entry: &Shown, stands_for: usize, budget: usize) -> bool {
        let before = if self.groups.is_empty() { 0 } else { self.units() };
        let (groups, had_hint) = (self.groups.len(), self.has_hint);
        let index = self.group_of(entry);
        let (len, tally) = (self.groups[index].text.len(), self.groups[index].tally);
        let old_header = if index < groups { utf16_len(&self.groups[index].header()) } else { 0 };
        self.write(index, entry, stands_for);
        let group = &mut self.groups[index];
        let hint = if self.has_hint == had_hint { 0 } else { HINT.len() };
        let grown = before + utf16_len(&group.header()) - old_header + utf16_len(&group.text[len..]) + hint;
        let after = match groups {
            // The text has no last newline, and a new group comes after a blank line.
            0 => grown - 1,
            _ => grown + usize::from(index == groups),
        };
        if after <= budget {
            self.units = Some(after);
            return true;
        }
        group.text.truncate(len);
        (group.tally, self.has_hint) = (tally, had_hint);
        if index == groups {
            self.by_sender.remove(&group.sender);
            self.groups.pop();
        }
        false
    }

    /// The length of [`Self::text`] in UTF-16 units.
    pub fn units(&mut self) -> usize {
        let units = self.units.unwrap_or_else(|| utf16_len(&self.text()));
        *self.units.insert(units)
    }

    pub fn text(&self) -> String {
        if self.groups.is_empty() {
            return EMPTY.into();
        }
        let size: usize = self.groups.iter().map(|group| group.text.len() + group.sender.len() + 48).sum();
        let mut text = String::with_capacity(size + HINT.len());
        for group in &self.groups {
            text.extend([if text.is_empty() { "" } else { "\n" }, &group.header(), &group.text]);
        }
        if self.has_hint {
            text += HINT;
        }
        text.pop();
        text
    }

    fn group_of(&mut self, entry: &Shown) -> usize {
        let sender = entry.from.as_deref().unwrap_or("system");
        let is_open = |index: &usize| !self.layout.in_order || index + 1 == self.groups.len();
        self.by_sender.get(sender).copied().filter(is_open).unwrap_or_else(|| {
            self.by_sender.insert(sender.into(), self.groups.len());
            self.groups.push(Group { sender: sender.into(), text: String::new(), tally: Tally::default() });
            self.groups.len() - 1
        })
    }

    fn write(&mut self, index: usize, entry: &Shown, stands_for: usize) {
        let Group { text: out, tally, .. } = &mut self.groups[index];
        out.push_str(if tally.ends_in_report { "\n  [" } else { "  [" });
        *tally = Tally { count: tally.count + stands_for, ends_in_report: false };
        write_one_line(out, &entry.kind);
        out.push(']');

        let body = entry.body.as_deref().unwrap_or_default();
        let body = match self.layout.clip_note {
            Some(_) => clip_body(body),
            None => Clip { text: body.trim_end(), clipped: false },
        };
        let label = entry.label.trim();
        let repeats_body = || body.text.starts_with(label) || body.text.contains(label);
        if !label.is_empty() && (entry.reference.is_some() || !repeats_body()) {
            out.push(' ');
            write_one_line(out, label);
        }
        if let Some(reference) = &entry.reference {
            match self.refs.map_or(Preview::Long, |refs| refs.preview(reference, body.text.is_empty())) {
                Preview::Short { path, body } => {
                    out.push_str(" at ");
                    write_one_line(out, &path);
                    out.push_str(":\n");
                    if !body.is_empty() {
                        out.push('\n');
                        write_body(out, &body, "");
                        tally.ends_in_report = true;
                    }
                    return;
                }
                Preview::Long => {
                    out.push_str("  (ref: ");
                    write_one_line(out, reference);
                    out.push(')');
                    self.has_hint = true;
                }
                Preview::Unreadable => out.push_str("  (ref unreadable)"),
            }
        }
        out.push('\n');
        if !body.text.is_empty() {
            write_body(out, body.text, INDENT);
        }
        if let Some(note) = self.layout.clip_note.filter(|_| body.clipped && entry.reference.is_none()) {
            out.extend([INDENT, "… (clipped; ", note, ")\n"]);
        }
    }
}

impl Group {
    fn header(&self) -> String {
        let mut sender = String::new();
        // With its own dash, a sender could end the header early and so pose as another.
        write_one_line(&mut sender, &self.sender.replace('—', "-"));
        let count = self.tally.count;
        format!("From {sender} — {count} update{}:\n", if count == 1 { "" } else { "s" })
    }
}

/// Whether the text is all printable ASCII, as most is. It looks at eight bytes at a time.
fn is_plain(text: &str) -> bool {
    const ONES: u64 = u64::MAX / 0xff;
    let (words, rest) = text.as_bytes().as_chunks();
    let is_plain_word =
        |word: u64| (word.wrapping_sub(ONES * 0x20) | word.wrapping_add(ONES) | word) & (ONES << 7) == 0;
    words.iter().all(|word| is_plain_word(u64::from_le_bytes(*word)))
        && rest.iter().all(|byte| matches!(byte, 0x20..0x7f))
}

/// Whatever some reader takes for the end of a line.
fn is_line_break(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Line breaks become spaces, and the characters that would drive a terminal become U+FFFD.
fn write_one_line(out: &mut String, text: &str) {
    if is_plain(text) {
        return out.push_str(text);
    }
    out.extend(text.chars().map(|character| match character {
        _ if is_line_break(character) => ' ',
        _ if character.is_control() && character != '\t' => char::REPLACEMENT_CHARACTER,
        _ => character,
    }));
}

fn write_body(out: &mut String, body: &str, indent: &str) {
    let mut write = |line: &str| {
        if !line.is_empty() {
            out.push_str(indent);
            if looks_like_structure(line) {
                out.push('\\');
            }
            write_one_line(out, line);
        }
        out.push('\n');
    };
    if is_plain(body) {
        return write(body);
    }
    for line in body.lines() {
        if is_plain(line) { write(line) } else { line.split(is_line_break).for_each(&mut write) }
    }
}

pub(crate) fn looks_like_structure(line: &str) -> bool {
    let is_unseen = |c: char| c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
    let line = line.trim_start_matches(is_unseen);
    if let Some(rest) = line.strip_prefix("From") {
        return rest.starts_with(is_unseen) && (rest.contains('—') || rest.contains("update"));
    }
    let word = line.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or("", |(word, _)| word);
    word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_lowercase())
}

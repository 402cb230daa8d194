//! Walks an inbox file in chunks: forward for its entries and its damage, backward for one entry.

use std::ops::ControlFlow::{self, Break, Continue};

use memchr::{memchr, memchr_iter, memmem, memrchr};

use super::disk::if_found;
use super::error::cannot;
use super::line::{Line, MARK};
use super::swap::until_current;
use super::{File, Inbox, MAX_LINE_BYTES, Mode, Result};
use crate::environment::decode_text;
use crate::json::to_text;

/// No more of one line is held than this, which has room for the longest entry and the start of the next.
const WINDOW: usize = MAX_LINE_BYTES + 64;
/// A poll's cursor is nearly always this close to the end.
const FIRST_LOOK_BACK: usize = 4 << 10;
const MAX_UTF16_BYTES: usize = 256 << 20;

pub enum Found<'a> {
    Entry { line: &'a Line<'a>, end: u64 },
    Damage { offset: u64, reason: &'static str },
}

pub type Step = Result<ControlFlow<()>>;

enum Content<'a> {
    File(Box<dyn File + 'a>),
    Held(Vec<u8>),
}

/// An inbox file as it stood when it was opened. What is appended later is for the next scan.
pub struct Scanner<'a> {
    content: Content<'a>,
    pub size: u64,
    pub identity: u64,
    chunk: usize,
    path: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Newline,
    /// The line is too long to hold, and goes on.
    Cut,
    /// The file ends here, and a writer may still be busy.
    Open,
}

impl<'a> Scanner<'a> {
    pub fn open(inbox: &'a Inbox) -> Result<Self> {
        let open = || {
            let Some(file) = if_found(inbox.home.disk.open(&inbox.path, Mode::Read))? else {
                return Ok(Some((0, 0, Content::Held(Vec::new()))));
            };
            let mut head = [0; 2];
            file.read_at(0, &mut head)?;
            if is_utf16(&head) {
                let bytes = from_utf16(&file.read_all(MAX_UTF16_BYTES)?);
                return Ok(Some((bytes.len() as u64, 0, Content::Held(bytes))));
            }
            let (size, identity) = (file.size()?, file.identity()?);
            Ok(inbox.is_current(identity, false)?.then_some((size, identity, Content::File(file))))
        };
        let (size, identity, content) = until_current(open).map_err(cannot("read", &inbox.path))?;
        Ok(Self { content, size, identity, chunk: inbox.home.chunk_bytes, path: &inbox.path })
    }

    /// Whether its offsets are not those of the file.
    pub fn is_converted(&self) -> bool {
        matches!(&self.content, Content::Held(bytes) if !bytes.is_empty())
    }

    fn read_onto(&self, buffer: &mut Vec<u8>, offset: u64, len: usize) -> Result<usize> {
        let offset = offset.min(self.size);
        let len = (self.size - offset).min(len as u64) as usize;
        match &self.content {
            Content::File(file) => file.read_onto(buffer, offset, len).map_err(cannot("read", self.path)),
            Content::Held(bytes) => {
                buffer.extend_from_slice(&bytes[offset as usize..][..len]);
                Ok(len)
            }
        }
    }

    /// Visits all from `start`, which is the start of a line or the end of an entry. Unless the visitor breaks off,
    /// it gives the offset from which a later scan goes on.
    pub fn forward(&self, start: u64, visit: &mut dyn FnMut(Found) -> Step) -> Result<u64> {
        let mut buffer = Vec::new();
        let mut base = start;
        let mut was_cut = false;
        loop {
            let unread = base + buffer.len() as u64;
            let got = self.read_onto(&mut buffer, unread, self.chunk)?;
            let is_last = got == 0 || unread + got as u64 == self.size;
            let mut at = 0;
            loop {
                let (rest, offset) = (&buffer[at..], base + at as u64);
                if !was_cut
                    && let Ok(line) = &Line::parse(rest)
                    && rest.get(line.size()) == Some(&b'\n')
                {
                    if visit(Found::Entry { line, end: offset + line.size() as u64 })?.is_break() {
                        return Ok(offset);
                    }
                    at += line.size() + 1;
                    continue;
                }
                let window = &rest[..rest.len().min(WINDOW)];
                let (len, ending) = match memchr(b'\n', window) {
                    Some(newline) => (newline + 1, Ending::Newline),
                    None if window.len() == WINDOW => {
                        let last_mark = memmem::rfind(&window[1..], MARK.as_bytes());
                        (last_mark.map_or(WINDOW - MARK.len(), |mark| mark + 1), Ending::Cut)
                    }
                    None if is_last => (rest.len(), Ending::Open),
                    None => break,
                };
                match recover(&rest[..len], offset, was_cut, ending, visit)? {
                    Break(resume) => return Ok(resume),
                    Continue(()) => (at, was_cut) = (at + len, ending == Ending::Cut),
                }
            }
            buffer.drain(..at);
            base += at as u64;
        }
    }

    /// The offset just after the entry with this id. The cost grows with what follows it, not with what precedes it.
    pub fn locate(&self, id: &str) -> Result<Option<u64>> {
        let quoted = to_text(id);
        let finder = memmem::FinderRev::new(&quoted);
        let mut before = self.size;
        while let Some(hit) = self.backward(before, quoted.len() - 1, |bytes| finder.rfind(bytes))? {
            before = self.backward(hit, 0, |bytes| memrchr(b'\n', bytes))?.map_or(0, |newline| newline + 1);
            let line_end = self.forward_to(b'\n', hit)?;
            if let Some(end) = self.search(id, before, line_end)? {
                return Ok(Some(end));
            }
        }
        // Another writer may have spelled the id with escapes.
        self.search(id, 0, self.size)
    }

    fn search(&self, id: &str, start: u64, stop: u64) -> Result<Option<u64>> {
        let mut located = None;
        self.forward(start, &mut |found| {
            let reached = match found {
                Found::Entry { line, end } if line.id() == id => *located.insert(end),
                Found::Entry { end: offset, .. } | Found::Damage { offset, .. } => offset,
            };
            Ok(if located.is_some() || reached >= stop { Break(()) } else { Continue(()) })
        })?;
        Ok(located)
    }

    /// The offset of the next such byte, else the end.
    fn forward_to(&self, byte: u8, mut offset: u64) -> Result<u64> {
        let mut buffer = Vec::new();
        while self.read_onto(&mut buffer, offset, FIRST_LOOK_BACK.min(self.chunk))? > 0 {
            if let Some(at) = memchr(byte, &buffer) {
                return Ok(offset + at as u64);
            }
            offset += buffer.len() as u64;
            buffer.clear();
        }
        Ok(offset)
    }

    /// The last match that begins before `end`. A match may reach `overlap` bytes past its first.
    fn backward(&self, mut end: u64, overlap: usize, find: impl Fn(&[u8]) -> Option<usize>) -> Result<Option<u64>> {
        let mut buffer = Vec::new();
        let mut step = FIRST_LOOK_BACK.min(self.chunk);
        while end > 0 {
            let start = end.saturating_sub(step as u64);
            buffer.clear();
            self.read_onto(&mut buffer, start, (end - start) as usize + overlap)?;
            if let Some(at) = find(&buffer) {
                return Ok(Some(start + at as u64));
            }
            (end, step) = (start, step.saturating_mul(2).min(self.chunk));
        }
        Ok(None)
    }

    pub fn count_newlines(&self, mut start: u64, end: u64) -> Result<u64> {
        let mut buffer = Vec::new();
        let mut count = 0;
        while self.read_onto(&mut buffer, start, (end - start).min(self.chunk as u64) as usize)? > 0 {
            count += memchr_iter(b'\n', &buffer).count() as u64;
            start += buffer.len() as u64;
            buffer.clear();
        }
        Ok(count)
    }
}

/// Reads a line that is not simply one entry. It may be blank, padded by an editor, or hold whole entries beside the
/// fragments of writers that died. It breaks with the offset to go on from if the scan ends here.
fn recover(
    bytes: &[u8],
    offset: u64,
    was_cut: bool,
    ending: Ending,
    visit: &mut dyn FnMut(Found) -> Step,
) -> Result<ControlFlow<u64>> {
    let next_mark = |from: usize| memmem::find(&bytes[from..], MARK.as_bytes()).map_or(bytes.len(), |at| from + at);
    let mut at = if was_cut { next_mark(0) } else { 0 };
    let mut resume = offset;
    while at < bytes.len() {
        let step = match &bytes[at..] {
            // 0x1a is the end-of-file mark that some Windows tools still add.
            [b' ' | b'\t' | b'\r' | b'\n' | 0x1a, ..] => {
                at += 1;
                continue;
            }
            [0xef, 0xbb, 0xbf, ..] => {
                at += 3;
                continue;
            }
            rest => match &Line::parse(rest) {
                Ok(line) => {
                    at += line.size();
                    resume = offset + at as u64;
                    visit(Found::Entry { line, end: resume })?
                }
                // Only the start of an object can still become an entry.
                Err(flaw) if ending == Ending::Open && rest[0] == b'{' && flaw.len == 1 => break,
                Err(flaw) => {
                    let damage_at = offset + at as u64;
                    at = next_mark(at + flaw.len);
                    resume = damage_at + 1;
                    visit(Found::Damage { offset: damage_at, reason: flaw.reason })?
                }
            },
        };
        if step.is_break() {
            return Ok(Break(resume));
        }
    }
    Ok(if ending == Ending::Open { Break(resume) } else { Continue(()) })
}

pub(super) fn is_utf16(head: &[u8]) -> bool {
    matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

/// A file that an editor saved as UTF-16. Writers have gone on appending UTF-8 to it.
fn from_utf16(bytes: &[u8]) -> Vec<u8> {
    let (saved, appended) = bytes.split_at(memmem::find(bytes, MARK.as_bytes()).unwrap_or(bytes.len()) & !1);
    let saved = decode_text(saved);
    let joint = if saved.ends_with('\n') || appended.is_empty() { "" } else { "\n" };
    [saved.as_bytes(), joint.as_bytes(), appended.strip_prefix(b"\n").unwrap_or(appended)].concat()
}

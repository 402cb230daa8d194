//! Checks that bytes begin with an entry, and finds the fields that the rules need, in one pass with no allocation.
//!
//! Every line goes through here before JavaScript's or Python's parser sees it, so this has to cost a small part of
//! what they do, and accept only what both can read. Tests hold it to serde_json's idea of JSON.

use std::borrow::Cow;
use std::ops::Range;

use super::{InboxKind, MAX_LINE_BYTES, Shown};
use crate::json::mend_surrogates;
use crate::postoffice::wire::Tier;

/// How each of our lines begins. They hold these bytes nowhere else.
pub const MARK: &str = r#"{"entry_id":"#;
const MAX_DEPTH: usize = 100;
/// Python refuses to read an integer of some thousands of digits.
const MAX_NUMBER_BYTES: usize = 400;

pub struct Line<'a> {
    text: &'a str,
    fields: Fields,
    pub tier: Tier,
    pub kind: InboxKind,
}

/// Why bytes are no entry, and how many of them are sure not to hold one.
pub struct Flaw {
    pub reason: &'static str,
    pub len: usize,
}

/// Where a value lies. That of a missing field is empty.
#[derive(Clone, Default)]
struct Span {
    bytes: Range<usize>,
    has_escape: bool,
}

#[derive(Default)]
struct Fields {
    id: Span,
    from: Span,
    tier: Span,
    kind: Span,
    label: Span,
    reference: Span,
    body: Span,
    wait: Span,
    has_surrogate: bool,
}

impl Span {
    fn is_text(&self, json: &str) -> bool {
        !self.bytes.is_empty() && json.as_bytes()[self.bytes.start] == b'"'
    }

    #[inline]
    fn text<'a>(&self, json: &'a str) -> Option<Cow<'a, str>> {
        match (self.is_text(json), self.has_escape) {
            (false, _) => None,
            (true, false) => Some(Cow::Borrowed(&json[self.bytes.start + 1..self.bytes.end - 1])),
            (true, true) => unescape(&json[self.bytes.clone()]).map(Cow::Owned),
        }
    }

    /// In any letter case and with spaces around it, since people type these lines too.
    #[inline]
    fn word<T>(&self, json: &str, from_word: impl Fn(&str) -> Option<T>) -> Option<T> {
        let word = self.text(json)?;
        from_word(&word).or_else(|| from_word(&word.trim().to_ascii_lowercase()))
    }
}

fn unescape(quoted: &str) -> Option<String> {
    serde_json::from_str(quoted).or_else(|_| serde_json::from_str(&mend_surrogates(quoted))).ok()
}

impl<'a> Line<'a> {
    /// The entry with which `bytes` begin. Anything may follow it.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Flaw> {
        let bytes = &bytes[..bytes.len().min(MAX_LINE_BYTES)];
        let mut skimmer = Skimmer { bytes, fields: Fields::default(), has_escape: false, is_past_limit: false };
        let end = if bytes.first() == Some(&b'{') { skimmer.object(0, 1, Place::Entry) } else { None };
        let Some(len) = end else {
            let reason = match () {
                () if skimmer.is_past_limit => "it nests deeper than 100 levels or has a number of over 400 digits",
                () if bytes.len() == MAX_LINE_BYTES => "it is longer than 1 MiB",
                () if bytes.starts_with(MARK.as_bytes()) => "it is cut short or is not valid JSON",
                () => "it is not a JSON object",
            };
            return Err(Flaw { reason, len: 1 });
        };
        let flaw = |reason| Flaw { reason, len };
        let text = str::from_utf8(&bytes[..len]).map_err(|_| flaw("it is not UTF-8; save the file as UTF-8"))?;
        let fields = skimmer.fields;
        let is_id = |id: Cow<str>| !id.is_empty() && id.trim().len() == id.len();
        if !fields.id.text(text).is_some_and(|id| !(fields.id.has_escape && id.contains(['\n', '\r'])) && is_id(id)) {
            return Err(flaw("`entry_id` is missing or is not one line of text"));
        }
        if !fields.label.is_text(text) {
            return Err(flaw("`label` is missing or is not text"));
        }
        if !fields.from.is_text(text) && !matches!(&text[fields.from.bytes.clone()], "" | "null") {
            return Err(flaw("`from` is neither text nor null"));
        }
        let tier = fields.tier.word(text, Tier::from_word);
        let kind = fields.kind.word(text, InboxKind::from_word);
        Ok(Self {
            tier: tier.ok_or(flaw("`tier` must be critical, urgent, normal or deferred"))?,
            kind: kind.ok_or(flaw("`kind` must be update, urgent, final, message or completed"))?,
            text,
            fields,
        })
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// With `tier` and `kind` spelled as programs expect them.
    pub fn json(&self) -> Cow<'a, str> {
        let mut json = if self.fields.has_surrogate { mend_surrogates(self.text) } else { Cow::Borrowed(self.text) };
        for (span, word) in [(&self.fields.tier, self.tier.word()), (&self.fields.kind, self.kind.word())] {
            let inside = span.bytes.start + 1..span.bytes.end - 1;
            if json[inside.clone()] != *word {
                // Padding keeps the other word where it is, if this one was written with escapes or spaces.
                let width = inside.len() + 1;
                json.to_mut().replace_range(inside.start..span.bytes.end, &format!("{:width$}", [word, "\""].concat()));
            }
        }
        json
    }

    pub fn id(&self) -> Cow<'a, str> {
        self.fields.id.text(self.text).unwrap_or_default()
    }

    /// The wait that this entry would end, if it is a death notice.
    pub fn wait(&self) -> Option<Cow<'a, str>> {
        self.fields.wait.text(self.text)
    }

    pub fn shown(&self) -> Shown<'a> {
        let Self { text, fields, .. } = self;
        Shown {
            from: fields.from.text(text),
            kind: Cow::Borrowed(self.kind.word()),
            label: fields.label.text(text).unwrap_or_default(),
            reference: fields.reference.text(text),
            body: fields.body.text(text),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Entry,
    Data,
    Elsewhere,
}

/// Each method takes the offset at which something begins, and gives the offset just after it if it is well formed.
struct Skimmer<'a> {
    bytes: &'a [u8],
    fields: Fields,
    /// Of the string that was skimmed last.
    has_escape: bool,
    is_past_limit: bool,
}

impl Skimmer<'_> {
    #[inline(always)]
    fn token(&self, mut at: usize) -> Option<(usize, u8)> {
        loop {
            match *self.bytes.get(at)? {
                b' ' | b'\t' | b'\r' => at += 1,
                byte => return Some((at, byte)),
            }
        }
    }

    fn object(&mut self, start: usize, depth: usize, place: Place) -> Option<usize> {
        let (mut at, mut byte) = self.token(start + 1)?;
        if byte == b'}' {
            return Some(at + 1);
        }
        while byte == b'"' {
            let key_end = self.string(at)?;
            let unescaped;
            let mut key = &self.bytes[at + 1..key_end - 1];
            if self.has_escape && place != Place::Elsewhere {
                unescaped = unescape(&String::from_utf8_lossy(&self.bytes[at..key_end]))?;
                key = unescaped.as_bytes();
            }
            let (colon, b':') = self.token(key_end)? else { return None };
            let (start, first) = self.token(colon + 1)?;
            let end = if first == b'"' {
                self.string(start)?
            } else {
                self.value(
                    start,
                    depth,
                    if place == Place::Entry && key == b"data" { Place::Data } else { Place::Elsewhere },
                )?
            };
            let span = Span { bytes: start..end, has_escape: self.has_escape };
            match (place, key) {
                (Place::Entry, b"entry_id") => self.fields.id = span,
                (Place::Entry, b"from") => self.fields.from = span,
                (Place::Entry, b"tier") => self.fields.tier = span,
                (Place::Entry, b"kind") => self.fields.kind = span,
                (Place::Entry, b"label") => self.fields.label = span,
                (Place::Entry, b"ref") => self.fields.reference = span,
                (Place::Entry, b"ends_wait") => self.fields.wait = span,
                // Of two members with one name the last counts, so a body from an earlier `data` does not.
                (Place::Entry, b"data") if self.fields.body.bytes.start < start => self.fields.body = Span::default(),
                (Place::Data, b"body") => self.fields.body = span,
                _ => {}
            }
            match self.token(end)? {
                (comma, b',') => (at, byte) = self.token(comma + 1)?,
                (brace, b'}') => return Some(brace + 1),
                _ => return None,
            }
        }
        None
    }

    fn array(&mut self, start: usize, depth: usize) -> Option<usize> {
        let (mut at, byte) = self.token(start + 1)?;
        if byte == b']' {
            return Some(at + 1);
        }
        loop {
            let end = self.value(at, depth, Place::Elsewhere)?;
            match self.token(end)? {
                (comma, b',') => at = self.token(comma + 1)?.0,
                (bracket, b']') => return Some(bracket + 1),
                _ => return None,
            }
        }
    }

    fn value(&mut self, at: usize, depth: usize, place: Place) -> Option<usize> {
        match &self.bytes[at..] {
            [b'"', ..] => self.string(at),
            [b'{' | b'[', ..] if depth == MAX_DEPTH => self.past_limit(),
            [b'{', ..] => self.object(at, depth + 1, place),
            [b'[', ..] => self.array(at, depth + 1),
            [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => Some(at + 4),
            [b'f', b'a', b'l', b's', b'e', ..] => Some(at + 5),
            _ => self.number(at),
        }
    }

    fn past_limit(&mut self) -> Option<usize> {
        self.is_past_limit = true;
        None
    }

    fn number(&mut self, start: usize) -> Option<usize> {
        let bytes = self.bytes;
        let is = |at: usize, any: &[u8]| bytes.get(at).is_some_and(|byte| any.contains(byte));
        let digits = |at: usize| match bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count() {
            0 => None,
            count => Some(at + count),
        };
        let mut at = start + usize::from(is(start, b"-"));
        at = if is(at, b"0") { at + 1 } else { digits(at)? };
        if is(at, b".") {
            at = digits(at + 1)?;
        }
        if is(at, b"eE") {
            at = digits(at + 1 + usize::from(is(at + 1, b"+-")))?;
        }
        if at - start > MAX_NUMBER_BYTES { self.past_limit() } else { Some(at) }
    }

    #[inline(always)]
    fn string(&mut self, start: usize) -> Option<usize> {
        self.has_escape = false;
        let mut at = start + 1;
        loop {
            at = plain_end(self.bytes, at);
            match &self.bytes[at..] {
                [b'"', ..] => return Some(at + 1),
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => at += 2,
                [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => {
                    self.fields.has_surrogate |= rest[0].eq_ignore_ascii_case(&b'd');
                    at += 6;
                }
                _ => return None,
            }
            self.has_escape = true;
        }
    }
}

/// The offset of the next quote, backslash or control byte, else the end. It looks at eight bytes at a time.
#[inline(always)]
fn plain_end(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    while let Some(word) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(*word);
        // Flipping one bit puts the quote just above the control bytes, so that one subtraction finds them all.
        let low = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
        let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        let found = (low | backslash) & !word & (ONES << 7);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + bytes[at..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()
}

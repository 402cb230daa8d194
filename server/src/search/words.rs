//! Splits text into words, without their case or accents. Stored indexes hold the results, so these must stay the same.

use std::ops::ControlFlow;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// A word of more parts is taken for noise, such as base64, and is found only whole.
const MAX_PARTS: usize = 8;
/// These hold an identifier, a path or an address together.
const JOINERS: &str = "_-./\\:@#'’";

#[derive(Default)]
pub struct Word {
    pub folded: String,
    /// Where it begins in the text.
    pub start: usize,
    /// It is one character of a script whose words have no spaces between them, or an emoji.
    pub is_unspaced: bool,
    /// Nothing but joiners parts it from the word before, which is of the same kind.
    pub is_joined: bool,
    /// Where in `folded` each part of a name like `parseHttpRequest` begins.
    parts: Vec<usize>,
}

impl Word {
    /// What finds it: itself, and each run of its parts.
    pub fn forms(&self) -> impl Iterator<Item = &str> {
        let parts = if self.parts.len() > MAX_PARTS { &self.parts[..1] } else { &self.parts };
        parts.iter().enumerate().flat_map(move |(index, start)| {
            parts[index + 1..].iter().copied().chain([self.folded.len()]).map(move |end| &self.folded[*start..end])
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Ignored,
    /// Belongs to the character before it, as a vowel sign does.
    Mark,
    Unspaced,
    Letter,
    Other,
}

fn kind_of(c: char) -> Kind {
    match c as u32 {
        0..0x80 if c.is_ascii_alphanumeric() => Kind::Letter,
        0..0x80 => Kind::Other,
        // Accents; the optional vowels of Hebrew and Arabic; invisible characters; variants and skin tones.
        0x300..=0x36F | 0x1AB0..=0x1AFF | 0x1DC0..=0x1DFF | 0x20D0..=0x20FF | 0x640 | 0x64B..=0x65F | 0x670 => {
            Kind::Ignored
        }
        0x591..=0x5C7 if is_combining_mark(c) => Kind::Ignored,
        0xAD | 0x200C..=0x200F | 0x2060 | 0xFEFF | 0xFE00..=0xFE0F | 0x1F3FB..=0x1F3FF | 0xE0100..=0xE01EF => {
            Kind::Ignored
        }
        // The vowel and the last consonant of a Hangul syllable.
        0x1160..=0x11FF => Kind::Mark,
        _ if is_combining_mark(c) => Kind::Mark,
        0x2600..=0x27BF | 0x2B00..=0x2BFF | 0x1F000..=0x1FAFF => Kind::Unspaced,
        _ if !c.is_alphanumeric() => Kind::Other,
        // From Thai to Myanmar; Khmer and its neighbours; Chinese and Japanese. Korean joins particles to its words.
        0xE00..=0x109F | 0x1780..=0x17FF | 0x1950..=0x19DF | 0x1A20..=0x1AAF | 0xA980..=0xA9DF | 0x1100..=0x115F => {
            Kind::Unspaced
        }
        0x2E80..=0xA4CF | 0xF900..=0xFAFF | 0x1B000..=0x1B2FF | 0x20000..=0x3FFFF => Kind::Unspaced,
        _ => Kind::Letter,
    }
}

/// Unicode gives these letters no accent to take off, but their readers do.
fn push_folded(folded: &mut String, c: char) {
    if c.is_ascii() {
        return folded.push(c.to_ascii_lowercase());
    }
    for c in c.to_lowercase() {
        match c {
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' | 'ð' => folded.push('d'),
            'ħ' => folded.push('h'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            _ => folded.push(c),
        }
    }
}

struct Splitter<F> {
    word: Word,
    /// Where in `folded` the word's last letter is.
    last_at: usize,
    /// How many capitals in a row the word ends with.
    capitals: usize,
    may_join: bool,
    take: F,
    flow: ControlFlow<()>,
}

impl<F: FnMut(&Word) -> ControlFlow<()>> Splitter<F> {
    /// Whether a small letter would simply go on with it.
    fn is_in_plain_word(&self) -> bool {
        self.capitals == 0 && !self.word.is_unspaced && !self.word.folded.is_empty()
    }

    fn end_word(&mut self) {
        if !self.word.folded.is_empty() && self.flow.is_continue() {
            self.flow = (self.take)(&self.word);
            self.may_join = true;
        }
        self.word.folded.clear();
    }

    /// `c` is all or part of the character at `start`.
    fn push(&mut self, c: char, start: usize) {
        let kind = kind_of(c);
        let is_unspaced = kind == Kind::Unspaced;
        match kind {
            Kind::Other => {
                self.end_word();
                self.may_join &= JOINERS.contains(c);
            }
            Kind::Mark if !self.word.folded.is_empty() => self.word.folded.push(c),
            Kind::Mark | Kind::Ignored => {}
            Kind::Letter | Kind::Unspaced => {
                if is_unspaced || self.word.is_unspaced {
                    self.end_word();
                }
                let (at, word) = (self.word.folded.len(), &mut self.word);
                if at == 0 {
                    word.is_joined = self.may_join && word.is_unspaced == is_unspaced;
                    (word.is_unspaced, word.start, self.capitals) = (is_unspaced, start, 0);
                    word.parts.clear();
                    word.parts.push(0);
                } else if c.is_uppercase() && self.capitals == 0 {
                    word.parts.push(at);
                } else if c.is_lowercase() && self.capitals > 1 {
                    // As in `HTTPServer`.
                    word.parts.push(self.last_at);
                }
                (self.last_at, self.capitals) = (at, if c.is_uppercase() { self.capitals + 1 } else { 0 });
                push_folded(&mut word.folded, c);
            }
        }
    }
}

/// Gives `take` each word in turn, until that breaks.
pub fn each_word(text: &str, take: impl FnMut(&Word) -> ControlFlow<()>) -> ControlFlow<()> {
    let flow = ControlFlow::Continue(());
    let mut splitter = Splitter { word: Word::default(), last_at: 0, capitals: 0, may_join: false, take, flow };
    for (at, c) in text.char_indices() {
        match c {
            // Most characters are these, in the middle of a word.
            'a'..='z' | '0'..='9' if splitter.is_in_plain_word() => splitter.word.folded.push(c),
            _ => decompose_compatible(c, |part| splitter.push(part, at)),
        }
        splitter.flow?;
    }
    splitter.end_word();
    splitter.flow
}

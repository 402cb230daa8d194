//! How much of a body is shown.

const PREVIEW_LINES: usize = 12;
const PREVIEW_UNITS: usize = 1000;
const LABEL_UNITS: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Clip<'a> {
    pub text: &'a str,
    /// More than white space was dropped.
    pub clipped: bool,
}

/// At most 12 lines and 1,000 UTF-16 units, with no white space at the end.
pub fn clip_body(body: &str) -> Clip<'_> {
    let head = first_units(body, PREVIEW_UNITS);
    let end = memchr::memchr_iter(b'\n', head.as_bytes()).nth(PREVIEW_LINES - 1).unwrap_or(head.len());
    Clip { text: body[..end].trim_end(), clipped: !body[end..].trim_start().is_empty() }
}

/// The start of the first line that is not blank.
pub fn label_of(body: &str) -> &str {
    first_units(body.trim_start(), LABEL_UNITS).lines().next().unwrap_or_default().trim_end()
}

/// What JavaScript calls a string's length, and the unit of every budget.
pub fn utf16_len(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().map(char::len_utf16).sum() }
}

/// The longest start of the text that has at most `limit` UTF-16 units.
pub fn first_units(text: &str, limit: usize) -> &str {
    if let Some(head) = text.get(..limit.min(text.len())).filter(|head| head.len() == text.len() || head.is_ascii()) {
        return head;
    }
    let mut units = 0;
    let first_over = text.char_indices().find(|(_, character)| {
        units += character.len_utf16();
        units > limit
    });
    first_over.map_or(text, |(at, _)| &text[..at])
}

//! Standard input and output. Other agents wrote much of what is printed, so none of it may drive the terminal.

use std::io::{ErrorKind, Read, Write, stderr, stdin, stdout};

use anyhow::{Context, Result, bail, ensure};
use sortroom::{Code, Error};
use sortroom_core::json::to_text;

use crate::actions::{Answer, Voice};

#[derive(Clone, Copy)]
pub struct Terminal {
    pub json: bool,
}

impl Terminal {
    pub fn show(self, answer: &Answer) -> Result<()> {
        print(&self.form_of(answer))?;
        answer.notes.iter().for_each(|note| warn(note));
        Ok(())
    }

    /// Shows the answer, and says whether anybody was there to take it.
    pub fn deliver(self, answer: &Answer) -> Result<bool> {
        print_to_reader(&self.form_of(answer))
    }

    fn form_of(self, answer: &Answer) -> String {
        if self.json { escaped(&answer.json) } else { answer.text.clone() }
    }

    /// Reports a failure, and gives its exit status.
    pub fn fail(self, failure: &anyhow::Error) -> u8 {
        let refusal = failure.downcast_ref::<Error>();
        let text = refusal.map_or_else(|| format!("{failure:#}"), |error| Voice::Command.explain(error));
        warn(&text);
        if self.json && !failure.is::<AlreadyShown>() {
            let json = refusal.map_or_else(|| serde_json::json!({ "error": text }).to_string(), to_text);
            let _ = print(&escaped(&json));
        }
        match refusal.map(|error| error.code) {
            None => 1,
            // 2 is clap's, for wrong arguments.
            Some(Code::NotConfigured) => 3,
            Some(Code::Unauthorized) => 4,
            Some(Code::Forbidden) => 5,
            Some(Code::NotFound) => 6,
            Some(Code::Rejected) => 7,
            Some(Code::Unavailable) => 8,
        }
    }
}

/// The context of a failure whose JSON has been printed, so that a second document does not follow it.
#[derive(Debug)]
pub struct AlreadyShown(pub String);

impl std::fmt::Display for AlreadyShown {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Prints whole lines. A reader that has had enough, as `head` does, is no failure.
pub fn print(text: &str) -> Result<()> {
    print_to_reader(text).map(drop)
}

/// False if the reader has gone.
fn print_to_reader(text: &str) -> Result<bool> {
    let mut text = harmless(text);
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    match stdout().write_all(text.as_bytes()).and_then(|()| stdout().flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write to standard output"),
    }
}

pub fn warn(text: &str) {
    let _ = writeln!(stderr(), "sortroom: {}", harmless(text));
}

/// Control characters, and those that reorder the text around them.
fn is_harmful(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || (character.is_control() && !matches!(character, '\n' | '\t'))
}

pub fn harmless(text: &str) -> String {
    text.replace("\r\n", "\n").replace(is_harmful, "\u{fffd}")
}

/// The same JSON value. Outside its strings, a harmful character can only be a carriage return.
fn escaped(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars().filter(|character| *character != '\r') {
        match is_harmful(character) {
            true => escaped += &format!("\\u{:04x}", u32::from(character)),
            false => escaped.push(character),
        }
    }
    escaped
}

/// The argument itself, or standard input if it is `-`.
pub fn text_or_input(argument: String, max_bytes: usize) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    read_text(stdin(), max_bytes).context("standard input cannot be used")
}

/// Puts standard input in place of the one of these texts that is `-`, if any is.
pub fn fill_from_input<'a>(texts: impl IntoIterator<Item = &'a mut Option<String>>, max_bytes: usize) -> Result<()> {
    let dashes: Vec<_> = texts.into_iter().flatten().filter(|text| *text == "-").collect();
    ensure!(dashes.len() <= 1, Error::rejected("Only one text can be `-`, since standard input is read once."));
    for text in dashes {
        *text = text_or_input(std::mem::take(text), max_bytes)?;
    }
    Ok(())
}

fn read_text(input: impl Read, max_bytes: usize) -> Result<String> {
    // UTF-16 can take twice the room of the text that it holds.
    let most = 2 * max_bytes + 2;
    let mut bytes = Vec::new();
    input.take(most as u64 + 1).read_to_end(&mut bytes)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if bytes.len() > most || (text.len() > max_bytes && !is_malformed) {
        bail!(Error::rejected(format!("The text on standard input is over the limit of {} KiB.", max_bytes >> 10)));
    }
    ensure!(!is_malformed, Error::rejected("Standard input is not UTF-8 text."));
    Ok(text.into_owned())
}

//! The inbox from JSON text to JSON text, for the shells whose values cross as JSON.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::draft::Stamped;
use super::{Digest, Error, Home, Inbox, Mint, Result, Shown};
use crate::json::{mend_surrogates, to_text};

/// Entries go to a shell in arrays of about this size, so that neither side holds a whole file as text.
const PAGE_BYTES: usize = 64 << 10;

/// Runs one of the functions whose argument and result are small.
pub fn call(inbox: &Inbox, name: &str, argument: &str) -> Result<String> {
    let argument = &*mend_surrogates(argument);
    let batch = |sync| {
        let inputs: Vec<&RawValue> = parse(argument, "The entries")?;
        let inputs: Vec<_> = inputs.into_iter().map(RawValue::get).collect();
        Ok(format!("[{}]", inbox.append_json(&inputs, sync)?.join(",")))
    };
    let text = |what| parse::<String>(argument, what);
    let null = |()| "null".to_owned();
    match name {
        "append" => Ok(inbox.append_json(&[argument], true)?.concat()),
        "append_batch" => batch(true),
        "append_batch_unsynced" => batch(false),
        "push_report" => {
            let pushed = inbox.push_report(&parse(argument, "The report")?)?;
            let entries = pushed.entries.into_iter().map(|entry| entry.json).collect::<Vec<_>>().join(",");
            let (reference, path) = (to_text(&pushed.reference), to_text(&pushed.path));
            Ok(format!(r#"{{"ref":{reference},"path":{path},"entries":[{entries}]}}"#))
        }
        "read_cursor" => Ok(to_text(&inbox.read_cursor()?)),
        "write_cursor" => inbox.write_cursor(&text("The entry id")?).map(null),
        "canceled_ids" => Ok(to_text(&inbox.canceled_ids()?)),
        "cancel_pending_human_messages" => Ok(to_text(&inbox.cancel_pending_human_messages()?)),
        "arm_wait" => inbox.arm_wait(&text("The controller")?).map(null),
        "settle_wait" => inbox.settle_wait().map(null),
        "append_controller_death_notice" => {
            let notice = inbox.append_controller_death_notice(&text("The controller")?)?;
            Ok(notice.map_or_else(|| null(()), |notice| notice.json))
        }
        "inspect" => Ok(to_text(&inbox.inspect()?)),
        _ => Err(Error::invalid(format!("There is no inbox function {name:?}."))),
    }
}

/// Hands over the entries after `after`, up to `through` or the end, as a series of JSON arrays.
pub fn read(inbox: &Inbox, after: Option<&str>, through: Option<&str>, take: &mut dyn FnMut(&str)) -> Result<()> {
    let mut page = String::new();
    let mut flush = |page: &mut String| {
        page.push(']');
        take(page);
        page.clear();
    };
    inbox.each_line(after, through, &mut |line| {
        page.push(if page.is_empty() { '[' } else { ',' });
        page.push_str(&line.json());
        if page.len() >= PAGE_BYTES {
            flush(&mut page);
        }
    })?;
    if !page.is_empty() {
        flush(&mut page);
    }
    Ok(())
}

pub fn finalize(mint: &dyn Mint, input: &str) -> Result<String> {
    Ok(Stamped::new(mint, &mend_surrogates(input))?.line())
}

/// An entry that the caller built: its `from`, `kind`, `label`, `ref` and `data.body`, where they are text.
pub type Row<'a> = [Option<Cow<'a, str>>; 5];

pub fn coalesce<'a>(mut digest: Digest, rows: impl IntoIterator<Item = Row<'a>>) -> String {
    for [from, kind, label, reference, body] in rows {
        let (kind, label) = (kind.unwrap_or("message".into()), label.unwrap_or_default());
        digest.push(&Shown { from, kind, label, reference, body });
    }
    digest.text()
}

/// With no home folder there are no refs to read, which is no reason to withhold the rest.
pub fn digest_for(home: &Result<Home>) -> Digest<'_> {
    home.as_ref().map_or_else(|_| Digest::default(), Digest::reading)
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str, what: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|cause| Error::invalid(format!("{what} cannot be used: {cause}.")))
}

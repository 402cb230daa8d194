//! The value of `--older-than`.

use anyhow::{Result, ensure};

/// Deleting is final, and `3m` is as likely to be meant as months as it is to be read as minutes.
pub fn age(text: &str) -> Result<humantime::Duration> {
    let has_bare_m = text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "m");
    ensure!(!has_bare_m, "write `min` for minutes or `months` for months");
    Ok(text.parse()?)
}

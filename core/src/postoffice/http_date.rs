//! HTTP's dates, read by way of RFC 3339, whose parser a browser has downloaded already.

use std::time::UNIX_EPOCH;

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// Milliseconds since 1970, from any of the three forms in RFC 9110.
pub(super) fn instant(date: &str) -> Option<u64> {
    let words: Vec<&str> = date.split([' ', '-']).filter(|word| !word.is_empty()).collect();
    let ([_, day, month, year, time, "GMT"] | [_, month, day, time, year]) = words[..] else { return None };
    let month = MONTHS.iter().position(|name| *name == month)? + 1;
    let century = match year.len() {
        2 if year < "70" => "20",
        2 => "19",
        _ => "",
    };
    let time = humantime::parse_rfc3339(&format!("{century}{year}-{month:02}-{day:0>2}T{time}Z")).ok()?;
    Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs() * 1000)
}

#[test]
fn each_form_is_read_and_nothing_else() {
    for date in ["Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994"] {
        assert_eq!(instant(date), Some(784_111_777_000), "{date}");
    }
    for date in ["", "soon", "Sun, 31 Nov 1994 08:49:37 GMT", "Sun, 06 Nov 1994 08:49:37 CET", "é é Nov é é GMT"] {
        assert_eq!(instant(date), None, "{date}");
    }
}

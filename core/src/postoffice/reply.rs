//! Reads what came back from one attempt: the reply's object, or an error that a caller can act on.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::config::{Endpoint, TOKEN_HINT};
use super::{Code, Error};
use crate::host::{Failure, HttpReply};
use crate::json::{Members, from_bytes, mend_surrogates};

/// A server can say anything at any length, and an error's text often ends up in a model's context.
const MAX_QUOTED_CHARS: usize = 2000;
const MAX_QUOTED_DEPTH: usize = 8;
const WRONG_SERVER_HINT: &str = "Check that the URL is a post office's.";
const PROXY_HINT: &str = "A proxy may be showing a maintenance page. If this lasts, check that the post office behind it \
    is running, and that the proxy passes the Sortroom-Protocol header on.";

/// The text of the reply's JSON object. An error's `maybe_applied` says whether the call may have been carried out.
pub(super) type Attempt = Result<String, Error>;

/// What is needed to put one exchange's outcome into words.
pub(super) struct Reader<'a> {
    pub endpoint: &'a Endpoint,
    pub now_ms: u64,
}

impl Reader<'_> {
    pub fn single(&self, reply: &HttpReply) -> Attempt {
        if !is_success(reply.status) {
            return Err(self.refused(reply));
        }
        let object = from_bytes::<&RawValue>(without_bom(&reply.body));
        self.object(reply.status, object.map_or("", RawValue::get))
    }

    /// One attempt for each of `calls` calls, or the error that they all share.
    pub fn batch(&self, reply: &HttpReply, calls: usize) -> Result<Vec<Attempt>, Error> {
        #[derive(Deserialize)]
        struct Item<'a> {
            status: u16,
            #[serde(borrow)]
            body: &'a RawValue,
        }

        if !is_success(reply.status) {
            return Err(self.refused(reply));
        }
        let items = from_bytes::<Vec<Item>>(&reply.body).filter(|items| items.len() == calls);
        let items = items.ok_or_else(|| self.unreadable(reply.status, "an answer to each call of the batch"))?;
        let attempt = |Item { status, body }| match is_success(status) {
            true => self.object(status, body.get()),
            false => Err(self.refusal(status, body.get())),
        };
        Ok(items.into_iter().map(attempt).collect())
    }

    pub fn failed(&self, failure: &Failure) -> Error {
        let url = &self.endpoint.url;
        let text = match failure {
            Failure::NotSent(cause) => format!("The post office at {url} cannot be reached: {}.", self.quote(cause)),
            Failure::Broken(cause) => format!("The call to the post office at {url} failed: {}.", self.quote(cause)),
            Failure::TooLarge => format!("The reply from {url} is over the limit of 64 MiB."),
        };
        Error { maybe_applied: !matches!(failure, Failure::NotSent(_)), ..Error::new(Code::Unavailable, text) }
            .with_hint(hint_for(failure))
    }

    /// The server is ours, and this reply lacks its header.
    pub fn answered_by_proxy(&self, reply: &HttpReply) -> Error {
        let error = self.unreadable(reply.status, "a reply from the post office");
        Error { retry_after_ms: self.pause_asked_for(reply), ..error }.with_hint(PROXY_HINT)
    }

    /// A success that holds only a notice.
    pub fn notice(&self, body: &str) -> Error {
        let text =
            format!("{} answered with a notice in place of a reply: {}", self.endpoint.url, self.quote_json(body));
        Error { maybe_applied: true, ..Error::new(Code::Unavailable, text) }.with_hint(PROXY_HINT)
    }

    fn object(&self, status: u16, json: &str) -> Attempt {
        match json.starts_with('{') {
            true => Ok(json.to_owned()),
            false => Err(self.unreadable(status, "a JSON object")),
        }
    }

    fn unreadable(&self, status: u16, expected: &str) -> Error {
        let text = format!("{} answered HTTP {status}, but not with {expected}.", self.endpoint.url);
        Error { status: Some(status), maybe_applied: true, ..Error::new(Code::Unavailable, text) }
            .with_hint(WRONG_SERVER_HINT)
    }

    fn refused(&self, reply: &HttpReply) -> Error {
        let retry_after_ms = self.pause_asked_for(reply);
        Error { retry_after_ms, ..self.refusal(reply.status, &String::from_utf8_lossy(without_bom(&reply.body))) }
    }

    fn refusal(&self, status: u16, body: &str) -> Error {
        let body = mend_surrogates(body);
        let members = serde_json::from_str(&body).unwrap_or(Members(Vec::new()));
        let reason = members.read::<String>("error");
        let (code, verdict) = match status {
            401 => (Code::Unauthorized, "did not accept the token"),
            403 => (Code::Forbidden, "does not allow this"),
            404 => (Code::NotFound, "did not find it"),
            408 | 429 => (Code::Unavailable, "is busy"),
            300..=399 => (Code::Unavailable, "answered with a redirect, which is never followed"),
            400..=499 => (Code::Rejected, "rejected the call"),
            500..=599 if reason.as_ref().is_some_and(|reason| reason.ends_with("_rejected")) => {
                (Code::Rejected, "rejected the call")
            }
            _ => (Code::Unavailable, "is unavailable"),
        };

        let said = |field: &str| members.get(field).and_then(in_words).map(|words| self.quote(&words));
        let mut text = format!("The post office {verdict} (HTTP {status})");
        for (field, lead) in
            [("error", ": "), ("detail", ": "), ("required", " Required: "), ("supported", " Supported: ")]
        {
            if let Some(words) = said(field) {
                let stop = if lead.starts_with(' ') && !text.ends_with(['.', '?']) { "." } else { "" };
                text.extend([stop, lead, &words]);
            }
        }
        let hint = match (status, reason.as_deref()) {
            (401, _) => Some(format!("The token is wrong, expired or revoked. {TOKEN_HINT}")),
            (403, _) => said("required").map(|scope| format!("Use a token with the scope {scope}.")),
            (404, Some("unknown_recipient")) => Some("agents.list gives the names that can be addressed.".into()),
            (404, Some("unknown_thread")) => Some("Pass the id that threads.open returned.".into()),
            (300..=399, _) => Some("Set the URL to the post office's final address.".into()),
            _ => None,
        };
        Error {
            hint,
            status: Some(status),
            reason: reason.map(|reason| self.quote(&reason)),
            maybe_applied: code == Code::Unavailable && status != 429,
            ..Error::new(code, text)
        }
    }

    /// Redacts before it shortens, so that a cut cannot leave part of the token behind.
    fn quote(&self, foreign: &str) -> String {
        let mut text = self.endpoint.redact(foreign);
        if let Some((cut, _)) = text.char_indices().nth(MAX_QUOTED_CHARS) {
            text.replace_range(cut.., "…");
        }
        text
    }

    fn quote_json(&self, json: &str) -> String {
        self.quote(&serde_json::from_str(&mend_surrogates(json)).ok().and_then(in_words).unwrap_or_default())
    }

    /// `Retry-After` is a number of seconds or an HTTP date.
    fn pause_asked_for(&self, reply: &HttpReply) -> Option<u32> {
        let header = reply.retry_after.as_deref()?.trim();
        let ms = match header.parse::<u64>() {
            Ok(seconds) => seconds.saturating_mul(1000),
            Err(_) => super::http_date::instant(header)?.saturating_sub(self.now_ms),
        };
        Some(u32::try_from(ms).unwrap_or(u32::MAX))
    }
}

fn hint_for(failure: &Failure) -> &'static str {
    // Each TLS library has errors of its own, but all use this word. A host's name that only contains it does not count.
    let blames_certificate = |cause: &str| cause.split([' ', ':', '\'']).any(|word| word == "certificate");
    match failure {
        Failure::NotSent(cause) | Failure::Broken(cause) if blames_certificate(cause) => {
            "The server's certificate must be in date and name the URL's host. To trust a private authority, name its \
            certificate in NODE_EXTRA_CA_CERTS for Node.js, and otherwise in SSL_CERT_FILE or the system's store."
        }
        Failure::TooLarge => WRONG_SERVER_HINT,
        _ => "Check the URL, and that the post office is running (`sortroom serve`).",
    }
}

pub(super) fn is_success(status: u16) -> bool {
    (200..300).contains(&status)
}

pub(super) fn without_bom(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)
}

/// Any JSON value as plain words. Strings are unescaped at every depth, since an escaped token would escape redaction.
///
/// `serde_json::Value` would do this in fewer lines, but nothing else needs it in the browser's module.
fn in_words(value: &RawValue) -> Option<String> {
    fn words(value: &RawValue, depth: usize) -> String {
        let json = value.get();
        let inner = |value| words(value, depth + 1);
        let parts: serde_json::Result<Vec<String>> = match json.as_bytes().first() {
            Some(b'"') => serde_json::from_str(json).map(|text| vec![text]),
            Some(b'[' | b'{') if depth == MAX_QUOTED_DEPTH => return "…".into(),
            Some(b'[') => serde_json::from_str(json).map(|items: Vec<_>| items.into_iter().map(inner).collect()),
            Some(b'{') => serde_json::from_str(json).map(|Members(members)| {
                members.into_iter().map(|(key, value)| format!("{key}: {}", inner(value))).collect()
            }),
            _ => return json.into(),
        };
        parts.unwrap_or_default().join(", ")
    }
    (value.get() != "null").then(|| words(value, 0))
}

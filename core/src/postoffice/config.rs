//! Which post office to call, and with which token.
//!
//! There are three sources: options, the `SORTROOM_*` settings, and the `DECIBEL_HQ_*` settings of existing stacks.
//! The first that says anything supplies both URL and token, so a token never travels to another source's URL.

use std::fmt;

use fluent_uri::Uri;
use fluent_uri::component::Host;
use serde::Deserialize;
use yaml_rust2::{Yaml, YamlLoader};

use super::{CALL_PATH, Code, Error};
use crate::environment::{Environment, decode_text, filled, home_folder, setting};

pub const DEFAULT_URL: &str = "http://127.0.0.1:7678";
const HOSTED_URL: &str = "https://home.theagenthq.app";
pub(super) const TOKEN_HINT: &str = "Run `sortroom token issue NAME --save`, then pass `--as NAME` to the command, or \
    the option `agent` to a client. On another machine, set SORTROOM_URL and SORTROOM_TOKEN. For the hosted service, \
    get a token with `hq.issue_agent_token` and set DECIBEL_HQ_TOKEN.";

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", remote = "Self")]
pub struct Options {
    /// Give both `url` and `token`, or neither.
    pub url: Option<String>,
    pub token: Option<String>,
    /// Uses the token saved for this agent, whatever `SORTROOM_TOKEN` and `SORTROOM_AGENT` say.
    pub agent: Option<String>,
    /// Allows plain `http` to a host other than this one.
    pub allow_http: Option<bool>,
    /// For each attempt, on top of any `wait_ms`. Default 15,000.
    pub timeout_ms: Option<u64>,
    /// Attempts after the first. Default 2.
    pub retries: Option<u32>,
    /// `false` keeps to plain POST, as `SORTROOM_SOCKET=0` does.
    pub socket: Option<bool>,
    /// Reads the settings again at each call, not just at the first.
    pub follow_settings: bool,
}

crate::object_only::object_only!(Options);

impl Options {
    pub fn new(url: impl Into<String>, token: impl Into<String>) -> Self {
        Self { url: Some(url.into()), token: Some(token.into()), ..Self::default() }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Options").field("agent", &self.agent).finish_non_exhaustive()
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint {
    /// With no trailing slash.
    pub url: String,
    pub token: String,
    /// The token came from a saved file, which may have been replaced by the time it is refused.
    pub token_is_saved: bool,
    pub allows_socket: bool,
}

impl Endpoint {
    pub(super) fn call_url(&self) -> String {
        [&self.url, CALL_PATH].concat()
    }

    pub(super) fn redact(&self, text: &str) -> String {
        text.replace(&self.token, "[token]")
    }
}

/// 1 to 64 letters, digits, `.`, `_` or `-`.
pub fn is_agent_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// Where `sortroom token issue --save` keeps an agent's token.
pub fn saved_token_path(environment: &impl Environment, agent: &str) -> Result<String, String> {
    if !is_agent_name(agent) {
        return Err("an agent's name is 1 to 64 letters, digits, \".\", \"_\" or \"-\"".into());
    }
    let home = home_folder(environment).ok_or("there is no home folder for saved tokens; set SORTROOM_HOME")?;
    Ok(format!("{home}/tokens/{}.token", agent.to_ascii_lowercase()))
}

pub fn resolve(options: &Options, environment: &impl Environment) -> Result<Endpoint, Error> {
    let allow_http =
        options.allow_http == Some(true) || setting(environment, "SORTROOM_ALLOW_HTTP").as_deref() == Some("1");
    let allows_socket =
        options.socket != Some(false) && setting(environment, "SORTROOM_SOCKET").as_deref() != Some("0");
    first_source(options, environment)
        .and_then(|found| checked(Endpoint { allows_socket, ..found }, allow_http))
        .map_err(|cause| not_configured(&cause))
}

pub(super) fn not_configured(cause: &str) -> Error {
    Error::new(Code::NotConfigured, format!("The post office is not configured: {cause}.")).with_hint(TOKEN_HINT)
}

fn first_source(options: &Options, environment: &impl Environment) -> Result<Endpoint, String> {
    match (options.url.as_deref().and_then(filled), options.token.as_deref().and_then(filled)) {
        (Some(url), Some(token)) => Ok(Endpoint { url, token, token_is_saved: false, allows_socket: true }),
        (Some(_), None) => Err("the option `url` was given without `token`".into()),
        (None, Some(_)) => Err("the option `token` was given without `url`".into()),
        (None, None) => match our_settings(options, environment)? {
            Some(endpoint) => Ok(endpoint),
            None => hosted_settings(environment),
        },
    }
}

fn our_settings(options: &Options, environment: &impl Environment) -> Result<Option<Endpoint>, String> {
    let url = setting(environment, "SORTROOM_URL");
    let (token, token_is_saved) = if let Some(agent) = options.agent.as_deref().and_then(filled) {
        (saved_token(environment, &agent)?, true)
    } else if let Some(token) = setting(environment, "SORTROOM_TOKEN") {
        (token, false)
    } else if let Some(agent) = setting(environment, "SORTROOM_AGENT") {
        (saved_token(environment, &agent)?, true)
    } else if url.is_some() {
        return Err("SORTROOM_URL is set, but neither SORTROOM_TOKEN nor SORTROOM_AGENT is".into());
    } else {
        return Ok(None);
    };
    Ok(Some(Endpoint { url: url.unwrap_or_else(|| DEFAULT_URL.into()), token, token_is_saved, allows_socket: true }))
}

fn saved_token(environment: &impl Environment, agent: &str) -> Result<String, String> {
    let path = saved_token_path(environment, agent)?;
    read_text(environment, &path)?
        .as_deref()
        .and_then(filled)
        .ok_or_else(|| format!("no token is saved for {agent}; run `sortroom token issue {agent} --save`"))
}

fn hosted_settings<E: Environment>(environment: &E) -> Result<Endpoint, String> {
    let mut token = setting(environment, "DECIBEL_HQ_TOKEN");
    let mut url = setting(environment, "DECIBEL_HQ_URL");
    if E::HAS_FILES
        && (token.is_none() || url.is_none())
        && let Some(path) = environment.user_folder().map(|user| format!("{user}/.decibel/config.yaml"))
        && let Some(text) = read_text(environment, &path)?
    {
        // The parser's own message can quote the file, and with it the token.
        let documents = YamlLoader::load_from_str(&text).map_err(|error| {
            format!("{path} is not valid YAML at line {}{}", error.marker().line(), yaml_hint(&text))
        })?;
        let from_file = |key: &str| match documents.first().map(|document| &document["hq"][key]) {
            None | Some(Yaml::BadValue | Yaml::Null) => Ok(None),
            Some(Yaml::String(value)) => Ok(filled(value)),
            Some(_) => Err(format!("hq.{key} in {path} is not text; put it in quotes")),
        };
        token = token.map_or_else(|| from_file("token"), |token| Ok(Some(token)))?;
        url = url.map_or_else(|| from_file("url"), |url| Ok(Some(url)))?;
    }
    let token = token.ok_or("no token was given, and no agent was named")?;
    Ok(Endpoint { url: url.unwrap_or_else(|| HOSTED_URL.into()), token, token_is_saved: false, allows_socket: true })
}

/// Names the faults that an editor does not show, or that come with pasting.
fn yaml_hint(text: &str) -> &'static str {
    let has_line = |start: &str| text.lines().any(|line| line.trim_start_matches(' ').starts_with(start));
    if has_line("\t") {
        "; indent with spaces, not tabs"
    } else if text.contains('\u{a0}') {
        "; it has a no-break space, which must be an ordinary one"
    } else if has_line("```") {
        "; remove the lines of backticks"
    } else {
        ""
    }
}

fn read_text<E: Environment>(environment: &E, path: &str) -> Result<Option<String>, String> {
    if !E::HAS_FILES {
        return Ok(None);
    }
    let bytes = environment.read_file(path).map_err(|cause| format!("{path} cannot be read: {cause}"))?;
    Ok(bytes.map(|bytes| decode_text(&bytes).into_owned()))
}

/// No message here quotes the URL: one that is wrong may well be the token, pasted in the wrong place.
fn checked(mut endpoint: Endpoint, allow_http: bool) -> Result<Endpoint, String> {
    if !endpoint.token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("the token holds a space, a line break or a character that is not ASCII".into());
    }
    endpoint.url.truncate(endpoint.url.trim_end_matches('/').len());
    let malformed = || format!("the URL must look like {DEFAULT_URL} or https://HOST, with no user, query or fragment");
    let uri = Uri::parse(endpoint.url.as_str()).map_err(|_| malformed())?;
    let authority = uri
        .authority()
        .filter(|authority| {
            !authority.host().is_empty() && !authority.has_userinfo() && authority.port_to_u16().is_ok()
        })
        .filter(|_| !uri.has_query() && !uri.has_fragment())
        .ok_or_else(malformed)?;
    let is_loopback = match authority.host_parsed() {
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
        _ => authority.host().eq_ignore_ascii_case("localhost"),
    };
    match uri.scheme().as_str().to_ascii_lowercase().as_str() {
        "https" => Ok(endpoint),
        "http" if is_loopback || allow_http => Ok(endpoint),
        "http" => Err("plain http to another machine would expose the token; use https, or set the option \
            `allowHttp` or SORTROOM_ALLOW_HTTP=1"
            .into()),
        _ => Err(malformed()),
    }
}

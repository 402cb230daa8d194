//! Gets an agent a post office, and a saved token that works there.

use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sortroom::wire::{AgentsCreate, AgentsList, AgentsReply};
use sortroom::{Code, Error, Options, PostOffice, ProcessEnvironment, TokioHost};
use sortroom_core::environment::setting;
use sortroom_core::postoffice::config::{DEFAULT_URL, saved_token_path};
use sortroom_server::Scope;
use sortroom_server::admin::NewToken;

use super::{Program, Seat};
use crate::home::{Home, save_privately};
use crate::local::{self, Place, Record};
use crate::operator::{Database, database_served_at, issue_token, set_aside};
use crate::terminal::print;

pub const HUMAN: &str = "human";

pub struct Access {
    url: String,
    allows_http: bool,
    /// Where the local post office is, or would be.
    place: Place,
}

impl Access {
    /// An agent that `was` set up for a post office elsewhere stays with it, unless another is named.
    pub fn choose(home: &Home, listen: Option<SocketAddr>, database: &Database, was: Option<&Seat>) -> Result<Self> {
        let was = was.filter(|seat| seat.is_elsewhere && listen.is_none() && !database.is_given());
        let known = Record::read(home)?.place;
        let listen = listen.or(known.as_ref().map(|place| place.listen));
        let listen = listen.map_or_else(|| DEFAULT_URL.trim_start_matches("http://").parse(), Ok)?;
        ensure!(listen.ip().is_loopback() && listen.port() != 0, "--listen must be like 127.0.0.1:7678");
        let db = match (known, database.location()?) {
            (Some(known), _) if !database.is_given() => known.db,
            (_, url) if url.contains("://") => url,
            (_, path) => std::path::absolute(path)?.to_string_lossy().into(),
        };
        let place = Place { listen, db };
        let url = setting(&ProcessEnvironment, "SORTROOM_URL").map(|url| url.trim_end_matches('/').into());
        let url = url.or(was.map(|seat| seat.url.clone())).unwrap_or_else(|| place.url());
        let allows_http = setting(&ProcessEnvironment, "SORTROOM_ALLOW_HTTP").as_deref() == Some("1")
            || was.is_some_and(|seat| seat.url == url && seat.allows_http);
        Ok(Self { url, allows_http, place })
    }

    pub fn seat(&self, program: Program, folder: &Path, name: &str) -> Seat {
        let (url, is_elsewhere, allows_http) = (self.url.clone(), self.url != self.place.url(), self.allows_http);
        Seat { program, folder: folder.into(), name: name.into(), url, is_elsewhere, allows_http }
    }

    pub fn grant(&self, home: &Home, seat: &Seat) -> Result<()> {
        let (url, name) = (&self.url, &seat.name);
        // Without a URL, a token in the environment is that of whoever is typing.
        let given = setting(&ProcessEnvironment, "SORTROOM_URL").and(setting(&ProcessEnvironment, "SORTROOM_TOKEN"));
        if *url == self.place.url() && (given.is_none() || Record::read(home)?.is_at(url)) {
            self.start(home)?;
        }
        if let Some(token) = given {
            return use_given(home, seat, token);
        }
        let mut engine = Database::at(&self.place.db).open_existing().ok();
        let ours = engine.as_mut().map(|engine| engine.admin().database_id()).transpose()?;
        let mut engine = if ours.is_some() && ours == database_served_at(url)? { engine } else { None };
        // The person's token is for this machine's post office, and is not shown to another.
        for agent in [name.as_str()].into_iter().chain(engine.is_some().then_some(HUMAN)) {
            match (has_token(home, &Seat { name: agent.into(), ..seat.clone() })?, &mut engine) {
                (true, _) => {}
                (_, Some(engine)) => {
                    issue_token(&mut engine.admin(), &NewToken::for_agent(agent), true)?;
                    print(&format!("Issued a token for {agent}, and saved it in {}.", token_path(agent)?))?;
                }
                (_, None) => bail!(
                    "no token can be issued here for the post office at {url}; set SORTROOM_URL, and \
                     SORTROOM_TOKEN to one for {name}, or pass the --db that it was started with"
                ),
            }
        }
        Ok(())
    }

    /// Unless a post office answers.
    fn start(&self, home: &Home) -> Result<()> {
        let url = &self.url;
        if database_served_at(url)?.is_some() {
            return Ok(());
        }
        ensure!(
            Record::read(home)?.is_at(url) || std::net::TcpStream::connect(self.place.listen).is_err(),
            "something that is not a post office listens at {url}; pass --listen with another port"
        );
        local::start(home, self.place.clone())?;
        print(&format!("Started a post office at {url}. `sortroom stop` ends it."))
    }
}

/// The token is the agent's own, or one that may make agents.
fn use_given(home: &Home, seat: &Seat, token: String) -> Result<()> {
    let name = &seat.name;
    let office = || PostOffice::new(Options { allow_http: Some(seat.allows_http), ..Options::new(&seat.url, &token) });
    let AgentsReply { caller, scopes, .. } = ask(&office())??;
    if caller.eq_ignore_ascii_case(name) {
        return save_given(name, &token);
    }
    ensure!(
        scopes.iter().any(|scope| scope == Scope::Manage.name()),
        "SORTROOM_TOKEN is the token of {caller}, not of {name}; set one for {name}, or one with the scope manage"
    );
    if has_token(home, seat)? {
        return Ok(());
    }
    let new = AgentsCreate { name: name.clone(), ..AgentsCreate::default() };
    save_given(name, &block_on(office().agents_create(&new))??.token)
}

/// Whether the token that is saved under its name is its own, and works.
fn has_token(home: &Home, seat: &Seat) -> Result<bool> {
    match ask(&seat.office(home, TokioHost::default(), Options::default()))? {
        Err(error) if error.code == Code::Unavailable => Err(error.into()),
        reply => Ok(reply.is_ok_and(|reply| reply.caller.eq_ignore_ascii_case(&seat.name))),
    }
}

/// The outer error is this process's, and the inner one the call's.
pub fn ask(office: &PostOffice) -> Result<Result<AgentsReply, Error>> {
    block_on(office.agents_list(&AgentsList::default()))
}

fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let output = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(output)
}

fn token_path(name: &str) -> Result<String> {
    saved_token_path(&ProcessEnvironment, name).map_err(|cause| anyhow!(cause))
}

fn save_given(name: &str, token: &str) -> Result<()> {
    let path = token_path(name)?;
    match std::fs::read(&path) {
        Ok(saved) if saved.trim_ascii() == token.as_bytes() => return Ok(()),
        Ok(_) => print(&format!("The token that was saved for {name} is now in {}.", set_aside(&path)?))?,
        Err(_) => {}
    }
    save_privately(path.as_ref(), token).with_context(|| format!("cannot save the token in {path}"))?;
    print(&format!("Saved the token for {name} in {path}."))
}

//! Gets an agent a post office, and a saved token that works there.

use std::net::SocketAddr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sortroom::wire::{AgentsList, AgentsReply};
use sortroom::{Code, Error, Options, PostOffice, ProcessEnvironment, TokioHost};
use sortroom_core::environment::setting;
use sortroom_core::postoffice::config::{DEFAULT_URL, saved_token_path};
use sortroom_server::admin::NewToken;

use super::Seat;
use crate::home::{Home, save_privately};
use crate::local::{self, Place, Record};
use crate::operator::{Database, database_served_at, issue_token, set_aside};
use crate::terminal::print;

pub const HUMAN: &str = "human";

pub struct Access {
    pub url: String,
    /// Where the local post office is, or would be.
    place: Place,
}

impl Access {
    pub fn choose(home: &Home, listen: Option<SocketAddr>, database: &Database) -> Result<Self> {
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
        Ok(Self { url: url.unwrap_or_else(|| place.url()), place })
    }

    pub fn grant(&self, home: &Home, seat: &Seat) -> Result<()> {
        let (url, name) = (&self.url, &seat.name);
        // Without a URL, a token in the environment is that of whoever is typing.
        let given = setting(&ProcessEnvironment, "SORTROOM_URL").and(setting(&ProcessEnvironment, "SORTROOM_TOKEN"));
        if *url == self.place.url() && (given.is_none() || Record::read(home)?.is_at(url)) {
            self.start(home)?;
        }
        if let Some(token) = given {
            let office = PostOffice::new(Options { allow_http: Some(seat.allows_http), ..Options::new(url, &token) });
            let owner = ask(&office)??.caller;
            ensure!(
                owner.eq_ignore_ascii_case(name),
                "SORTROOM_TOKEN is the token of {owner}, not of {name}; pass `--as {owner}`, or set a token for {name}"
            );
            return save_given(name, &token);
        }
        let mut engine = Database::at(&self.place.db).open_existing().ok();
        let ours = engine.as_mut().map(|engine| engine.admin().database_id()).transpose()?;
        let mut engine = if ours.is_some() && ours == database_served_at(url)? { engine } else { None };
        for agent in [name.as_str(), HUMAN] {
            let office =
                Seat { name: agent.into(), ..seat.clone() }.office(home, TokioHost::default(), Options::default());
            match (ask(&office)?, &mut engine) {
                (Ok(reply), _) if reply.caller.eq_ignore_ascii_case(agent) => {}
                (Err(error), _) if error.code == Code::Unavailable => return Err(error.into()),
                (_, Some(engine)) => {
                    issue_token(&mut engine.admin(), &NewToken::for_agent(agent), true)?;
                    print(&format!("Issued a token for {agent}, and saved it in {}.", token_path(agent)?))?;
                }
                (_, None) if agent == HUMAN => {}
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

/// The outer error is this process's, and the inner one the call's.
pub fn ask(office: &PostOffice) -> Result<Result<AgentsReply, Error>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let reply = runtime.block_on(office.agents_list(&AgentsList::default()));
    runtime.shutdown_background();
    Ok(reply)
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

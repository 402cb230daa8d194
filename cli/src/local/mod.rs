//! The local post office: the one that `setup` starts in the background, and that tools and hooks start again.
//!
//! Whichever process serves it holds a lock. So a reboot leaves nothing stale, and a process id is believed only
//! while its process lives.

mod host;

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::net::{SocketAddr, TcpStream};
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
pub use host::{Reviving, office};
use serde::{Deserialize, Serialize};

use crate::home::Home;

const RECORD: &str = "local/office.json";
/// Held briefly, to read or change the record and to try the other lock.
const GUARD: &str = "local/office.lock";
const RUNNING: &str = "local/running.lock";
const LOG: &str = "local/office.log";
const MAX_LOG_BYTES: u64 = 10 << 20;
/// A start may have to migrate the database, and a stop to finish its requests.
const PATIENCE: Duration = Duration::from_secs(90);
/// Another process's server may be one that listens elsewhere.
const PATIENCE_WITH_OTHERS: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(5);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub listen: SocketAddr,
    /// An absolute path, or a URL.
    pub db: String,
}

impl Place {
    pub fn url(&self) -> String {
        format!("http://{}", self.listen)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// Unset unless `setup` has started one.
    pub place: Option<Place>,
    pub is_stopped: bool,
    pid: u32,
}

impl Record {
    pub fn read(home: &Home) -> Result<Self> {
        home.read(RECORD)
    }

    pub fn is_at(&self, url: &str) -> bool {
        self.place.as_ref().is_some_and(|place| place.url() == url)
    }
}

/// Starts it here, and lets tools and hooks do so from now on.
pub fn start(home: &Home, place: Place) -> Result<()> {
    let guard = home.lock(GUARD)?;
    let before = Record::read(home)?;
    if before.place.as_ref() != Some(&place) {
        ensure!(home.try_lock(RUNNING)?.is_some(), "the local post office runs elsewhere; end it with `sortroom stop`");
    }
    home.write(RECORD, &Record { place: Some(place), is_stopped: false, pid: before.pid })?;
    drop(guard);
    revive(home).or_else(|error| home.write(RECORD, &before).and(Err(error)))
}

/// Starts it again unless it runs, was stopped or was never set up, and waits until it listens.
pub fn revive(home: &Home) -> Result<()> {
    let guard = home.lock(GUARD)?;
    let record = Record::read(home)?;
    let Some(place) = record.place.clone().filter(|_| !record.is_stopped) else { return Ok(()) };
    let mut child = home.try_lock(RUNNING)?.map(|running| spawn(home, &place, running)).transpose()?;
    if let Some(child) = &child {
        home.write(RECORD, &Record { pid: child.id(), ..record })?;
    }
    drop(guard);

    let (began, log) = (Instant::now(), home.0.join(LOG));
    let patience = if child.is_some() { PATIENCE } else { PATIENCE_WITH_OTHERS };
    while TcpStream::connect_timeout(&place.listen, Duration::from_secs(1)).is_err() {
        let has_ended = match &mut child {
            Some(child) => child.try_wait()?.is_some(),
            None => !is_running(home)?,
        };
        if has_ended {
            bail!(
                "the post office did not start: {}",
                std::fs::read_to_string(log)?.lines().last().unwrap_or_default()
            );
        }
        ensure!(
            began.elapsed() < patience,
            "the post office runs, but is not listening at {}; see {}",
            place.listen,
            log.display()
        );
        std::thread::sleep(PAUSE);
    }
    Ok(())
}

/// The lock passes to the server as its standard input, so there is no moment at which a second one could start.
fn spawn(home: &Home, place: &Place, running: File) -> Result<Child> {
    let mut log = home.open(LOG)?;
    if log.metadata()?.len() > MAX_LOG_BYTES {
        log.set_len(0)?;
    }
    log.seek(SeekFrom::End(0))?;
    let mut command = crate::itself::detached()?;
    command.args(["serve", "--listen", &place.listen.to_string()]).current_dir(&home.0);
    // A URL may hold a password, which arguments would show to every user.
    command.env("SORTROOM_DB", &place.db).env("SORTROOM_HOME", &home.0);
    command.stdin(running).stdout(log.try_clone()?).stderr(log).spawn().context("cannot start the post office")
}

/// For `serve`. If that is its database, it is the local post office for as long as it keeps what this gives.
pub fn adopt(db: &str) -> Result<Option<File>> {
    let Ok(home) = Home::find() else { return Ok(None) };
    let local_db = Record::read(&home)?.place.map_or_else(|| home.0.join("postoffice.db"), |place| place.db.into());
    if local_db != std::path::Path::new(db) && local_db != std::path::absolute(db)? {
        return Ok(None);
    }
    let _guard = home.lock(GUARD)?;
    let Some(running) = home.try_lock(RUNNING)? else { return Ok(None) };
    home.write(RECORD, &Record { is_stopped: false, pid: std::process::id(), ..Record::read(&home)? })?;
    Ok(Some(running))
}

/// Says whether it was running.
pub fn stop(home: &Home) -> Result<bool> {
    let guard = home.lock(GUARD)?;
    let record = Record { is_stopped: true, ..Record::read(home)? };
    home.write(RECORD, &record)?;
    if home.try_lock(RUNNING)?.is_some() {
        return Ok(false);
    }
    terminate(record.pid).with_context(|| format!("cannot end the post office, process {}", record.pid))?;
    drop(guard);
    let began = Instant::now();
    while is_running(home)? {
        ensure!(began.elapsed() < PATIENCE, "the post office, process {}, has not ended yet", record.pid);
        std::thread::sleep(PAUSE);
    }
    Ok(true)
}

fn is_running(home: &Home) -> Result<bool> {
    let _guard = home.lock(GUARD)?;
    let is_running = home.try_lock(RUNNING)?.is_none();
    Ok(is_running)
}

#[cfg(unix)]
fn terminate(pid: u32) -> Result<()> {
    use rustix::process::{Pid, Signal, kill_process};
    match kill_process(Pid::from_raw(pid.try_into()?).context("its id is not known")?, Signal::TERM) {
        Err(rustix::io::Errno::SRCH) => Ok(()),
        sent => Ok(sent?),
    }
}

#[cfg(windows)]
fn terminate(pid: u32) -> Result<()> {
    Ok(std::process::Command::new("taskkill").args(["/F", "/PID", &pid.to_string()]).output().map(drop)?)
}

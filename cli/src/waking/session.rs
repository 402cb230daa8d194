//! What the hooks and the waiter of one session share, in a file of its own.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Seek, Write};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sortroom::{Error, PostOffice};

use super::news::{ALL, Cursors, News};
use crate::home::Home;
use crate::setup::Seat;

const FOLDER: &str = "sessions";
/// Claude Code runs no hook when its user interrupts it, so a session that has been quiet this long may be idle.
const BUSY_FOR: Duration = Duration::from_secs(30);
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// Mail before these has been mentioned in passing.
    pub mentioned: Cursors,
    /// Mail before these has cost a turn, by a wake-up or by a blocked stop, and never does again.
    pub pressed: Cursors,
    /// The last sign of a turn that is not known to have ended.
    pub busy_at: Option<SystemTime>,
    /// How many stops in a row have been blocked.
    pub blocks: u32,
    pub has_ended: bool,
    /// Why the last wake-up failed.
    pub failure: Option<String>,
}

impl State {
    pub fn is_busy(&self) -> bool {
        self.busy_at.is_some_and(|at| at.elapsed().is_ok_and(|passed| passed < BUSY_FOR))
    }
}

pub struct Session {
    pub home: Home,
    pub seat: Seat,
    /// Its file, in the home folder.
    name: String,
}

/// News that this process alone is to tell.
pub struct Claim {
    pub words: String,
    /// To put back, if it cannot be told.
    pub before: Cursors,
}

impl Session {
    pub fn new(home: Home, seat: Seat, id: &str) -> Self {
        Self { name: format!("{FOLDER}/{}-{}", prefix(&seat), digest(id)), home, seat }
    }

    /// Changes the state under a lock. It is not synced: a session does not outlive its machine, and a state that is
    /// lost only has mail announced once more.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> Result<T> {
        let mut file = self.home.lock(&self.name)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let before: State = serde_json::from_slice(&bytes).unwrap_or_default();
        let mut state = before.clone();
        let result = change(&mut state);
        if state != before {
            // Padded with spaces, since truncating a file waits for the disk.
            file.rewind()?;
            file.write_all(
                format!("{:1$}", serde_json::to_string(&state)?, bytes.len().min(u16::MAX.into())).as_bytes(),
            )?;
        }
        Ok(result)
    }

    pub fn state(&self) -> Result<State> {
        self.update(|state| state.clone())
    }

    pub fn set_busy(&self, is_busy: bool) -> Result<()> {
        self.update(|state| state.busy_at = is_busy.then(SystemTime::now))
    }

    /// Takes the mail that has not yet cost this session a turn. The inner error is the post office's.
    pub async fn claim(&self, office: &PostOffice) -> Result<Result<Option<Claim>, Error>> {
        loop {
            let before = self.state()?.pressed;
            let news = match News::since(office, &before, ALL).await {
                Ok(news) => news,
                Err(error) => return Ok(Err(error)),
            };
            let Some(words) = news.words() else { return Ok(Ok(None)) };
            let take = |state: &mut State| {
                let is_first = state.pressed == before;
                if is_first {
                    (state.mentioned, state.pressed) = (news.cursors.clone(), news.cursors);
                }
                is_first
            };
            if self.update(take)? {
                return Ok(Ok(Some(Claim { words, before })));
            }
        }
    }

    /// The right to be this session's waiter, unless another process has it.
    pub fn try_to_be_waiter(&self) -> Result<Option<File>> {
        self.home.try_lock(&format!("{}.waiter", self.name))
    }

    /// Deletes the files of sessions that are long gone.
    pub fn sweep(&self) {
        for (name, file) in files(&self.home) {
            let age = file.metadata().ok().and_then(|file| file.modified().ok()?.elapsed().ok());
            if age.is_some_and(|age| age > KEPT_FOR) && matches!(self.home.try_lock(&name), Ok(Some(_))) {
                let _ = std::fs::remove_file(file.path());
            }
        }
    }
}

/// For each waiter that this seat has now, why its last wake-up failed, if it did.
pub fn waiters(home: &Home, seat: &Seat) -> Vec<Option<String>> {
    let start = format!("{FOLDER}/{}-", prefix(seat));
    let failure = |(name, _): (String, _)| {
        let session = name.strip_suffix(".waiter").filter(|session| session.starts_with(&start))?;
        home.try_lock(&name).ok()?.is_none().then(|| home.read::<State>(session).unwrap_or_default().failure)
    };
    files(home).filter_map(failure).collect()
}

fn files(home: &Home) -> impl Iterator<Item = (String, std::fs::DirEntry)> {
    let files = home.0.join(FOLDER).read_dir().into_iter().flatten().flatten();
    files.map(|file| (format!("{FOLDER}/{}", file.file_name().display()), file))
}

fn prefix(seat: &Seat) -> String {
    format!("{}-{}", seat.program.word(), digest((&seat.folder, &seat.name, &seat.url)))
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

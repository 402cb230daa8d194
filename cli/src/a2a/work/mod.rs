//! `sortroom work --a2a`: an A2A agent as a worker.

mod answer;
mod card;
mod job;
mod remote;

use std::sync::Arc;

use anyhow::{Result, bail};
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use sortroom::PostOffice;
use sortroom::delegation::{RunHandle, Setback};
use sortroom::wire::Message;
use sortroom_core::postoffice::Code;
use tokio::sync::oneshot;

use self::job::Job;
use self::remote::Remote;
use crate::terminal::warn;

const RETRY_MS: u64 = 2000;

/// Why the agent has no answer.
enum Trouble {
    /// It, or the post office, cannot be reached just now.
    Down(String),
    /// Its stream broke off. That is also all that the official 0.3 server shows of an exception.
    Cut,
    /// It cannot be used as it is set up, which is no fault of any run.
    Unusable(String),
    /// It no longer knows the task, as after a restart.
    Forgotten,
    Failed(String),
}

impl From<sortroom::Error> for Trouble {
    fn from(error: sortroom::Error) -> Self {
        if error.code == Code::Unavailable { Self::Down(error.error) } else { Self::Failed(error.error) }
    }
}

pub fn http_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("it must be a URL that starts with http:// or https://")?;
    if url.username().is_empty() && url.password().is_none() {
        Ok(url)
    } else {
        Err("it takes no user or password".into())
    }
}

/// The error does not show the text, which may be a secret.
fn header(text: &str) -> Result<(HeaderName, HeaderValue)> {
    match text.split_once(':').map(|(name, value)| (name.trim().parse(), value.trim().parse())) {
        Some((Ok(name), Ok(value))) => Ok((name, value)),
        _ => bail!("--a2a-header must be written like 'Authorization: Bearer SECRET'"),
    }
}

#[derive(Clone)]
pub struct Bridge {
    office: PostOffice,
    remote: Arc<Remote>,
}

impl Bridge {
    /// An agent that is down is no error, since its mail can wait.
    pub async fn open(office: &PostOffice, url: Url, headers: &[String]) -> Result<Self> {
        let headers = headers.iter().filter(|text| !text.is_empty()).map(|text| header(text));
        let remote = Arc::new(Remote::new(url, headers.collect::<Result<_>>()?));
        match remote.interface().await {
            Err(Trouble::Unusable(why) | Trouble::Failed(why)) => bail!(why),
            Err(Trouble::Down(why)) => warn(&format!("{why} Runs will wait for it.")),
            _ => {}
        }
        Ok(Self { office: office.clone(), remote })
    }

    /// If this is dropped because the run has ended, the agent's task is cancelled.
    pub async fn answer(self, request: Message, run: RunHandle) -> Result<String, Setback> {
        let (id, (mut reply, answer)) = (request.id.clone(), oneshot::channel());
        tokio::spawn(async move {
            let mut job = Job::new(self, request, run);
            let answer = tokio::select! {
                answer = job.carry_out() => answer,
                () = reply.closed() => return job.abandon().await,
            };
            let _ = reply.send(answer);
        });
        let (why, setback) = match answer.await? {
            Ok(text) => return Ok(text),
            Err(Trouble::Failed(why)) => (why.clone(), Setback::Failed(why)),
            Err(Trouble::Down(why) | Trouble::Unusable(why)) => (why + " Trying again.", Setback::RetryLater(RETRY_MS)),
            Err(Trouble::Cut | Trouble::Forgotten) => {
                ("The A2A agent has lost its task. Trying again.".into(), Setback::RetryLater(RETRY_MS))
            }
        };
        warn(&format!("run {id}: {why}"));
        Err(setback)
    }
}

//! The verbs, called with one request's token.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sortroom::wire::{Run, RunReply, RunStatus};
use sortroom_core::json::to_text;
use sortroom_core::postoffice::{FILES_PATH, MAX_WAIT_MS};
use sortroom_server::Scheduler;

use super::acks::Acks;
use super::fault::{Fault, Kind, Refusal};
use crate::a2a::mail::Note;

const OUTAGE_PAUSE: Duration = Duration::from_secs(1);

pub struct Caller {
    pub scheduler: Scheduler,
    pub acks: Acks,
    pub token: String,
    /// Whose address was called.
    pub agent: String,
    /// The post office's address, as this caller is to know it.
    pub office_url: String,
}

#[derive(Deserialize)]
pub struct Page<T> {
    #[serde(alias = "runs", alias = "messages")]
    pub rows: Vec<T>,
    pub cursor: String,
}

/// A read of the caller's own run, which with `wait_ms` is held until that has ended.
pub fn read_of_run(id: &str, wait_ms: u64) -> Value {
    json!({ "verb": "messages.read", "view": "runs", "box": "sent", "id": id, "wait_ms": wait_ms })
}

impl Caller {
    pub async fn call<T: DeserializeOwned>(&self, call: &Value) -> Result<T, Refusal> {
        let reply = self.scheduler.call(&self.token, to_text(call).as_bytes()).await;
        if reply.status != 200 {
            return Err(reply.into());
        }
        let unreadable =
            |cause: serde_json::Error| Refusal { status: 500, detail: cause.to_string(), ..Refusal::default() };
        serde_json::from_str(&reply.body).map_err(unreadable)
    }

    /// An empty batch does nothing but have its token checked.
    pub async fn check_token(&self) -> Result<(), Fault> {
        Ok(self.call::<Value>(&json!([])).await.map(drop)?)
    }

    /// A file's address is this and its id.
    pub fn files_url(&self) -> String {
        format!("{}{FILES_PATH}/", self.office_url)
    }

    /// A run that the caller gave to this agent.
    pub async fn run(&self, id: &str) -> Result<Run, Fault> {
        let run = self.call::<Page<Run>>(&read_of_run(id, 0)).await?.rows.pop();
        let is_agent = |name: &str| name.eq_ignore_ascii_case(&self.agent);
        let is_here =
            |run: &Run| is_agent(&run.to) || Note::within(run.meta.as_ref()).is_some_and(|note| is_agent(&note.agent));
        run.filter(is_here).ok_or_else(Fault::no_task)
    }

    pub async fn ended(&self, id: &str) -> Result<Run, Fault> {
        let ending = |mut page: Page<Run>| page.rows.pop().filter(|run| run.status != RunStatus::Started);
        self.wait(id, read_of_run(id, MAX_WAIT_MS), ending).await
    }

    pub async fn changed(&self, run: &Run) -> Result<Run, Fault> {
        let watch = json!({ "verb": "runs.watch", "run": run.id, "version": run.version, "wait_ms": MAX_WAIT_MS });
        self.wait(&run.id, watch, |reply: RunReply| Some(reply.run).filter(|now| now != run)).await
    }

    /// Repeats a call that waits until its reply has news. It outlasts the database's outages, but not this server.
    async fn wait<T: DeserializeOwned>(
        &self,
        id: &str,
        call: Value,
        news: impl Fn(T) -> Option<Run>,
    ) -> Result<Run, Fault> {
        // A server that is stopping holds no call. A wait also ends early when its token expires, but only once.
        let mut cut_short = 0;
        while cut_short < 3 {
            let began = Instant::now();
            match self.call(&call).await.map(&news) {
                Ok(Some(run)) => return Ok(run),
                Ok(None) => cut_short = if began.elapsed() < OUTAGE_PAUSE { cut_short + 1 } else { 0 },
                Err(refusal) if refusal.error == "stopped" => break,
                Err(Refusal { status: 429 | 503, .. }) => tokio::time::sleep(OUTAGE_PAUSE).await,
                Err(refusal) => return Err(refusal.into()),
            }
        }
        let advice = "Get it, subscribe to it, or send the same messageId again.";
        Err(Fault::new(Kind::Http(503), format!("This server is stopping, but the task {id} goes on. {advice}")))
    }
}

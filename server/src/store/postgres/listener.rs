//! Hears what other servers commit, on a thread and a connection of its own.
//!
//! PostgreSQL drops no notification for a session that is alive. So the session is pinged, and whenever it may have
//! been away the news is [`News::Unknown`], on which every waiting read looks again.

use std::convert::Infallible;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use foldhash::HashSet;
use futures_channel::oneshot;
use sortroom_core::host::lock;
use sortroom_core::json::to_text;
use tokio::time::sleep;
use tokio_postgres::AsyncMessage;

use super::address::Address;
use super::failure;
use super::link::{Driver, Link, closed, within};
use crate::store::{News, StoreResult, Topic};

pub const CHANNEL: &str = "sortroom";
/// A notification holds under 8,000 bytes, and a topic takes up to 30.
const TOPICS_PER_NOTICE: usize = 200;
const PING_PAUSE: Duration = Duration::from_secs(1);
const PING_LIMIT: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(500);

#[derive(Default)]
struct Heard {
    topics: HashSet<Topic>,
    has_gap: bool,
    wake: Option<Box<dyn Fn() + Send>>,
}

impl Heard {
    fn has_news(&self) -> bool {
        self.has_gap || !self.topics.is_empty()
    }
}

#[derive(Clone)]
struct Inbound {
    /// Marks this server's own notifications, which tell it nothing.
    origin: u32,
    heard: Arc<Mutex<Heard>>,
}

pub struct Listener {
    inbound: Inbound,
    /// Dropping it ends the thread.
    running: Option<oneshot::Sender<()>>,
}

impl Listener {
    pub fn new() -> Self {
        let origin = getrandom::u32().expect("the operating system supplies randomness");
        Self { inbound: Inbound { origin, heard: Arc::default() }, running: None }
    }

    pub fn start(&mut self, address: Address, wake: Box<dyn Fn() + Send>) -> StoreResult<()> {
        self.inbound.heard().wake = Some(wake);
        let (inbound, driver, (running, stopped)) = (self.inbound.clone(), Driver::new()?, oneshot::channel());
        let listen = async move {
            tokio::select! {
                _ = stopped => {}
                () = inbound.keep_listening(&address) => {}
            }
        };
        let thread = std::thread::Builder::new().name("sortroom-listener".into());
        thread.spawn(move || driver.run(listen)).map_err(|error| failure(&error))?;
        self.running = Some(running);
        Ok(())
    }

    /// The notifications that tell other servers of these changes.
    pub fn notices(&self, changed: &[Topic]) -> Vec<String> {
        changed.chunks(TOPICS_PER_NOTICE).map(|topics| to_text(&(self.inbound.origin, topics))).collect()
    }

    pub fn lose_track(&self) {
        self.inbound.hear(None);
    }

    /// One that is not listening knows nothing, and says so when it is asked.
    pub fn take_news(&self, is_asked: bool) -> News {
        let mut heard = self.inbound.heard();
        let topics = heard.topics.drain().collect();
        if std::mem::take(&mut heard.has_gap) || is_asked && self.running.is_none() {
            News::Unknown
        } else {
            News::Topics(topics)
        }
    }
}

impl Inbound {
    fn heard(&self) -> MutexGuard<'_, Heard> {
        lock(&self.heard)
    }

    /// `None` is for changes that may have gone unheard.
    fn hear(&self, topics: Option<Vec<Topic>>) {
        let mut heard = self.heard();
        let is_awake = heard.has_news();
        match topics {
            Some(topics) => heard.topics.extend(topics),
            None => heard.has_gap = true,
        }
        if let (Some(wake), false) = (&heard.wake, is_awake) {
            wake();
        }
    }

    async fn keep_listening(&self, address: &Address) {
        let mut has_warned = false;
        loop {
            let Err(error) = match Link::open(address, &format!("LISTEN {CHANNEL}")).await {
                Ok(link) => {
                    has_warned = false;
                    self.listen(link).await
                }
                Err(error) => Err(error),
            };
            if !std::mem::replace(&mut has_warned, true) {
                tracing::warn!(%error, "cannot hear other servers, so waiting reads poll for now");
            }
            self.hear(None);
            sleep(RETRY_PAUSE).await;
        }
    }

    async fn listen(&self, Link { client, mut connection, .. }: Link) -> StoreResult<Infallible> {
        self.hear(None);
        let pings = async {
            loop {
                sleep(PING_PAUSE).await;
                within(PING_LIMIT, async { Ok(client.check_connection().await?) }).await?;
            }
        };
        let notifications = async {
            loop {
                let message = poll_fn(|context| connection.poll_message(context)).await.ok_or_else(closed)??;
                let AsyncMessage::Notification(notification) = message else { continue };
                match serde_json::from_str::<(u32, _)>(notification.payload()).ok() {
                    Some((origin, _)) if origin == self.origin => {}
                    // A newer server may speak of topics that this one cannot read.
                    notice => self.hear(notice.map(|(_, topics)| topics)),
                }
            }
        };
        tokio::select! {
            failed = pings => failed,
            failed = notifications => failed,
        }
    }
}

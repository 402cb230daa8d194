//! The loop that joins the parts: post office → inbox → digest → agent → commit → ack.
//!
//! Every step leaves the mail where the step before can find it again: it is on the server until it is acked, acked
//! only once it is marked done, and behind the cursor only once it is acked. So a crash repeats work and loses none.
//!
//! A mailbox has no loop of its own. It watches and pulls while somebody waits in [`Mailbox::next`], and is still
//! otherwise, but for a request that is already under way.

mod activity;
mod batch;
mod commit;
mod fetched;
mod fill;
mod mail;
mod pause;
mod pull;
mod queue;
mod slots;
pub mod surface;
mod tries;
mod watch;
mod window;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use activity::Activity;
pub use batch::{Batch, BatchDelivery};
use futures_util::lock::Mutex as AsyncMutex;
pub use mail::{Mail, attachment_line};
use pause::Pause;
use pull::Pulling;
use window::Window;

use crate::host::{Host, lock};
use crate::inbox::Inbox;
use crate::postoffice::{self, Client};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The most that a digest may hold, in UTF-16 units. A batch of one entry may be longer.
    pub budget: usize,
    /// Whether requests that start a run are mail. If not, they are left to `work`.
    pub runs: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { budget: 8000, runs: true }
    }
}

/// The consumer of one node's mail. Clones are the same mailbox.
#[derive(Clone)]
pub struct Mailbox(Arc<Shared>);

struct Shared {
    host: Arc<dyn Host>,
    office: Option<Client>,
    settings: Settings,
    state: Mutex<State>,
    /// One read is out at a time, and one round of acks.
    reading: Arc<AsyncMutex<()>>,
    acking: AsyncMutex<()>,
}

struct State {
    window: Window,
    /// What each call of `next` has handed out. A call that still waits has nothing yet.
    tickets: BTreeMap<u32, batch::Held>,
    last_ticket: u32,
    burst: Option<watch::Burst>,
    /// Keeps a consumer that releases every batch from spinning. New mail or a commit ends it.
    release_pause: Pause,
    pulling: Pulling,
    ack_pause: Pause,
    activity: Activity,
    is_closed: bool,
}

impl Mailbox {
    /// Touches neither disk nor network.
    pub fn new(host: Arc<dyn Host>, inbox: Inbox, office: Option<Client>, settings: Settings) -> Self {
        let state = Mutex::new(State {
            window: Window::new(host.clone(), inbox),
            tickets: BTreeMap::new(),
            // A forked child makes a mailbox anew, and may still hold a batch of its parent's.
            last_ticket: host.random() as u32,
            burst: None,
            release_pause: Pause::default(),
            pulling: Pulling::default(),
            ack_pause: Pause::default(),
            activity: Activity::default(),
            is_closed: false,
        });
        Self(Arc::new(Shared { host, office, settings, state, reading: Arc::default(), acking: AsyncMutex::default() }))
    }

    /// Why mail is not being pulled or acked, until that works again.
    pub fn error(&self) -> Option<postoffice::Error> {
        let state = self.state();
        state.pulling.pause.error.clone().or_else(|| state.ack_pause.error.clone())
    }

    /// Ends every `next`, now and later, with no batch, and drops the requests that are under way.
    /// Batches that are out can still be committed.
    pub fn close(&self) {
        let mut state = self.state();
        state.is_closed = true;
        state.activity.abort_requests();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }

    fn host(&self) -> &dyn Host {
        &*self.0.host
    }
}

impl fmt::Debug for Mailbox {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Mailbox").field("settings", &self.0.settings).finish_non_exhaustive()
    }
}

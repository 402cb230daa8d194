//! Whoever is calling the tools: the client on standard input, or one HTTP request.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use rmcp::model::RequestId;
use sortroom::{Code, Error, PostOffice};
use sortroom_core::host::{lock, until};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::actions::{Actions, Answer, Voice};

/// The end of a result waits for its marks.
const MARKING_PATIENCE: Duration = Duration::from_secs(5);

/// What to mark and to ack once a result has been written out.
pub struct Marks {
    unread: Vec<String>,
    taken: Option<String>,
}

pub struct Caller {
    pub actions: Actions,
    pub is_in_server: bool,
    marks: Mutex<HashMap<RequestId, Marks>>,
    pub has_left: watch::Sender<bool>,
}

impl Caller {
    pub fn new(office: PostOffice, is_in_server: bool) -> Self {
        Self {
            actions: Actions { office, voice: Voice::Tool },
            is_in_server,
            marks: Mutex::default(),
            has_left: watch::Sender::new(false),
        }
    }

    pub fn keep_marks(&self, request: RequestId, Answer { unread, taken, .. }: &Answer) {
        if !unread.is_empty() || taken.is_some() {
            lock(&self.marks).insert(request, Marks { unread: unread.clone(), taken: taken.clone() });
        }
    }

    pub fn take_marks(&self, request: &RequestId) -> Option<Marks> {
        lock(&self.marks).remove(request)
    }

    pub fn request_with_marks(&self) -> Option<RequestId> {
        lock(&self.marks).keys().next().cloned()
    }

    /// If this fails, the mail is only shown as new once more.
    pub async fn mark(&self, Marks { unread, taken }: Marks) {
        let marking = async { tokio::join!(self.actions.mark_read(unread), self.actions.ack_taken(taken)) };
        let _ = timeout(MARKING_PATIENCE, marking).await;
    }

    /// A wait is given up when the caller leaves.
    pub async fn waiting<T>(&self, wait_ms: u64, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        if wait_ms == 0 {
            return work.await;
        }
        let left = || Err(Error::new(Code::Unavailable, "The wait was given up, since the input was closed."));
        until(self.leaves(), work).await.unwrap_or_else(left)
    }

    pub async fn leaves(&self) {
        let _ = self.has_left.subscribe().wait_for(|has_left| *has_left).await;
    }
}

//! Whoever is calling the tools: the client on standard input, or one HTTP request.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use rmcp::model::RequestId;
use sortroom::PostOffice;
use sortroom_core::host::lock;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::actions::{Actions, Voice};

/// The end of a result waits for its marks.
const MARKING_PATIENCE: Duration = Duration::from_secs(5);

pub struct Caller {
    pub actions: Actions,
    pub is_in_server: bool,
    /// The new mail in each result that has yet to be written out.
    unread: Mutex<HashMap<RequestId, Vec<String>>>,
    pub has_left: watch::Sender<bool>,
}

impl Caller {
    pub fn new(office: PostOffice, is_in_server: bool) -> Self {
        Self {
            actions: Actions { office, voice: Voice::Tool },
            is_in_server,
            unread: Mutex::default(),
            has_left: watch::Sender::new(false),
        }
    }

    pub fn keep_unread(&self, request: RequestId, ids: Vec<String>) {
        if !ids.is_empty() {
            lock(&self.unread).insert(request, ids);
        }
    }

    pub fn take_unread(&self, request: &RequestId) -> Option<Vec<String>> {
        lock(&self.unread).remove(request)
    }

    pub fn request_with_unread(&self) -> Option<RequestId> {
        lock(&self.unread).keys().next().cloned()
    }

    /// If this fails, the mail is only shown as new once more.
    pub async fn mark_read(&self, ids: Vec<String>) {
        let _ = timeout(MARKING_PATIENCE, self.actions.mark_read(ids)).await;
    }

    pub async fn leaves(&self) {
        let _ = self.has_left.subscribe().wait_for(|has_left| *has_left).await;
    }
}

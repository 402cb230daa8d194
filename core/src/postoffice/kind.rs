//! Which kind of server is behind a URL, and which replies came from a proxy in its place.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::reply::{is_success, without_bom};
use super::{Code, Error};
use crate::host::{HttpReply, lock};
use crate::json::Members;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ServerKind {
    /// Final: only our server sends its header.
    Ours,
    /// Has the seven verbs and none of the optional fields. Never final, since anything can leave a header out.
    Plain,
}

/// What is known of the server. All links to one URL share it.
#[derive(Default)]
pub(super) struct KnownKind {
    kind: Mutex<Option<ServerKind>>,
    is_current: AtomicBool,
    /// Locked while the server is being asked.
    last_failure: futures_util::lock::Mutex<Option<Error>>,
    questions: AtomicU64,
}

impl KnownKind {
    pub fn get(&self) -> Option<ServerKind> {
        *lock(&self.kind)
    }

    pub fn set_ours(&self) {
        *lock(&self.kind) = Some(ServerKind::Ours);
    }

    /// Whether its last reply offered a socket. Such a server also takes lists of acks, and `echo`.
    pub fn is_current(&self) -> bool {
        self.is_current.load(Ordering::Relaxed)
    }

    pub fn set_current(&self) {
        self.set_ours();
        self.is_current.store(true, Ordering::Relaxed);
    }

    /// Notes what the reply shows. `false` if it is certain that a proxy sent it in place of our server.
    pub fn accepts(&self, reply: &HttpReply) -> bool {
        let mut kind = lock(&self.kind);
        match *kind {
            _ if reply.has_protocol => {
                *kind = Some(ServerKind::Ours);
                self.is_current.store(reply.offers_socket, Ordering::Relaxed);
            }
            // A proxy with no route gives 404, and one that serves its page from a file gives 405 to a POST.
            Some(ServerKind::Ours) => return !(is_success(reply.status) || matches!(reply.status, 404 | 405)),
            None if is_success(reply.status) && members(&reply.body).is_some_and(|body| !says_only_words(&body)) => {
                *kind = Some(ServerKind::Plain);
            }
            _ => {}
        }
        true
    }

    /// Whether the server is ours, once `question` has been put to it. Callers that need to know together share one
    /// question, and its failure too.
    pub async fn ask(&self, question: impl Future<Output = Result<String, Error>>) -> Result<bool, Error> {
        let questions_before = self.questions.load(Ordering::Relaxed);
        let mut failure = self.last_failure.lock().await;
        if self.get() != Some(ServerKind::Ours) && self.questions.load(Ordering::Relaxed) == questions_before {
            *failure = question.await.err();
            self.questions.fetch_add(1, Ordering::Relaxed);
        }
        match (self.get(), &*failure) {
            (None, Some(failure)) => Err(failure.clone()),
            (Some(ServerKind::Plain), Some(failure)) if failure.code == Code::Unavailable => Err(failure.clone()),
            (kind, _) => Ok(kind == Some(ServerKind::Ours)),
        }
    }
}

/// Whether a success reads like a proxy's notice, such as `{"status":"maintenance"}`, and not like a verb's answer.
///
/// The shapes of a plain server's answers are not known, so this is grounds for asking the server and no more.
pub(super) fn is_notice(body: &str) -> bool {
    members(body.as_bytes()).is_some_and(|body| says_only_words(&body))
}

fn members(body: &[u8]) -> Option<Members<'_>> {
    crate::json::from_bytes(without_bom(body))
}

fn says_only_words(Members(members): &Members) -> bool {
    const NOTICE_FIELDS: [&str; 5] = ["error", "errors", "maintenance", "message", "status"];
    const ALL_IS_WELL: [&str; 5] = ["null", "false", "200", r#""ok""#, r#""success""#];
    if members.iter().any(|(name, value)| name == "maintenance" && !ALL_IS_WELL.contains(&value.get())) {
        return true;
    }
    let mut has_words = false;
    for (name, value) in members {
        let (name, value) = (&**name, value.get());
        let holds_rows = value.starts_with(['[', '{']) && !matches!(name, "error" | "errors" | "maintenance");
        if holds_rows || name == "id" {
            return false;
        }
        has_words |= value.contains(' ') || (NOTICE_FIELDS.contains(&name) && !ALL_IS_WELL.contains(&value));
    }
    has_words
}

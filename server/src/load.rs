//! Counts the memory that requests and replies hold, so that overload is refused instead of stored.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicUsize};

use crate::refusal::Refusal;
use crate::time::now_ms;

/// For requests that are being read or are queued.
const MAX_REQUESTS_BYTES: usize = 64 << 20;
/// Only small requests may use this last part, so that uploads cannot shut out ordinary calls.
const KEPT_FOR_SMALL_BYTES: usize = 16 << 20;
const SMALL_REQUEST_BYTES: usize = 64 << 10;
/// A waiting read of up to this size counts as part of its connection.
const PLAIN_READ_BYTES: usize = 4 << 10;
/// For replies that are built but not yet written. The last one admitted may go over.
const MAX_REPLIES_BYTES: usize = 64 << 20;
/// One socket's part of those, past which its reads wait for it.
const MAX_PEER_REPLIES_BYTES: usize = 4 << 20;
/// For messages that are on their way in on sockets. Past it, a socket with a large one is closed.
const MAX_PARTIAL_BYTES: usize = 64 << 20;
const WARN_EVERY_MS: i64 = 10_000;

#[derive(Default)]
pub struct Load {
    request_bytes: AtomicUsize,
    reply_bytes: AtomicUsize,
    partial_bytes: AtomicUsize,
    refused: AtomicUsize,
    warned_at: AtomicI64,
}

impl Load {
    pub fn has_room_for_replies(&self) -> bool {
        self.reply_bytes.load(Relaxed) < MAX_REPLIES_BYTES
    }

    /// Whether a socket's message of `earlier` bytes so far may have these too. They are counted either way.
    pub fn add_to_message(&self, earlier: usize, bytes: usize) -> bool {
        self.partial_bytes.fetch_add(bytes, Relaxed) < MAX_PARTIAL_BYTES || earlier <= SMALL_REQUEST_BYTES
    }

    pub fn end_message(&self, bytes: usize) {
        self.partial_bytes.fetch_sub(bytes, Relaxed);
    }

    /// 429 and not 503, since clients take a 503 to mean that the call may have been carried out.
    pub fn refuse(&self, cause: &str) -> Refusal {
        self.refused.fetch_add(1, Relaxed);
        let now = now_ms();
        if (now - self.warned_at.load(Relaxed)).abs() >= WARN_EVERY_MS {
            self.warned_at.store(now, Relaxed);
            tracing::warn!(refused = self.refused.swap(0, Relaxed), cause, "overloaded");
        }
        Refusal::new(429, "overloaded", format!("The post office is overloaded: {cause}. Nothing was stored."))
    }
}

/// One request's part of the load, which is given back when this is dropped.
pub struct Reservation {
    pub load: Arc<Load>,
    request_bytes: AtomicUsize,
    reply_bytes: AtomicUsize,
    /// Those of all the requests from its peer.
    peer_reply_bytes: Arc<AtomicUsize>,
}

impl Reservation {
    pub fn open(load: &Arc<Load>) -> Arc<Self> {
        Self::of_peer(load.clone(), Arc::default())
    }

    /// One more for the same peer.
    pub fn another(&self) -> Arc<Self> {
        Self::of_peer(self.load.clone(), self.peer_reply_bytes.clone())
    }

    fn of_peer(load: Arc<Load>, peer_reply_bytes: Arc<AtomicUsize>) -> Arc<Self> {
        Arc::new(Self { load, request_bytes: 0.into(), reply_bytes: 0.into(), peer_reply_bytes })
    }

    pub fn is_peer_behind(&self) -> bool {
        self.peer_reply_bytes.load(Relaxed) >= MAX_PEER_REPLIES_BYTES
    }

    pub fn add_request(&self, bytes: usize) -> Result<(), Refusal> {
        let is_small = self.request_bytes.fetch_add(bytes, Relaxed) + bytes <= SMALL_REQUEST_BYTES;
        let limit = MAX_REQUESTS_BYTES - if is_small { 0 } else { KEPT_FOR_SMALL_BYTES };
        // What was there before is compared, so that any one request fits an idle server.
        if self.load.request_bytes.fetch_add(bytes, Relaxed) < limit {
            return Ok(());
        }
        self.release_request();
        Err(self.load.refuse("the requests under way have reached their limit of 64 MiB"))
    }

    pub fn request_bytes(&self) -> usize {
        self.request_bytes.load(Relaxed)
    }

    pub fn release_request(&self) {
        self.load.request_bytes.fetch_sub(self.request_bytes.swap(0, Relaxed), Relaxed);
    }

    /// Many thousands of waiting reads must leave room for the sends that they wait for.
    pub fn start_waiting(&self) {
        if self.request_bytes.load(Relaxed) <= PLAIN_READ_BYTES {
            self.release_request();
        }
    }

    pub fn add_reply(&self, bytes: usize) {
        self.reply_bytes.fetch_add(bytes, Relaxed);
        self.peer_reply_bytes.fetch_add(bytes, Relaxed);
        self.load.reply_bytes.fetch_add(bytes, Relaxed);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release_request();
        self.peer_reply_bytes.fetch_sub(*self.reply_bytes.get_mut(), Relaxed);
        self.load.reply_bytes.fetch_sub(*self.reply_bytes.get_mut(), Relaxed);
    }
}

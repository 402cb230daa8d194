//! What is under way on one socket: its frames become jobs, and what the engine makes of those becomes frames.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use futures_channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures_util::StreamExt;
use sortroom_core::postoffice::MAX_REQUEST_BYTES;
use sortroom_core::postoffice::frames::{self, Frame};

use crate::Scheduler;
use crate::call::Request;
use crate::engine::{Content, Hold, Job, Outgoing, Route};
use crate::http::bodies::too_large;
use crate::http::places::{Place, Places};
use crate::load::Reservation;
use crate::refusal::{Refusal, Reply};
use crate::store::TokenHash;

const MAX_SLOTS: usize = 20_000;
const MAX_CREDIT_BYTES: i64 = 1 << 20;
/// A message takes no further frame past this size, so that the client can start on it while the next is written.
const FULL_MESSAGE_BYTES: usize = 32 << 10;

/// A read that waits or stands.
struct Held {
    hold: Arc<Hold>,
    paused: Option<Box<Job>>,
    _place: Place,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.hold.is_withdrawn.store(true, Relaxed);
    }
}

pub struct Session {
    scheduler: Scheduler,
    places: Arc<Places>,
    /// Ties together those of its requests.
    reservation: Arc<Reservation>,
    tokens: HashMap<u32, TokenHash>,
    held: HashMap<u32, Held>,
    /// Requests that are not held.
    unanswered: usize,
    outbox: (UnboundedSender<Outgoing>, UnboundedReceiver<Outgoing>),
    owes_heartbeat: bool,
    was_used: bool,
}

impl Session {
    pub fn new(scheduler: Scheduler, places: Arc<Places>) -> Self {
        let (tokens, held) = Default::default();
        Self {
            reservation: scheduler.reserve(),
            scheduler,
            places,
            tokens,
            held,
            unanswered: 0,
            outbox: unbounded(),
            owes_heartbeat: false,
            was_used: false,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.unanswered == 0 && self.held.is_empty()
    }

    /// Whether the engine has nothing more to say.
    pub fn is_answered(&self) -> bool {
        self.unanswered == 0 && self.held.values().all(|held| held.paused.is_some())
    }

    /// Whether there has been a request since this was last asked.
    pub fn take_activity(&mut self) -> bool {
        std::mem::take(&mut self.was_used)
    }

    /// The answer to the first message, which is a token and the empty batch, and whether the token is valid.
    pub async fn greet(&mut self, message: &str) -> Option<(String, bool)> {
        let frames: Vec<_> = frames::parse(message).collect::<Option<_>>()?;
        let [Frame::Token { slot, token }, Frame::Call { id, json: "[]", .. }] = frames[..] else { return None };
        self.tokens.insert(slot, TokenHash::of(token));
        let (Reply { status, body }, mut answer) = (self.scheduler.call(token, b"[]").await, String::new());
        Frame::Reply { id, status, json: &body }.add_to(&mut answer);
        Some((answer, status == 200))
    }

    /// None if the message breaks the protocol.
    pub async fn take(&mut self, message: &str) -> Option<()> {
        let (mut jobs, mut has_places) = (Vec::new(), true);
        for frame in frames::parse(message) {
            match frame? {
                Frame::Token { slot, token: "" } => _ = self.tokens.remove(&slot),
                Frame::Token { slot, token } if self.tokens.len() < MAX_SLOTS || self.tokens.contains_key(&slot) => {
                    _ = self.tokens.insert(slot, TokenHash::of(token));
                }
                Frame::Call { id, slot, json } => jobs.extend(self.job(id, slot, json, None, &mut has_places).await),
                Frame::Stand { id, slot, window, json } => {
                    jobs.extend(self.job(id, slot, json, Some(window), &mut has_places).await)
                }
                Frame::Credit { id, bytes } => jobs.extend(self.add_credit(id, bytes)),
                Frame::Withdraw { id } => drop(self.held.remove(&id)),
                Frame::Heartbeat => self.owes_heartbeat = true,
                Frame::Token { .. } | Frame::Reply { .. } | Frame::Page { .. } => return None,
            }
        }
        self.scheduler.hand_over(jobs);
        Some(())
    }

    /// None if it has been refused.
    async fn job(&mut self, id: u32, slot: u32, json: &str, window: Option<u32>, has_places: &mut bool) -> Option<Job> {
        let (mut route, reservation) =
            (Route { id, outbox: self.outbox.0.clone(), hold: None }, self.reservation.another());
        self.was_used = true;
        let admitted = async {
            let token = *self.tokens.get(&slot).ok_or_else(Refusal::unauthorized)?;
            (json.len() <= MAX_REQUEST_BYTES).then_some(()).ok_or_else(too_large)?;
            reservation.add_request(json.len())?;
            let request = Request::parse(json.as_bytes());
            let request = if window.is_some() { request.into_standing()? } else { request };
            reservation.add_request(request.overhead_bytes())?;
            // Over HTTP, a waiting read is bounded by the connection that it holds.
            if request.may_wait() {
                let place = if *has_places { self.places.take().await } else { None };
                *has_places = place.is_some();
                let credit = window.map(|bytes| AtomicI64::new(MAX_CREDIT_BYTES.min(bytes.into())));
                let hold = Arc::new(Hold { credit, ..Hold::default() });
                self.held.insert(
                    id,
                    Held { hold: hold.clone(), paused: None, _place: place.ok_or_else(|| self.places.refuse())? },
                );
                route.hold = Some(hold);
            }
            Ok::<_, Refusal>((token, request))
        };
        let admitted = admitted.await;
        self.unanswered += usize::from(route.hold.is_none());
        let (token, request) = admitted.map_err(|refusal| route.send(Content::Reply(refusal.into()), None)).ok()?;
        Some(Job::on_socket(token, request, route, reservation))
    }

    /// The read, if this lets it go on.
    fn add_credit(&mut self, id: u32, bytes: u32) -> Option<Job> {
        let Held { hold, paused, .. } = self.held.get_mut(&id)?;
        let credit = hold.credit.as_ref()?;
        let added = i64::from(bytes).min(MAX_CREDIT_BYTES - credit.load(Relaxed));
        let has_credit = credit.fetch_add(added, Relaxed) + added > 0;
        paused.take_if(|_| has_credit).map(|job| *job)
    }

    /// What there is to say, which may come to nothing, and the reservations that count it. It is safe to cancel.
    pub async fn next_message(&mut self) -> (String, Vec<Arc<Reservation>>) {
        let (mut message, mut reservations) = (String::new(), Vec::new());
        let mut next = match std::mem::take(&mut self.owes_heartbeat) {
            true => {
                Frame::Heartbeat.add_to(&mut message);
                None
            }
            false => self.outbox.1.next().await,
        };
        while let Some(outgoing) = next {
            self.write(outgoing, &mut message, &mut reservations);
            next = if message.len() < FULL_MESSAGE_BYTES { self.outbox.1.try_recv().ok() } else { None };
        }
        (message, reservations)
    }

    fn write(&mut self, outgoing: Outgoing, message: &mut String, reservations: &mut Vec<Arc<Reservation>>) {
        let Outgoing { id, hold, content, reservation } = outgoing;
        if hold.as_ref().is_some_and(|hold| hold.is_withdrawn.load(Relaxed)) {
            return;
        }
        reservations.extend(reservation.inspect(|reservation| reservation.release_request()));
        match content {
            Content::Page(json) => Frame::Page { id, json: &json }.add_to(message),
            Content::Reply(Reply { status, body }) => {
                Frame::Reply { id, status, json: &body }.add_to(message);
                match hold {
                    Some(_) => drop(self.held.remove(&id)),
                    None => self.unanswered -= 1,
                }
            }
            // Credit may have come meanwhile.
            Content::Paused(job) => {
                self.held.entry(id).and_modify(|held| held.paused = Some(job));
                let resumed = self.add_credit(id, 0);
                self.scheduler.hand_over(resumed.into_iter().collect());
            }
        }
    }
}

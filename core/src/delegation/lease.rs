//! A worker's hold on its runs: keeping them through outages, and learning that one is over.

use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use rustc_hash::FxHashMap;

use super::loops::{Jobs, OnError, alongside};
use super::watched::Watched;
use crate::host::{lock, within};
use crate::postoffice::wire::{Message, MessageStatus, MessagesPage, MessagesRead};
use crate::postoffice::{Client, Code, Error, Verb};

/// After an outage the post office waits at most 30 s for a renewal, however long the lease.
const LONGEST_INTERVAL_MS: u64 = 10_000;
/// A renewal that hangs must not hold up the next, so each gets this many intervals and they overlap.
const OVERLAP: u64 = 3;
pub(super) const RENEWAL_LIMIT_MS: u64 = OVERLAP * LONGEST_INTERVAL_MS;
/// The reply has each run's request, so a call names fewer leases than it may.
pub(super) const LEASES_IN_A_CALL: usize = 500;
/// How long the post office has to deny that a deadline has passed.
const DENIAL_MS: u64 = 2000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Handling,
    /// The run has ended or another worker has it, and the handler is to stop.
    Lost,
    /// The handler is to stop, and the run to be given back and started over.
    Replaying,
    Ending,
    /// It is on its way back, to be tried later.
    GivingBack,
}

pub(super) struct Lease {
    pub run_id: String,
    deadline_ms: Option<u64>,
    /// Taking it was the first read of the request, so its `read_at` tells that moment exactly.
    was_unread: bool,
    taken_steady_ms: u64,
    state: Watched<State>,
}

struct State {
    id: String,
    phase: Phase,
    /// The handler cannot go on under another lease.
    is_pinned: bool,
    /// The handler began under another lease, and the post office takes it for a new one unless it is told.
    is_adopted: bool,
    /// The post office's wall clock at the moment of taking, as well as it is known.
    taken_ms: u64,
}

impl Lease {
    pub fn new(client: &Client, request: &Message) -> Self {
        let (created_ms, deadline_ms) =
            (instant(&request.created_at), request.deadline_at.as_deref().and_then(instant));
        // The run was open when it was taken, so a clock that says otherwise is wrong.
        let open = created_ms.unwrap_or(0)..deadline_ms.unwrap_or(u64::MAX);
        let taken_ms = Some(client.host().now_ms()).filter(|now_ms| open.contains(now_ms)).unwrap_or(open.start);
        let id = request.lease.clone().unwrap_or_default();
        Self {
            run_id: request.id.clone(),
            deadline_ms,
            was_unread: request.status == MessageStatus::Sent,
            taken_steady_ms: client.host().steady_ms(),
            state: Watched::new(State { id, phase: Phase::Handling, is_pinned: false, is_adopted: false, taken_ms }),
        }
    }

    pub fn id(&self) -> String {
        self.state.look(|state| state.id.clone())
    }

    /// Goes on under the lease with which the run was handed out again. `false` if the run is to start afresh.
    pub fn adopt(&self, request: &Message) -> bool {
        self.state.change(|state| {
            let goes_on = matches!(state.phase, Phase::Handling | Phase::Ending);
            if goes_on {
                (state.id, state.is_adopted) = (request.lease.clone().unwrap_or_default(), true);
            }
            if state.is_pinned && state.phase == Phase::Handling {
                state.phase = Phase::Replaying;
            }
            goes_on
        })
    }

    pub fn is_pinned(&self) -> bool {
        self.state.look(|state| state.is_pinned)
    }

    pub fn pin(&self) {
        self.state.change(|state| state.is_pinned = true);
    }

    pub fn enter(&self, phase: Phase) {
        self.state.change(|state| state.phase = phase);
    }

    pub fn lose(&self) {
        self.state.change(|state| state.phase = if state.phase == Phase::Handling { Phase::Lost } else { state.phase });
    }

    pub fn phase(&self) -> Phase {
        self.state.look(|state| state.phase)
    }

    pub async fn lost(&self) {
        self.state.once(|state| matches!(state.phase, Phase::Lost | Phase::Replaying)).await;
    }

    /// Judges the deadline for a post office that is out of reach, by the time that has passed since the taking.
    pub async fn overdue(self: &Arc<Self>, client: &Client) {
        let host = client.host();
        let left_ms = || {
            let passed_ms = host.steady_ms().saturating_sub(self.taken_steady_ms);
            self.deadline_ms.unwrap_or(u64::MAX).saturating_sub(self.state.look(|state| state.taken_ms) + passed_ms)
        };
        while let left_ms @ 1.. = left_ms() {
            host.sleep(left_ms.min(LONGEST_INTERVAL_MS)).await;
        }
        if Box::pin(renew(client, std::slice::from_ref(self), DENIAL_MS)).await.is_ok() {
            // If it is still held, the reckoning was wrong or the post office's clock has been set back.
            self.lost().await;
        }
    }
}

/// The leases of the runs that are being worked on, by run.
pub(super) type Held = Mutex<FxHashMap<String, Arc<Lease>>>;

/// Renews all that are held, together, and never ends.
pub(super) async fn keep(client: &Client, held: &Held, lease_ms: u64, on_error: OnError<'_>) {
    let (interval_ms, mut renewals) = ((lease_ms / 3).min(LONGEST_INTERVAL_MS), Jobs::new());
    loop {
        alongside(&mut renewals, client.host().sleep(interval_ms)).await;
        let leases: Vec<_> = lock(held).values().cloned().collect();
        for leases in leases.chunks(LEASES_IN_A_CALL).map(<[_]>::to_vec) {
            renewals.push(Box::pin(async move {
                if let Err(error) = renew(client, &leases, interval_ms * OVERLAP).await {
                    on_error(&error.error);
                }
            }));
        }
    }
}

/// Marks as lost those that the post office says are so. Silence is no such answer.
pub(super) async fn renew(client: &Client, leases: &[Arc<Lease>], limit_ms: u64) -> Result<(), Error> {
    let ids: Vec<_> = leases.iter().map(|lease| lease.id()).collect();
    let adopted = leases.iter().filter(|lease| lease.state.look(|state| state.is_adopted)).map(|lease| lease.id());
    let working = Some(adopted.collect()).filter(|adopted: &Vec<_>| !adopted.is_empty());
    let read = MessagesRead { renew: Some(ids.clone()), working, bodies: Some(false), ..MessagesRead::default() };
    let kept = match within(&**client.host(), limit_ms, client.ask::<MessagesPage>(Verb::MessagesRead, &read)).await {
        None => return Err(Error::new(Code::Unavailable, "The post office did not answer a lease's renewal in time.")),
        // A token that is refused can neither keep a run from other workers nor end it.
        Some(Err(error)) if matches!(error.code, Code::Unauthorized | Code::Forbidden) => Vec::new(),
        Some(reply) => reply?.messages,
    };
    let kept: FxHashMap<_, _> = kept.iter().map(|request| (&request.id, request)).collect();
    for (lease, id) in leases.iter().zip(ids) {
        match kept.get(&lease.run_id).map(|request| request.read_at.as_deref().filter(|_| lease.was_unread)) {
            None if id == lease.id() => lease.lose(),
            Some(Some(read_at)) => {
                lease.state.change(|state| state.taken_ms = instant(read_at).unwrap_or(state.taken_ms))
            }
            _ => {}
        }
    }
    Ok(())
}

fn instant(iso: &str) -> Option<u64> {
    Some(humantime::parse_rfc3339(iso).ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64)
}

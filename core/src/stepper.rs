//! Runs the rules for a shell that has no Rust executor, such as JavaScript or a simulation.
//!
//! The shell's whole job is one loop: call [`Stepper::step`], start each [`Effect`], and hand each result to
//! [`Effects::answer`].

use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use futures_channel::oneshot;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rustc_hash::FxHashMap;

use crate::host::{BoxFuture, Failure, Host, HttpReply, HttpRequest, lock};

pub type EffectId = u32;

/// `owner` is the shell's own number for whichever transport or set of callbacks is meant.
pub enum Effect {
    Send {
        owner: u32,
        request: HttpRequest,
    },
    Sleep {
        ms: u64,
    },
    /// Calls a function of the user's with a JSON argument.
    Call {
        owner: u32,
        name: &'static str,
        argument: String,
    },
    /// Nobody waits any longer for the earlier effect with this id.
    Cancel,
}

pub enum Answer {
    Sent(Result<HttpReply, Failure>),
    Slept,
    /// The function's JSON result, or the text of what it threw.
    Called(Result<String, String>),
}

#[derive(Default)]
struct Exchange {
    now_ms: u64,
    steady_ms: u64,
    last_id: EffectId,
    spawned: Vec<BoxFuture<'static, ()>>,
    outgoing: Vec<(EffectId, Effect)>,
    awaited: FxHashMap<EffectId, oneshot::Sender<Answer>>,
}

/// The handle through which tasks ask for effects and the shell answers them.
#[derive(Clone, Default)]
pub struct Effects(Arc<Mutex<Exchange>>);

impl Effects {
    pub fn spawn(&self, task: BoxFuture<'static, ()>) {
        lock(&self.0).spawned.push(task);
    }

    /// An answer to an effect that was cancelled meanwhile is dropped.
    pub fn answer(&self, id: EffectId, answer: Answer) {
        let waiting = lock(&self.0).awaited.remove(&id);
        if let Some(waiting) = waiting {
            let _ = waiting.send(answer);
        }
    }

    pub fn host(&self, owner: u32, random: impl Fn() -> u64 + Send + Sync + 'static) -> Arc<dyn Host> {
        Arc::new(SteppedHost { effects: self.clone(), owner, random })
    }

    pub fn call(&self, owner: u32, name: &'static str, argument: String) -> BoxFuture<'static, Result<String, String>> {
        self.perform(Effect::Call { owner, name, argument }, |answer| match answer {
            Answer::Called(result) => result,
            _ => unreachable!("the shell answered a call as another effect"),
        })
    }

    fn perform<T: 'static>(&self, effect: Effect, read: fn(Answer) -> T) -> BoxFuture<'static, T> {
        let (sender, receiver) = oneshot::channel();
        let mut exchange = lock(&self.0);
        let id = exchange.last_id.wrapping_add(1);
        exchange.last_id = id;
        exchange.awaited.insert(id, sender);
        exchange.outgoing.push((id, effect));
        let outstanding = Outstanding { effects: self.clone(), id };
        Box::pin(async move {
            let _outstanding = outstanding;
            read(receiver.await.expect("an outstanding effect keeps its sender"))
        })
    }
}

struct Outstanding {
    effects: Effects,
    id: EffectId,
}

impl Drop for Outstanding {
    fn drop(&mut self) {
        let mut exchange = lock(&self.effects.0);
        if exchange.awaited.remove(&self.id).is_some() {
            exchange.outgoing.push((self.id, Effect::Cancel));
        }
    }
}

struct SteppedHost<R> {
    effects: Effects,
    owner: u32,
    random: R,
}

impl<R: Fn() -> u64 + Send + Sync + 'static> Host for SteppedHost<R> {
    fn send(&self, request: HttpRequest) -> BoxFuture<'static, Result<HttpReply, Failure>> {
        self.effects.perform(Effect::Send { owner: self.owner, request }, |answer| match answer {
            Answer::Sent(result) => result,
            _ => unreachable!("the shell answered a send as another effect"),
        })
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        self.effects.perform(Effect::Sleep { ms }, drop)
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        self.effects.spawn(task);
    }

    fn now_ms(&self) -> u64 {
        lock(&self.effects.0).now_ms
    }

    fn steady_ms(&self) -> u64 {
        lock(&self.effects.0).steady_ms
    }

    fn random(&self) -> u64 {
        (self.random)()
    }
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[derive(Default)]
pub struct Stepper {
    effects: Effects,
    tasks: FuturesUnordered<BoxFuture<'static, ()>>,
    woken: Arc<Woken>,
}

impl Stepper {
    pub fn effects(&self) -> &Effects {
        &self.effects
    }

    /// Runs every task until all are waiting, and returns the effects that they asked for.
    ///
    /// A newly spawned task starts only once the others are at rest. That lets calls made together join one batch.
    pub fn step(&mut self, now_ms: u64, steady_ms: u64) -> Vec<(EffectId, Effect)> {
        let mut exchange = lock(&self.effects.0);
        (exchange.now_ms, exchange.steady_ms) = (now_ms, steady_ms);
        drop(exchange);
        let waker = Waker::from(self.woken.clone());
        let mut context = Context::from_waker(&waker);
        loop {
            while let Poll::Ready(Some(())) = self.tasks.poll_next_unpin(&mut context) {}
            if self.woken.0.swap(false, Ordering::Relaxed) {
                continue;
            }
            let spawned = take(&mut lock(&self.effects.0).spawned);
            if spawned.is_empty() {
                return take(&mut lock(&self.effects.0).outgoing);
            }
            self.tasks.extend(spawned);
        }
    }
}

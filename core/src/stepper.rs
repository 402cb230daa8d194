//! Runs the rules for a shell that has no Rust executor, such as JavaScript or a simulation.
//!
//! The shell's whole job is one loop: call [`Stepper::step`], start each [`Effect`], and hand each result to
//! [`Effects::answer`].

use std::collections::VecDeque;
use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use futures_channel::oneshot;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rustc_hash::FxHashMap;

use crate::host::{BoxFuture, Failure, Host, HttpReply, HttpRequest, WebSocket, lock};
use crate::postoffice::Sockets;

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
    /// Opens a WebSocket. What comes on it, and its end, go to [`Effects::receive`].
    Open {
        url: String,
    },
    /// A message for the socket that was opened under this id, which may still be connecting.
    Transmit {
        message: String,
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
    sockets: FxHashMap<EffectId, Received>,
}

#[derive(Default)]
struct Received {
    messages: VecDeque<Result<String, String>>,
    waker: Option<Waker>,
}

impl Exchange {
    fn ask(&mut self, effect: Effect) -> EffectId {
        self.last_id = self.last_id.wrapping_add(1);
        self.outgoing.push((self.last_id, effect));
        self.last_id
    }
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
        self.host_with_sockets(owner, random, || None)
    }

    pub fn host_with_sockets(
        &self,
        owner: u32,
        random: impl Fn() -> u64 + Send + Sync + 'static,
        sockets: impl Fn() -> Option<Arc<Sockets>> + Send + Sync + 'static,
    ) -> Arc<dyn Host> {
        Arc::new(SteppedHost { effects: self.clone(), owner, random, sockets })
    }

    /// Sockets that are opened by [`Effect::Open`].
    pub fn sockets(&self) -> Sockets {
        let effects = self.clone();
        Sockets::new(move |url| {
            let mut exchange = lock(&effects.0);
            let id = exchange.ask(Effect::Open { url: url.to_owned() });
            exchange.sockets.insert(id, Received::default());
            Box::new(SteppedSocket { effects: effects.clone(), id })
        })
    }

    /// A socket's next message, or why it has closed.
    pub fn receive(&self, id: EffectId, message: Result<String, String>) {
        let waker = lock(&self.0).sockets.get_mut(&id).and_then(|received| {
            received.messages.push_back(message);
            received.waker.take()
        });
        waker.into_iter().for_each(Waker::wake);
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
        let id = exchange.ask(effect);
        exchange.awaited.insert(id, sender);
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

struct SteppedSocket {
    effects: Effects,
    id: EffectId,
}

impl WebSocket for SteppedSocket {
    fn send(&mut self, message: String) {
        lock(&self.effects.0).outgoing.push((self.id, Effect::Transmit { message }));
    }

    fn poll_message(&mut self, context: &mut Context) -> Poll<Result<String, String>> {
        let mut exchange = lock(&self.effects.0);
        let received = exchange.sockets.entry(self.id).or_default();
        received.messages.pop_front().map(Poll::Ready).unwrap_or_else(|| {
            received.waker = Some(context.waker().clone());
            Poll::Pending
        })
    }
}

impl Drop for SteppedSocket {
    fn drop(&mut self) {
        let mut exchange = lock(&self.effects.0);
        exchange.sockets.remove(&self.id);
        exchange.outgoing.push((self.id, Effect::Cancel));
    }
}

struct SteppedHost<R, S> {
    effects: Effects,
    owner: u32,
    random: R,
    sockets: S,
}

impl<R, S> Host for SteppedHost<R, S>
where
    R: Fn() -> u64 + Send + Sync + 'static,
    S: Fn() -> Option<Arc<Sockets>> + Send + Sync + 'static,
{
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

    fn sockets(&self) -> Option<Arc<Sockets>> {
        (self.sockets)()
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

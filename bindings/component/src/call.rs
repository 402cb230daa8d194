//! One call, whose effects the host sees as one request at a time, each with a pause before it and a time limit.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_channel::oneshot;
use sortroom_core::host::{Failure, HttpReply, MAX_REPLY_BYTES};
use sortroom_core::postoffice::{Error, PROTOCOL_HEADER};
use sortroom_core::stepper::{Answer, Effect, EffectId, Stepper};

use crate::calls::{self, GuestCall, HttpRequest, HttpResponse, Step};

pub struct Call(RefCell<State>);

struct State {
    stepper: Stepper,
    result: oneshot::Receiver<Result<calls::Answer, Error>>,
    /// Shared with the client, so that only its first call need ask.
    server_is_ours: Rc<Cell<bool>>,
    latest: Option<Step>,
    /// The host's time, except that it never goes back, and is ahead during a pause.
    steady_ms: u64,
    /// Each with when it is due.
    timers: Vec<(u64, EffectId)>,
    sending: Option<EffectId>,
}

impl Call {
    pub fn new(
        stepper: Stepper,
        server_is_ours: Rc<Cell<bool>>,
        work: impl Future<Output = Result<calls::Answer, Error>> + Send + 'static,
    ) -> Self {
        let (done, result) = oneshot::channel();
        stepper.effects().spawn(Box::pin(async move { drop(done.send(work.await)) }));
        let timers = Vec::new();
        Self(RefCell::new(State { stepper, result, server_is_ours, latest: None, steady_ms: 0, timers, sending: None }))
    }
}

impl GuestCall for Call {
    fn build_request(&self, now_ms: u64) -> Step {
        let state = &mut *self.0.borrow_mut();
        let step = state.latest.take().unwrap_or_else(|| state.advance(now_ms));
        state.latest.insert(step).clone()
    }

    fn read_reply(&self, reply: calls::HttpReply, now_ms: u64) -> Step {
        self.0.borrow_mut().receive(reply);
        self.build_request(now_ms)
    }
}

impl State {
    fn receive(&mut self, reply: calls::HttpReply) {
        let Some(id) = self.sending.take() else { return };
        self.latest = None;
        let reply = match reply {
            calls::HttpReply::Response(response) => read(response),
            calls::HttpReply::NotSent(cause) => Err(Failure::NotSent(cause)),
            calls::HttpReply::Broken(cause) => Err(Failure::Broken(cause)),
            calls::HttpReply::TooLarge => Err(Failure::TooLarge),
            calls::HttpReply::TimedOut => return self.skip_to_timer(),
        };
        if reply.as_ref().is_ok_and(|reply| reply.has_protocol) {
            self.server_is_ours.set(true);
        }
        self.stepper.effects().answer(id, Answer::Sent(reply));
    }

    /// Runs until there is a request or a result.
    fn advance(&mut self, now_ms: u64) -> Step {
        self.steady_ms = self.steady_ms.max(now_ms);
        let began_ms = self.steady_ms;
        loop {
            let mut request = None;
            for (id, effect) in self.stepper.step(now_ms, self.steady_ms) {
                match effect {
                    Effect::Send { request: asked, .. } => request = Some((id, asked)),
                    Effect::Sleep { ms } => self.timers.push((self.steady_ms.saturating_add(ms), id)),
                    Effect::Cancel => self.timers.retain(|(_, timer)| *timer != id),
                    _ => unreachable!("a call has no socket and no callbacks"),
                }
            }
            if let Ok(Some(result)) = self.result.try_recv() {
                return result.map_or_else(|error| Step::Failed(error.into()), Step::Done);
            }
            if let Some((id, request)) = request {
                self.sending = Some(id);
                let headers = [("authorization", request.authorization), ("content-type", "application/json".into())];
                return Step::Send(HttpRequest {
                    url: request.url,
                    headers: headers.map(|(name, value)| (name.into(), value)).into(),
                    body: request.body,
                    pause_ms: self.steady_ms - began_ms,
                    timeout_ms: self.first_timer().0.saturating_sub(self.steady_ms),
                });
            }
            self.skip_to_timer();
        }
    }

    fn first_timer(&self) -> (u64, EffectId) {
        *self.timers.iter().min().expect("a call waits for nothing without a time limit")
    }

    fn skip_to_timer(&mut self) {
        let (due_ms, id) = self.first_timer();
        self.timers.retain(|(_, timer)| *timer != id);
        self.steady_ms = self.steady_ms.max(due_ms);
        self.stepper.effects().answer(id, Answer::Slept);
    }
}

fn read(HttpResponse { status, headers, body }: HttpResponse) -> Result<HttpReply, Failure> {
    if body.len() > MAX_REPLY_BYTES {
        return Err(Failure::TooLarge);
    }
    let header = |wanted| headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value);
    let (has_protocol, retry_after) = (header(PROTOCOL_HEADER).is_some(), header("retry-after").cloned());
    Ok(HttpReply { status, has_protocol, retry_after, body: body.into(), ..HttpReply::default() })
}

//! Hands the stepper's effects to JavaScript and takes the answers back.
//!
//! Nothing is borrowed while JavaScript runs, so a user's `fetch` or handler may start further calls at once.

use std::cell::RefCell;
use std::fmt::Write;
use std::sync::Arc;

use futures_util::future::{AbortHandle, abortable};
use rustc_hash::FxHashMap;
use sortroom_core::host::{BoxFuture, Failure, HttpReply, MAX_REPLY_BYTES, Transfer};
use sortroom_core::json::to_text;
use sortroom_core::postoffice::Error;
use sortroom_core::stepper::{Answer, Effect, Effects, Stepper};
use sortroom_core::surface::{Callbacks, Operation};
use wasm_bindgen::prelude::*;

use crate::sockets::{REPLACEABLE, on_open, on_transmit};

#[wasm_bindgen(raw_module = "../../driver.js")]
extern "C" {
    #[wasm_bindgen(js_name = onSend)]
    fn on_send(
        effect: u32,
        owner: u32,
        url: &str,
        authorization: &str,
        body: &str,
        max_reply_bytes: usize,
        file_task: u32,
    );
    #[wasm_bindgen(js_name = onSleep)]
    fn on_sleep(effect: u32, ms: f64);
    #[wasm_bindgen(js_name = onCall)]
    fn on_call(effect: u32, task: u32, name: &str, argument: &str);
    #[wasm_bindgen(js_name = onCancel)]
    fn on_cancel(effect: u32);
}

thread_local! {
    static STEPPER: RefCell<Stepper> = RefCell::default();
    pub static EFFECTS: Effects = STEPPER.with_borrow(|stepper| stepper.effects().clone());
    static ABORTS: RefCell<FxHashMap<u32, AbortHandle>> = RefCell::default();
    /// An open JSON array, with `task,succeeded,value` for each task that ended in this step.
    static ENDED: RefCell<String> = RefCell::default();
}

/// The functions that JavaScript gave with this task.
pub fn callbacks(task: u32) -> Arc<dyn Callbacks> {
    struct OfTask(u32);
    impl Callbacks for OfTask {
        fn call(&self, name: &'static str, argument: String) -> BoxFuture<'static, Result<String, String>> {
            EFFECTS.with(|effects| effects.call(self.0, name, argument))
        }
    }
    Arc::new(OfTask(task))
}

/// Runs an operation from the next step on, and reports its end under the number `task`.
pub fn start(task: u32, operation: Operation) {
    let (operation, abort) = abortable(operation);
    ABORTS.with_borrow_mut(|aborts| aborts.insert(task, abort));
    let run = async move {
        let Ok(result) = operation.await else { return };
        ABORTS.with_borrow_mut(|aborts| aborts.remove(&task));
        report(task, result);
    };
    EFFECTS.with(|effects| effects.spawn(Box::pin(run)));
}

/// As [`start`], for a task that nobody can abort.
pub fn run(task: u32, operation: Operation) {
    EFFECTS.with(|effects| effects.spawn(Box::pin(async move { report(task, operation.await) })));
}

fn report(task: u32, result: Result<String, Error>) {
    let (verdict, value) = result.map_or_else(|error| (",false,", to_text(&error)), |value| (",true,", value));
    ENDED.with_borrow_mut(|ended| {
        let _ = write!(ended, "{}{task}", if ended.is_empty() { '[' } else { ',' });
        ended.reserve(verdict.len() + value.len() + "]".len());
        ended.extend([verdict, &value]);
    });
}

/// Runs until all is at rest. Returns the tasks that ended as one flat JSON array, so that one parse serves a batch.
#[wasm_bindgen]
pub fn step(now_ms: f64, steady_ms: f64, replaceable_carriers: u8) -> Option<String> {
    REPLACEABLE.set(replaceable_carriers);
    for (id, effect) in STEPPER.with_borrow_mut(|stepper| stepper.step(now_ms as u64, steady_ms as u64)) {
        match effect {
            Effect::Send { owner, request } => {
                let file_task = if let Some(Transfer::Held(task)) = request.file { task } else { 0 };
                on_send(id, owner, &request.url, &request.authorization, &request.body, MAX_REPLY_BYTES, file_task);
            }
            Effect::Sleep { ms } => on_sleep(id, ms as f64),
            Effect::Call { owner, name, argument } => on_call(id, owner, name, &argument),
            Effect::Open { url } => on_open(id, &url, MAX_REPLY_BYTES),
            Effect::Transmit { message } => on_transmit(id, message.as_bytes()),
            Effect::Cancel => on_cancel(id),
        }
    }
    Some(ENDED.take()).filter(|ended| !ended.is_empty()).map(|ended| ended + "]")
}

/// Drops a task at the next step, and returns the error that its caller is to get.
#[wasm_bindgen]
pub fn abort(task: u32, operation: &str) -> String {
    let running = ABORTS.with_borrow_mut(|aborts| aborts.remove(&task));
    to_text(&Error::aborted(operation, running.inspect(AbortHandle::abort).is_some()))
}

/// The error for input that JavaScript could not turn into JSON.
#[wasm_bindgen]
pub fn unsendable(cause: &str) -> String {
    to_text(&Error::unsendable(cause))
}

fn answer(effect: u32, answer: Answer) {
    EFFECTS.with(|effects| effects.answer(effect, answer));
}

#[wasm_bindgen(js_name = answerReply)]
pub fn answer_reply(
    effect: u32,
    status: u16,
    has_protocol: bool,
    offers_socket: bool,
    retry_after: Option<String>,
    body: Option<Vec<u8>>,
) {
    let reply = body.map(|body| HttpReply { status, has_protocol, offers_socket, retry_after, body });
    answer(effect, Answer::Sent(reply.ok_or(Failure::TooLarge)));
}

#[wasm_bindgen(js_name = answerFailure)]
pub fn answer_failure(effect: u32, never_connected: bool, cause: String) {
    answer(effect, Answer::Sent(Err(if never_connected { Failure::NotSent(cause) } else { Failure::Broken(cause) })));
}

#[wasm_bindgen(js_name = answerSleep)]
pub fn answer_sleep(effect: u32) {
    answer(effect, Answer::Slept);
}

#[wasm_bindgen(js_name = answerCall)]
pub fn answer_call(effect: u32, returned: bool, text: String) {
    answer(effect, Answer::Called(if returned { Ok(text) } else { Err(text) }));
}

//! The post-office client.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use sortroom_core::postoffice::Client;
use sortroom_core::surface::{self, Operation, Subscription};
use wasm_bindgen::prelude::*;

use crate::driver;
use crate::platform::JsEnvironment;
use crate::sockets;

thread_local! {
    static CLIENTS: RefCell<FxHashMap<u32, Client>> = RefCell::default();
    static SUBSCRIPTIONS: RefCell<FxHashMap<u32, Subscription>> = RefCell::default();
}

#[wasm_bindgen]
pub struct Office {
    owner: u32,
    pub(crate) client: Client,
}

#[wasm_bindgen]
impl Office {
    #[wasm_bindgen(constructor)]
    pub fn new(owner: u32, carrier: u8, options: &str) -> Self {
        let client = surface::client(sockets::host(owner, carrier), JsEnvironment, options);
        CLIENTS.with_borrow_mut(|clients| clients.insert(owner, client.clone()));
        Self { owner, client }
    }

    pub fn call(&self, task: u32, verb: &str, payload: &str) {
        driver::start(task, surface::call(&self.client, verb, payload));
    }

    pub fn operate(&self, task: u32, name: &str, input: &str) {
        driver::start(task, surface::operate(&self.client, name, input, driver::callbacks(task)));
    }

    /// Begins to read incoming mail, under this number until it is closed. The task gives the first message.
    pub fn subscribe(&self, task: u32, number: u32, read: &str) {
        let subscription = surface::incoming(&self.client, read);
        driver::start(task, subscription.next());
        SUBSCRIPTIONS.with_borrow_mut(|subscriptions| subscriptions.insert(number, subscription));
    }
}

impl Drop for Office {
    fn drop(&mut self) {
        let _client = CLIENTS.with_borrow_mut(|clients| clients.remove(&self.owner));
    }
}

/// Starts many tasks in one crossing. Each is a line of `TASK TARGET NAME JSON`, and none can be aborted.
#[wasm_bindgen(js_name = startQueued)]
pub fn start_queued(lines: &[u8]) {
    for line in str::from_utf8(lines).unwrap_or_default().split('\n') {
        let mut words = line.splitn(4, ' ');
        let mut word = || words.next().unwrap_or_default();
        if let (Ok(task), Ok(target)) = (word().parse(), word().parse()) {
            let operation = operation(target, word(), word());
            driver::run(task, operation.unwrap_or_else(|| Box::pin(async { Ok("null".into()) })));
        }
    }
}

fn operation(target: u32, name: &str, json: &str) -> Option<Operation> {
    match name {
        "next" => SUBSCRIPTIONS.with_borrow(|subscriptions| Some(subscriptions.get(&target)?.next())),
        "close" => Some(SUBSCRIPTIONS.with_borrow_mut(|subscriptions| subscriptions.remove(&target))?.close()),
        "ack" => CLIENTS.with_borrow(|clients| Some(surface::ack(clients.get(&target)?, json))),
        verb => Some(surface::call(&CLIENTS.with_borrow(|clients| clients.get(&target).cloned())?, verb, json)),
    }
}

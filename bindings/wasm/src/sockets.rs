//! The sockets of this process, and which clients may use them.

use std::cell::Cell;
use std::sync::Arc;

use sortroom_core::host::Host;
use sortroom_core::postoffice::Sockets;
use wasm_bindgen::prelude::*;

use crate::driver::EFFECTS;
use crate::platform::random;

#[wasm_bindgen(raw_module = "../../sockets.js")]
extern "C" {
    #[wasm_bindgen(js_name = onOpen)]
    pub fn on_open(effect: u32, url: &str, max_message_bytes: usize);
    #[wasm_bindgen(js_name = onTransmit)]
    pub fn on_transmit(effect: u32, message: &[u8]);
    #[wasm_bindgen(js_name = socketsHoldProcess)]
    fn sockets_hold_process() -> bool;
}

/// How long an idle socket stays open where it would keep the process alive.
const LINGER_MS: u64 = 250;

thread_local! {
    static SOCKETS: Arc<Sockets> = {
        let sockets = EFFECTS.with(|effects| effects.sockets());
        Arc::new(if sockets_hold_process() { sockets.closing_when_idle_for(LINGER_MS) } else { sockets })
    };
    /// The bits of the carriers for which a socket may stand in just now.
    pub static REPLACEABLE: Cell<u8> = const { Cell::new(0) };
}

/// A host whose requests go through the transport that JavaScript knows as `owner`, whose kind is the bit `carrier`.
pub fn host(owner: u32, carrier: u8) -> Arc<dyn Host> {
    let sockets = move || (REPLACEABLE.get() & carrier != 0).then(|| SOCKETS.with(Arc::clone));
    EFFECTS.with(|effects| effects.host_with_sockets(owner, random, sockets))
}

#[wasm_bindgen(js_name = answerMessage)]
pub fn answer_message(effect: u32, message: Vec<u8>) {
    let message = String::from_utf8(message).map_err(|_| "the socket carried something that is not text".into());
    EFFECTS.with(|effects| effects.receive(effect, message));
}

#[wasm_bindgen(js_name = answerClosed)]
pub fn answer_closed(effect: u32, cause: String) {
    EFFECTS.with(|effects| effects.receive(effect, Err(cause)));
}

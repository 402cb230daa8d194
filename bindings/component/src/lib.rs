//! The Component Model shell: the core, behind the types of `wit/sortroom.wit`.

#![cfg(target_family = "wasm")]

mod call;
mod client;
mod texts;
mod values;

use generated::exports::sortroom::core::{calls, digests, mail, receipts};

struct Component;

#[allow(unsafe_code, reason = "the generated code moves values across the boundary")]
mod generated {
    use super::Component;

    wit_bindgen::generate!();
    export!(Component);
}

impl calls::Guest for Component {
    type Call = call::Call;
    type Client = client::Client;
}

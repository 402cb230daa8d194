//! The inbox. Without the `node` feature `home` always fails, and the compiler drops all the code behind it.

use sortroom_core::inbox::{self, Error, Home, Inbox, Mint, surface};
use sortroom_core::json::to_text;
use wasm_bindgen::prelude::*;

use crate::platform;

#[wasm_bindgen(raw_module = "../../inbox/values.js")]
extern "C" {
    #[wasm_bindgen(js_name = inboxError)]
    fn inbox_error(code: &str, message: &str) -> JsValue;
    #[wasm_bindgen(js_name = addPage)]
    fn add_page(entries: &JsValue, page: &str);
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = Date)]
    fn now() -> f64;
}

/// JavaScript's clock and randomness, and in Node its files.
pub struct JsMachine;

impl Mint for JsMachine {
    fn now_ms(&self) -> u64 {
        now() as u64
    }

    fn random(&self) -> u128 {
        u128::from(platform::random()) << 64 | u128::from(platform::random())
    }
}

#[cfg(feature = "node")]
pub fn home() -> inbox::Result<Home> {
    Home::from_environment(std::sync::Arc::new(JsMachine), &platform::JsEnvironment)
}

#[cfg(not(feature = "node"))]
pub fn home() -> inbox::Result<Home> {
    Err(Error::new(inbox::InboxCode::NoFiles, "The inbox needs files, and a browser or a Worker has none."))
}

pub fn thrown(error: Error) -> JsValue {
    inbox_error(error.code.word(), &error.message)
}

fn with_inbox<T>(node: &str, work: impl FnOnce(&Inbox) -> inbox::Result<T>) -> Result<T, JsValue> {
    home().and_then(|home| work(&home.inbox(node)?)).map_err(thrown)
}

#[wasm_bindgen(js_name = inboxCall)]
pub fn call(node: &str, name: &str, argument: &str) -> Result<String, JsValue> {
    with_inbox(node, |inbox| surface::call(inbox, name, argument))
}

#[wasm_bindgen(js_name = inboxRead)]
pub fn read(node: &str, after: Option<String>, through: Option<String>, entries: &JsValue) -> Result<(), JsValue> {
    with_inbox(node, |inbox| {
        surface::read(inbox, after.as_deref(), through.as_deref(), &mut |page| add_page(entries, page))
    })
}

#[wasm_bindgen(js_name = inboxDigest)]
pub fn digest(node: &str, cursor: Option<String>) -> Result<String, JsValue> {
    with_inbox(node, |inbox| inbox.digest_since(cursor.as_deref()))
}

#[wasm_bindgen(js_name = readRef)]
pub fn read_ref(reference: &str) -> Result<String, JsValue> {
    home().and_then(|home| home.read_ref(reference)).map_err(thrown)
}

#[wasm_bindgen(js_name = finalizeEntry)]
pub fn finalize(input: &str) -> Result<String, JsValue> {
    surface::finalize(&JsMachine, input).map_err(thrown)
}

#[wasm_bindgen]
pub fn coalesce(rows: &str) -> Result<String, JsValue> {
    let home = home();
    let digest = if cfg!(feature = "node") { surface::digest_for(&home) } else { inbox::Digest::default() };
    surface::coalesce(digest, rows).map_err(thrown)
}

#[wasm_bindgen(js_name = clipBody)]
pub fn clip_body(body: &str) -> String {
    to_text(&inbox::clip_body(body))
}

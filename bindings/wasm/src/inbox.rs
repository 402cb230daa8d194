//! The inbox. Without the `node` feature `home` always fails, and no code that needs files is linked.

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

#[cfg(feature = "node")]
#[wasm_bindgen(raw_module = "../../node/disk.js")]
extern "C" {
    #[wasm_bindgen(js_name = decodeUtf8)]
    fn decode_utf8(bytes: &[u8]) -> JsValue;
}

#[cfg(not(feature = "node"))]
fn decode_utf8(bytes: &[u8]) -> JsValue {
    str::from_utf8(bytes).ok().into()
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

fn with_home<T>(work: impl FnOnce(Home) -> inbox::Result<T>) -> Result<T, JsValue> {
    let home = home().map_err(thrown)?;
    // A constant condition drops `work` whether or not the optimiser looks inside `home`.
    if cfg!(feature = "node") { work(home).map_err(thrown) } else { unreachable!("only Node has a home folder") }
}

fn with_inbox<T>(node: &str, work: impl FnOnce(&Inbox) -> inbox::Result<T>) -> Result<T, JsValue> {
    with_home(|home| work(&home.inbox(node)?))
}

#[wasm_bindgen(js_name = inboxCall)]
pub fn call(node: &str, name: &str, argument: &str) -> Result<String, JsValue> {
    with_inbox(node, |inbox| surface::call(inbox, name, argument))
}

#[wasm_bindgen(js_name = inboxRead)]
pub fn read(node: &str, after: Option<String>, through: Option<String>, entries: &JsValue) -> Result<(), JsValue> {
    with_inbox(node, |inbox| {
        surface::read(inbox, after.as_deref(), through.as_deref(), &mut |page| add_page(entries, &ascii_json(page)))
    })
}

/// One character past ASCII would make V8 decode and parse the whole page on its slow path, so each is escaped.
fn ascii_json(mut json: &str) -> String {
    let mut ascii = String::with_capacity(json.len() + json.len() / 8);
    loop {
        let words = json.as_bytes().as_chunks().0.iter();
        let skipped = 8 * words.take_while(|word| u64::from_ne_bytes(**word) & 0x8080_8080_8080_8080 == 0).count();
        let (plain, rest) = json.split_at(skipped + json[skipped..].bytes().take_while(u8::is_ascii).count());
        ascii.push_str(plain);
        let Some(character) = rest.chars().next() else { return ascii };
        for &mut unit in character.encode_utf16(&mut [0; 2]) {
            ascii.push_str("\\u");
            ascii.extend([12, 8, 4, 0].map(|shift| char::from(b"0123456789abcdef"[usize::from(unit >> shift & 15)])));
        }
        json = &rest[character.len_utf8()..];
    }
}

#[wasm_bindgen(js_name = inboxDigest)]
pub fn digest(node: &str, cursor: Option<String>) -> Result<JsValue, JsValue> {
    with_inbox(node, |inbox| inbox.digest_since(cursor.as_deref())).map(|digest| decode_utf8(digest.as_bytes()))
}

#[wasm_bindgen(js_name = readRef)]
pub fn read_ref(reference: &str) -> Result<String, JsValue> {
    with_home(|home| home.read_ref(reference))
}

#[wasm_bindgen(js_name = finalizeEntry)]
pub fn finalize(input: &str) -> Result<String, JsValue> {
    surface::finalize(&JsMachine, input).map_err(thrown)
}

/// `text` has the fields of each row with one character after each, and `lengths` their UTF-16 units, or -1 for none.
/// Writing and reading them as JSON would take longer than the digest does.
#[wasm_bindgen]
pub fn coalesce(mut text: &str, lengths: &[i32]) -> JsValue {
    let home = home();
    let digest = if cfg!(feature = "node") { surface::digest_for(&home) } else { inbox::Digest::default() };
    let mut next_field = |length: i32| {
        let field = inbox::first_units(text, usize::try_from(length).ok()?);
        text = text.get(field.len() + 1..).unwrap_or_default();
        Some(field.into())
    };
    let rows = lengths.as_chunks().0.iter().map(|row| row.map(&mut next_field));
    decode_utf8(surface::coalesce(digest, rows).as_bytes())
}

#[wasm_bindgen(js_name = clipBody)]
pub fn clip_body(body: &str) -> String {
    to_text(&inbox::clip_body(body))
}

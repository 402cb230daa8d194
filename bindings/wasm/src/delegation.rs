//! Receipts and settling, which need no post office.

use sortroom_core::surface;
use wasm_bindgen::prelude::*;

use crate::driver;

#[wasm_bindgen]
pub fn standing(input: &str) -> Result<String, JsError> {
    surface::standing(input).map_err(|error| JsError::new(&error.error))
}

#[wasm_bindgen]
pub fn settle(task: u32, input: &str) {
    driver::start(task, surface::settle_run(input, driver::callbacks(task)));
}

//! The post-office client.

use sortroom_core::postoffice::Client;
use sortroom_core::surface;
use wasm_bindgen::prelude::*;

use crate::driver;
use crate::platform::JsEnvironment;

#[wasm_bindgen]
pub struct Office {
    pub(crate) client: Client,
}

#[wasm_bindgen]
impl Office {
    #[wasm_bindgen(constructor)]
    pub fn new(owner: u32, options: &str) -> Self {
        Self { client: surface::client(driver::host(owner), JsEnvironment, options) }
    }

    pub fn call(&self, task: u32, verb: &str, payload: &str) {
        driver::start(task, surface::call(&self.client, verb, payload));
    }

    pub fn operate(&self, task: u32, name: &str, input: &str) {
        driver::start(task, surface::operate(&self.client, name, input, driver::callbacks(task)));
    }
}

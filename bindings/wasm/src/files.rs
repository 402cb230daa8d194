//! Uploads and downloads. Their bytes stay in JavaScript, under the number of the task.

use sortroom_core::host::Transfer;
use sortroom_core::surface;
use wasm_bindgen::prelude::*;

use crate::driver;
use crate::office::Office;

#[wasm_bindgen]
impl Office {
    pub fn upload(&self, task: u32, size: u32, name: Option<String>, media_type: Option<String>, run: Option<f64>) {
        let (run, transfer) = (run.map(|number| number as u64), Transfer::Held(task));
        driver::start(task, surface::upload(&self.client, run, transfer, size as usize, name, media_type));
    }

    pub fn download(&self, task: u32, id: String) {
        let client = self.client.clone();
        let download = async move { client.download(Transfer::Held(task), &id).await.map(|_| "null".into()) };
        driver::start(task, Box::pin(download));
    }
}

//! Uploads and downloads. Their bytes stay in JavaScript, under the number of the task.

use sortroom_core::host::Transfer;
use wasm_bindgen::prelude::*;

use crate::driver;
use crate::office::Office;

#[wasm_bindgen]
impl Office {
    pub fn upload(&self, task: u32, size: u32, name: Option<String>, media_type: Option<String>) {
        let client = self.client.clone();
        let upload = async move {
            client.upload(Transfer::Held(task), size as usize, name.as_deref(), media_type.as_deref()).await
        };
        driver::start(task, Box::pin(upload));
    }

    pub fn download(&self, task: u32, id: String) {
        let client = self.client.clone();
        let download = async move { client.download(Transfer::Held(task), &id).await.map(|_| "null".into()) };
        driver::start(task, Box::pin(download));
    }
}

//! Uploads and downloads, whose bytes cross beside the JSON and not in it.

use std::mem::take;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use sortroom_core::host::{self, lock};
use sortroom_core::json::{Members, mend_surrogates};
use sortroom_core::postoffice::Client;
use sortroom_core::surface;

use crate::channel::Channel;
use crate::office::Office;
use crate::values::text;

/// An upload of `content`, or without that a download.
#[pyclass(frozen, module = "sortroom._native")]
pub struct Transfer {
    client: Client,
    content: Option<Arc<PyBackedBytes>>,
    received: Arc<Mutex<Vec<u8>>>,
}

#[pymethods]
impl Transfer {
    #[new]
    fn new(py: Python, office: &Office, content: Option<PyBackedBytes>) -> PyResult<Self> {
        Ok(Self { client: office.client(py)?, content: content.map(Arc::new), received: Arc::default() })
    }

    fn start_operation(&self, channel: &Channel, task: u64, _name: &str, input: &[u8]) -> PyResult<()> {
        let input = mend_surrogates(text(input)?);
        let fields = serde_json::from_str(&input).unwrap_or(Members(Vec::new()));
        let [name, media_type, id] = ["name", "type", "id"].map(|field| fields.read::<String>(field));
        if let Some(content) = self.content.clone() {
            let (size, transfer) = (content.len(), host::Transfer::Upload(content));
            channel.start(task, surface::upload(&self.client, fields.read("run"), transfer, size, name, media_type));
            return Ok(());
        }
        let (client, received) = (self.client.clone(), self.received.clone());
        let transfer = async move {
            let bytes = client.download(host::Transfer::Download, &id.unwrap_or_default()).await?;
            *lock(&received) = bytes;
            Ok("null".into())
        };
        channel.start(task, Box::pin(transfer));
        Ok(())
    }

    /// What was downloaded.
    fn take<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &take(&mut *lock(&self.received)))
    }
}

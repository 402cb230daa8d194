//! Uploads and downloads, whose bytes cross beside the JSON and not in it.

use std::mem::take;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use sortroom_core::host::{self, lock};
use sortroom_core::json::{Members, mend_surrogates};
use sortroom_core::postoffice::Client;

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
        let (client, content, received) = (self.client.clone(), self.content.clone(), self.received.clone());
        let transfer = async move {
            if let Some(content) = content {
                let size = content.len();
                let transfer = host::Transfer::Upload(content);
                return client.upload(transfer, size, name.as_deref(), media_type.as_deref()).await;
            }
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

//! Uploads and downloads.

use std::sync::Arc;

use sortroom_core::host::Transfer;

use crate::wire::Attachment;
use crate::{Code, Error, PostOffice};

impl PostOffice {
    /// Stores a file of up to 64 MiB, whose `id` a send takes in `attachments`. The name is only text, never a path.
    pub async fn upload(
        &self,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        name: &str,
        media_type: Option<&str>,
    ) -> Result<Attachment, Error> {
        let size = bytes.as_ref().len();
        attachment(&self.client().upload(Transfer::Upload(Arc::new(bytes)), size, Some(name), media_type).await?)
    }

    /// A file that the caller uploaded, or that a message which it may read carries.
    pub async fn download(&self, id: &str) -> Result<Vec<u8>, Error> {
        self.client().download(Transfer::Download, id).await
    }

    /// The name, type and size of a file that the caller may download.
    pub async fn file(&self, id: &str) -> Result<Attachment, Error> {
        attachment(&self.client().describe_file(id).await?)
    }
}

fn attachment(json: &str) -> Result<Attachment, Error> {
    serde_json::from_str(json).map_err(|_| Error::new(Code::Unavailable, "The reply does not describe a file."))
}

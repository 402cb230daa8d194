//! Files for a run's outcome.

use std::sync::Arc;

use super::RunHandle;
use super::loops::persist;
use crate::host::{BoxFuture, Transfer};
use crate::postoffice::wire::{Attachment, RunReply, RunsAttach};
use crate::postoffice::{Code, Error, Verb};

impl RunHandle {
    /// Uploads a file and adds it to the run's outcome, in place of any of that name.
    pub fn attach(
        &self,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        name: &str,
        media_type: Option<&str>,
    ) -> BoxFuture<'static, Result<Attachment, Error>> {
        let size = bytes.as_ref().len();
        self.attach_transfer(Transfer::Upload(Arc::new(bytes)), size, Some(name.into()), media_type.map(Into::into))
    }

    pub(super) fn attach_transfer(
        &self,
        transfer: Transfer,
        size: usize,
        name: Option<String>,
        media_type: Option<String>,
    ) -> BoxFuture<'static, Result<Attachment, Error>> {
        let run = self.clone();
        self.writing(Box::pin(async move {
            let client = &run.0.client;
            let upload = || client.upload(transfer.clone(), size, name.as_deref(), media_type.as_deref());
            let file: Attachment = serde_json::from_str(&persist(client, &|error| run.tell(error), upload).await?)
                .map_err(|_| Error::new(Code::Unavailable, "The reply does not describe a file."))?;
            run.attach_uploaded(file.id.clone()).await.map(|()| file)
        }))
    }

    /// As [`Self::attach`], for a file that is at the post office already.
    pub fn attach_uploaded(&self, file: String) -> BoxFuture<'static, Result<(), Error>> {
        let (run, input) = (self.clone(), RunsAttach { run: self.id().into(), file });
        self.writing(Box::pin(async move {
            let attach = || run.0.client.ask::<RunReply>(Verb::RunsAttach, &input);
            let attached = persist(&run.0.client, &|error| run.tell(error), attach).await;
            run.heed(attached).await.map(drop)
        }))
    }
}

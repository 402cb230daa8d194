//! Uploads and downloads. Each is one request of its own beside the calls, with their errors and retries.

use std::fmt::Write;
use std::mem::take;
use std::sync::{Arc, Mutex};

use super::link::Link;
use super::reply::{Attempt, is_success};
use super::request::Request;
use super::{Client, Code, Error, Verb};
use crate::host::{Transfer, lock};
use crate::json::Members;

/// Takes uploads, and has each file under it by its id.
pub const FILES_PATH: &str = "/agents/files";
pub const MAX_FILE_BYTES: usize = 64 << 20;
/// An attempt gets the client's time-out once more for each such part of a file.
const BYTES_PER_TIMEOUT: usize = 2 << 20;

pub(super) struct FileRequest {
    /// What follows [`FILES_PATH`].
    path: String,
    transfer: Transfer,
    /// The most that may travel.
    size: usize,
    /// Where a download puts the file. Without it, the reply is JSON.
    received: Option<Arc<Mutex<Vec<u8>>>>,
}

impl FileRequest {
    pub async fn attempt(&self, link: &Link) -> Attempt {
        let url = [&link.endpoint.url, FILES_PATH, &self.path].concat();
        let limit_ms = link.timeout_ms.saturating_mul((1 + self.size / BYTES_PER_TIMEOUT) as u64);
        let reply = link.request(url, String::new(), Some(self.transfer.clone()), limit_ms).await?;
        match self.received.as_ref().filter(|_| is_success(reply.status)) {
            Some(received) => *lock(received) = reply.body,
            None => return link.reader().single(&reply),
        }
        Ok("null".into())
    }
}

impl Client {
    /// Stores the `size` bytes of `transfer`, and gives the JSON of the file's `Attachment`.
    pub async fn upload(
        &self,
        transfer: Transfer,
        size: usize,
        name: Option<&str>,
        media_type: Option<&str>,
    ) -> Result<String, Error> {
        if size > MAX_FILE_BYTES {
            return Err(Error::rejected(format!("The file is {size} bytes; the limit is 64 MiB.")));
        }
        let mut path = format!("?size={size}");
        for (field, text) in [("&name=", name), ("&type=", media_type)] {
            if let Some(text) = text {
                // Far over the server's limit, the request's head would be refused with no word of why.
                let end = text.char_indices().nth(1000).map_or(text.len(), |(at, _)| at);
                path.extend([field, &escaped(&text[..end])]);
            }
        }
        // A repeat leaves at worst a copy that nothing carries, so it is as safe as a send's.
        file_in(&self.transfer(Verb::MessagesSend, FileRequest { path, transfer, size, received: None }).await?)
    }

    /// The file's bytes, unless `transfer` has the shell keep them.
    pub async fn download(&self, transfer: Transfer, id: &str) -> Result<Vec<u8>, Error> {
        let (path, received) = (["/", &escaped(id)].concat(), Arc::<Mutex<Vec<u8>>>::default());
        let request = FileRequest { path, transfer, size: MAX_FILE_BYTES, received: Some(received.clone()) };
        self.transfer(Verb::MessagesRead, request).await?;
        Ok(take(&mut *lock(&received)))
    }

    /// The JSON of the file's `Attachment`.
    pub async fn describe_file(&self, id: &str) -> Result<String, Error> {
        let path = ["/", &escaped(id), "/about"].concat();
        let request = FileRequest { path, transfer: Transfer::Download, size: 0, received: None };
        file_in(&self.transfer(Verb::MessagesRead, request).await?)
    }

    /// It is tried again as the verb `like` would be.
    async fn transfer(&self, like: Verb, file: FileRequest) -> Attempt {
        let link = self.link()?;
        if !self.is_ours(&link).await? {
            let text = format!("{} is a plain post office, which does not keep files.", link.endpoint.url);
            return Err(Error::rejected(text).with_hint("Use `sortroom serve`."));
        }
        self.run(link, Request { file: Some(Box::new(file)), ..Request::bare(like, String::new()) }).await
    }
}

fn file_in(reply: &str) -> Attempt {
    let file = serde_json::from_str::<Members>(reply).ok().and_then(|reply| reply.get("file"));
    file.map(|file| file.get().to_owned()).ok_or_else(|| Error::new(Code::Unavailable, "The reply names no file."))
}

/// As one part of a URL's path or query.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for byte in text.bytes() {
        let _ = match byte.is_ascii_alphanumeric() || byte == b'-' {
            true => escaped.write_char(byte.into()),
            false => write!(escaped, "%{byte:02X}"),
        };
    }
    escaped
}

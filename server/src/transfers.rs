//! Uploads and downloads, a piece at a time, for HTTP or for code within the process.

use std::mem::take;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::body::Bytes;
use sha2::{Digest, Sha256};
use sortroom_core::postoffice::MAX_FILE_BYTES;
use sortroom_core::postoffice::wire::Attachment;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Scheduler;
use crate::call::{Calls, Request};
use crate::refusal::{Refusal, Reply};
use crate::store::{Id, PIECE_BYTES, PieceKey, pieces_in};
use crate::verbs::{Description, FileCall, FileStep, StepResult};

/// In all transfers together. Others wait their turn.
const MAX_PIECES_IN_MEMORY: usize = 128;
const TURN_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_LABEL_CHARS: usize = 255;

/// Room for the pieces that are on their way.
#[derive(Clone)]
pub(crate) struct Room(Arc<Semaphore>);

impl Default for Room {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_PIECES_IN_MEMORY)))
    }
}

/// A piece that gives its room back when it is dropped.
struct Piece<T>(T, #[expect(dead_code, reason = "it is only held")] Option<OwnedSemaphorePermit>);

impl<T: AsRef<[u8]>> AsRef<[u8]> for Piece<T> {
    fn as_ref(&self) -> &[u8] {
        self.0.as_ref()
    }
}

/// One caller's way to the engine.
struct Steps {
    scheduler: Scheduler,
    token: String,
}

impl Steps {
    /// The step is queued at once, whether or not this is awaited.
    fn take(&self, step: FileStep) -> impl Future<Output = Result<StepResult, Reply>> + use<> {
        let result = Arc::<OnceLock<StepResult>>::default();
        let request = Request(Calls::File(FileCall { step, result: result.clone() }));
        let reply = self.scheduler.submit(&self.token, request, &self.scheduler.reserve());
        async move {
            let reply = reply.await;
            result.get().filter(|_| reply.status == 200).cloned().ok_or(reply)
        }
    }

    async fn room(&self) -> Result<OwnedSemaphorePermit, Reply> {
        let Scheduler { load, room, .. } = &self.scheduler;
        let turn = tokio::time::timeout(TURN_TIMEOUT, room.0.clone().acquire_owned()).await;
        turn.ok()
            .and_then(Result::ok)
            .ok_or_else(|| load.refuse("the files under way have reached their limit of 64 MiB").into())
    }
}

pub(crate) fn check_size(size: u64) -> Result<(), Refusal> {
    let too_large = || Refusal::new(413, "file_too_large", "The file is over the limit of 64 MiB.");
    if size > MAX_FILE_BYTES as u64 { Err(too_large()) } else { Ok(()) }
}

fn label(field: &str, text: Option<&str>, default: &str) -> Result<String, Refusal> {
    let text = text.filter(|text| !text.is_empty()).unwrap_or(default);
    match text.chars().count() > MAX_LABEL_CHARS {
        true => Err(Refusal::new(
            400,
            "file_rejected",
            format!("`{field}` is over the limit of {MAX_LABEL_CHARS} characters."),
        )),
        false => Ok(text.into()),
    }
}

impl Scheduler {
    /// Starts to store a file as the agent whose token this is.
    pub async fn upload(&self, token: &str, name: Option<&str>, media_type: Option<&str>) -> Result<Upload, Reply> {
        let steps = Steps { scheduler: self.clone(), token: token.into() };
        steps.take(FileStep::Begin).await?;
        let (name, media_type) = (label("name", name, "file")?, label("type", media_type, "application/octet-stream")?);
        Ok(Upload {
            steps,
            name,
            media_type,
            file: None,
            size: 0,
            stored: 0,
            hasher: Sha256::new(),
            piece: Vec::new(),
            room: None,
        })
    }

    /// Opens a file that the agent whose token this is may have.
    pub async fn download(&self, token: &str, id: &str) -> Result<Download, Reply> {
        let steps = Steps { scheduler: self.clone(), token: token.into() };
        let StepResult { id, attachment, .. } = steps.take(FileStep::Open(id.into())).await?;
        let (id, attachment) = id.zip(attachment).ok_or_else(Refusal::stopped)?;
        Ok(Download { attachment, steps, next: PieceKey(id.key, 0) })
    }
}

/// Dropping it before [`Upload::finish`], as one must after an error, deletes what it has stored.
pub struct Upload {
    steps: Steps,
    name: String,
    media_type: String,
    file: Option<Id>,
    size: usize,
    /// How many pieces are.
    stored: i64,
    hasher: Sha256,
    piece: Vec<u8>,
    room: Option<OwnedSemaphorePermit>,
}

impl Upload {
    pub async fn write(&mut self, mut bytes: &[u8]) -> Result<(), Reply> {
        self.size += bytes.len();
        check_size(self.size as u64)?;
        while !bytes.is_empty() {
            if self.piece.len() == PIECE_BYTES {
                self.file = self.store(None).await?.id;
            }
            if self.room.is_none() {
                self.room = Some(self.steps.room().await?);
                self.piece.reserve_exact(PIECE_BYTES);
            }
            let (now, later) = bytes.split_at(bytes.len().min(PIECE_BYTES - self.piece.len()));
            self.hasher.update(now);
            self.piece.extend_from_slice(now);
            bytes = later;
        }
        Ok(())
    }

    /// Returns once the whole file is on disk.
    pub async fn finish(mut self) -> Result<Attachment, Reply> {
        let (name, media_type) = (take(&mut self.name), take(&mut self.media_type));
        let hash = hex::encode(take(&mut self.hasher).finalize());
        let stored = self.store(Some(Description { name, media_type, size: self.size, hash })).await?;
        self.file = None;
        Ok(stored.attachment.ok_or_else(Refusal::stopped)?)
    }

    async fn store(&mut self, description: Option<Description>) -> Result<StepResult, Reply> {
        let (bytes, number) = (Bytes::from_owner(Piece(take(&mut self.piece), self.room.take())), self.stored);
        self.stored += 1;
        self.steps.take(FileStep::Write { file: self.file, number, bytes, description }).await
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        drop(self.file.map(|file| self.steps.take(FileStep::Abandon(file))));
    }
}

pub struct Download {
    pub attachment: Attachment,
    steps: Steps,
    next: PieceKey,
}

impl Download {
    /// `None` after the last. Pieces that are kept count against the server's room for all transfers.
    pub async fn next_piece(&mut self) -> Result<Option<Bytes>, Reply> {
        if self.next.1 == pieces_in(self.attachment.size) {
            return Ok(None);
        }
        let room = self.steps.room().await?;
        let bytes = self.steps.take(FileStep::Read(self.next)).await?.bytes;
        self.next.1 += 1;
        Ok(Some(Bytes::from_owner(Piece(bytes, Some(room)))))
    }
}

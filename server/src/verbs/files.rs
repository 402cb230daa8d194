//! Who may have a file, and the steps in which one is stored, read and deleted.
//!
//! Until its last piece is stored, a file is only an alarm. If its uploader or its server goes away, that deletes it.

use std::sync::{Arc, OnceLock};

use axum::body::Bytes;
use sortroom_core::postoffice::wire::{Attachment, MessagesSend};

use super::{Ruling, Stop, Verbs};
use crate::call::{Call, Input, hash_of};
use crate::records::{Records, Unready};
use crate::refusal::{Refusal, quoted};
use crate::scope::Scope;
use crate::store::{Alarm, AlarmKey, Chore, File, FoundFile, Id, Key, PieceKey, pieces_in};

/// An upload that has brought no piece for this long is given up.
const ABANDONED_AFTER_MS: i64 = 10 * 60_000;
const PIECES_DELETED_AT_ONCE: i64 = 4;
/// The alarm's mark is the file's nonce above this many bits, which count the pieces that are stored.
const COUNT_BITS: u32 = 8;

/// A file that the caller may attach.
pub(super) struct Attachable {
    pub attachment: Attachment,
    /// The hash of its bytes.
    pub hash: String,
}

pub enum FileStep {
    /// Only checks that the caller may upload.
    Begin,
    /// The first piece gives the file its id, and the last its description.
    Write {
        file: Option<Id>,
        number: i64,
        bytes: Bytes,
        description: Option<Description>,
    },
    Abandon(Id),
    Open(String),
    /// Of a file that has been opened.
    Read(PieceKey),
}

pub struct Description {
    pub name: String,
    pub media_type: String,
    pub size: usize,
    pub hash: String,
}

/// What a step gives, as far as it has any.
#[derive(Clone, Default)]
pub struct StepResult {
    pub id: Option<Id>,
    pub attachment: Option<Attachment>,
    pub bytes: Bytes,
}

/// A step, and a place for its result, since a reply holds only text. That counts only once the reply is a success.
pub struct FileCall {
    pub step: FileStep,
    pub result: Arc<OnceLock<StepResult>>,
}

fn unknown_file(id: &str) -> Refusal {
    Refusal::new(404, "unknown_file", format!("You have no file {}, and no message of yours carries it.", quoted(id)))
}

impl Verbs<'_> {
    pub(super) fn attachable(&self, ids: &[String]) -> Result<Vec<Attachable>, Refusal> {
        // All are looked up before the first is refused, so that one fetch serves them.
        let files: Vec<_> = ids.iter().map(|id| self.file(id)).collect();
        let attachable = |file: &File| Attachable { attachment: file.attachment(), hash: file.hash.clone() };
        files.into_iter().map(|file| file.map(attachable)).collect()
    }

    /// What tells a repeat from another call with its key. Files count by what they are, and not by their ids, since
    /// a program that is run again uploads them again.
    pub(super) fn fingerprint(&self, call: &Call) -> i64 {
        let (Input::MessagesSend(send), None) = (&call.input, &call.flaw) else { return call.fingerprint };
        let Some(Ok(files)) = send.attachments.as_ref().map(|ids| self.attachable(ids)) else {
            return call.fingerprint;
        };
        let files: Vec<_> =
            files.iter().map(|file| (&file.attachment.name, &file.attachment.r#type, &file.hash)).collect();
        hash_of(&(MessagesSend { attachments: None, ..MessagesSend::clone(send) }, files))
    }

    /// A file that is not the caller's to have is refused as if there were none.
    fn file(&self, text: &str) -> Result<&File, Refusal> {
        let may_have =
            |found: &&FoundFile| found.has_reached_agent || found.is_carried && self.caller.scopes.has(Scope::Observe);
        let find = |id: Id| self.records.file(id.key, self.caller.agent).filter(|found| found.file.id == id);
        let found = Id::parse(text, self.caller.org).and_then(find).filter(may_have);
        found.map(|found| &found.file).ok_or_else(|| unknown_file(text))
    }

    pub fn carry_out_step(&mut self, call: &FileCall) -> Result<Result<(), Refusal>, Unready> {
        match (self.step(&call.step), self.records.ready()) {
            (Err(Stop::Unready), _) | (_, Err(Unready)) => Err(Unready),
            (Err(Stop::Refused(refusal)), _) => Ok(Err(refusal)),
            (Ok(result), _) => {
                call.result.get_or_init(|| result);
                Ok(Ok(()))
            }
        }
    }

    fn step(&mut self, step: &FileStep) -> Ruling<StepResult> {
        let reads = matches!(step, FileStep::Open(_) | FileStep::Read(_));
        self.caller.require(if reads { Scope::Read } else { Scope::Write })?;
        Ok(match step {
            FileStep::Begin => StepResult::default(),
            FileStep::Write { file, number, bytes, description } => self.write(*file, *number, bytes, description)?,
            FileStep::Abandon(id) => {
                let alarm = self.upload(*id)?;
                self.records.ready()?;
                self.records.set_alarm(AlarmKey(id.key, Chore::DeleteFile), self.records.now.wall, alarm.mark);
                StepResult::default()
            }
            FileStep::Open(text) => {
                let file = self.file(text)?;
                StepResult { id: Some(file.id), attachment: Some(file.attachment()), ..StepResult::default() }
            }
            FileStep::Read(key) => {
                let pruned = || Refusal::new(404, "unknown_file", "The file was pruned while it was being read.");
                StepResult { bytes: self.records.piece(*key).ok_or_else(pruned)?.clone(), ..StepResult::default() }
            }
        })
    }

    /// The alarm of an upload that is under way.
    fn upload(&self, id: Id) -> Result<Alarm, Refusal> {
        let alarm = self.records.alarm(AlarmKey(id.key, Chore::DeleteFile));
        alarm
            .filter(|alarm| alarm.mark >> COUNT_BITS == id.nonce && alarm.at > self.records.now.wall)
            .ok_or_else(given_up)
    }

    fn write(
        &mut self,
        file: Option<Id>,
        number: i64,
        bytes: &Bytes,
        description: &Option<Description>,
    ) -> Ruling<StepResult> {
        if let Some(id) = file
            && self.upload(id)?.mark != mark(id, number)
        {
            return Err(given_up().into());
        }
        self.records.ready()?;
        let (id, now) = (file.unwrap_or_else(|| self.records.new_id(self.caller.org)), self.records.now.wall);
        self.records.changes(id.key).files.new_pieces.push((PieceKey(id.key, number), bytes.clone()));
        let alarm = AlarmKey(id.key, Chore::DeleteFile);
        let Some(Description { name, media_type, size, hash }) = description else {
            self.records.set_alarm(alarm, now + ABANDONED_AFTER_MS, mark(id, number + 1));
            return Ok(StepResult { id: Some(id), ..StepResult::default() });
        };
        let (name, media_type, hash) = (name.clone(), media_type.clone(), hash.clone());
        let file =
            File { id, uploader: self.caller.agent, name, media_type, size: *size as i64, hash, created_at: now };
        let attachment = Some(file.attachment());
        self.records.clear_alarm(alarm);
        self.records.changes(id.key).files.new_files.push(file);
        Ok(StepResult { attachment, ..StepResult::default() })
    }
}

fn given_up() -> Refusal {
    Refusal::new(408, "request_incomplete", "The upload stood still for so long that it was given up.")
}

fn mark(file: Id, pieces: i64) -> i64 {
    file.nonce << COUNT_BITS | pieces
}

/// Deletes the file unless something carries it, and leaves its pieces to an alarm. Says whether it did.
pub fn delete_unless_carried(records: &mut Records, key: Key) -> Result<bool, Unready> {
    let file = records.file(key, key).filter(|found| !found.is_carried).map(|found| found.file.clone());
    records.ready()?;
    let Some(file) = file else { return Ok(false) };
    records.changes(key).files.deleted_files.push(key);
    records.set_alarm(AlarmKey(key, Chore::DeleteFile), records.now.wall, mark(file.id, pieces_in(file.size as u64)));
    Ok(true)
}

/// Deletes the last few pieces that the alarm counts. Says whether any are left.
pub fn delete_pieces(records: &mut Records, key: AlarmKey, mark: i64) -> bool {
    let count = mark % (1 << COUNT_BITS);
    let left = (count - PIECES_DELETED_AT_ONCE).max(0);
    records.changes(key.0).files.deleted_pieces.push(PieceKey(key.0, left));
    match left {
        0 => records.clear_alarm(key),
        _ => records.set_alarm(key, records.now.wall, mark - count + left),
    }
    left > 0
}

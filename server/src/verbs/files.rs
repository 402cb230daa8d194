//! The files that a call names.

use sortroom_core::postoffice::wire::Attachment;

use super::Verbs;
use crate::refusal::{Refusal, quoted};

/// A file that the caller may attach.
pub(super) struct Attachable {
    pub attachment: Attachment,
    /// The hash of its bytes.
    pub hash: String,
}

impl Verbs<'_> {
    pub(super) fn attachable(&self, ids: &[String]) -> Result<Vec<Attachable>, Refusal> {
        ids.iter()
            .map(|id| Err(Refusal::new(404, "unknown_file", format!("You have no file {}.", quoted(id)))))
            .collect()
    }
}

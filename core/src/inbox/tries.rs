//! `inbox.jsonl.tries`, which says how often each pending entry has been handed out. An entry's last line counts.
//!
//! It is there to outlast the consumer's process. Appends are not synced: a power cut costs at most a few more tries.

use serde::{Deserialize, Serialize};

use super::disk::if_found;
use super::error::cannot;
use super::id_list::trim;
use super::{Inbox, Mode, Result};
use crate::json::to_text;

/// An entry that has had this many tries shares no more batches.
pub(crate) const SHARED_TRIES: u32 = 3;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tried {
    pub entry_id: String,
    pub tries: u32,
    /// When it was last handed out or released, in milliseconds since the Unix epoch.
    pub at_ms: u64,
}

impl Inbox {
    /// In file order. A line that cannot be read costs a try and no mail, and is passed over.
    pub(crate) fn read_tries(&self) -> Result<Vec<Tried>> {
        let text = self.home.read_text(&self.tries_path())?.unwrap_or_default();
        Ok(text.split(['\n', '\r']).filter_map(|line| serde_json::from_str(trim(line)).ok()).collect())
    }

    pub(crate) fn add_tries(&self, tried: &[Tried]) -> Result<()> {
        let path = self.tries_path();
        let append = || {
            let file = self.home.disk.open(&path, Mode::Append)?;
            file.append_lines(file.size()?, &["\n", &lines_of(tried)].concat())
        };
        append().map_err(cannot("append to", &path))
    }

    pub(crate) fn replace_tries(&self, tried: &[Tried]) -> Result<()> {
        let path = self.tries_path();
        match tried {
            [] => if_found(self.home.disk.remove(&path)).map(drop).map_err(cannot("remove", &path)),
            _ => self.home.replace(&self.folder, &path, &lines_of(tried)),
        }
    }

    fn tries_path(&self) -> String {
        [&self.path, ".tries"].concat()
    }
}

fn lines_of(tried: &[Tried]) -> String {
    tried.iter().map(|tried| to_text(tried) + "\n").collect()
}

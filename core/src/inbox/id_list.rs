//! A file of entry ids, one a line, which is read as it grows.

use std::collections::BTreeSet;
use std::io;

use memchr::memrchr;

use super::disk::if_found;
use super::error::cannot;
use super::home::MAX_SIDE_FILE_BYTES;
use super::scan::is_utf16;
use super::{Home, Mode, Result};
use crate::environment::decode_text;

/// Room for a few ids, which no other version of the file has at the same offset.
const SAMPLE_BYTES: usize = 128;

pub(crate) struct IdList {
    pub ids: BTreeSet<String>,
    home: Home,
    path: String,
    /// The last bytes of the last whole lines that were read. If they are no longer there, the file was replaced.
    sample: Vec<u8>,
    sample_at: u64,
}

impl IdList {
    pub(super) fn new(home: &Home, path: String) -> Self {
        Self { ids: BTreeSet::new(), home: home.clone(), path, sample: Vec::new(), sample_at: 0 }
    }

    /// Brings `ids` up to date, and gives those that are new in it.
    pub fn follow(&mut self) -> Result<Vec<String>> {
        let bytes = self.read_from_sample().map_err(cannot("read", &self.path))?;
        if !bytes.starts_with(&self.sample) {
            *self = Self::new(&self.home, self.path.clone());
            return self.follow();
        }
        let text = decode_text(&bytes[self.sample.len()..]);
        let ids = text.split(['\n', '\r']).map(trim).filter(|id| !id.is_empty());
        let new = ids.filter(|id| self.ids.insert((*id).into())).map(str::to_owned).collect();
        if let Some(newline) = memrchr(b'\n', &bytes).filter(|_| !is_utf16(&bytes)) {
            let start = newline.saturating_sub(SAMPLE_BYTES);
            (self.sample, self.sample_at) = (bytes[start..=newline].to_vec(), self.sample_at + start as u64);
        }
        Ok(new)
    }

    pub(super) fn read_all(mut self) -> Result<BTreeSet<String>> {
        self.follow().map(|_| self.ids)
    }

    fn read_from_sample(&self) -> io::Result<Vec<u8>> {
        let file = if_found(self.home.disk.open(&self.path, Mode::Read))?;
        file.map_or(Ok(Vec::new()), |file| file.read_from(self.sample_at, MAX_SIDE_FILE_BYTES))
    }
}

/// Without what editors put around a line.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\x1a' | '\u{feff}'))
}

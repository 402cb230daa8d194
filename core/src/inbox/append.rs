//! Adding entries, with long bodies spilled to files of their own.

use super::draft::{Stamped, checked, entry_of};
use super::error::cannot;
use super::{Draft, Entry, Inbox, Result};
use crate::json::{mend_surrogates, to_text};

impl Inbox {
    /// Once this returns, the entry survives a power cut.
    pub fn append(&self, draft: &Draft) -> Result<Entry> {
        entry_of(&self.append_json(&[&to_text(draft)], true)?[0])
    }

    /// Appends in one write, with one sync or none. If any draft is refused, none is stored.
    pub fn append_batch(&self, drafts: &[Draft], sync: bool) -> Result<Vec<Entry>> {
        let inputs: Vec<_> = drafts.iter().map(to_text).collect();
        let inputs: Vec<_> = inputs.iter().map(String::as_str).collect();
        self.append_json(&inputs, sync)?.iter().map(|line| entry_of(line)).collect()
    }

    /// As [`Self::append_batch`], from and to JSON objects, which may have fields of the sender's own.
    pub fn append_json(&self, inputs: &[&str], sync: bool) -> Result<Vec<String>> {
        let inputs: Vec<_> = inputs.iter().map(|input| mend_surrogates(input)).collect();
        let stamped = inputs.iter().map(|input| Stamped::new(&*self.home.disk, input)).collect::<Result<_>>()?;
        self.append_stamped(stamped, sync)
    }

    pub(super) fn append_stamped(&self, entries: Vec<Stamped>, sync: bool) -> Result<Vec<String>> {
        let mut lines = Vec::with_capacity(entries.len());
        let mut spills = Vec::new();
        let mut spill_folder = None;
        for mut entry in entries {
            if let Some(body) = entry.take_long_body() {
                let folder = match &spill_folder {
                    Some(folder) => folder,
                    None => spill_folder.insert(self.make_real_folder("messages")?),
                };
                let path = format!("{folder}/{}.md", entry.id);
                entry.set("ref", to_text(&path));
                spills.push((path, body));
            }
            let line = entry.line();
            checked(&line)?;
            lines.push(line);
        }
        // Even an unsynced pointer may reach the disk, so what it points to is always synced first.
        for (path, body) in &spills {
            self.home.write_new(path, body).map_err(cannot("write", path))?;
        }
        if let Some(folder) = &spill_folder {
            self.home.sync_folder(folder)?;
        }
        if !lines.is_empty() {
            self.append_lines(&self.path, &["\n", &lines.join("\n"), "\n"].concat(), sync)?;
        }
        Ok(lines)
    }

    /// Makes a folder in the node's, and gives its absolute path.
    pub(super) fn make_real_folder(&self, name: &str) -> Result<String> {
        let folder = format!("{}/{name}", self.folder);
        self.home.make_folder(&folder)?;
        Ok(self.home.disk.real_path(&folder).map_err(cannot("find", &folder))?.path)
    }
}

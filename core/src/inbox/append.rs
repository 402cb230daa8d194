//! Adding entries, with long bodies spilled to files of their own.

use std::io;

use super::disk::if_found;
use super::draft::{Stamped, checked, entry_of};
use super::error::cannot;
use super::swap::{until_current, were_copied};
use super::{Draft, Entry, File, Inbox, Mode, Result};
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

    /// Appends lines in one write. `lines` begins with a newline, which is used only if the file lacks its last one.
    pub(super) fn append_lines(&self, path: &str, lines: &str, sync: bool) -> Result<()> {
        let append = || {
            let (file, size) = self.append_once(path, lines, sync)?;
            let is_stored = path != self.path
                || self.is_current(file.identity()?, sync)?
                || were_copied(&*file, size, &lines[1..])?;
            Ok(is_stored.then_some(()))
        };
        until_current(append).map_err(cannot("append to", path))
    }

    /// Gives the file, and its size before the write.
    fn append_once(&self, path: &str, lines: &str, sync: bool) -> io::Result<(Box<dyn File + '_>, u64)> {
        let disk = &self.home.disk;
        let file = match if_found(disk.open(path, Mode::Append))? {
            Some(file) => file,
            None => disk.create_folders(&self.folder).and_then(|()| disk.open(path, Mode::Append))?,
        };
        let size = file.size()?;
        if size == 0 {
            // The names are synced before the first byte goes in, so a later writer that finds bytes need not.
            self.home.make_folder(&self.folder).map_err(io::Error::other)?;
            disk.sync_folder(&self.folder)?;
        }
        file.append_lines(size, lines)?;
        if sync {
            file.sync()?;
        }
        Ok((file, size))
    }

    /// Makes durable whatever is in the inbox, which its writers may not have done. Call it before recording
    /// anything elsewhere that relies on an entry being there.
    pub fn sync(&self) -> Result<()> {
        let sync = || {
            // Windows syncs only a file that is open for writing.
            let file = self.home.disk.open(&self.path, Mode::Append)?;
            file.sync()?;
            Ok(self.is_current(file.identity()?, true)?.then_some(()))
        };
        until_current(sync).map_err(cannot("sync", &self.path))
    }

    /// Makes a folder in the node's, and gives its absolute path.
    pub(super) fn make_real_folder(&self, name: &str) -> Result<String> {
        let folder = format!("{}/{name}", self.folder);
        self.home.make_folder(&folder)?;
        Ok(self.home.disk.real_path(&folder).map_err(cannot("find", &folder))?.path)
    }
}

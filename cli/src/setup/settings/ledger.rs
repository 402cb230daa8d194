//! What `setup` has changed in each file, and what was there before, so that it can be undone exactly.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Change, file};
use crate::home::Home;
use crate::setup::Program;
use crate::setup::program::Need;

const LEDGER: &str = "setup/changes.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger(BTreeMap<PathBuf, Record>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Record {
    program: Program,
    /// The folders whose agents need the change. It is undone when the last one goes.
    folders: BTreeSet<PathBuf>,
    change: Change,
    before: Option<String>,
    made_folders: Vec<PathBuf>,
}

/// What is to become of one file.
pub struct Step {
    pub path: PathBuf,
    now: Option<String>,
    then: Option<String>,
    record: Record,
}

impl Ledger {
    pub fn read(home: &Home) -> Result<Self> {
        home.read(LEDGER)
    }

    /// The files that this folder's agent relies on.
    pub fn changes_for(&self, program: Program, folder: &Path) -> Vec<(&Path, &Change)> {
        let records = self.0.iter().filter(|(_, record)| record.program == program && record.folders.contains(folder));
        records.map(|(path, record)| (path.as_path(), &record.change)).collect()
    }

    pub fn plan_setup(&self, program: Program, folder: &Path, Need { path, change, .. }: &Need) -> Result<Step> {
        plan(path, |now| {
            let (text, known) = (now.unwrap_or_default(), self.0.get(path));
            let is_done = change.is_in(text)?;
            let before = match known {
                Some(known) if is_done && known.change == *change => known.before.clone(),
                Some(_) if now.is_none() => None,
                Some(known) => known.change.undo(text, known.before.as_deref())?,
                // It was copied from another folder, or the ledger was deleted.
                None if is_done => change.undo(text, None)?,
                None => now.map(Into::into),
            };
            let is_current = is_done && known.is_none_or(|known| known.change == *change);
            let then = if is_current { text.into() } else { change.apply(before.as_deref().unwrap_or_default())? };
            let (mut folders, made_folders) = match known {
                Some(known) => (known.folders.clone(), known.made_folders.clone()),
                None => (BTreeSet::new(), file::missing_folders(path)),
            };
            folders.insert(folder.into());
            Ok((Some(then), Record { program, folders, change: change.clone(), before, made_folders }))
        })
    }

    pub fn plan_removal(&self, program: Program, folder: &Path) -> Result<Vec<Step>> {
        let step = |(path, _): (&Path, _)| {
            let mut record = self.0[path].clone();
            record.folders.remove(folder);
            plan(path, |now| match now {
                Some(text) if record.folders.is_empty() => {
                    Ok((record.change.undo(text, record.before.as_deref())?, record))
                }
                _ => Ok((now.map(Into::into), record)),
            })
        };
        self.changes_for(program, folder).into_iter().map(step).collect()
    }

    /// Says whether the file changed. Whenever this is cut short, the ledger knows of all that is in the file.
    pub fn carry_out(&mut self, home: &Home, Step { path, now, then, record }: Step) -> Result<bool> {
        let is_needed = !record.folders.is_empty();
        if is_needed && self.0.insert(path.clone(), record.clone()).as_ref() != Some(&record) {
            home.write(LEDGER, self)?;
        }
        if now != then {
            file::write(&path, then.as_deref()).with_context(|| format!("cannot write {}", path.display()))?;
        }
        if !is_needed {
            let made_folders = self.0.remove(&path).map(|record| record.made_folders).unwrap_or_default();
            // One that holds anything stays, and passes to the next file of ours inside it.
            for folder in made_folders.into_iter().filter(|folder| std::fs::remove_dir(folder).is_err()) {
                let inside = self.0.iter_mut().filter(|(path, _)| path.starts_with(&folder));
                inside.for_each(|(_, other)| other.made_folders.push(folder.clone()));
            }
            home.write(LEDGER, self)?;
        }
        Ok(now != then)
    }
}

fn plan(path: &Path, decide: impl FnOnce(Option<&str>) -> Result<(Option<String>, Record)>) -> Result<Step> {
    let step = file::read(path).and_then(|now| {
        let (then, record) = decide(now.as_deref())?;
        if now != then {
            file::check_writable(path)?;
        }
        Ok(Step { path: path.into(), now, then, record })
    });
    step.with_context(|| format!("{} is left alone, and must be mended first", path.display()))
}

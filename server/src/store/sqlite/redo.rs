//! The redo log, which makes a write durable before SQLite has committed it.
//!
//! A SQLite commit writes a page of each index for each agent involved, which costs many times the message itself. So a
//! busy server keeps one transaction open for many groups, and syncs only each group's statements, to this file.
//!
//! A record is a length, a checksum and the statements. Each checksum continues the one before, and the first continues
//! the _stamp_, a random number that every commit changes in the database. So records count only on top of the very
//! state that they were written on, and a commit voids them all without touching the file. That is then overwritten
//! from its start, which syncs faster than appending.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::files::{private_file, sync_folder_of};
use crate::store::{Param, StoreError, StoreResult};

pub const SUFFIX: &str = "-redo";
const HEAD_BYTES: usize = 16;
/// Writing more than this twice costs more than a commit does.
const MAX_RECORD_BYTES: usize = 192 << 10;
const MAX_FILE_BYTES: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
enum Sql<'a> {
    New(&'a str),
    /// Its place among the texts so far.
    Seen(usize),
}

/// The log on top of one stamp, and the record that is being made for it.
pub struct Writer {
    file: File,
    written: usize,
    checksum: u64,
    texts: Vec<String>,
    record: Vec<u8>,
}

impl Writer {
    pub fn start(path: &Path, stamp: i64) -> io::Result<Self> {
        let file = private_file(path)?;
        if file.metadata()?.len() == 0 {
            sync_folder_of(path)?;
        }
        Ok(Self { file, written: 0, checksum: stamp as u64, texts: Vec::new(), record: vec![0; HEAD_BYTES] })
    }

    /// Adds a statement to the record. `None` if that makes it too long, so that only a commit will do.
    pub fn add(mut self, sql: &str, params: &[Param]) -> Option<Self> {
        let sql = self.texts.iter().position(|text| text == sql).map(Sql::Seen).unwrap_or_else(|| {
            self.texts.push(sql.to_owned());
            Sql::New(sql)
        });
        postcard::to_io(&(sql, params), &mut self.record).ok()?;
        (self.record.len() <= MAX_RECORD_BYTES.min(MAX_FILE_BYTES - self.written)).then_some(self)
    }

    /// Returns once the record is on disk.
    pub fn sync(&mut self) -> io::Result<()> {
        let (head, statements) = self.record.split_at_mut(HEAD_BYTES);
        self.checksum = checksum(self.checksum, statements);
        head.copy_from_slice([statements.len() as u64, self.checksum].map(u64::to_le_bytes).as_flattened());
        self.file.write_all(&self.record)?;
        self.written += self.record.len();
        self.record.truncate(HEAD_BYTES);
        self.file.sync_data()
    }
}

fn checksum(previous: u64, statements: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(statements, previous)
}

/// The log's file, if it has one.
pub fn open(path: &Path) -> io::Result<Option<File>> {
    File::open(path).map(Some).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(None) } else { Err(error) })
}

/// The start of the log, as far as it is whole records on top of `stamp`.
pub fn pending(mut log: impl Read, stamp: i64) -> io::Result<Vec<u8>> {
    let (mut records, mut previous) = (Vec::new(), stamp as u64);
    loop {
        let whole = records.len();
        log.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut records)?;
        if let Some([length, expected]) = head_of(&records[whole..]) {
            log.by_ref().take(length.min(MAX_RECORD_BYTES as u64)).read_to_end(&mut records)?;
            previous = checksum(previous, &records[whole + HEAD_BYTES..]);
            if previous == expected && (records.len() - whole - HEAD_BYTES) as u64 == length {
                continue;
            }
        }
        records.truncate(whole);
        return Ok(records);
    }
}

fn head_of(record: &[u8]) -> Option<[u64; 2]> {
    record.as_chunks().0.first_chunk().map(|head| head.map(u64::from_le_bytes))
}

/// Makes pending records durable, though their writer's last sync failed or never came. They are written again, since
/// Linux takes pages for clean once a sync of them has failed.
pub fn secure(path: &Path, records: &[u8]) -> io::Result<()> {
    let mut file = private_file(path)?;
    file.write_all(records)?;
    file.sync_data()
}

/// `records` are from [`pending`].
pub fn replay(mut records: &[u8], mut execute: impl FnMut(&str, &[Param]) -> StoreResult<()>) -> StoreResult<()> {
    let unreadable = || StoreError::Other("its redo log is in a format that this version cannot read".into());
    let mut texts = Vec::new();
    while let Some([length, _]) = head_of(records) {
        let mut statements;
        (statements, records) = records[HEAD_BYTES..].split_at(length as usize);
        while !statements.is_empty() {
            let (sql, params): (Sql, Vec<Param>);
            ((sql, params), statements) = postcard::take_from_bytes(statements).map_err(|_| unreadable())?;
            let place = match sql {
                Sql::New(text) => {
                    texts.push(text);
                    texts.len() - 1
                }
                Sql::Seen(place) => place,
            };
            execute(texts.get(place).ok_or_else(unreadable)?, &params)?;
        }
    }
    Ok(())
}

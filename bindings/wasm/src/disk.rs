//! Files, through `node:fs`.

use std::io::{self, ErrorKind};

use sortroom_core::inbox::{Disk, File, Mode, RealPath};
use wasm_bindgen::prelude::*;

use crate::inbox::JsMachine;

#[wasm_bindgen(raw_module = "../../node/disk.js")]
extern "C" {
    type Thrown;
    #[wasm_bindgen(method, getter)]
    fn code(this: &Thrown) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn message(this: &Thrown) -> Option<String>;

    #[wasm_bindgen(js_name = openFile, catch)]
    fn open_file(path: &str, mode: u8) -> Result<u32, Thrown>;
    #[wasm_bindgen(js_name = closeFile, catch)]
    fn close_file(file: u32) -> Result<(), Thrown>;
    #[wasm_bindgen(js_name = fileSize, catch)]
    fn file_size(file: u32) -> Result<f64, Thrown>;
    #[wasm_bindgen(js_name = readAt, catch)]
    fn read_at(file: u32, offset: f64, buffer: &mut [u8]) -> Result<usize, Thrown>;
    #[wasm_bindgen(js_name = appendBytes, catch)]
    fn append_bytes(file: u32, bytes: &[u8]) -> Result<usize, Thrown>;
    #[wasm_bindgen(js_name = syncFile, catch)]
    fn sync_file(file: u32) -> Result<(), Thrown>;
    #[wasm_bindgen(js_name = createFolders, catch)]
    fn create_folders(path: &str) -> Result<(), Thrown>;
    #[wasm_bindgen(js_name = syncFolder, catch)]
    fn sync_folder(path: &str) -> Result<(), Thrown>;
    #[wasm_bindgen(js_name = renameFile, catch)]
    fn rename_file(from: &str, to: &str) -> Result<(), Thrown>;
    #[wasm_bindgen(js_name = linkFile, catch)]
    fn link_file(from: &str, to: &str) -> Result<(), Thrown>;
    #[wasm_bindgen(js_name = removeFile, catch)]
    fn remove_file(path: &str) -> Result<(), Thrown>;
    #[wasm_bindgen(js_name = realPath, catch)]
    fn real_path(path: &str) -> Result<String, Thrown>;
    #[wasm_bindgen(js_name = isFile, catch)]
    fn is_file(path: &str) -> Result<bool, Thrown>;
    #[wasm_bindgen(js_name = fileIdentity, catch)]
    fn file_identity(file: u32) -> Result<u64, Thrown>;
    #[wasm_bindgen(js_name = pathIdentity, catch)]
    fn path_identity(path: &str) -> Result<Option<u64>, Thrown>;
    #[wasm_bindgen(js_name = sleepBlocking)]
    fn sleep_blocking(ms: f64);
}

impl From<Thrown> for io::Error {
    fn from(thrown: Thrown) -> Self {
        let kind = match thrown.code().as_deref() {
            Some("ENOENT") => ErrorKind::NotFound,
            Some("EEXIST") => ErrorKind::AlreadyExists,
            _ => ErrorKind::Other,
        };
        Self::new(kind, thrown.message().unwrap_or_default())
    }
}

struct NodeFile(u32);

impl Disk for JsMachine {
    fn open(&self, path: &str, mode: Mode) -> io::Result<Box<dyn File + '_>> {
        Ok(Box::new(NodeFile(open_file(path, mode as u8)?)))
    }

    fn create_folders(&self, path: &str) -> io::Result<()> {
        Ok(create_folders(path)?)
    }

    fn sync_folder(&self, path: &str) -> io::Result<()> {
        Ok(sync_folder(path)?)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        Ok(rename_file(from, to)?)
    }

    fn link(&self, from: &str, to: &str) -> io::Result<()> {
        Ok(link_file(from, to)?)
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        Ok(remove_file(path)?)
    }

    fn real_path(&self, path: &str) -> io::Result<RealPath> {
        let path = real_path(path)?;
        Ok(RealPath { is_file: is_file(&path)?, path })
    }

    fn identity(&self, path: &str) -> io::Result<Option<u64>> {
        Ok(path_identity(path)?)
    }

    fn sleep(&self, ms: u64) {
        sleep_blocking(ms as f64);
    }
}

impl File for NodeFile {
    fn size(&self) -> io::Result<u64> {
        Ok(file_size(self.0)? as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(read_at(self.0, offset as f64, buffer)?)
    }

    fn append(&self, bytes: &[u8]) -> io::Result<usize> {
        Ok(append_bytes(self.0, bytes)?)
    }

    fn sync(&self) -> io::Result<()> {
        Ok(sync_file(self.0)?)
    }

    fn identity(&self) -> io::Result<u64> {
        Ok(file_identity(self.0)?)
    }
}

impl Drop for NodeFile {
    fn drop(&mut self) {
        // Whatever had to be durable has been synced, so a failure here loses nothing.
        let _ = close_file(self.0);
    }
}

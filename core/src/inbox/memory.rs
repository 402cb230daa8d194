//! A disk in memory for tests and simulations, on which a process can die and the power can fail at any step.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Disk, File, Mint, Mode, RealPath};
use crate::host::lock;

/// One process's view of the disk. Paths are absolute, and the same seed gives the same run.
pub struct MemoryDisk {
    machine: Arc<Mutex<Machine>>,
    process: Mutex<Process>,
}

#[derive(Default)]
struct Process {
    boot: u64,
    steps_left: Option<u64>,
    interlude: Option<(u64, Box<dyn FnOnce() + Send>)>,
}

#[derive(Default)]
struct Machine {
    names: BTreeMap<String, Node>,
    synced_names: BTreeMap<String, Node>,
    files: Vec<Content>,
    boot: u64,
    now_ms: u64,
    seed: u64,
    bytes_read: u64,
    bytes_written: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Node {
    Folder,
    File(usize),
}

#[derive(Default)]
struct Content {
    bytes: Vec<u8>,
    synced: usize,
}

impl Machine {
    /// SplitMix64.
    fn draw(&mut self) -> u64 {
        self.seed = self.seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.seed ^ (self.seed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    fn node(&self, path: &str) -> io::Result<Node> {
        self.names.get(path).copied().ok_or(ErrorKind::NotFound.into())
    }

    fn name(&mut self, path: &str, node: Node) -> io::Result<()> {
        if !parent(path).is_empty() {
            self.node(parent(path))?;
        }
        self.names.insert(path.into(), node);
        Ok(())
    }

    fn create(&mut self, path: &str) -> io::Result<usize> {
        self.name(path, Node::File(self.files.len()))?;
        self.files.push(Content::default());
        Ok(self.files.len() - 1)
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

impl MemoryDisk {
    pub fn new(seed: u64) -> Arc<Self> {
        Arc::new(Self {
            machine: Arc::new(Mutex::new(Machine { seed, ..Machine::default() })),
            process: Mutex::default(),
        })
    }

    /// The same disk, as a new process sees it.
    pub fn spawn(&self) -> Arc<Self> {
        let process = Process { boot: lock(&self.machine).boot, ..Process::default() };
        Arc::new(Self { machine: self.machine.clone(), process: Mutex::new(process) })
    }

    /// This process dies after so many more steps, and all later ones fail. If the last is a write, it may be torn.
    pub fn die_after(&self, steps: u64) {
        lock(&self.process).steps_left = Some(steps);
    }

    /// Runs `interlude` once this process has taken so many more steps, as if it were descheduled there.
    pub fn pause_after(&self, steps: u64, interlude: impl FnOnce() + Send + 'static) {
        lock(&self.process).interlude = Some((steps, Box::new(interlude)));
    }

    /// Every process dies. Names that were not synced are lost, and so is a random part of the unsynced bytes.
    pub fn cut_power(&self) {
        let machine = &mut *lock(&self.machine);
        machine.boot += 1;
        machine.names.clear();
        for (path, node) in std::mem::take(&mut machine.synced_names) {
            // What was in a lost folder is lost with it.
            let _ = machine.name(&path, node);
        }
        machine.synced_names = machine.names.clone();
        for index in 0..machine.files.len() {
            let draw = machine.draw() as usize;
            let file = &mut machine.files[index];
            file.synced += draw % (file.bytes.len() - file.synced + 1);
            file.bytes.truncate(file.synced);
        }
    }

    pub fn set_now_ms(&self, now_ms: u64) {
        lock(&self.machine).now_ms = now_ms;
    }

    /// By all processes, so far.
    pub fn bytes_read(&self) -> u64 {
        lock(&self.machine).bytes_read
    }

    /// By all processes, so far.
    pub fn bytes_written(&self) -> u64 {
        lock(&self.machine).bytes_written
    }

    /// A whole file.
    pub fn get(&self, path: &str) -> io::Result<Vec<u8>> {
        self.open(path, Mode::Read)?.read_all(usize::MAX)
    }

    /// Replaces a whole file, as an editor would, and syncs nothing.
    pub fn put(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        self.create_folders(parent(path))?;
        let mut machine = self.step()?;
        let index = machine.create(path)?;
        machine.files[index].bytes = bytes.into();
        Ok(())
    }

    fn step(&self) -> io::Result<MutexGuard<'_, Machine>> {
        let due =
            lock(&self.process).interlude.take_if(|(steps, _)| steps.checked_sub(1).map(|n| *steps = n).is_none());
        if let Some((_, interlude)) = due {
            interlude();
        }
        let (mut process, machine) = (lock(&self.process), lock(&self.machine));
        if process.steps_left == Some(0) || process.boot != machine.boot {
            return Err(io::Error::other("the process has died"));
        }
        process.steps_left = process.steps_left.map(|steps| steps - 1);
        Ok(machine)
    }
}

impl Mint for MemoryDisk {
    fn now_ms(&self) -> u64 {
        lock(&self.machine).now_ms
    }

    fn random(&self) -> u128 {
        let mut machine = lock(&self.machine);
        u128::from(machine.draw()) << 64 | u128::from(machine.draw())
    }
}

impl Disk for MemoryDisk {
    fn open(&self, path: &str, mode: Mode) -> io::Result<Box<dyn File + '_>> {
        let mut machine = self.step()?;
        let index = match (machine.node(path), mode) {
            (Ok(_), Mode::CreateNew) => return Err(ErrorKind::AlreadyExists.into()),
            (Ok(Node::Folder), _) => return Err(ErrorKind::IsADirectory.into()),
            (Ok(Node::File(index)), _) => index,
            (Err(error), Mode::Read) => return Err(error),
            (Err(_), _) => machine.create(path)?,
        };
        Ok(Box::new(MemoryFile { disk: self, index }))
    }

    fn create_folders(&self, path: &str) -> io::Result<()> {
        let mut machine = self.step()?;
        for end in path.match_indices('/').skip(1).map(|(end, _)| end).chain([path.len()]) {
            machine.names.entry(path[..end].into()).or_insert(Node::Folder);
        }
        Ok(())
    }

    fn sync_folder(&self, path: &str) -> io::Result<()> {
        let machine = &mut *self.step()?;
        let is_inside = |name: &str| parent(name) == path.trim_end_matches('/');
        machine.synced_names.retain(|name, _| !is_inside(name));
        let inside = machine.names.iter().filter(|(name, _)| is_inside(name));
        machine.synced_names.extend(inside.map(|(name, node)| (name.clone(), *node)));
        Ok(())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut machine = self.step()?;
        let node = machine.names.remove(from).ok_or(ErrorKind::NotFound)?;
        machine.name(to, node)
    }

    fn link(&self, from: &str, to: &str) -> io::Result<()> {
        let mut machine = self.step()?;
        let node = machine.node(from)?;
        if machine.node(to).is_ok() { Err(ErrorKind::AlreadyExists.into()) } else { machine.name(to, node) }
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.step()?.names.remove(path).map(drop).ok_or(ErrorKind::NotFound.into())
    }

    fn real_path(&self, path: &str) -> io::Result<RealPath> {
        let path = path.split('/').fold(String::new(), |above, part| match part {
            "" | "." => above,
            ".." => parent(&above).into(),
            _ => above + "/" + part,
        });
        Ok(RealPath { is_file: self.step()?.node(&path)? != Node::Folder, path })
    }

    fn identity(&self, path: &str) -> io::Result<Option<u64>> {
        Ok(if let Ok(Node::File(index)) = self.step()?.node(path) { Some(index as u64) } else { None })
    }

    /// Other processes run only where a test pauses this one.
    fn sleep(&self, _ms: u64) {}

    /// Its files have no owners.
    fn copy_access(&self, _from: &str, _to: &str) -> io::Result<()> {
        self.step().map(drop)
    }
}

struct MemoryFile<'a> {
    disk: &'a MemoryDisk,
    index: usize,
}

impl File for MemoryFile<'_> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.disk.step()?.files[self.index].bytes.len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let mut machine = self.disk.step()?;
        let len =
            io::Read::read(&mut machine.files[self.index].bytes.get(offset as usize..).unwrap_or_default(), buffer)?;
        machine.bytes_read += len as u64;
        Ok(len)
    }

    fn append(&self, bytes: &[u8]) -> io::Result<usize> {
        let is_last_step = lock(&self.disk.process).steps_left == Some(1);
        let mut machine = self.disk.step()?;
        // Tears fall at the very end as often as anywhere else, since a line that lacks only its newline is special.
        let len = match (is_last_step, machine.draw() % 3) {
            (true, 0) => machine.draw() as usize % (bytes.len() + 1),
            (true, 1) => bytes.len().saturating_sub(1),
            _ => bytes.len(),
        };
        machine.files[self.index].bytes.extend_from_slice(&bytes[..len]);
        machine.bytes_written += len as u64;
        Ok(len)
    }

    fn sync(&self) -> io::Result<()> {
        let file = &mut self.disk.step()?.files[self.index];
        file.synced = file.bytes.len();
        Ok(())
    }

    fn identity(&self) -> io::Result<u64> {
        Ok(self.index as u64)
    }

    /// It keeps nobody out, so run one trim at a time.
    fn lock(&self) -> io::Result<()> {
        self.disk.step().map(drop)
    }
}

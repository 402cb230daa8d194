//! Processes, the network between them and the post office, and the clock.

mod upsets;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use futures_channel::oneshot::{self, Receiver};
use futures_util::FutureExt;
use serde_json::Value;
use sortroom_core::environment::Environment;
use sortroom_core::host::{BoxFuture, Failure, Host, HttpReply, lock};
use sortroom_core::inbox::{Disk, Home, Inbox, MemoryDisk};
use sortroom_core::mailbox::{Mailbox, Settings};
use sortroom_core::postoffice::{Client, Options};
use sortroom_core::stepper::{Answer, Effect, EffectId, Stepper};
use sortroom_server::Reply;

pub(crate) use self::upsets::MOST_CLOCK_ERROR_MS;
use crate::office::Office;

const START_MS: u64 = 1_800_000_000_000;
/// Far more than any story needs. Whoever takes more steps than this is spinning.
const MOST_EVENTS: u64 = 2_000_000;
/// Requests gather for up to this long, as they would behind the sync of the group before.
const LONGEST_SYNC_MS: u64 = 3;

/// How often each thing goes wrong, in thousandths.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// For each request, and again for its reply.
    pub loss: u32,
    /// For each request and each reply.
    pub delay: u32,
    /// For each effect of a process.
    pub crash: u32,
    /// For each group of requests, just before its commit and again just after.
    pub server_crash: u32,
    /// For each start of a process: it is to die at some step on the disk, and now and then take the power with it.
    pub disk_crash: u32,
}

impl Faults {
    /// Some faults are left out of each story, so that the others can strike deep into it.
    pub fn some(rng: &mut Rng) -> Self {
        let mut up_to = |most: u32| if rng.u8(..4) == 0 { 0 } else { rng.u32(..=most) };
        Self { loss: up_to(200), delay: up_to(200), crash: up_to(30), server_crash: up_to(30), disk_crash: up_to(999) }
    }
}

/// What a program has to work with, from one start to the next crash.
#[derive(Clone)]
pub struct Process {
    pub host: Arc<dyn Host>,
    pub client: Client,
    pub disk: Arc<MemoryDisk>,
    pub inbox: Inbox,
    is_dead: Arc<AtomicBool>,
}

impl Process {
    pub fn mailbox(&self, settings: Settings) -> Mailbox {
        Mailbox::new(self.host.clone(), self.inbox.clone(), Some(self.client.clone()), settings)
    }

    /// Crashes it before any further effect.
    pub fn die(&self) {
        self.is_dead.store(true, Ordering::Relaxed);
    }

    pub fn below(&self, bound: u64) -> u64 {
        self.host.random() % bound
    }
}

/// A program that is given the same `facts` at each start.
pub(crate) fn with<T, F, R: Fn(Process, Arc<T>) -> F>(facts: &Arc<T>, role: R) -> impl Fn(Process) -> F + use<T, F, R> {
    let facts = facts.clone();
    move |process| role(process, facts.clone())
}

type Program = Rc<dyn Fn(Process) -> BoxFuture<'static, ()>>;

struct Party {
    agent: &'static str,
    program: Program,
    life: u32,
    running: Option<(Stepper, Process)>,
}

/// One effect of one life of one party.
type Address = (usize, u32, EffectId);

enum Event {
    Start(usize),
    Arrive(Address, String),
    Answer(Address, Answer),
}

/// A call as it left its sender.
pub struct Sent {
    pub at_ms: u64,
    pub agent: &'static str,
    pub call: Value,
}

pub struct World {
    pub now: u64,
    pub faults: Faults,
    /// Replies lack the header by which a client knows our server.
    pub is_plain: bool,
    pub office: Office,
    pub sent: Vec<Sent>,
    /// How many times each fault has struck.
    pub struck: BTreeMap<&'static str, u64>,
    rng: Rng,
    machines: BTreeMap<&'static str, Arc<MemoryDisk>>,
    /// How far each machine's wall clock is from the true time, which is `now`.
    clock_errors_ms: BTreeMap<&'static str, i64>,
    parties: Vec<Party>,
    events: BTreeMap<(u64, u64), Event>,
    event_count: u64,
    /// Requests that the server has and has not answered.
    open: BTreeMap<Address, Receiver<Reply>>,
}

struct NoSettings;

impl Environment for NoSettings {
    fn var(&self, _name: &str) -> Option<String> {
        None
    }

    fn user_folder(&self) -> Option<String> {
        None
    }

    fn read_file(&self, _path: &str) -> Result<Option<Vec<u8>>, String> {
        Ok(None)
    }
}

pub(crate) fn inbox_on(disk: Arc<MemoryDisk>, agent: &str) -> Inbox {
    Home::new(disk, "/home").inbox(agent).unwrap()
}

impl World {
    /// Each agent has a token, and a machine of its own.
    pub fn new(seed: u64, agents: &[&'static str]) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            now: START_MS,
            faults: Faults::default(),
            is_plain: false,
            office: Office::new(rng.u64(..), agents),
            sent: Vec::new(),
            struck: BTreeMap::new(),
            machines: agents.iter().map(|agent| (*agent, MemoryDisk::new(rng.u64(..)))).collect(),
            clock_errors_ms: agents.iter().map(|agent| (*agent, 0)).collect(),
            rng,
            parties: Vec::new(),
            events: BTreeMap::new(),
            event_count: 0,
            open: BTreeMap::new(),
        }
    }

    /// The agent's inbox, as a process that no fault strikes sees it.
    pub fn inbox(&self, agent: &str) -> Inbox {
        inbox_on(self.machines[agent].spawn(), agent)
    }

    /// Starts a program, and starts it again after each crash.
    pub fn launch<F>(&mut self, agent: &'static str, program: impl Fn(Process) -> F + 'static) -> usize
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let program = Rc::new(move |process| program(process).boxed());
        self.parties.push(Party { agent, program, life: 0, running: None });
        self.schedule(0, Event::Start(self.parties.len() - 1));
        self.parties.len() - 1
    }

    /// Runs a program once, and kills its process when it ends. `None` if it died before that.
    pub fn run<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &mut self,
        agent: &'static str,
        program: impl FnOnce(Process) -> F + 'static,
    ) -> Option<T> {
        let (sender, mut receiver) = oneshot::channel();
        let once = Mutex::new(Some((program, sender)));
        let party = self.launch(agent, move |process| {
            let run = lock(&once).take().map(|(program, sender)| program(process).map(|end| drop(sender.send(end))));
            futures_util::future::OptionFuture::from(run).map(drop)
        });
        loop {
            self.turn();
            if let Some(end) = receiver.try_recv().transpose() {
                self.kill(party);
                return end.ok();
            }
        }
    }

    /// Moves the clock to the next thing that happens, and lets it happen.
    pub fn turn(&mut self) {
        let office_due = self.office.next_due().max(self.now);
        match self.events.first_entry().filter(|next| next.key().0 <= office_due) {
            Some(next) => {
                self.now = self.now.max(next.key().0);
                let event = next.remove();
                self.handle(event);
            }
            None => {
                self.now = office_due;
                self.run_group();
            }
        }
        self.send_replies();
    }

    pub fn cut_power(&mut self, agent: &str) {
        self.machines[agent].cut_power();
        for party in 0..self.parties.len() {
            if self.parties[party].agent == agent {
                self.crash(party);
            }
        }
    }

    fn schedule(&mut self, in_ms: u64, event: Event) {
        self.event_count += 1;
        assert!(self.event_count < MOST_EVENTS, "somebody is spinning");
        self.events.insert((self.now + in_ms, self.event_count), event);
    }

    fn strikes(&mut self, fault: &'static str, thousandths: u32) -> bool {
        let strikes = thousandths > 0 && self.rng.u32(..1000) < thousandths;
        if strikes {
            self.count(fault);
        }
        strikes
    }

    fn count(&mut self, fault: &'static str) {
        *self.struck.entry(fault).or_default() += 1;
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Start(party) => self.start(party),
            Event::Arrive(address, _) if self.now < self.office.down_until => {
                self.schedule(1, Event::Answer(address, Answer::Sent(Err(Failure::NotSent("refused".into())))));
            }
            Event::Arrive(..) if self.now < self.office.paused_until => {
                self.schedule(self.office.paused_until - self.now, event);
            }
            // A request arrives even if its sender has died meanwhile, but does not wait on a closed connection.
            Event::Arrive(address, body) => {
                let reply =
                    self.office.take(self.parties[address.0].agent, &body, self.now + self.rng.u64(..=LONGEST_SYNC_MS));
                self.open.extend((self.parties[address.0].life == address.1).then_some((address, reply)));
            }
            Event::Answer((party, life, effect), answer) => {
                if let Some((stepper, _)) =
                    self.parties[party].running.as_ref().filter(|_| self.parties[party].life == life)
                {
                    stepper.effects().answer(effect, answer);
                    self.step(party);
                }
            }
        }
    }

    fn run_group(&mut self) {
        let odds = if self.office.arrivals() > 0 { self.faults.server_crash } else { 0 };
        if self.office.arrivals() > 1 {
            self.count("groups");
        }
        let is_dying = self.strikes("lost commits", odds);
        self.office.run_group(self.now, is_dying);
        if is_dying || self.strikes("server crashes", odds) {
            let down_ms = self.rng.u64(..2000);
            self.crash_office(down_ms);
        }
    }

    fn crash_office(&mut self, down_ms: u64) {
        self.office.crash(self.rng.u64(..), self.now + down_ms);
        std::mem::take(&mut self.open).into_keys().for_each(|address| self.reset(address));
    }

    fn start(&mut self, party: usize) {
        let (agent, stepper) = (self.parties[party].agent, Stepper::default());
        let rng = Mutex::new(self.rng.fork());
        let host = stepper.effects().host(0, move || lock(&rng).u64(..));
        let options = Options { timeout_ms: Some(2000), ..Options::new("http://127.0.0.1", self.office.token(agent)) };
        let disk = self.machines[agent].spawn();
        if self.faults.disk_crash > self.rng.u32(..1000) {
            disk.die_after(self.rng.u64(1..600));
        }
        let (client, inbox) = (Client::new(host.clone(), NoSettings, options), inbox_on(disk.clone(), agent));
        let process = Process { host, client, disk, inbox, is_dead: Arc::default() };
        stepper.effects().spawn((self.parties[party].program)(process.clone()));
        self.parties[party].running = Some((stepper, process));
        self.step(party);
    }

    fn step(&mut self, party: usize) {
        let Party { agent, life, running: Some((stepper, process)), .. } = &mut self.parties[party] else { return };
        let wall_ms = self.now.saturating_add_signed(self.clock_errors_ms[agent]);
        let (agent, life, effects) = (*agent, *life, stepper.step(wall_ms, self.now));
        if process.is_dead.load(Ordering::Relaxed) {
            self.count("poisonings");
            return self.crash(party);
        }
        // Any step on the disk fails once the process has died there, and nothing that it did since has happened.
        if process.disk.remove("").is_err_and(|error| error.kind() != std::io::ErrorKind::NotFound) {
            self.count("deaths on the disk");
            let cuts_power = self.strikes("power cuts", self.faults.disk_crash / 3);
            return if cuts_power { self.cut_power(agent) } else { self.crash(party) };
        }
        for (effect, request) in effects {
            if self.strikes("crashes", self.faults.crash) {
                return self.crash(party);
            }
            let address = (party, life, effect);
            match request {
                Effect::Sleep { ms } => self.schedule(ms, Event::Answer(address, Answer::Slept)),
                Effect::Cancel => drop(self.open.remove(&address)),
                Effect::Send { request, .. } => {
                    let calls = match serde_json::from_str(&request.body).unwrap() {
                        Value::Array(batch) => batch,
                        call => vec![call],
                    };
                    self.sent.extend(calls.into_iter().map(|call| Sent { at_ms: self.now, agent, call }));
                    self.carry("lost requests", address, Event::Arrive(address, request.body));
                }
                Effect::Open { .. } | Effect::Transmit { .. } => unreachable!("these hosts have no sockets"),
                Effect::Call { .. } => unreachable!("the programs here are Rust, and call their own functions"),
            }
        }
    }

    fn send_replies(&mut self) {
        let mut replies = Vec::new();
        self.open
            .retain(|address, reply| reply.try_recv().unwrap().map(|reply| replies.push((*address, reply))).is_none());
        for (address, Reply { status, body }) in replies {
            let reply = HttpReply { status, has_protocol: !self.is_plain, body: body.into(), ..HttpReply::default() };
            self.carry("lost replies", address, Event::Answer(address, Answer::Sent(Ok(reply))));
        }
    }

    /// What is lost either breaks its connection or leaves the caller waiting.
    fn carry(&mut self, loss: &'static str, address: Address, event: Event) {
        if !self.strikes(loss, self.faults.loss) {
            let longest_ms = if self.strikes("delays", self.faults.delay) { 2500 } else { 3 };
            let in_ms = self.rng.u64(1..=longest_ms);
            self.schedule(in_ms, event);
        } else if self.rng.u8(..4) > 0 {
            self.reset(address);
        }
    }

    fn reset(&mut self, address: Address) {
        self.schedule(1, Event::Answer(address, Answer::Sent(Err(Failure::Broken("reset".into())))));
    }

    fn kill(&mut self, party: usize) -> bool {
        self.parties[party].life += 1;
        self.open.retain(|address, _| address.0 != party);
        self.parties[party].running.take().is_some()
    }

    fn crash(&mut self, party: usize) {
        if self.kill(party) {
            let in_ms = self.rng.u64(1..500);
            self.schedule(in_ms, Event::Start(party));
        }
    }
}

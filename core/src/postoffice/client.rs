//! One call from start to end: configure, check what the server understands, attempt, retry.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::acks::Gathering;
use super::config::{self, Endpoint};
use super::holds::Holds;
use super::kind::{KnownKind, ServerKind, is_notice};
use super::link::Link;
use super::marks::Marks;
use super::reply::Attempt;
use super::request::{Request, with_echo};
use super::socket::Socket;
use super::{Code, Error, Options, Verb, batch};
use crate::environment::Environment;
use crate::host::{BoxFuture, Host, backoff_ms, lock};
use crate::json::mend_surrogates;

const DEFAULT_TIMEOUT_MS: u64 = 15_000;
const DEFAULT_RETRIES: u32 = 2;
const FIRST_BACKOFF_MS: u64 = 250;
/// A caller would rather hear of a longer wait than sit through it.
const LONGEST_PAUSE_MS: u64 = 30_000;

/// A post-office client. Clones share their batches and what they know of the server.
#[derive(Clone)]
pub struct Client(pub(super) Arc<Shared>);

pub(super) struct Shared {
    host: Arc<dyn Host>,
    options: Options,
    resolve: Box<Resolve>,
    link: Mutex<Option<Arc<Link>>>,
    kinds: Mutex<FxHashMap<String, Arc<KnownKind>>>,
    key_seed: OnceLock<u64>,
    keys_made: AtomicU64,
    pub gathering: Mutex<Gathering>,
    pub marks: Mutex<Marks>,
    pub holds: Mutex<Holds>,
}

type Resolve = dyn Fn(&Options) -> Result<Endpoint, Error> + Send + Sync;

impl Client {
    /// Never fails: settings that are missing or wrong are reported by each call.
    pub fn new(host: Arc<dyn Host>, environment: impl Environment, options: Options) -> Self {
        Self::resolving(host, options, Box::new(move |options| config::resolve(options, &environment)))
    }

    pub(crate) fn misconfigured(host: Arc<dyn Host>, cause: &'static str) -> Self {
        Self::resolving(host, Options::default(), Box::new(|_| Err(config::not_configured(cause))))
    }

    fn resolving(host: Arc<dyn Host>, options: Options, resolve: Box<Resolve>) -> Self {
        Self(Arc::new(Shared {
            host,
            options,
            resolve,
            link: Mutex::default(),
            kinds: Mutex::default(),
            key_seed: OnceLock::new(),
            keys_made: AtomicU64::default(),
            gathering: Mutex::default(),
            marks: Mutex::default(),
            holds: Mutex::default(),
        }))
    }

    /// For a client inside our own server, which need not ask what kind of server that is.
    pub fn knowing_server_is_ours(self) -> Self {
        if let Ok(link) = self.link() {
            link.kind.set_ours();
        }
        self
    }

    pub fn host(&self) -> &Arc<dyn Host> {
        &self.0.host
    }

    /// Makes one call, from JSON text to JSON text. Settings are read now, not when the future first runs.
    pub fn call(&self, verb: Verb, payload: &str) -> impl Future<Output = Result<String, Error>> + Send + use<> {
        let prepared = self.link().and_then(|link| Ok((link, Request::new(verb, payload, || self.new_key())?)));
        let client = self.clone();
        async move {
            let (link, request) = prepared?;
            if let Some(field) = &request.extension
                && !link.is_known_to_be_ours()
                && !client.ask_if_ours(&link).await?
            {
                let text =
                    format!("{} is a plain post office, which does not support this `{field}`.", link.endpoint.url);
                return Err(Error::rejected(text).with_hint("Leave the field out, or use `sortroom serve`."));
            }
            client.run(link, request).await
        }
    }

    /// [`Client::call`] with types at both ends.
    pub async fn ask<R: DeserializeOwned>(&self, verb: Verb, input: &(impl Serialize + Sync)) -> Result<R, Error> {
        let payload = serde_json::to_string(input).map_err(|cause| Error::unsendable(&cause.to_string()))?;
        let reply = self.call(verb, &payload).await?;
        // serde's own message can quote the reply, and a reply can echo the token.
        serde_json::from_str(&mend_surrogates(&reply)).map_err(|_| Error {
            maybe_applied: verb.writes(),
            ..Error::new(Code::Unavailable, format!("The reply to {} does not have the expected shape.", verb.name()))
                .with_hint("`call` returns any reply as it came.")
        })
    }

    /// Whether the server has the optional fields. Asks it, if that is not yet known.
    pub async fn server_is_ours(&self) -> Result<bool, Error> {
        self.is_ours(&self.link()?).await
    }

    pub(super) async fn is_ours(&self, link: &Arc<Link>) -> Result<bool, Error> {
        match link.kind.get() {
            _ if link.is_known_to_be_ours() => Ok(true),
            Some(kind) => Ok(kind == ServerKind::Ours),
            None => self.ask_if_ours(link).await,
        }
    }

    /// Boxed, to break the cycle in its type and that of `run`.
    fn ask_if_ours<'a>(&'a self, link: &'a Arc<Link>) -> BoxFuture<'a, Result<bool, Error>> {
        Box::pin(async move {
            let ask = async || self.run(link.clone(), Request::new(Verb::AgentsList, "{}", String::new)?).await;
            let question = async {
                let is_first = link.kind.get().is_none();
                let answer = ask().await?;
                // One reply that lists no agents may be a page, and is too little for a verdict.
                let is_doubtful =
                    is_first && link.kind.get() != Some(ServerKind::Ours) && !answer.contains(r#""agents""#);
                if is_doubtful { ask().await } else { Ok(answer) }
            };
            link.kind.ask(question).await
        })
    }

    async fn attempt(&self, link: &Arc<Link>, verb: Verb, body: &Arc<String>, wait_ms: u64) -> Attempt {
        let socket = link.socket();
        let is_ours = link.kind.get() == Some(ServerKind::Ours);
        if is_ours && verb.batches() && !socket.as_ref().is_some_and(Socket::has_room) {
            return batch::attempt(link, body.clone()).await;
        }
        let reply = link.attempt(socket, body, wait_ms).await?;
        if is_ours || !is_notice(&reply) {
            return Ok(reply);
        }
        // Only a plain server may answer a call in words alone, and not even that one when asked for its agents.
        let may_be_plain = verb != Verb::AgentsList
            && self.is_ours(link).await.map_or_else(|error| error.code != Code::Unavailable, |is_ours| !is_ours);
        if may_be_plain { Ok(reply) } else { Err(link.reader().notice(&reply)) }
    }

    pub(super) async fn run(&self, mut link: Arc<Link>, mut request: Request) -> Result<String, Error> {
        let unechoed = link.kind.is_current().then(|| request.decline_echo()).flatten();
        let Request { verb, body, wait_ms, repeatable, file, .. } = request;
        let body = Arc::new(body);
        let mut failures = 0;
        let mut maybe_applied = false;
        let mut may_reload_token = link.endpoint.token_is_saved;
        loop {
            let attempt = match &file {
                Some(file) => Box::pin(file.attempt(&link)).await,
                None => self.attempt(&link, verb, &body, wait_ms).await,
            };
            let error = match (attempt, &unechoed) {
                (Ok(reply), Some(text)) => return Ok(with_echo(reply, &body[text.clone()])),
                (Ok(reply), None) => return Ok(reply),
                (Err(error), _) => error,
            };
            maybe_applied |= error.maybe_applied && verb.writes();

            // The saved token may have been issued anew since it was read.
            if error.code == Code::Unauthorized
                && std::mem::take(&mut may_reload_token)
                && let Ok(reloaded) = self.reload_link()
                && reloaded.endpoint.url == link.endpoint.url
                && reloaded.endpoint.token != link.endpoint.token
            {
                link = reloaded;
                continue;
            }

            failures += 1;
            let asked_pause_ms = u64::from(error.retry_after_ms.unwrap_or(0));
            let worth_retrying = error.code == Code::Unavailable
                && repeatable
                && failures <= self.0.options.retries.unwrap_or(DEFAULT_RETRIES)
                && asked_pause_ms <= LONGEST_PAUSE_MS;
            // Only our server honours the idempotency key. A plain one would store the write twice.
            let could_duplicate = verb.creates() && error.maybe_applied;
            if !worth_retrying || (could_duplicate && self.is_ours(&link).await != Ok(true)) {
                return Err(Error { maybe_applied, ..error });
            }
            let backoff = backoff_ms(&*link.host, FIRST_BACKOFF_MS, LONGEST_PAUSE_MS, failures);
            link.host.sleep(backoff.max(asked_pause_ms)).await;
        }
    }

    pub(super) fn link(&self) -> Result<Arc<Link>, Error> {
        let known = lock(&self.0.link).clone().filter(|_| !self.0.options.follow_settings);
        known.map_or_else(|| self.reload_link(), Ok)
    }

    fn reload_link(&self) -> Result<Arc<Link>, Error> {
        let endpoint = (self.0.resolve)(&self.0.options)?;
        let mut current = lock(&self.0.link);
        if let Some(link) = current.as_ref().filter(|link| link.endpoint == endpoint) {
            return Ok(link.clone());
        }
        let link = Link {
            host: self.0.host.clone(),
            timeout_ms: self.0.options.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS),
            kind: lock(&self.0.kinds).entry(endpoint.url.clone()).or_default().clone(),
            queue: Mutex::default(),
            endpoint,
        };
        Ok(current.insert(Arc::new(link)).clone())
    }

    /// Keys made close in time sort together, so the server's index of them grows at one end.
    pub(crate) fn new_key(&self) -> String {
        let seed = self.0.key_seed.get_or_init(|| self.0.host.random());
        let count = self.0.keys_made.fetch_add(1, Ordering::Relaxed);
        format!("{:011x}{seed:016x}{count:x}", self.0.host.now_ms())
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Client").finish_non_exhaustive()
    }
}

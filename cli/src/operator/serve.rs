//! `sortroom serve`.

mod parent;
mod retain;

use std::net::ToSocketAddrs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use futures_util::future::OptionFuture;
use sortroom_server::{Config, Server, TlsFiles};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::Database;
use crate::signals;

/// For the database, the runtimes and the connections that are being turned away.
const SPARE_DESCRIPTORS: u64 = 128;

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    database: Database,
    /// Where to listen. Port 0 picks a free one
    #[arg(long, default_value = "127.0.0.1:7678", value_name = "HOST:PORT")]
    listen: String,
    /// The address at which others reach it, for A2A cards [default: the one that each request names]
    #[arg(long, value_name = "URL", value_parser = crate::a2a::public_url)]
    public_url: Option<String>,
    /// Let pages from this origin call the post office. May be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// Serve HTTPS with this PEM file: the server's certificate, then any intermediate ones
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Answer further connections with 429. Each waiting read counts as one
    #[arg(long, default_value_t = 20_000, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    max_connections: u32,
    /// Close a connection that is idle, or takes longer than this to send a request or take a reply
    #[arg(long, default_value = "60s", value_name = "DURATION")]
    idle_timeout: humantime::Duration,
    /// Prune by itself: delete what has been acked or ended for this long, such as 90d [default: keep everything]
    #[arg(long, value_name = "DURATION", value_parser = crate::age::age)]
    retain: Option<humantime::Duration>,
    /// What to log on standard error: off, error, warn, info or debug
    #[arg(long, env = "SORTROOM_LOG", default_value = "info", value_name = "LEVEL")]
    log: LevelFilter,
    /// Issue tokens to the program that started this one, and end when it does
    #[arg(long, hide = true)]
    for_parent: bool,
}

impl Serve {
    pub fn run(self) -> Result<()> {
        start_logging(self.log);
        ensure!((1..=86_400).contains(&self.idle_timeout.as_secs()), "--idle-timeout must be from 1s to 1d");
        let listen = self.listen.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
        let listen = listen.with_context(|| format!("--listen {} is not a HOST:PORT of this machine", self.listen))?;
        let is_secure = self.tls_cert.is_some();
        let config = Config {
            listen,
            allowed_origins: self.allow_origin,
            tls: self.tls_cert.zip(self.tls_key).map(|(certificates, key)| TlsFiles { certificates, key }),
            max_connections: make_room_for(self.max_connections.into())?,
            idle_timeout: self.idle_timeout.into(),
            ..Config::local(self.database.location()?)
        };

        // A home folder that cannot be used is no reason not to serve.
        let _is_local = crate::local::adopt(&config.db);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        // Listening for signals comes first, so that one sent on seeing the line below is not fatal.
        let stop = runtime.block_on(async { signals::stop() })?;
        let server = Server::start_with(config, |scheduler, origins| {
            let a2a = crate::a2a::routes(scheduler, origins.to_vec(), self.public_url, is_secure);
            crate::mcp::routes(scheduler, origins.to_vec()).merge(a2a).merge(crate::dashboard::routes())
        })?;
        if let Some(age) = self.retain {
            retain::keep_pruning(Database { db: self.database.db.clone() }, age.into());
        }
        let dismissed = self.for_parent.then(|| parent::attend(self.database));
        println!("listening on {}", server.url());
        runtime.block_on(async {
            let died = async {
                while server.is_alive() {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            };
            tokio::select! {
                () = stop => Ok(()),
                Some(()) = OptionFuture::from(dismissed) => Ok(()),
                () = died => bail!("the post office's engine has stopped"),
            }
        })
    }
}

fn start_logging(level: LevelFilter) {
    // Libraries may log what passes through them, so only our own events are kept.
    let ours = Targets::new().with_target("sortroom", level);
    // Reporting a failed write would panic, and the log may be on the disk that is full.
    let lines =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    tracing_subscriber::registry().with(ours).with(lines).init();
}

/// Raises the limit on descriptors, which often starts at 256 or 1,024. Returns how many connections then fit.
fn make_room_for(connections: u64) -> Result<usize> {
    let limit = rlimit::increase_nofile_limit(connections + SPARE_DESCRIPTORS)
        .context("cannot raise the limit on open files")?;
    let room = limit.saturating_sub(SPARE_DESCRIPTORS).clamp(1, connections);
    if room < connections {
        tracing::info!(limit, "the hard limit on open files leaves room for only {room} connections");
    }
    Ok(room as usize)
}

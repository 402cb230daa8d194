//! `sortroom serve`.

use std::net::ToSocketAddrs;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use sortroom_server::{Config, Server};
use tracing_subscriber::prelude::*;

use super::Database;

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    database: Database,
    /// Where to listen. Port 0 picks a free one
    #[arg(long, default_value = "127.0.0.1:7678", value_name = "HOST:PORT")]
    listen: String,
    /// Let pages from this origin call the post office. May be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
}

impl Serve {
    pub fn run(self) -> Result<()> {
        tracing_subscriber::fmt().with_writer(std::io::stderr).finish().with(crate::mcp::log_filter()).init();
        let listen = self.listen.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
        let listen = listen.with_context(|| format!("--listen {} is not a HOST:PORT of this machine", self.listen))?;
        let origins = self.allow_origin.clone();
        let config = Config { listen, allowed_origins: self.allow_origin, ..Config::local(self.database.location()?) };

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        // Listening for signals comes first, so that one sent on seeing the line below is not fatal.
        let stop = runtime.block_on(async { stop_signal() })?;
        let server =
            Server::start_with(config, |desk| crate::mcp::routes(desk, &origins).merge(crate::dashboard::routes()))?;
        println!("listening on {}", server.url());
        runtime.block_on(async {
            let died = async {
                while server.is_alive() {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            };
            tokio::select! {
                () = stop => Ok(()),
                () = died => bail!("the post office's engine has stopped"),
            }
        })
    }
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

//! How a program that waits in `sortroom ask` gives up its worker's slot, and has one again before it goes on.
//!
//! The worker listens on the loopback address for each program. A command that waits connects and sends the program's
//! ticket. When it has its outcome it ends its half of the connection, and the worker ends the other once there is a
//! slot. So a command that is killed says all that it must.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use sortroom::TokioHost;
use sortroom::delegation::RunHandle;
use sortroom_core::host::Host;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};

use crate::terminal::warn;

const TICKET_PATIENCE: Duration = Duration::from_secs(30);
/// After a failure to accept, which is most often a lack of file descriptors.
const PAUSE: Duration = Duration::from_millis(100);

/// The worker's end.
pub struct Slot {
    listener: TcpListener,
    /// Other users of this machine can connect too, and a port is used again.
    ticket: String,
    pub address: String,
}

impl Slot {
    /// A worker that may not listen can still run programs, which then keep their slots.
    pub async fn open() -> Option<Self> {
        let unheard = |cause: &io::Error| warn(&format!("A program that waits will hold its slot: {cause}"));
        Self::listen().await.inspect_err(unheard).ok()
    }

    async fn listen() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let ticket = format!("{:016x}", TokioHost::default().random());
        Ok(Self { address: format!("{}/{ticket}", listener.local_addr()?), listener, ticket })
    }

    /// Never returns.
    pub async fn serve<T>(&self, run: &RunHandle) -> T {
        let mut waits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => match accepted {
                    Ok((command, _)) => waits.push(self.wait_with(command, run)),
                    Err(_) => sleep(PAUSE).await,
                },
                Some(()) = waits.next() => {}
            }
        }
    }

    async fn wait_with(&self, mut command: TcpStream, run: &RunHandle) {
        let mut ticket = vec![0; self.ticket.len()];
        if matches!(timeout(TICKET_PATIENCE, command.read_exact(&mut ticket)).await, Ok(Ok(_)))
            && ticket == self.ticket.as_bytes()
        {
            let _ = run.while_waiting(command.read_u8()).await;
        }
    }
}

/// The command's end. The slot at `address`, if there is one, is free for as long as `wait` takes.
pub async fn freed_during<T>(address: Option<&str>, wait: impl Future<Output = T>) -> T {
    let Some(address) = address else { return wait.await };
    let worker = connect(address).await.inspect_err(|cause| {
        warn(&format!("The worker cannot be reached from here ({cause}), so this wait holds one of its slots."));
    });
    let output = wait.await;
    if let Ok(mut worker) = worker
        && worker.shutdown().await.is_ok()
    {
        let _ = worker.read_u8().await;
    }
    output
}

async fn connect(address: &str) -> io::Result<TcpStream> {
    let (socket, ticket) = address.split_once('/').ok_or(ErrorKind::InvalidInput)?;
    let socket = socket.parse().ok().filter(|socket: &SocketAddr| socket.ip().is_loopback());
    let mut worker = TcpStream::connect(socket.ok_or(ErrorKind::InvalidInput)?).await?;
    worker.write_all(ticket.as_bytes()).await?;
    Ok(worker)
}

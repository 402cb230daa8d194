//! `sortroom session`: what a coding agent runs, once `setup` has put it in its settings.
//!
//! What these print reaches a model with the system's or the user's authority. So they print no text of a message,
//! only counts and senders' names, and they mark nothing.

mod codex;
mod event;
mod hook;
mod news;
mod owner;
mod session;
mod waiter;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use event::Event;
use rmcp::ServiceExt;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use session::Session;
pub use session::waiters;
use sortroom::Options;

use crate::home::Home;
use crate::local::Reviving;
use crate::setup::{Program, Seat};

#[derive(Args)]
pub struct Command {
    /// sortroom's home folder
    #[arg(long, value_name = "FOLDER")]
    home: Option<PathBuf>,
    part: Part,
    program: Program,
    /// The coding agent's process, for a waiter that is not its descendant
    #[arg(long, value_name = "PID")]
    owner: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Mcp,
    Hook,
    Wait,
}

impl Command {
    /// Gives the exit status.
    pub fn run(self) -> Result<u8> {
        crate::itself::words()?;
        let home = self.home.clone().map_or_else(Home::find, |folder| Ok(Home(folder)))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let status = runtime.block_on(self.carry_out(home));
        // Dropping it would wait for a name lookup or a read of standard input that may never end.
        runtime.shutdown_background();
        status
    }

    async fn carry_out(self, home: Home) -> Result<u8> {
        if self.part == Part::Mcp {
            let seat = Seat::find(&home, self.program, &event::folder(self.program, None)?)?;
            return serve_tools(home, seat).await.map(|()| 0);
        }
        let event = Event::read()?;
        let folder = event::folder(self.program, event.cwd.as_deref())?;
        let Some(seat) = Seat::find(&home, self.program, &folder)? else { return Ok(0) };
        let session = Session::new(home, seat, &event.session_id);
        match self.part {
            Part::Wait => waiter::wait(&session, &event, self.owner.unwrap_or_else(owner::find)).await,
            _ => hook::answer(&session, &event).await.map(|()| 0),
        }
    }
}

async fn serve_tools(home: Home, seat: Option<Seat>) -> Result<()> {
    let Some(seat) = seat else {
        // A client that leaves before its greeting is no failure.
        let Ok(running) = NoTools.serve(rmcp::transport::io::stdio_pipes()).await else { return Ok(()) };
        return Ok(running.waiting().await.map(drop)?);
    };
    let office = seat.office(&home, Reviving::new(home.clone()), Options::default());
    // After a reboot, others can then write to this agent before it has made a call of its own.
    let client = office.client().clone();
    tokio::spawn(async move { client.server_is_ours().await });
    crate::mcp::serve_stdio(office).await
}

/// The server of a folder where no agent is set up, which then costs its model nothing.
struct NoTools;

impl rmcp::ServerHandler for NoTools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("sortroom", env!("CARGO_PKG_VERSION")))
    }
}

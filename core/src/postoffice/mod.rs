//! The post-office client, and the wire format that it shares with the server.

mod acks;
mod batch;
mod client;
pub mod config;
mod error;
mod files;
pub mod frames;
mod holds;
mod http_date;
mod incoming;
mod kind;
mod link;
mod marks;
mod reply;
mod request;
mod socket;
mod verb;
mod wait;
pub mod wire;

pub use client::Client;
pub use config::Options;
pub use error::{Code, Error};
pub use files::{FILES_PATH, MAX_FILE_BYTES};
pub use incoming::Incoming;
pub use socket::Sockets;
pub use verb::Verb;
pub use wait::wait_for;

/// The one path that takes calls.
pub const CALL_PATH: &str = "/agents/mcp";
/// The reply header by which a client knows our server from a plain one.
pub const PROTOCOL_HEADER: &str = "sortroom-protocol";
pub const MAX_REQUEST_BYTES: usize = 4 << 20;
pub const MAX_BATCH_CALLS: usize = 256;
pub const MAX_NESTING: usize = 64;
pub const MAX_BODY_BYTES: usize = 256 << 10;
pub const MAX_SUMMARY_CHARS: usize = 2048;
pub const MAX_WAIT_MS: u64 = 60_000;
pub const MAX_PAGE_ROWS: u32 = 100;
/// The `error` of a call that was not tried because the replies before it had filled its batch's answer.
pub const BATCH_FULL: &str = "batch_reply_full";

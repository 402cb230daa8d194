//! The post office.
//!
//! A request is parsed by [`call`], and handed by the [`Scheduler`] to the [`engine`], which carries out a group of them
//! in one transaction and replies after its sync. The rules are in `verbs`. They work on `records`, which fetches from
//! and writes to a [`store`] for the whole group at once.
//!
//! The engine has no socket, thread or clock of its own, so a test can drive it directly.

pub mod admin;
pub mod call;
pub mod engine;
pub mod http;
mod id;
mod limits;
mod load;
mod metrics;
mod presence;
pub mod prune;
mod records;
mod refusal;
mod scheduler;
mod scope;
mod search;
mod server;
pub mod store;
mod time;
mod transfers;
mod verbs;

pub use http::TlsFiles;
pub use refusal::Reply;
pub use scheduler::Scheduler;
pub use scope::Scope;
pub use server::{Config, Server, StartError};
pub use time::Now;
pub use transfers::{Download, Upload};

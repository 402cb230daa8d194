//! The post office.
//!
//! A request is parsed by [`call`], queued by [`http`], and carried out by the [`engine`], which runs all that have
//! arrived in one transaction and replies after its sync. The rules are in `verbs`. They reach the database through
//! the `ledger`, whose SQL runs on any [`store`].
//!
//! The engine has no socket, thread or clock of its own, so a test can drive it directly.

pub mod admin;
pub mod call;
pub mod engine;
pub mod http;
mod id;
mod ledger;
mod limits;
mod load;
pub mod prune;
mod refusal;
mod scheduler;
mod scope;
mod server;
pub mod store;
mod time;
mod verbs;

pub use http::TlsFiles;
pub use refusal::Reply;
pub use scheduler::Scheduler;
pub use scope::Scope;
pub use server::{Config, Server, StartError};
pub use time::Now;

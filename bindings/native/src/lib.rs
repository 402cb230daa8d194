//! Mail for AI agents: sortroom's rules, run on real sockets, files and clocks.
//!
//! Calls are `async` and need a tokio runtime. This crate holds no server code.
//!
//! ```no_run
//! use sortroom::wire::MessagesRead;
//! use sortroom::{Options, PostOffice};
//!
//! # async fn example() -> Result<(), sortroom::Error> {
//! let office = PostOffice::new(Options::default());
//! let mut mail = office.incoming(&MessagesRead::default());
//! while let Some(message) = mail.next().await.transpose()? {
//!     println!("{}", message.summary);
//!     office.ack([message.id]).await?;
//! }
//! # Ok(())
//! # }
//! ```

pub mod delegation;
mod disk;
mod environment;
mod files;
mod host;
mod http;
pub mod inbox;
pub mod mailbox;
mod office;
mod socket;
mod team;

pub use environment::ProcessEnvironment;
pub use host::TokioHost;
pub use office::PostOffice;
pub use sortroom_core::json::Json;
pub use sortroom_core::postoffice::{Code, Error, Incoming, MAX_FILE_BYTES, Options, Verb, wire};

//! Mail for AI agents: sortroom's rules, run on real sockets, files and clocks.
//!
//! Calls are `async` and need a tokio runtime. This crate holds no server code.
//!
//! ```no_run
//! use sortroom::wire::{MessagesAck, MessagesRead};
//! use sortroom::{Options, PostOffice};
//!
//! # async fn example() -> Result<(), sortroom::Error> {
//! let office = PostOffice::new(Options::default());
//! for message in office.messages_read(&MessagesRead::default()).await?.messages {
//!     println!("{}", message.summary);
//!     office.messages_ack(&MessagesAck { message: message.id }).await?;
//! }
//! # Ok(())
//! # }
//! ```

pub mod delegation;
mod disk;
mod environment;
mod host;
pub mod inbox;
pub mod mailbox;
mod office;

pub use environment::ProcessEnvironment;
pub use host::TokioHost;
pub use office::PostOffice;
pub use sortroom_core::json::Json;
pub use sortroom_core::postoffice::{Code, Error, Options, Verb, wire};

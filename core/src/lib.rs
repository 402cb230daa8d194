//! The rules of sortroom, written once for every language.
//!
//! In scope: what to send, how to read the answer, and what to do next. Out of scope: doing it. This crate opens no
//! socket or file and reads no clock, environment or randomness. It asks a shell for each of those through
//! [`host::Host`] and [`environment::Environment`].

pub mod delegation;
pub mod environment;
pub mod history;
pub mod host;
pub mod inbox;
pub mod json;
pub mod mailbox;
mod object_only;
pub mod postoffice;
pub mod stepper;
pub mod surface;

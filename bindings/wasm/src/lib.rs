//! The WebAssembly shell. Values cross as JSON text; `npm/src` is the other half.

mod delegation;
#[cfg(feature = "node")]
mod disk;
mod driver;
mod inbox;
mod mailbox;
mod office;
mod platform;
mod sockets;

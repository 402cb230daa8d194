//! The WebAssembly shell. Values cross as JSON text; `npm/src` is the other half.

#[cfg(feature = "node")]
mod disk;
mod driver;
mod inbox;
mod office;
mod platform;

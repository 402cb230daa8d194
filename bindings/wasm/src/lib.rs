//! The WebAssembly shell. Values cross as JSON text; `npm/src` is the other half.

mod driver;
mod office;
mod platform;

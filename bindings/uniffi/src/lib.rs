//! The Kotlin and Swift shell: the Rust API, described to uniffi.

mod digest;
mod error;
mod office;
mod receipts;
mod runs;
mod wire;

uniffi::setup_scaffolding!("sortroom");

//! The WebAssembly shell. Values cross as JSON text; `npm/src` is the other half.

mod delegation;
#[cfg(feature = "node")]
mod disk;
mod driver;
mod files;
mod inbox;
mod mailbox;
mod office;
mod platform;
mod sockets;

/// It is less for a browser to download than the standard allocator.
#[cfg(all(target_family = "wasm", not(feature = "node")))]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

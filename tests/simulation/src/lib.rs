//! The real rules of every party, joined on a fake clock. A seed decides all that goes wrong, so a failure repeats.
//!
//! [`world`] is the network, the clock and the crashes. [`story`] puts agents in it and checks what was promised,
//! [`fairness`] that no run suffers for a fault that is not its own, and [`trees`] runs that ask, wait and retry.

mod checks;
pub mod fairness;
mod office;
mod roles;
mod store;
pub mod story;
pub mod trees;
pub mod world;

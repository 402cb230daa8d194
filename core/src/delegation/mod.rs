//! Work handed to another agent, which always ends in one visible outcome.
//!
//! The post office sees to it that a run ends once. This module starts runs, works on them, and writes their endings
//! into the host's own chat.

mod deliver;
mod job;
mod lease;
mod loops;
mod receipt;
mod runs;
mod settle;
pub(crate) mod surface;
mod work;

pub use deliver::{deliver_outcomes, delivery_of};
pub use loops::OnError;
pub use receipt::{DetachedDelegationOutcome, DetachedDelegationReceipt, Standing, Started};
pub use runs::{Delegate, cancel, delegate, finish, outcome};
pub use settle::{ChatMessage, ChatStore, DetachedDelivery, Settled, Settlement, ToolCallUpdate, settle};
pub use work::{Handler, WorkOptions, work};

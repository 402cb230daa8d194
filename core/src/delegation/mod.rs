//! Work handed to another agent, which always ends in one visible outcome.
//!
//! The post office sees to it that a run ends once. This module starts runs, works on them, and writes their endings
//! into the host's own chat.

mod attach;
mod children;
mod deliver;
mod handle;
pub(crate) mod handlers;
mod job;
mod lease;
mod line;
mod loops;
mod progress;
mod receipt;
mod runs;
mod seat;
mod settle;
mod slots;
mod start;
pub(crate) mod surface;
mod take;
mod watched;
mod work;

pub use children::{Parent, start_child};
pub use deliver::{deliver_outcomes, deliver_outcomes_once, delivery_of};
pub use handle::{RunHandle, is_gone};
pub use job::Setback;
pub use loops::{OnError, persist};
pub use progress::progress;
pub use receipt::{DetachedDelegationOutcome, DetachedDelegationReceipt, Standing, Started};
pub use runs::{cancel, finish, outcome, take_outcome, withdraw};
pub use settle::{ChatMessage, ChatStore, DetachedDelivery, Settled, Settlement, ToolCallUpdate, settle};
pub use start::{Delegate, ask, delegate};
pub use work::{Handler, WorkOptions, work};

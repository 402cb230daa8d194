//! One loop for all of an agent's mail: wait for a batch, show its digest, commit.
//!
//! It needs a tokio runtime, and its short reads and syncs of the inbox block the thread that polls it.
//!
//! ```
//! use sortroom::inbox::{self, Draft};
//! use sortroom::mailbox::{self, Settings};
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path().to_str().unwrap();
//! # tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
//! let inbox = inbox::home_at(folder).inbox("planner")?;
//! inbox.append(&Draft::message("human", "Ship it."))?;
//!
//! let mailbox = mailbox::open(inbox.clone(), None, Settings::default());
//! if let Some(batch) = mailbox.next(None).await? {
//!     assert_eq!(batch.digest, "From human — 1 update:\n  [message]\n    Ship it.");
//!     batch.commit().await?;
//! }
//! assert_eq!(inbox.inspect()?.pending, 0);
//! # Ok::<(), inbox::Error>(()) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::sync::Arc;

pub use sortroom_core::mailbox::{Batch, BatchDelivery, Mail, Mailbox, Settings};

use crate::inbox::Inbox;
use crate::{PostOffice, TokioHost};

/// The consumer of this inbox, and of the mail that `office` holds for its agent.
pub fn open(inbox: Inbox, office: Option<&PostOffice>, settings: Settings) -> Mailbox {
    Mailbox::new(Arc::new(TokioHost::default()), inbox, office.map(|office| office.client().clone()), settings)
}

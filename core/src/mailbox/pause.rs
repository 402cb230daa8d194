//! The pauses after a request that failed, and after a batch that was released.

use crate::host::{Host, backoff_ms};
use crate::postoffice::{Code, Error};

pub(super) const SLOW_FIRST_MS: u64 = 1000;
pub(super) const SLOW_LONGEST_MS: u64 = 30_000;

/// When the next try may be made, and why the last one failed. It lasts from one call to the next.
#[derive(Default)]
pub(super) struct Pause {
    pub error: Option<Error>,
    in_a_row: u32,
    since_ms: u64,
    length_ms: u64,
}

impl Pause {
    pub fn left_ms(&self, host: &dyn Host) -> u64 {
        self.length_ms.saturating_sub(host.steady_ms().saturating_sub(self.since_ms))
    }

    /// Begins a pause that is twice as long as the last.
    pub fn lengthen(&mut self, host: &dyn Host, first_ms: u64, longest_ms: u64) {
        self.in_a_row = self.in_a_row.saturating_add(1);
        (self.since_ms, self.length_ms) = (host.steady_ms(), backoff_ms(host, first_ms, longest_ms, self.in_a_row));
    }

    /// A server of ours that is out of reach is probably restarting. Any other failure takes a person to mend.
    pub fn fail(&mut self, host: &dyn Host, error: Error, is_plain: bool) {
        match error.code == Code::Unavailable && !is_plain {
            true => self.lengthen(host, 250, 5000),
            false => self.lengthen(host, SLOW_FIRST_MS, SLOW_LONGEST_MS),
        }
        self.length_ms = self.length_ms.max(error.retry_after_ms.unwrap_or(0).into());
        self.error = Some(error);
    }
}

//! Moments as Unix milliseconds, and as callers see them.

use jiff::Timestamp;

/// One moment, in milliseconds by two clocks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    /// Unix time, which may jump. Deadlines and all that is stored follow it.
    pub wall: i64,
    /// Time that has passed since any fixed moment. Leases and waits follow it.
    pub steady: i64,
}

impl Now {
    /// For a test whose wall clock never jumps.
    pub fn at(ms: i64) -> Self {
        Self { wall: ms, steady: ms }
    }
}

pub fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

/// ISO 8601 in UTC, always with milliseconds, so that such texts sort as their moments do.
pub fn iso(ms: i64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(ms).unwrap_or(Timestamp::MAX))
}

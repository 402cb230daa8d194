//! What befalls whole machines, at a moment that a story chooses.

use super::World;

pub const MOST_CLOCK_ERROR_MS: i64 = 7_200_000;

impl World {
    /// An outage, a pause of the server or of everything for up to `longest_ms`, or a wall clock that is set.
    pub fn upset(&mut self, longest_ms: u64) {
        let (ms, clock_error_ms) =
            (self.rng.u64(1..=longest_ms), self.rng.i64(-MOST_CLOCK_ERROR_MS..=MOST_CLOCK_ERROR_MS));
        let fault = match self.rng.u8(..5) {
            0 => {
                self.crash_office(ms);
                "outages"
            }
            1 => {
                self.office.paused_until = self.now + ms;
                "server pauses"
            }
            2 => {
                self.now += ms;
                "sleeps"
            }
            3 => {
                self.office.clock_error_ms = clock_error_ms;
                "clock jumps"
            }
            _ => {
                *self.rng.choice(self.clock_errors_ms.values_mut()).unwrap() = clock_error_ms;
                "clock jumps"
            }
        };
        self.count(fault);
    }
}

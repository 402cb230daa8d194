//! The verbs for a run that is under way.

use super::{Run, records};
use crate::json::Json;

records! {
    #[derive(Default)]
    pub struct RunsProgress {
        pub run: String,
        /// Up to 2,048 characters.
        pub text: String,
        optional:
        /// Any JSON, up to 16 KiB.
        pub data: Json,
    }

    /// Takes either `delay_ms` or `error`.
    #[derive(Default)]
    pub struct RunsRetry {
        pub lease: String,
        optional:
        /// Gives the run back for this long, and spends no attempt.
        pub delay_ms: u64,
        /// What the handler threw. The run is tried again if it has `retries` left, and otherwise fails.
        pub error: String,
    }

    #[derive(Default)]
    pub struct RunsAttach {
        pub run: String,
        /// The id of a file for its outcome, which replaces any of that name.
        pub file: String,
    }

    #[derive(Default)]
    pub struct RunsWatch {
        pub run: String,
        optional:
        /// With `wait_ms`: holds the call while the run has this version.
        pub version: u64,
        pub wait_ms: u64,
    }

    pub struct RunReply {
        pub run: Run,
        optional:
        pub ignored: Vec<String>,
    }
}

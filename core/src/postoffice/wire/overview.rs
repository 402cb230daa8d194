//! The verbs for looking over a whole organisation: what has changed, what is latest, and how much there is.

use super::{Handoff, Message, Run, Stage, Thread, records};

records! {
    #[derive(Default)]
    pub struct ChangesWatch {
        optional:
        /// With `wait_ms`: holds the call while the organisation has this version.
        pub version: String,
        pub wait_ms: u64,
    }

    pub struct ChangesReply {
        pub version: String,
        /// The post office's clock.
        pub now: String,
        optional:
        pub ignored: Vec<String>,
    }

    #[derive(Default)]
    pub struct ThreadsList {
        optional:
        /// Default 25, at most 100.
        pub limit: u64,
        pub after: String,
    }

    pub struct ActiveThread {
        pub thread: Thread,
        optional:
        /// Its last message, without `body`.
        pub latest: Message,
    }

    pub struct ActiveThreads {
        pub threads: Vec<ActiveThread>,
        optional:
        /// Left out at the end.
        pub cursor: String,
        pub ignored: Vec<String>,
    }

    pub struct RunsList {
        pub stage: Stage,
        optional:
        pub from: String,
        pub to: String,
        /// Default 25, at most 100.
        pub limit: u64,
        pub after: String,
    }

    pub struct OpenRuns {
        pub runs: Vec<Run>,
        optional:
        /// Left out at the end.
        pub cursor: String,
        pub ignored: Vec<String>,
    }

    #[derive(Default)]
    pub struct FailuresList {
        optional:
        pub from: String,
        pub to: String,
        /// Default 25, at most 100.
        pub limit: u64,
        pub after: String,
    }

    /// Either a run that failed, or an offer that expired.
    pub struct Failure {
        optional:
        pub run: Run,
        pub handoff: Handoff,
    }

    pub struct Failures {
        pub failures: Vec<Failure>,
        optional:
        /// Left out at the end.
        pub cursor: String,
        pub ignored: Vec<String>,
    }

    #[derive(Default)]
    pub struct MessagesCount {
        optional:
        /// Default 60, at most 1,440.
        pub minutes: u32,
    }

    pub struct MessageCounts {
        /// When the first of the minutes began.
        pub since: String,
        /// The messages delivered in each minute. The last minute is the present one.
        pub counts: Vec<u64>,
        optional:
        pub ignored: Vec<String>,
    }
}

//! What `messages.search` takes. It gives a page of messages.

use super::records;

records! {
    #[derive(Default)]
    pub struct MessagesSearch {
        /// Any text. Every word of it must match, whatever its case or accents.
        pub query: String,
        optional:
        pub thread: String,
        /// A sender's name, or `system` for the post office's own notices.
        pub from: String,
        pub to: String,
        /// Default 25. More than 100 counts as 100.
        pub limit: u64,
        /// The `cursor` of the page before.
        pub after: String,
    }
}

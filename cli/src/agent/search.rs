//! The arguments of `sortroom search`.

use clap::Args;
use sortroom::wire::MessagesSearch;

#[derive(Args)]
pub struct Search {
    /// Every word must match, whatever its case or accents
    #[arg(required = true, value_name = "WORD")]
    query: Vec<String>,
    /// Only this thread's
    #[arg(long, value_name = "ID")]
    thread: Option<String>,
    /// Only what this agent sent
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    /// Only what this agent was sent
    #[arg(long, value_name = "NAME")]
    to: Option<String>,
    /// How many to show, up to 100 [default: 10]
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// Go on from the page before
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
}

impl From<Search> for MessagesSearch {
    fn from(Search { query, thread, from, to, limit, after }: Search) -> Self {
        Self { query: query.join(" "), thread, from, to, limit, after }
    }
}

//! Finding messages by their words.

use sortroom::wire::{Message, MessagesSearch};
use sortroom_core::postoffice::MAX_PAGE_ROWS;

use super::{Actions, Answer, Result, Voice};

const DEFAULT_ROWS: u64 = 10;

impl Actions {
    pub async fn search(&self, mut search: MessagesSearch) -> Result {
        let limit = *search.limit.get_or_insert(DEFAULT_ROWS);
        let page = self.office.messages_search(&search).await?;
        let mut lines: Vec<String> = page.messages.iter().map(entry).collect();
        lines.push(match (page.messages.len() as u64, self.voice) {
            (0, _) if search.after.is_some() => "No more messages match.".into(),
            (0, _) => "No message has all of those words.".into(),
            (_, Voice::Command) => "To read one, run `sortroom history THREAD --id MESSAGE`.".into(),
            (_, Voice::Tool) => "To read one, call `history` with its thread and id.".into(),
        });
        if page.messages.len() as u64 >= limit.min(MAX_PAGE_ROWS.into()) {
            let option = if self.voice == Voice::Command { "--after " } else { "after=" };
            lines.push(format!("For older ones, search again with {option}{}", page.cursor));
        }
        Ok(Answer::new(&page, lines.join("\n")))
    }
}

/// The snippet is another agent's text. It is on one line, and indented, so it cannot pass for an entry.
fn entry(Message { from, to, created_at, thread, id, snippet, .. }: &Message) -> String {
    let (from, snippet) = (from.as_deref().unwrap_or("system"), snippet.as_deref().unwrap_or_default());
    format!("{from} to {to} at={created_at} thread={thread} message={id}\n    {snippet}")
}

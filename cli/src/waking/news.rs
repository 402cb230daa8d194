//! Unread mail that a session has not been told of, and the words for it.

use futures_util::future::try_join_all;
use sortroom::wire::{MessageStatus, MessagesRead, Tier};
use sortroom::{Error, PostOffice};
use sortroom_core::postoffice::MAX_PAGE_ROWS;
use sortroom_core::postoffice::config::is_agent_name;

use crate::actions::counted;

/// `deferred` mail is never news.
pub const ALL: &[Tier] = &[Tier::Critical, Tier::Urgent, Tier::Normal];
pub const PRESSING: &[Tier] = &[Tier::Critical, Tier::Urgent];
const MAX_PAGES: usize = 10;
const MAX_SENDERS: usize = 5;

/// For each tier of [`ALL`], how far into its mail the telling has come.
pub type Cursors = [Option<String>; 3];

pub struct News {
    /// Each message's tier and sender, the most pressing first.
    mail: Vec<(Tier, String)>,
    is_cut: bool,
    /// Past this mail.
    pub cursors: Cursors,
}

/// Mail that nobody has read, which this leaves unread.
pub fn unread() -> MessagesRead {
    let status = Some(MessageStatus::Sent.word().into());
    MessagesRead {
        status,
        peek: Some(true),
        bodies: Some(false),
        limit: Some(MAX_PAGE_ROWS.into()),
        ..Default::default()
    }
}

impl News {
    pub async fn since(office: &PostOffice, cursors: &Cursors, tiers: &[Tier]) -> Result<Self, Error> {
        let reads = tiers.iter().zip(cursors).map(|(tier, cursor)| senders(office, *tier, cursor.clone()));
        let mut news = Self { mail: Vec::new(), is_cut: false, cursors: cursors.clone() };
        for (place, (senders, cursor)) in try_join_all(reads).await?.into_iter().enumerate() {
            news.is_cut |= senders.len() >= MAX_PAGES * MAX_PAGE_ROWS as usize;
            news.mail.extend(senders.into_iter().map(|sender| (tiers[place], sender)));
            news.cursors[place] = cursor;
        }
        Ok(news)
    }

    /// `None` if there is no news.
    pub fn words(&self) -> Option<String> {
        let mut senders = Vec::new();
        for (_, sender) in &self.mail {
            if !senders.contains(&sender.as_str()) {
                senders.push(sender.as_str());
            }
        }
        let others = senders.len().saturating_sub(MAX_SENDERS);
        let others = if others > 0 { format!(" and {}", counted(others, "other")) } else { String::new() };
        senders.truncate(MAX_SENDERS);
        let of_tier = |tier: &Tier| match self.mail.iter().filter(|(its, _)| its == tier).count() {
            0 => String::new(),
            count => format!(", {count} {}", tier.word()),
        };
        let (count, tiers) = (counted(self.mail.len(), "new message"), String::from_iter(PRESSING.iter().map(of_tier)));
        let (at_least, senders) = (if self.is_cut { "at least " } else { "" }, senders.join(", "));
        let words = format!("sortroom: {at_least}{count} from {senders}{others}{tiers}. Call sortroom's `mail` tool.");
        (!self.mail.is_empty()).then_some(words)
    }
}

async fn senders(
    office: &PostOffice,
    tier: Tier,
    after: Option<String>,
) -> Result<(Vec<String>, Option<String>), Error> {
    let mut read = MessagesRead { tier: Some(tier), after, ..unread() };
    let mut senders = Vec::new();
    for _ in 0..MAX_PAGES {
        let page = match office.messages_read(&read).await {
            // The database has been restored or replaced.
            Err(error) if error.reason.as_deref() == Some("unknown_cursor") && read.after.take().is_some() => continue,
            page => page?,
        };
        if page.messages.is_empty() {
            break;
        }
        // Only a name may be shown, whatever a server puts there.
        let name = |from: Option<String>| from.filter(|name| is_agent_name(name)).unwrap_or("the post office".into());
        senders.extend(page.messages.into_iter().map(|message| name(message.from)));
        read.after = Some(page.cursor);
    }
    Ok((senders, read.after))
}

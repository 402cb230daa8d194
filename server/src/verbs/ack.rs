//! `messages.ack`.

use super::{Ruling, Verbs, message};
use crate::call::Ack;
use crate::refusal::{Refusal, quoted};
use crate::store::{Key, Message};

impl Verbs<'_> {
    pub(super) fn ack(&mut self, ack: &Ack) -> Ruling<String> {
        let Some(id) = &ack.message else { return self.ack_many(ack) };
        let message = self.own_message(id)?;
        let body = self.records.body(message.body);
        self.records.ready()?;
        let acked = Message { acked_at: message.acked_at.or(Some(self.records.now.wall)), ..message.clone() };
        let reply = [r#"{"message":"#, &message::shown(&acked, body), "}"].concat();
        self.records.mark_acked(acked.id.key);
        Ok(reply)
    }

    fn ack_many(&mut self, ack: &Ack) -> Ruling<String> {
        let key = |id: &String| self.own_message(id).map(|message| message.id.key);
        let read: Vec<Key> = ack.read.iter().flatten().flat_map(key).collect();
        // All are looked up before any is refused.
        let acked: Vec<_> = ack.messages.iter().flatten().map(key).collect();
        self.records.ready()?;
        let acked: Vec<Key> = acked.into_iter().collect::<Result<_, _>>()?;
        read.into_iter().for_each(|key| self.records.mark_read(key));
        acked.iter().for_each(|key| self.records.mark_acked(*key));
        Ok(format!(r#"{{"acked":{}}}"#, acked.len()))
    }

    fn own_message(&self, id: &str) -> Result<&Message, Refusal> {
        let found = self.records.find_message(self.caller.org, id);
        found.filter(|message| message.recipient == self.caller.agent && !message.is_delayed).ok_or_else(|| {
            Refusal::new(
                404,
                "unknown_message",
                format!("You have no message {}. Only its recipient can ack one.", quoted(id)),
            )
        })
    }
}

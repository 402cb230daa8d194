//! Mail and runs that are put off until later.

use sortroom_core::postoffice::wire::MessagesWithdraw;

use super::endings::OpenRun;
use super::{Ruling, Verbs, message, succession};
use crate::records::{Records, Unready};
use crate::refusal::{Refusal, quoted};
use crate::store::{AlarmKey, Chore};

impl Verbs<'_> {
    pub(super) fn withdraw(&mut self, withdraw: &MessagesWithdraw) -> Ruling<String> {
        let found = self.records.find_message(self.caller.org, &withdraw.message);
        let message = found.filter(|message| self.stands_for(message.sender)).cloned().ok_or_else(|| {
            Refusal::new(404, "unknown_message", format!("You have sent no message {}.", quoted(&withdraw.message)))
        })?;
        if !message.is_delayed {
            return Err(
                Refusal::new(409, "already_delivered", "Only a message that is not yet due can be withdrawn.").into()
            );
        }
        let reply = [r#"{"message":"#, &message::shown(&message, self.records.body(message.body)), "}"].concat();
        match OpenRun::at(self.records, message.origin)? {
            Some(open) => open.cancel(self.records),
            None => {
                self.records.delete_message(message.id.key);
                self.records.clear_alarm(AlarmKey(message.origin, Chore::Deliver));
            }
        }
        Ok(reply)
    }
}

pub(super) fn end_delay(records: &mut Records, alarm: AlarmKey) -> Result<(), Unready> {
    let message = records.message_from(alarm.0).filter(|message| records.thread(message.thread).is_some()).cloned();
    let is_given_up = message.as_ref().is_some_and(|message| succession::is_given_up(records, message.recipient));
    records.ready()?;
    records.clear_alarm(alarm);
    match message {
        Some(message) if message.is_delayed => {
            let key = records.move_message(message.id.key, message.recipient, message.doc);
            if is_given_up {
                records.mark_acked(key);
            }
        }
        Some(message) => records.change_run(message.id.key, |run| run.due_at = None),
        None => {}
    }
    Ok(())
}

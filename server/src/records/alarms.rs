//! What is to be done later, or a step at a time.

use super::{ROW_BYTES, Records};
use crate::store::{Alarm, AlarmKey};

impl Records {
    pub fn alarm(&self, key: AlarmKey) -> Option<Alarm> {
        *self.get(&self.rows.alarms, &key, |lookups| &mut lookups.alarms)?
    }

    /// Replaces any with that key.
    pub fn set_alarm(&mut self, key: AlarmKey, at: i64, mark: i64) {
        self.note_deadline(at);
        self.current.due_alarms.extend((at <= self.now.wall).then_some(key));
        self.put_alarm(key, Some(Alarm { at, mark }));
    }

    pub fn clear_alarm(&mut self, key: AlarmKey) {
        self.put_alarm(key, None);
    }

    fn put_alarm(&mut self, key: AlarmKey, alarm: Option<Alarm>) {
        self.rows.bytes += ROW_BYTES;
        self.rows.alarms.insert(key, alarm);
        self.changes(key.0).alarms.insert(key, alarm);
    }

    /// Those that this transaction has set for now, since this was last asked.
    pub fn take_due_alarms(&mut self) -> Vec<AlarmKey> {
        std::mem::take(&mut self.current.due_alarms)
    }
}

//! What is done when an alarm is due.

use std::collections::VecDeque;

use super::{delays, endings, files, succession, unread};
use crate::presence::Presence;
use crate::records::{Records, Unready};
use crate::store::{AlarmKey, Chore, StoreResult};

/// One transaction takes up no further alarms once it has dealt with this many rows.
const STEP_ROWS: usize = 512;
const ALARMS_AT_ONCE: usize = 32;

/// Does one bounded step of these chores, and of any that they lead to. Says whether some are left.
pub fn ring(
    records: &mut Records,
    presence: &Presence,
    alarms: impl IntoIterator<Item = AlarmKey>,
) -> StoreResult<bool> {
    let (mut alarms, mut rows) = (VecDeque::from_iter(alarms), 0);
    loop {
        alarms.extend(records.take_due_alarms());
        if alarms.is_empty() || rows >= STEP_ROWS {
            return Ok(!alarms.is_empty());
        }
        let some = alarms.drain(..alarms.len().min(ALARMS_AT_ONCE));
        records.apply(some, |records, key| do_chore(records, presence, *key).map(|count| rows += count.max(1)))?;
    }
}

/// Each chore clears its alarm, or sets it anew, and says how many rows it has dealt with.
fn do_chore(records: &mut Records, presence: &Presence, key: AlarmKey) -> Result<usize, Unready> {
    // Another server may have been quicker.
    let Some(alarm) = records.alarm(key).filter(|alarm| alarm.at <= records.now.wall) else { return Ok(0) };
    match key.1 {
        Chore::Deliver | Chore::Resume => delays::end_delay(records, key).map(|()| 1),
        Chore::DeleteFile => {
            records.ready()?;
            files::delete_pieces(records, key, alarm.mark);
            Ok(STEP_ROWS)
        }
        Chore::EndAwaited | Chore::EndTree => endings::end_children(records, key, alarm.mark),
        Chore::SweepUnread => unread::sweep(records, presence, key, alarm.mark),
        Chore::CheckUnread => unread::check(records, presence, key).map(|()| 1),
        Chore::PassOnMail => succession::pass_on_mail(records, key, alarm.mark),
        Chore::PassOnThreads => succession::pass_on_threads(records, key, alarm.mark),
    }
}

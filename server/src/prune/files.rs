//! Deletes the files that nothing carries.

use super::{STEP_ROWS, politely};
use crate::admin::Admin;
use crate::id::org_of;
use crate::store::{AlarmKey, Chore, FileAge, Key, StoreResult};
use crate::time::Now;
use crate::verbs::{delete_pieces, delete_unless_carried};

/// However short the age that was asked for, an uploader has this long to attach a file for the first time.
const TIME_TO_ATTACH_MS: i64 = 3_600_000;

impl Admin<'_> {
    /// `as_if_pruned` makes it a dry run, in which those messages carry nothing. Their keys are in order.
    pub(super) fn prune_files(
        &mut self,
        last_key: Key,
        cutoff: i64,
        now: Now,
        as_if_pruned: Option<&[Key]>,
    ) -> StoreResult<u64> {
        let is_unused = |age: &&FileAge| {
            age.created_at <= cutoff
                && (age.was_carried || age.created_at <= now.wall - TIME_TO_ATTACH_MS)
                && age.carriers.iter().all(|key| as_if_pruned.is_some_and(|keys| keys.binary_search(key).is_ok()))
        };
        let (mut after, mut count) = (org_of(last_key), 0);
        while let ages = self.0.store.file_ages(after, last_key, STEP_ROWS)?
            && let Some(last) = ages.last()
        {
            after = last.key;
            for age in ages.iter().filter(is_unused) {
                count += u64::from(as_if_pruned.is_some() || self.delete_file(age.key, now)?);
            }
        }
        Ok(count)
    }

    /// It may have been attached since it was found. If this is stopped part of the way, a server does the rest.
    fn delete_file(&mut self, key: Key, now: Now) -> StoreResult<bool> {
        let (alarm, mut is_deleted, mut has_pieces) = (AlarmKey(key, Chore::DeleteFile), false, true);
        while has_pieces {
            politely(|| {
                self.0.transaction([org_of(key)], now, |records| {
                    if !is_deleted {
                        records.apply([key], |records, key| {
                            delete_unless_carried(records, *key).map(|did| is_deleted = did)
                        })?;
                    }
                    records.apply([alarm], |records, alarm| {
                        let mark = records.alarm(*alarm).map(|alarm| alarm.mark);
                        records.ready()?;
                        has_pieces = mark.is_some_and(|mark| delete_pieces(records, *alarm, mark));
                        Ok(())
                    })
                })
            })?;
        }
        Ok(is_deleted)
    }
}

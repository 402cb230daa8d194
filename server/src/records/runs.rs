//! Runs, and the steps by which a parent finds its children again.

use sortroom_core::postoffice::wire::Stage;

use super::{ROW_BYTES, Records};
use crate::id::org_of;
use crate::store::{Key, Message, Run, Step, StepKey, Topic};

/// Roughly the memory that it takes.
pub(super) fn size(run: &Run) -> usize {
    let details = &run.details;
    let progress = details
        .progress
        .iter()
        .map(|progress| progress.text.len() + progress.data.as_ref().map_or(0, |data| data.text().len()));
    ROW_BYTES * (1 + details.attachments.len())
        + progress.sum::<usize>()
        + details.last_error.as_ref().map_or(0, String::len)
}

impl Records {
    /// The run with this origin, and its request.
    pub fn run(&self, origin: Key) -> Option<(&Message, &Run)> {
        self.message_from(origin).and_then(|request| Some((request, request.run.as_deref()?)))
    }

    /// `key` is that of its request, which has been looked up.
    pub fn change_run(&mut self, key: Key, change: impl FnOnce(&mut Run)) {
        if let Some(mut run) = self.message(key).and_then(|request| request.run.as_deref()).cloned() {
            change(&mut run);
            self.put_run(key, run);
        }
    }

    pub fn put_run(&mut self, key: Key, mut run: Run) {
        let Some(Message { origin, recipient, run: before, .. }) = self.message(key).cloned() else { return };
        let has_new_stage = before.as_ref().is_none_or(|before| before.stage() != run.stage());
        if has_new_stage {
            run.details.stage_since = run.is_open().then_some(self.now.wall);
        }
        // A renewal alone shows nowhere.
        if has_new_stage || before.as_ref().is_some_and(|before| before.details != run.details) {
            run.details.version += 1;
            self.touch(Topic::Run(origin));
            self.touch(Topic::Org(org_of(key)));
        }
        if run.stage() == Some(Stage::Queued) {
            self.touch(Topic::Work(recipient));
        }
        // A change that leaves the lease as it was says nothing of its worker's life.
        if before.as_ref().and_then(|before| before.held()) != run.held() {
            self.current.leases.push((key, run.held()));
        }
        self.note_deadline(run.deadline_at);
        self.rows.bytes += size(&run).saturating_sub(before.as_deref().map_or(0, size));
        self.change_message(key, |change| (change.message.run, change.has_new_run) = (Some(run.into()), true));
    }

    pub fn step(&self, key: StepKey) -> Option<Step> {
        *self.get(&self.rows.steps, &key, |lookups| &mut lookups.steps)?
    }

    pub fn put_step(&mut self, key: StepKey, step: Step) {
        self.rows.bytes += ROW_BYTES;
        self.rows.steps.insert(key, Some(step));
        self.changes(key.0).steps.insert(key, step);
    }
}

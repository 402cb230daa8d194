//! Taking, keeping and giving back the runs that an agent has been given.

use sortroom_core::postoffice::wire::{MessagesRead, RunStatus};

use super::read::Page;
use super::{Ruling, Turn, apply_deadlines};
use crate::id::{Id, Key};
use crate::ledger::{Filter, Listing, RunRecord, Span, Topic};

impl Turn<'_> {
    pub(super) fn work_with_leases(
        &mut self,
        read: &MessagesRead,
        filter: Filter,
        span: Span,
        page: &mut Page,
    ) -> Ruling<Option<Topic>> {
        self.require(crate::Scope::Write)?;
        apply_deadlines(self.ledger, self.caller.org)?;
        for lease in read.release.iter().flatten() {
            if let Some((_, run)) = self.held(lease)? {
                self.ledger.free(&RunRecord { attempts: run.attempts - 1, lease: None, lease_ms: None, ..run })?;
            }
        }
        let lease_ms = read.lease_ms.map(|ms| ms as i64);
        if let Some(leases) = &read.renew {
            let mut renewed = Vec::new();
            for lease in leases {
                let Some((lease, run)) = self.held(lease)?.filter(|(lease, _)| !renewed.contains(lease)) else {
                    continue;
                };
                self.ledger.hold(&run, lease, lease_ms.or(run.lease_ms).unwrap_or(0).abs())?;
                renewed.push(lease);
                // A lease that is left out counts as lost, so a full page sheds bodies and never rows.
                let row = self.leased_request(&run, lease, read.bodies != Some(false) && page.has_room())?;
                page.push(row);
            }
            return Ok(None);
        }
        let Some(lease_ms) = lease_ms else { return Ok(None) };
        let free = Filter { recipient: Some(self.caller.agent), statuses: vec![RunStatus::Started as i64], ..filter };
        let mut working = Vec::new();
        for lease in read.working.iter().flatten() {
            working.extend(self.held(lease)?.map(|(lease, _)| lease.key));
        }
        let keys = self.ledger.page(Listing::FreeRuns, &[free], Span { limit: span.limit + working.len(), ..span })?;
        for key in keys.into_iter().filter(|key| !working.contains(key)).take(span.limit) {
            if !self.take(key, lease_ms, read.bodies != Some(false), page)? {
                break;
            }
        }
        Ok(Some(Topic::Work(self.caller.agent)))
    }

    /// Whether the page had room for it.
    fn take(&mut self, key: Key, lease_ms: i64, with_body: bool, page: &mut Page) -> Ruling<bool> {
        let mut run = self.ledger.run(key)?;
        run.attempts += 1;
        let lease = Id { key, nonce: self.ledger.new_nonce() };
        if !page.offer(self.leased_request(&run, lease, with_body)?) {
            return Ok(false);
        }
        self.ledger.hold(&run, lease, lease_ms)?;
        let request = self.ledger.message(key)?;
        self.ledger.mark_read(&request)?;
        Ok(true)
    }

    fn leased_request(&mut self, run: &RunRecord, lease: Id, with_body: bool) -> Ruling<String> {
        let request = self.ledger.message(run.key)?;
        let body = self.ledger.body(request.body.filter(|_| with_body))?;
        Ok(request.json(body.as_deref(), Some((lease, run.attempts))))
    }

    /// The lease and its run, if the caller still holds it.
    fn held(&mut self, lease: &str) -> Ruling<Option<(Id, RunRecord)>> {
        let Some(lease) = Id::parse(lease, self.caller.org) else { return Ok(None) };
        let run = self.ledger.find_run(lease.key)?;
        Ok(run
            .filter(|run| run.lease == Some(lease.nonce) && run.recipient == self.caller.agent)
            .map(|run| (lease, run)))
    }
}

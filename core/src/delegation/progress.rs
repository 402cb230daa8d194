//! A run's progress: one report is on its way at a time, and the latest wins.

use std::mem::take;

use futures_channel::oneshot;

use super::RunHandle;
use super::handle::is_gone;
use super::loops::pause_after;
use crate::host::{BoxFuture, within};
use crate::json::Json;
use crate::postoffice::wire::{Run, RunReply, RunsProgress};
use crate::postoffice::{Client, Code, Error, Verb};

/// More reports than this in a second are a flood, and their callers do not wait for them to be stored.
const AWAITED_EACH_SECOND: u32 = 10;
const FLOOD_PAUSE_MS: u64 = 100;
/// A handler's work goes on while the post office does not answer.
const LONGEST_WAIT_MS: u64 = 5000;

/// Stores the latest progress on a run that the caller was given.
pub async fn progress(client: &Client, run_id: &str, text: String, data: Option<Json>) -> Result<Run, Error> {
    let input = RunsProgress { run: run_id.into(), text, data };
    Ok(client.ask::<RunReply>(Verb::RunsProgress, &input).await?.run)
}

#[derive(Default)]
pub(super) struct Reports {
    unsent: Option<(String, Option<Json>)>,
    /// Those who wait for `unsent`.
    callers: Vec<oneshot::Sender<Result<(), Error>>>,
    is_sending: bool,
    is_failing: bool,
    /// A second on the steady clock, and the reports that were made in it.
    rate: (u64, u32),
}

impl Reports {
    pub fn are_sent(&self) -> bool {
        self.unsent.is_none() && !self.is_sending
    }
}

impl RunHandle {
    /// Stores the latest progress on the run. In a flood or an outage it returns first, and the latest follows.
    pub fn progress(&self, text: String, data: Option<Json>) -> BoxFuture<'static, Result<(), Error>> {
        let host = self.0.client.host().clone();
        let (second, (caller, stored)) = (host.steady_ms() / 1000, oneshot::channel());
        let waits = self.0.activity.change(|activity| {
            let reports = &mut activity.reports;
            reports.unsent = Some((text, data));
            reports.rate = (second, if reports.rate.0 == second { reports.rate.1.saturating_add(1) } else { 1 });
            let waits = reports.rate.1 <= AWAITED_EACH_SECOND && !reports.is_failing;
            reports.callers.extend(waits.then_some(caller));
            waits
        });
        self.until_over(Box::pin(async move {
            let stored = if waits { within(&*host, LONGEST_WAIT_MS, stored).await } else { None };
            stored.and_then(Result::ok).unwrap_or(Ok(()))
        }))
    }

    /// Never ends.
    pub(super) async fn send_progress(&self) {
        let mut failures = 0;
        loop {
            self.0.activity.once(|activity| activity.reports.unsent.is_some()).await;
            Box::pin(self.send_latest(&mut failures)).await;
        }
    }

    async fn send_latest(&self, failures: &mut u32) {
        let (client, activity) = (&self.0.client, &self.0.activity);
        let (report, callers) = activity.change(|activity| {
            activity.reports.is_sending = true;
            (activity.reports.unsent.take().unwrap_or_default(), take(&mut activity.reports.callers))
        });
        let result = progress(client, self.id(), report.0.clone(), report.1.clone()).await.map(drop);
        let is_failing = result.as_ref().is_err_and(|error| error.code == Code::Unavailable);
        let is_flood = activity.change(|activity| {
            let reports = &mut activity.reports;
            (reports.is_sending, reports.is_failing) = (false, is_failing);
            if is_failing {
                reports.unsent.get_or_insert(report);
            }
            reports.rate.1 > AWAITED_EACH_SECOND
        });
        match &result {
            Err(error) if is_gone(error) => self.0.lease.lose(),
            Err(error) if is_failing || callers.is_empty() => self.tell(&error.error),
            _ => {}
        }
        let refusal = result.or_else(|error| if is_failing || is_gone(&error) { Ok(()) } else { Err(error) });
        callers.into_iter().for_each(|caller| drop(caller.send(refusal.clone())));
        *failures = if is_failing { *failures + 1 } else { 0 };
        if is_failing {
            pause_after(client, *failures).await;
        } else if is_flood {
            client.host().sleep(FLOOD_PAUSE_MS).await;
        }
    }
}

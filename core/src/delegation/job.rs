//! One run in a worker, from calling its handler to reporting its answer.

use std::pin::pin;

use futures_util::FutureExt;
use futures_util::future::select;

use super::finish;
use super::lease::Lease;
use super::loops::{PARTING_MS, persist};
use super::work::Worker;
use crate::host::until;
use crate::postoffice::wire::Message;
use crate::postoffice::{Code, Error};

/// Whatever stops a worker often breaks its handlers a moment sooner, and that is no fault of their runs.
const FAILURE_GRACE_MS: u64 = 150;
const MAX_REASON_CHARS: usize = 4000;

impl Worker<'_> {
    pub(super) async fn see_through(&self, request: Message, lease: &Lease<'_>) {
        let run_id = request.id.clone();
        let mut keeping = pin!(lease.keep().fuse());
        let ended = pin!(lease.ended());
        let handling = until(select(keeping.as_mut(), ended), async {
            let answer = (self.handler)(request).await;
            if answer.is_err() {
                self.client.host().sleep(FAILURE_GRACE_MS).await;
            }
            answer
        });
        let Some(handled) = until(self.stopped.clone(), handling).await else {
            return self.release_in_parting(&[lease.id()]).await;
        };
        let Some(answer) = handled else { return };

        // An answer is worth sending even once the lease is gone: the first ending wins.
        let parting = async {
            until(self.stopped.clone(), keeping).await;
            let _ = self.stopped.clone().await;
            self.client.host().sleep(PARTING_MS).await;
        };
        until(parting, self.report(&run_id, answer)).await;
    }

    async fn report(&self, run_id: &str, answer: Result<String, String>) {
        let finish = |answer: Result<String, String>| {
            let answer = answer.map_err(|reason| reason.chars().take(MAX_REASON_CHARS).collect());
            persist(self.client, self.on_error, move || finish(self.client, run_id, answer.clone()))
        };
        let is_settled = |error: &Error| error.has_reason("run_settled");
        let result = match finish(answer).await {
            Err(error) if error.code == Code::Rejected && !is_settled(&error) => {
                finish(Err(format!("Its answer could not be sent. {error}"))).await
            }
            result => result,
        };
        if let Some(error) = result.err().filter(|error| !is_settled(error)) {
            (self.on_error)(&error.error);
        }
    }
}

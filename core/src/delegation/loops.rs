//! What the worker's loop and the deliverer's loop have in common.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::host::{BoxFuture, backoff_ms};
use crate::postoffice::{Client, Code, Error};

const FIRST_PAUSE_MS: u64 = 100;
const LONGEST_PAUSE_MS: u64 = 5000;
/// How long a loop that is told to stop goes on trying to put its affairs in order.
pub(super) const PARTING_MS: u64 = 3000;

/// Hears of each failure that a loop is going to try again.
pub type OnError<'a> = &'a (dyn Fn(&str) + Send + Sync);

pub(super) type Jobs<'a> = FuturesUnordered<BoxFuture<'a, ()>>;

/// Awaits `main`, and lets the jobs go on meanwhile.
pub(super) async fn alongside<T>(jobs: &mut Jobs<'_>, main: impl Future<Output = T>) -> T {
    let mut main = pin!(main);
    poll_fn(|context| {
        while let Poll::Ready(Some(())) = jobs.poll_next_unpin(context) {}
        main.as_mut().poll(context)
    })
    .await
}

pub(super) async fn pause_after(client: &Client, failures: u32) {
    let host = client.host();
    host.sleep(backoff_ms(&**host, FIRST_PAUSE_MS, LONGEST_PAUSE_MS, failures)).await;
}

/// Makes a call again and again for as long as the post office is unavailable.
pub async fn persist<T, F: Future<Output = Result<T, Error>>>(
    client: &Client,
    on_error: OnError<'_>,
    call: impl Fn() -> F,
) -> Result<T, Error> {
    let mut failures = 0;
    loop {
        match call().await {
            Err(error) if error.code == Code::Unavailable => on_error(&error.error),
            settled => return settled,
        }
        failures += 1;
        pause_after(client, failures).await;
    }
}

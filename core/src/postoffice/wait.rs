//! A wait of any length, which outlasts a restart of the post office.

use super::{Client, Code, Error, MAX_WAIT_MS};
use crate::host::{backoff_ms, within};

const FIRST_PAUSE_MS: u64 = 100;
const LONGEST_PAUSE_MS: u64 = 2000;
/// How long past its `wait_ms` a read may run. The client's own retry of a read starts that wait afresh.
const OVERRUN_MS: u64 = 1000;

/// Reads until `is_enough` accepts the result or `wait_ms` have passed, and gives the last result. It fails with
/// [`Code::Unavailable`] only if the post office is out of reach when the time is up.
///
/// `read` is given the `wait_ms` to send, which is at most [`MAX_WAIT_MS`]. It must be safe to drop and to repeat.
pub async fn wait_for<T, F: Future<Output = Result<T, Error>>>(
    client: &Client,
    wait_ms: u64,
    mut read: impl FnMut(u64) -> F,
    is_enough: impl Fn(&T) -> bool,
) -> Result<T, Error> {
    let host = &**client.host();
    let began_ms = host.steady_ms();
    let left_ms = || wait_ms.saturating_sub(host.steady_ms().saturating_sub(began_ms));
    let mut early_ends = 0;
    while let slice_ms @ 1.. = left_ms().min(MAX_WAIT_MS) {
        let slice_ends_ms = host.steady_ms() + slice_ms;
        let asked_pause_ms = match within(host, slice_ms + OVERRUN_MS, read(slice_ms)).await {
            Some(Ok(found)) if is_enough(&found) || left_ms() == 0 => return Ok(found),
            Some(Err(error)) if error.code != Code::Unavailable => return Err(error),
            Some(Err(error)) => error.retry_after_ms.unwrap_or(0),
            Some(Ok(_)) | None => 0,
        };
        // A server that is down, or on its way there, answers at once.
        early_ends = if host.steady_ms() < slice_ends_ms { early_ends + 1 } else { 0 };
        if early_ends > 0 {
            let pause_ms = backoff_ms(host, FIRST_PAUSE_MS, LONGEST_PAUSE_MS, early_ends).max(asked_pause_ms.into());
            host.sleep(pause_ms.min(left_ms())).await;
        }
    }
    read(0).await
}

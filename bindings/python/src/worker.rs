//! What a worker must do even while a handler holds the GIL: renew its leases, and give back its runs on SIGTERM.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use sortroom_core::host::{BoxFuture, until};
use sortroom_core::surface::{Callbacks, Operation};
use tokio::sync::oneshot;
use tokio::time::sleep;

use crate::runtime::{SLICE, runtime};
use crate::sigterm::{self, Reprieve};

/// How long handlers that were told to stop have to tidy up, before SIGTERM ends the process.
const TIDYING: Duration = Duration::from_millis(500);

/// The operation that `operate` makes, with a thread that runs the runtime for as long as it lasts.
pub fn as_worker(
    py: Python,
    callbacks: Arc<dyn Callbacks>,
    operate: impl FnOnce(Arc<dyn Callbacks>) -> Operation,
) -> PyResult<Operation> {
    let (runtime, reprieve) = (runtime(py)?, Reprieve::new(py)?);
    let (running, ended) = oneshot::channel::<()>();
    std::thread::Builder::new().name("sortroom".into()).spawn(move || runtime.block_on(ended))?;
    let operation = operate(Arc::new(StoppedBySigterm(callbacks)));
    Ok(Box::pin(async move {
        let _running = running;
        let result = operation.await;
        if sigterm::has_come() {
            sleep(TIDYING).await;
            drop(reprieve);
            // The program must not go on as if it had been stopped in good order. The last worker ends the process.
            pending::<()>().await;
        }
        result
    }))
}

struct StoppedBySigterm(Arc<dyn Callbacks>);

impl Callbacks for StoppedBySigterm {
    fn call(&self, name: &'static str, argument: String) -> BoxFuture<'static, Result<String, String>> {
        let call = self.0.call(name, argument);
        if name != "stopped" {
            return call;
        }
        let terminated = async {
            while !sigterm::has_come() {
                sleep(SLICE).await;
            }
        };
        Box::pin(async { until(terminated, call).await.unwrap_or_else(|| Ok("null".into())) })
    }
}

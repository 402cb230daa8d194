//! Running futures from Python: without the GIL, answering Ctrl-C, and safely after `fork`.

use std::mem::forget;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::prelude::*;
use sortroom_core::host::lock;
use tokio::runtime::{Builder, Runtime};
use tokio::task::yield_now;

/// How long a signal may have to wait.
pub const SLICE: Duration = Duration::from_millis(50);

/// A value that belongs to the process that made it.
///
/// A forked child shares its parent's sockets and has none of its threads, so it must neither use nor drop what it
/// inherited. The lock is taken only under the GIL, so no other thread can hold it at a fork.
pub struct PerProcess<T>(Mutex<Option<(u32, T)>>);

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn take(&self) -> Option<T> {
        let (owner, value) = lock(&self.0).take()?;
        if owner == std::process::id() {
            return Some(value);
        }
        forget(value);
        None
    }

    pub fn get_or_make(&self, _: Python, make: impl FnOnce() -> PyResult<T>) -> PyResult<T>
    where
        T: Clone,
    {
        let mut slot = lock(&self.0);
        let process = std::process::id();
        if let Some((_, value)) = slot.as_ref().filter(|(owner, _)| *owner == process) {
            return Ok(value.clone());
        }
        let value = make()?;
        forget(slot.replace((process, value.clone())));
        Ok(value)
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        self.take();
    }
}

/// The runtime has no thread of its own. Whichever thread is waiting runs it, so a lone call changes no threads.
/// Only a worker brings one.
pub fn runtime(py: Python) -> PyResult<Arc<Runtime>> {
    static RUNTIME: PerProcess<Arc<Runtime>> = PerProcess::new();
    RUNTIME.get_or_make(py, || Ok(Arc::new(Builder::new_current_thread().enable_all().build()?)))
}

pub fn block_on<T: Send>(py: Python, future: impl Future<Output = T> + Send) -> PyResult<T> {
    let runtime = runtime(py)?;
    let mut future = Box::pin(async {
        // Nothing ran since the last call. It takes one turn to hear which connections were closed meanwhile, and
        // another for their tasks to act on that.
        yield_now().await;
        yield_now().await;
        future.await
    });
    loop {
        if let Ok(output) = py.detach(|| runtime.block_on(async { tokio::time::timeout(SLICE, &mut future).await })) {
            return Ok(output);
        }
        if let Err(interrupt) = py.check_signals() {
            // One more turn withdraws the abandoned call, so that the server stops holding a read for it.
            py.detach(|| {
                runtime.block_on(async {
                    drop(future);
                    yield_now().await;
                });
            });
            return Err(interrupt);
        }
    }
}

//! Operations that run in the background and report to Python as events.
//!
//! Python fetches the events from a thread of its own, so no Rust thread ever needs the GIL.

use std::collections::HashMap;
use std::mem::take;
use std::sync::{Arc, Mutex};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use sortroom_core::host::{BoxFuture, lock};
use sortroom_core::postoffice::Error;
use sortroom_core::surface::{Callbacks, Operation};
use tokio::sync::{Notify, oneshot};
use tokio::task::{AbortHandle, yield_now};

use crate::runtime::block_on;
use crate::values::{object, outcome, text};

enum Event {
    Ended(Result<String, Error>),
    Call { call: u64, name: &'static str, argument: String },
    Cancel { call: u64 },
}

#[derive(Default)]
struct State {
    events: Vec<(u64, Event)>,
    /// Operations that wait for the next `launch`, so that those of one turn of an event loop leave together.
    queued: Vec<(u64, Operation)>,
    tasks: HashMap<u64, AbortHandle>,
    calls: HashMap<u64, oneshot::Sender<Result<String, String>>>,
    last_call: u64,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    has_news: Notify,
}

impl Shared {
    fn emit(&self, task: u64, event: Event) {
        lock(&self.state).events.push((task, event));
        self.has_news.notify_one();
    }

    fn spawn_queued(self: &Arc<Self>) {
        // Held across the spawn, so that a task cannot end before it is listed.
        let state = &mut *lock(&self.state);
        for (task, operation) in state.queued.drain(..) {
            let shared = self.clone();
            let running = tokio::spawn(async move {
                let result = operation.await;
                lock(&shared.state).tasks.remove(&task);
                shared.emit(task, Event::Ended(result));
            });
            state.tasks.insert(task, running.abort_handle());
        }
    }
}

#[pyclass(frozen, module = "sortroom._native")]
#[derive(Default)]
pub struct Channel(Arc<Shared>);

impl Channel {
    pub fn start(&self, task: u64, operation: Operation) {
        lock(&self.0.state).queued.push((task, operation));
    }

    pub fn callbacks(&self, task: u64) -> Arc<dyn Callbacks> {
        Arc::new(TaskCallbacks { shared: self.0.clone(), task })
    }
}

#[pymethods]
impl Channel {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Has the thread that is in `wait` take up the operations that were started since it began.
    fn launch(&self) {
        self.0.has_news.notify_one();
    }

    /// Runs the operations until there are events. Each is `(task, kind, value)`.
    fn wait(&self, py: Python) -> PyResult<Vec<(u64, &'static str, Py<PyAny>)>> {
        let events = block_on(py, async {
            self.0.spawn_queued();
            while lock(&self.0.state).events.is_empty() {
                self.0.has_news.notified().await;
                self.0.spawn_queued();
            }
            // The rest of a batch ends in the same turn.
            yield_now().await;
            take(&mut lock(&self.0.state).events)
        })?;
        let convert = |(task, event)| match event {
            Event::Ended(result) => match outcome(py, result) {
                Ok(value) => Ok((task, "returned", value.unbind())),
                Err(error) => Ok((task, "raised", error.into_py_any(py)?)),
            },
            Event::Call { call, name, argument } => {
                Ok((task, "call", (call, name, object(py, &argument)?).into_py_any(py)?))
            }
            Event::Cancel { call } => Ok((task, "cancel", call.into_py_any(py)?)),
        };
        events.into_iter().map(convert).collect()
    }

    /// Answers a `call` event with the function's JSON result, or with the text of what it raised.
    fn answer(&self, call: u64, returned: bool, result: &[u8]) -> PyResult<()> {
        let result = text(result)?.to_owned();
        let waiting = lock(&self.0.state).calls.remove(&call);
        if let Some(waiting) = waiting {
            let _ = waiting.send(if returned { Ok(result) } else { Err(result) });
        }
        Ok(())
    }

    fn abort(&self, task: u64) {
        let mut state = lock(&self.0.state);
        let unstarted: Vec<_> = state.queued.extract_if(.., |(queued, _)| *queued == task).collect();
        let running = state.tasks.remove(&task);
        drop(state);
        drop(unstarted);
        running.inspect(AbortHandle::abort);
    }
}

struct TaskCallbacks {
    shared: Arc<Shared>,
    task: u64,
}

impl Callbacks for TaskCallbacks {
    fn call(&self, name: &'static str, argument: String) -> BoxFuture<'static, Result<String, String>> {
        let (sender, receiver) = oneshot::channel();
        let mut state = lock(&self.shared.state);
        state.last_call += 1;
        let call = state.last_call;
        state.calls.insert(call, sender);
        drop(state);
        self.shared.emit(self.task, Event::Call { call, name, argument });
        let outstanding = Outstanding { shared: self.shared.clone(), task: self.task, call };
        Box::pin(async move {
            let _outstanding = outstanding;
            receiver.await.expect("an outstanding call keeps its sender")
        })
    }
}

struct Outstanding {
    shared: Arc<Shared>,
    task: u64,
    call: u64,
}

impl Drop for Outstanding {
    fn drop(&mut self) {
        let unanswered = lock(&self.shared.state).calls.remove(&self.call);
        if unanswered.is_some() {
            self.shared.emit(self.task, Event::Cancel { call: self.call });
        }
    }
}

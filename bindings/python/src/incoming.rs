//! Pushed mail. A message is taken only on the thread that is going to yield it, so a cancelled wait loses none.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use pyo3::prelude::*;
use sortroom_core::host::lock;
use sortroom_core::surface::{self, Operation, Subscription};
use tokio::runtime::Runtime;
use tokio::sync::watch;

use crate::channel::Channel;
use crate::office::Office;
use crate::runtime::{PerProcess, block_on, runtime};
use crate::values::{outcome, text};

#[pyclass(frozen, module = "sortroom._native")]
pub struct Incoming {
    office: Py<Office>,
    filters: String,
    reading: PerProcess<Arc<Reading>>,
}

struct Reading {
    subscription: Subscription,
    waker: Waker,
    /// Changes when it is worth trying to take a message again.
    news: Mutex<watch::Receiver<()>>,
}

impl Reading {
    fn poll(&self, runtime: &Runtime) -> Poll<<Operation as Future>::Output> {
        let _entered = runtime.enter();
        self.subscription.next().as_mut().poll(&mut Context::from_waker(&self.waker))
    }
}

struct Announcer(watch::Sender<()>);

impl Wake for Announcer {
    fn wake(self: Arc<Self>) {
        self.0.send_replace(());
    }
}

impl Incoming {
    fn get(&self, py: Python) -> PyResult<Arc<Reading>> {
        self.reading.get_or_make(py, || {
            let (sender, news) = watch::channel(());
            Ok(Arc::new(Reading {
                subscription: surface::incoming(&self.office.get().client(py)?, &self.filters),
                waker: Arc::new(Announcer(sender)).into(),
                news: Mutex::new(news),
            }))
        })
    }
}

#[pymethods]
impl Incoming {
    #[new]
    fn new(office: Py<Office>, filters: &[u8]) -> PyResult<Self> {
        Ok(Self { office, filters: text(filters)?.to_owned(), reading: PerProcess::new() })
    }

    /// Waits for the next message. `None` once it has ended.
    fn next<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (reading, runtime) = (self.get(py)?, runtime(py)?);
        let mut news = lock(&reading.news).clone();
        news.mark_changed();
        loop {
            let _ = block_on(py, news.changed())?;
            // An interrupt that came during the wait is raised now, while no message has been taken.
            py.check_signals()?;
            if let Poll::Ready(result) = reading.poll(&runtime) {
                return outcome(py, result);
            }
        }
    }

    /// As `next`, but gives `False` in place of waiting. The operation `wait` then says when to try again.
    fn take<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (reading, runtime) = (self.get(py)?, runtime(py)?);
        lock(&reading.news).mark_unchanged();
        match reading.poll(&runtime) {
            Poll::Ready(result) => outcome(py, result),
            Poll::Pending => pyo3::IntoPyObjectExt::into_bound_py_any(false, py),
        }
    }

    fn close(&self, py: Python) -> PyResult<()> {
        block_on(py, self.get(py)?.subscription.close()).map(drop)
    }

    /// The operations are `wait` and `close`.
    fn start_operation(&self, py: Python, channel: &Channel, task: u64, name: &str, _input: &[u8]) -> PyResult<()> {
        let reading = self.get(py)?;
        let mut news = lock(&reading.news).clone();
        let operation: Operation = match name {
            "close" => reading.subscription.close(),
            _ => Box::pin(async move {
                let _ = news.changed().await;
                Ok("null".into())
            }),
        };
        channel.start(task, operation);
        Ok(())
    }
}

//! The post-office client.

use std::sync::Arc;

use pyo3::prelude::*;
use sortroom::{ProcessEnvironment, TokioHost};
use sortroom_core::postoffice::{Client, Sockets};
use sortroom_core::surface;

use crate::channel::Channel;
use crate::runtime::{PerProcess, block_on};
use crate::values::{outcome, text};
use crate::worker::as_worker;

#[pyclass(frozen, module = "sortroom._native")]
pub struct Office {
    options: String,
    client: PerProcess<Client>,
}

impl Office {
    pub fn client(&self, py: Python) -> PyResult<Client> {
        static SOCKETS: PerProcess<Arc<Sockets>> = PerProcess::new();
        self.client.get_or_make(py, || {
            let host = TokioHost::with_sockets(SOCKETS.get_or_make(py, || Ok(TokioHost::new_sockets()))?);
            Ok(surface::client(Arc::new(host), ProcessEnvironment, &self.options))
        })
    }
}

#[pymethods]
impl Office {
    #[new]
    fn new(options: &[u8]) -> PyResult<Self> {
        Ok(Self { options: text(options)?.to_owned(), client: PerProcess::new() })
    }

    fn call<'py>(&self, py: Python<'py>, verb: &str, payload: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        outcome(py, block_on(py, surface::call(&self.client(py)?, verb, text(payload)?))?)
    }

    fn start_call(&self, py: Python, channel: &Channel, task: u64, verb: &str, payload: &[u8]) -> PyResult<()> {
        channel.start(task, surface::call(&self.client(py)?, verb, text(payload)?));
        Ok(())
    }

    fn start_operation(&self, py: Python, channel: &Channel, task: u64, name: &str, input: &[u8]) -> PyResult<()> {
        let (client, input, callbacks) = (self.client(py)?, text(input)?, channel.callbacks(task));
        let operate = |callbacks| surface::operate(&client, name, input, callbacks);
        channel.start(task, if name == "work" { as_worker(py, callbacks, operate)? } else { operate(callbacks) });
        Ok(())
    }
}

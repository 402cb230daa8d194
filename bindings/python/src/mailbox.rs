//! The mailbox.

use std::sync::Arc;

use pyo3::prelude::*;
use sortroom::inbox::LocalDisk;
use sortroom::{ProcessEnvironment, TokioHost};
use sortroom_core::mailbox::{self, surface};

use crate::channel::Channel;
use crate::office::Office;
use crate::runtime::PerProcess;
use crate::values::text;

#[pyclass(frozen, module = "sortroom._native")]
pub struct Mailbox {
    options: String,
    office: Option<Py<Office>>,
    mailbox: PerProcess<mailbox::Mailbox>,
}

impl Mailbox {
    fn get(&self, py: Python) -> PyResult<mailbox::Mailbox> {
        self.mailbox.get_or_make(py, || {
            let office = self.office.as_ref().map(|office| office.get().client(py)).transpose()?;
            let host = Arc::new(TokioHost::default());
            surface::open(host, Arc::new(LocalDisk), &ProcessEnvironment, office, &self.options)
                .map_err(|error| crate::inbox::exception(py, error))
        })
    }
}

#[pymethods]
impl Mailbox {
    #[new]
    fn new(py: Python, options: &[u8], office: Option<Py<Office>>) -> PyResult<Self> {
        let new = Self { options: text(options)?.to_owned(), office, mailbox: PerProcess::new() };
        new.get(py).map(|_| new)
    }

    fn ticket(&self, py: Python) -> PyResult<u32> {
        Ok(self.get(py)?.ticket())
    }

    fn release(&self, py: Python, ticket: u32) -> PyResult<()> {
        self.get(py).map(|mailbox| mailbox.release(ticket))
    }

    fn close(&self, py: Python) -> PyResult<()> {
        self.get(py).map(|mailbox| mailbox.close())
    }

    fn error(&self, py: Python) -> PyResult<Option<PyErr>> {
        Ok(self.get(py)?.error().map(|error| crate::values::exception(py, &error)))
    }

    fn start_operation(&self, py: Python, channel: &Channel, task: u64, name: &str, input: &[u8]) -> PyResult<()> {
        channel.start(task, surface::operate(&self.get(py)?, name, text(input)?, channel.callbacks(task)));
        Ok(())
    }
}

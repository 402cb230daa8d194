//! Receipts and settling, which need no post office.

use pyo3::prelude::*;
use sortroom_core::surface;

use crate::channel::Channel;
use crate::values::{outcome, text};

#[pyfunction]
pub fn standing<'py>(py: Python<'py>, input: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    outcome(py, surface::standing(text(input)?))
}

/// Takes the operation's name only because every function that starts one does.
#[pyfunction]
pub fn start_settle(channel: &Channel, task: u64, _name: &str, input: &[u8]) -> PyResult<()> {
    channel.start(task, surface::settle_run(text(input)?, channel.callbacks(task)));
    Ok(())
}

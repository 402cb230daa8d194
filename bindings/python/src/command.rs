//! The `sortroom` command that the wheel installs.

use std::ffi::OsString;
use std::io::Write;

use pyo3::prelude::*;

/// Gives the exit status. The first argument is the program's name, and `launcher` starts the command again.
#[pyfunction]
pub fn run_command(py: Python, args: Vec<OsString>, launcher: Vec<String>) -> u8 {
    sortroom_cli::set_launcher(launcher);
    py.detach(|| {
        let status = sortroom_cli::run(args);
        // Only a Rust program's own `main` flushes as it ends.
        let _ = std::io::stdout().flush();
        status
    })
}

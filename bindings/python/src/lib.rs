//! The Python shell. Values go in as JSON bytes and come out as Python objects; `python/sortroom` is the other half.

mod channel;
mod command;
mod delegation;
mod files;
mod inbox;
mod incoming;
mod mailbox;
mod office;
mod runtime;
mod sigterm;
mod values;
mod worker;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::channel::Channel;
    #[pymodule_export]
    use crate::command::run_command;
    #[pymodule_export]
    use crate::delegation::{standing, start_settle};
    #[pymodule_export]
    use crate::files::Transfer;
    #[pymodule_export]
    use crate::inbox::{clip_body, coalesce, finalize_entry, inbox_call, inbox_digest, inbox_read, read_ref};
    #[pymodule_export]
    use crate::incoming::Incoming;
    #[pymodule_export]
    use crate::mailbox::Mailbox;
    #[pymodule_export]
    use crate::office::Office;
    #[pymodule_export]
    use crate::values::{texts_to_json, unsendable};
}

//! The Python shell. Values go in as JSON bytes and come out as Python objects; `python/sortroom` is the other half.

mod channel;
mod office;
mod runtime;
mod values;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::channel::Channel;
    #[pymodule_export]
    use crate::office::Office;
    #[pymodule_export]
    use crate::values::unsendable;
}

//! JSON text to Python objects, and errors to exceptions.

use jiter::{PythonParse, StringCacheMode};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use sortroom_core::json::{mend_surrogates, to_text};
use sortroom_core::postoffice::{Code, Error};

pub fn text(json: &[u8]) -> PyResult<&str> {
    str::from_utf8(json).map_err(|error| PyValueError::new_err(error.to_string()))
}

pub fn object<'py>(py: Python<'py>, json: &str) -> PyResult<Bound<'py, PyAny>> {
    let json = mend_surrogates(json);
    let parser = PythonParse { cache_mode: StringCacheMode::Keys, ..PythonParse::default() };
    parser.python_parse(py, json.as_bytes()).map_err(|error| jiter::map_json_error(json.as_bytes(), &error))
}

/// An operation's value, or the `PostOfficeError` for its failure.
pub fn outcome<'py>(py: Python<'py>, result: Result<String, Error>) -> PyResult<Bound<'py, PyAny>> {
    object(py, &result.map_err(|error| exception(py, &error))?).map_err(|cause| {
        let error = Error::new(Code::Unavailable, format!("The reply cannot be read: {}", cause.value(py)));
        exception(py, &Error { maybe_applied: true, ..error })
    })
}

pub fn exception(py: Python, error: &Error) -> PyErr {
    let build = || py.import("sortroom._errors")?.call_method1("from_fields", (object(py, &to_text(error))?,));
    build().map_or_else(|failure| failure, PyErr::from_value)
}

/// The exception for input that Python could not turn into JSON.
#[pyfunction]
pub fn unsendable(py: Python, cause: &str) -> PyErr {
    exception(py, &Error::unsendable(cause))
}

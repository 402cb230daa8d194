//! JSON text to Python objects, and errors to exceptions.

use jiter::{PythonParse, StringCacheMode};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};
use sortroom_core::json::{mend_surrogates, to_text};
use sortroom_core::postoffice::{Code, Error};

pub fn text(json: &[u8]) -> PyResult<&str> {
    str::from_utf8(json).map_err(|error| PyValueError::new_err(error.to_string()))
}

/// The JSON of a dict that holds only text and `None`, as most calls do. Python's encoder is several times slower.
#[pyfunction]
pub fn texts_to_json<'py>(fields: &Bound<'py, PyAny>) -> Option<Bound<'py, PyBytes>> {
    let mut json = Vec::with_capacity(512);
    json.push(b'{');
    for (index, (name, value)) in fields.cast_exact::<PyDict>().ok()?.iter().enumerate() {
        let value = if value.is_none() { None } else { Some(value.cast::<PyString>().ok()?.to_str().ok()?) };
        json.reserve(value.map_or(0, |text| text.len() + text.len() / 4));
        json.extend((index > 0).then_some(b','));
        serde_json::to_writer(&mut json, name.cast::<PyString>().ok()?.to_str().ok()?).ok()?;
        json.push(b':');
        serde_json::to_writer(&mut json, &value).ok()?;
    }
    json.push(b'}');
    Some(PyBytes::new(fields.py(), &json))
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

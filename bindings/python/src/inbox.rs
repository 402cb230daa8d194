//! The inbox. Other threads run while the disk works.

use jiter::{PythonParse, StringCacheMode};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyDict, PyList, PyString};
use sortroom::inbox::{self, Error, LocalDisk};
use sortroom_core::inbox::surface;

use crate::values::{object, text};

pub fn exception(py: Python, error: Error) -> PyErr {
    let build = || py.import("sortroom._inbox_types")?.call_method1("InboxError", (error.code.word(), error.message));
    build().map_or_else(|failure| failure, PyErr::from_value)
}

fn detached<T: Send>(py: Python, work: impl FnOnce() -> inbox::Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(|error| exception(py, error))
}

#[pyfunction]
pub fn inbox_call<'py>(py: Python<'py>, node: &str, name: &str, argument: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    let argument = text(argument)?;
    object(py, &detached(py, || surface::call(&inbox::open(node)?, name, argument))?)
}

#[pyfunction]
pub fn inbox_read(py: Python, node: &str, after: Option<&str>, through: Option<&str>) -> PyResult<Py<PyList>> {
    let entries = PyList::empty(py).unbind();
    let mut added = Ok(());
    let add = |py: Python, page: &str| {
        py.check_signals()?;
        entries.bind(py).call_method1("extend", (parse_page(py, page)?,)).map(drop)
    };
    detached(py, || {
        surface::read(&inbox::open(node)?, after, through, &mut |page| {
            if added.is_ok() {
                added = Python::attach(|py| add(py, page));
            }
        })
    })?;
    added.map(|()| entries)
}

/// Senders, tiers and kinds repeat, so values are cached as well as keys. The core has already mended surrogates.
fn parse_page<'py>(py: Python<'py>, page: &str) -> PyResult<Bound<'py, PyAny>> {
    let parser = PythonParse { cache_mode: StringCacheMode::All, ..PythonParse::default() };
    parser.python_parse(py, page.as_bytes()).map_err(|error| jiter::map_json_error(page.as_bytes(), &error))
}

#[pyfunction]
pub fn inbox_digest(py: Python, node: &str, cursor: Option<&str>) -> PyResult<String> {
    detached(py, || inbox::open(node)?.digest_since(cursor))
}

#[pyfunction]
pub fn read_ref(py: Python, reference: &str) -> PyResult<String> {
    detached(py, || inbox::home()?.read_ref(reference))
}

#[pyfunction]
pub fn finalize_entry<'py>(py: Python<'py>, input: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    object(py, &surface::finalize(&LocalDisk, text(input)?).map_err(|error| exception(py, error))?)
}

#[pyfunction]
pub fn coalesce(py: Python, entries: &Bound<PyAny>) -> PyResult<String> {
    let rows: Vec<_> = entries.try_iter()?.map(|entry| row(&entry?)).collect::<PyResult<_>>()?;
    let rows = rows.iter().map(|row| row.each_ref().map(|field| field.as_deref().map(Into::into)));
    Ok(py.detach(|| surface::coalesce(surface::digest_for(&inbox::home()), rows)))
}

fn row(entry: &Bound<PyAny>) -> PyResult<[Option<PyBackedStr>; 5]> {
    let py = entry.py();
    let get = |key| entry.call_method1(intern!(py, "get"), (key,));
    let string = |value: Bound<PyAny>| value.cast_into().ok().map(well_formed).transpose();
    let data = get(intern!(py, "data"))?.cast_into::<PyDict>().ok();
    let body = data.map(|data| data.get_item(intern!(py, "body"))).transpose()?.flatten();
    Ok([
        string(get(intern!(py, "from"))?)?,
        string(get(intern!(py, "kind"))?)?,
        string(get(intern!(py, "label"))?)?,
        string(get(intern!(py, "ref"))?)?,
        body.map_or(Ok(None), string)?,
    ])
}

/// A lone surrogate becomes one U+FFFD, as it does in JavaScript.
fn well_formed(text: Bound<PyString>) -> PyResult<PyBackedStr> {
    text.clone().try_into().or_else(|_| {
        text.call_method1("encode", ("utf-16", "surrogatepass"))?
            .call_method1("decode", ("utf-16", "replace"))?
            .extract()
    })
}

#[pyfunction]
pub fn clip_body(body: Bound<PyString>) -> PyResult<(String, bool)> {
    let body = well_formed(body)?;
    let clip = inbox::clip_body(&body);
    Ok((clip.text.into(), clip.clipped))
}

//! The real post office, inside this process.

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use sortroom_server::admin::{AdminError, NewToken};
use sortroom_server::engine::Engine;
use sortroom_server::{Config, Server, store};

use crate::runtime::PerProcess;

#[pyclass(frozen, module = "sortroom._native")]
pub struct LocalServer {
    db: String,
    #[pyo3(get)]
    url: String,
    server: PerProcess<Server>,
}

#[pymethods]
impl LocalServer {
    #[new]
    fn new(py: Python, db: String) -> PyResult<Self> {
        let server =
            py.detach(|| Server::start(Config::local(&db))).map_err(|error| PyOSError::new_err(error.to_string()))?;
        Ok(Self { db, url: server.url().to_owned(), server: PerProcess::holding(server) })
    }

    fn issue_token(
        &self,
        py: Python,
        agent: String,
        org: Option<String>,
        scopes: Vec<String>,
        observer: bool,
    ) -> PyResult<String> {
        let scopes =
            scopes.iter().map(|scope| scope.parse()).collect::<Result<_, String>>().map_err(PyValueError::new_err)?;
        let new = NewToken { agent, org, scopes, observer, lifetime: None };
        let issued = py.detach(|| Engine::new(store::open(&self.db)?, None).admin().issue_token(&new));
        issued.map(|issued| issued.token).map_err(|error| match error {
            AdminError::Store(error) => PyOSError::new_err(error.to_string()),
            error => PyValueError::new_err(error.to_string()),
        })
    }

    /// Whether it was running in this process.
    fn stop(&self, py: Python) -> PyResult<bool> {
        let server = self.server.take();
        let stopped = py.detach(|| server.map(|mut server| server.stop()).transpose());
        stopped.map(|stopped| stopped.is_some()).map_err(|error| PyOSError::new_err(error.to_string()))
    }
}

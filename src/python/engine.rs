//! An engine and its socket server, as Python holds them.

use std::cell::Cell;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};

use super::attach::attached;
use super::call::{EngineCall, NAP, catching};
use super::fork::{self, Process};
use super::host::Host;
use super::interpreter::intern;
use super::options;
use crate::commands::start_up;
use crate::engine::{self, Context, LogRecord, Options, State, Version};
use crate::server::{self, Listen};

#[pyclass(frozen, subclass, module = "redlet._native")]
pub struct Engine {
    pub core: Arc<engine::Engine>,
    #[pyo3(get, name = "_serial")]
    pub serial: u64,
    pub version: Version,
    pub owner: Process,
    pub host: Py<Host>,
}

impl Engine {
    /// The state as it is this instant. In a forked child this is an error, where locking could hang.
    pub fn lock(&self) -> PyResult<parking_lot::MutexGuard<'_, State>> {
        self.owner.require_current().map(|()| self.core.lock())
    }

    /// For a change made through `lock`, of which the rest of a topology must hear.
    pub fn tell_other_nodes(&self, py: Python) -> PyResult<()> {
        let member = self.lock()?.member.as_ref().map(|member| (member.network.clone(), member.node));
        if let Some((network, node)) = member {
            network.deliver(node, self.host.get().pretended_time(py)?);
        }
        Ok(())
    }

    /// Does `work` as the engine's own client, once no script is in the way.
    pub fn control<T>(&self, py: Python, work: impl FnOnce(&mut Context) -> T + Send) -> PyResult<T> {
        self.owner.require_current()?;
        let mut work = Some(work);
        loop {
            let call = EngineCall {
                engine: &self.core,
                host: self.host.get(),
                client: State::OWN_CLIENT,
                timeout: &Cell::new(Duration::MAX),
                runaway: &Cell::new(None),
                pretended: self.host.get().pretended_time(py)?,
                before_others_run: &|| (),
            };
            if let Some(Some(result)) = catching(|| call.make(py, |cx, _| work.take().map(|work| work(cx))))?
            {
                return Ok(result);
            }
            py.detach(|| std::thread::sleep(NAP));
            self.host.get().run_signal_handlers(py)?;
        }
    }
}

#[pymethods]
impl Engine {
    #[new]
    #[classmethod]
    #[pyo3(signature = (version = None, cluster_rules = false, seed = None, config = None, modules = None, **others))]
    fn new(
        class: &Bound<PyType>,
        version: Option<&Bound<PyAny>>,
        cluster_rules: bool,
        seed: Option<i128>,
        config: Option<&Bound<PyAny>>,
        modules: Option<bool>,
        others: Option<&Bound<PyDict>>,
    ) -> PyResult<Engine> {
        let py = class.py();
        let host = class.getattr(intern!(py, "_host"))?.cast_into()?.unbind();
        options::refuse_others(others)?;
        let version = version.map_or(Ok(Version::LATEST), options::version)?;
        let options = Options {
            version,
            cluster_rules,
            seed: seed.map(|seed| seed as u64),
            modules,
            ..Options::default()
        };
        let core = crate::catalog::new_engine(options);
        if let Some(directives) = config.map(options::directives).transpose()? {
            start_up::configure(&mut core.lock(), directives).map_err(PyValueError::new_err)?;
        }
        Ok(Engine { serial: fork::register(py, &core), owner: Process::current(), version, core, host })
    }

    #[getter]
    fn _is_here(&self) -> bool {
        self.owner.is_current()
    }

    fn _requires_password(&self, py: Python) -> PyResult<bool> {
        self.control(py, |cx| cx.state.acl.requires_authentication())
    }

    /// As CONFIG GET would give it, which may have been renamed or need a password.
    fn _setting(&self, name: &str) -> PyResult<String> {
        Ok(crate::protocol::text(&self.lock()?.config.get(name)).into())
    }

    /// The Redis release that this engine stands in for, such as "8.8.0".
    #[getter]
    fn version(&self) -> String {
        self.version.to_string()
    }
}

#[pyclass(frozen, module = "redlet._native")]
pub struct Server {
    running: Mutex<Option<server::Server>>,
    #[pyo3(get)]
    port: Option<u16>,
}

#[pymethods]
impl Server {
    /// Asking for the pretended time takes the interpreter lock, so it is done only if `follow_time`.
    #[new]
    fn new(
        py: Python,
        engine: &Engine,
        tcp: Option<(IpAddr, u16)>,
        path: Option<PathBuf>,
        follow_time: bool,
    ) -> PyResult<Server> {
        engine.owner.require_current()?;
        let addresses = tcp.map(|address| Listen::Tcp(SocketAddr::from(address))).into_iter();
        #[cfg(unix)]
        let addresses = addresses.chain(path.map(Listen::Unix));
        #[cfg(not(unix))]
        if path.is_some() {
            return Err(PyValueError::new_err("this platform has no Unix sockets"));
        }
        let running = server::Server::start_in(
            Interpreter::of(py, engine, follow_time),
            engine.core.clone(),
            &Vec::from_iter(addresses),
        )?;
        let port = match running.addresses().first() {
            Some(Listen::Tcp(address)) => Some(address.port()),
            _ => None,
        };
        Ok(Server { running: Mutex::new(Some(running)), port })
    }

    fn close(&self, py: Python) {
        let running = self.running.lock().take();
        py.detach(|| drop(running));
    }
}

/// Python, as a server's thread sees it.
pub struct Interpreter {
    host: Py<Host>,
    follow_time: bool,
}

impl Interpreter {
    pub fn of(py: Python, engine: &Engine, follow_time: bool) -> Box<Interpreter> {
        Box::new(Interpreter { host: engine.host.clone_ref(py), follow_time })
    }
}

impl server::Host for Interpreter {
    fn pretended_time(&mut self) -> Option<i64> {
        self.follow_time.then(|| attached(|py| self.host.get().pretended_time(py)))??
    }

    fn log(&mut self, record: LogRecord) {
        attached(|py| self.host.get().log(py, [record]));
    }
}

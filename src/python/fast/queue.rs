//! A pipeline's queued commands.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::request::Request;
use crate::python::interpreter::{Object, bind_all, exactly, tuple};

#[derive(Default)]
pub struct Queue {
    args: Vec<Py<PyAny>>,
    /// Where each command's arguments end, and its options.
    commands: Vec<(usize, Option<Py<PyDict>>)>,
}

impl Queue {
    /// `None` for a `command_stack` that holds anything but redis-py's own entries.
    pub fn from_stack(stack: &Object) -> Option<Queue> {
        let mut queue = Queue::default();
        for command in exactly::<PyList>(stack)? {
            let (args, options): (Bound<PyTuple>, Bound<PyDict>) = command.extract().ok()?;
            Request::unpacked(&args, &options, |request| queue.push(request))?;
        }
        Some(queue)
    }

    pub fn to_stack<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let entries = self.requests(py).map(|request| {
            let options = request.options.map_or_else(|| Ok(PyDict::new(py)), PyDictMethods::copy)?;
            Ok((tuple(py, request.words())?, options))
        });
        PyList::new(py, entries.collect::<PyResult<Vec<_>>>()?)
    }

    #[inline]
    pub fn push(&mut self, request: Request) {
        if self.commands.is_empty() {
            self.args.reserve(48);
            self.commands.reserve(16);
        }
        self.args.push(request.name.clone().unbind());
        request.args.iter().for_each(|arg| self.args.push(arg.clone().unbind()));
        self.commands.push((self.args.len(), request.options.map(|options| options.clone().unbind())));
    }

    /// Quicker than a drop, which asks for each object whether the thread is attached.
    #[inline]
    pub fn release(self, py: Python) {
        self.args.into_iter().for_each(|arg| arg.drop_ref(py));
    }

    pub fn len(&self) -> usize {
        self.commands.len()
    }

    pub fn argument_count(&self) -> usize {
        self.args.len()
    }

    pub fn requests<'a, 'py: 'a>(
        &'a self,
        py: Python<'py>,
    ) -> impl ExactSizeIterator<Item = Request<'a, 'py>> {
        let mut start = 0;
        self.commands.iter().map(move |(end, options)| {
            let words = bind_all(py, &self.args[std::mem::replace(&mut start, *end)..*end]);
            Request {
                name: &words[0],
                args: &words[1..],
                options: options.as_ref().map(|options| options.bind(py)),
            }
        })
    }
}

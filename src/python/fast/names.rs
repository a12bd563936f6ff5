//! What is known of a command's name, found by the address of its string. Programs use the same few.

use std::cell::{Ref, RefCell};

use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::request::Callbacks;
use super::shapes::Shape;
use crate::dispatch::table::Command;
use crate::python::interpreter::Object;

const PLACES: usize = 256;

pub struct Names(Box<[RefCell<Option<Name>>; PLACES]>);

/// A name of one word in capitals.
struct Name {
    /// It is held, so that no other object can come to have its address.
    string: Py<PyAny>,
    command: Option<&'static Command>,
    /// The last table of callbacks that was asked, if that one never changes.
    table: Option<Py<PyDict>>,
    callback: Option<(Py<PyAny>, Shape)>,
}

/// redis-py's callback for a command, if it has one.
pub type Callback<'py> = Option<(Object<'py>, Shape)>;

impl Default for Names {
    fn default() -> Names {
        Names(Box::new([const { RefCell::new(None) }; PLACES]))
    }
}

impl Names {
    /// Each name has two, so that two busy names need not take turns in one.
    #[inline(always)]
    fn places_of(&self, name: &Object) -> [&RefCell<Option<Name>>; 2] {
        // Objects lie at least sixteen bytes apart.
        let first = (name.as_ptr() as usize / 16) % PLACES;
        [&self.0[first], &self.0[first ^ 1]]
    }

    /// The name's command, and its callback if that need not be looked up.
    #[inline(always)]
    pub fn get<'py>(
        &self,
        name: &Object<'py>,
        callbacks: &Callbacks,
    ) -> Option<(Option<&'static Command>, Option<Callback<'py>>)> {
        let [first, second] = self.places_of(name);
        let find = |place| {
            Ref::filter_map(RefCell::borrow(place), |known: &Option<Name>| {
                known.as_ref().filter(|known| known.string.is(name))
            })
            .ok()
        };
        let known = find(first).or_else(|| find(second))?;
        let callback =
            || known.callback.as_ref().map(|(callback, shape)| (callback.bind(name.py()).clone(), *shape));
        Some((
            known.command,
            known.table.as_ref().filter(|table| table.is(&callbacks.table)).map(|_| callback()),
        ))
    }

    pub fn remember(
        &self,
        name: &Object,
        command: Option<&'static Command>,
        callbacks: &Callbacks,
        callback: &Callback,
    ) {
        let callback = callback.clone().filter(|_| callbacks.are_fixed);
        let places = self.places_of(name);
        let is_free = |place: &&RefCell<Option<Name>>| {
            place.borrow().as_ref().is_none_or(|known| known.string.is(name))
        };
        places.into_iter().find(is_free).unwrap_or(places[0]).replace(Some(Name {
            string: name.clone().unbind(),
            command,
            table: callbacks.are_fixed.then(|| callbacks.table.clone().unbind()),
            callback: callback.map(|(callback, shape)| (callback.unbind(), shape)),
        }));
    }
}

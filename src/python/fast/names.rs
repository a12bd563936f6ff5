//! What is known of a command's name, found by the address of its string. Programs use the same few.

use std::cell::{Ref, RefCell};

use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::request::{Callbacks, Plan};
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

    /// Fills in the command of a known name. Returns whether its callback is known too, and so filled in.
    #[inline(always)]
    pub fn recall<'py>(
        &self,
        name: &Object<'py>,
        callbacks: &Callbacks,
        plan: &mut Plan<'py>,
    ) -> Option<bool> {
        let [first, second] = self.places_of(name);
        let find = |place| {
            Ref::filter_map(RefCell::borrow(place), |known: &Option<Name>| {
                known.as_ref().filter(|known| known.string.is(name))
            })
            .ok()
        };
        let known = find(first).or_else(|| find(second))?;
        let is_whole = known.table.as_ref().is_some_and(|table| table.is(&callbacks.table));
        plan.command = known.command;
        if let Some((callback, shape)) = known.callback.as_ref().filter(|_| is_whole) {
            plan.callback = Some((callback.bind(name.py()).clone(), *shape));
        }
        Some(is_whole)
    }

    pub fn remember(&self, name: &Object, callbacks: &Callbacks, plan: &Plan) {
        let callback = plan.callback.clone().filter(|_| callbacks.are_fixed);
        let places = self.places_of(name);
        let is_free = |place: &&RefCell<Option<Name>>| {
            place.borrow().as_ref().is_none_or(|known| known.string.is(name))
        };
        places.into_iter().find(is_free).unwrap_or(places[0]).replace(Some(Name {
            string: name.clone().unbind(),
            command: plan.command,
            table: callbacks.are_fixed.then(|| callbacks.table.clone().unbind()),
            callback: callback.map(|(callback, shape)| (callback.unbind(), shape)),
        }));
    }
}

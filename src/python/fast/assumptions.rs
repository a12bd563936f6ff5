//! Notices at almost no cost that classes or objects have changed since Python looked at them.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use pyo3::{PyTraverseError, PyVisit};

use crate::python::interpreter::{Object, intern, items, next_item, vars};
use crate::python::witness::Witness;

#[pyclass(frozen, module = "redlet._native")]
#[derive(Default)]
pub struct Assumptions {
    tags: Vec<(Py<PyType>, u32)>,
    /// `None` stands for the pool's attributes. To hold those would keep its connections open.
    dicts: Vec<(Option<Py<PyDict>>, Contents)>,
    /// Entries of dicts that may gain others.
    entries: Vec<(Py<PyDict>, Entry, Witness)>,
}

/// A position in a dict, its key and its value. With no value, only the key must stay.
struct Entry(isize, Py<PyAny>, Option<Py<PyAny>>);

impl Entry {
    #[inline(always)]
    fn is_in(&self, dict: &Bound<PyDict>) -> bool {
        let Entry(position, key, value) = self;
        let is_same = |found_key, found_value| {
            found_key == key.as_ptr() && value.as_ref().is_none_or(|value| found_value == value.as_ptr())
        };
        next_item(dict, &mut { *position }, is_same) == Some(true)
    }
}

/// Some entries of a dict that must gain no other.
struct Contents {
    /// With its last key, this shows that no name has been added.
    size: usize,
    entries: Vec<Entry>,
    witness: Witness,
}

impl Contents {
    fn of(dict: &Bound<PyDict>, matters: impl Fn(&Object) -> bool) -> Contents {
        let (all, mut entries) = (items(dict), Vec::new());
        let size = all.len();
        for (index, (position, key, value)) in all.into_iter().enumerate() {
            let value = matters(&key).then(|| value.unbind());
            if value.is_some() || index + 1 == size {
                entries.push(Entry(position, key.unbind(), value));
            }
        }
        Contents { size, entries, witness: Witness::default() }
    }

    #[inline(always)]
    fn are_those_of(&self, dict: &Bound<PyDict>) -> bool {
        self.witness
            .holds(dict, || self.size == dict.len() && self.entries.iter().all(|entry| entry.is_in(dict)))
    }
}

/// The number that CPython gives each state of a class and its bases, for its own caches; 0 for none.
#[inline(always)]
fn version_tag(class: &Bound<PyType>) -> u32 {
    // SAFETY: the class is alive, and on free threads CPython too writes the field atomically.
    unsafe { AtomicU32::from_ptr(&raw mut (*class.as_type_ptr()).tp_version_tag) }.load(Relaxed)
}

/// That of an object's class. No other class ever has it.
#[inline(always)]
pub fn tag_of_class(object: &Object) -> u32 {
    // SAFETY: the object holds its class.
    version_tag(&*unsafe { Borrowed::from_ptr(object.py(), object.get_type_ptr().cast()).cast_unchecked() })
}

/// A class gets its tag when something is looked up on it.
fn fresh_tag(class: &Bound<PyType>) -> u32 {
    drop(class.getattr(intern!(class.py(), "__init__")));
    version_tag(class)
}

#[pymethods]
impl Assumptions {
    /// That `classes` stay as they are, that `entries` (dicts and names in them) keep their values, and that
    /// `attributes` do too and gain no other name. The first of `attributes`, if any, are a pool's.
    #[new]
    #[pyo3(signature = (classes, entries = Vec::new(), attributes = Vec::new(), *, has_pool = false))]
    fn new(
        classes: Vec<Bound<PyType>>,
        entries: Vec<(Bound<PyDict>, Object)>,
        attributes: Vec<(Bound<PyDict>, Object)>,
        has_pool: bool,
    ) -> Assumptions {
        let mut made = Assumptions::default();
        for (dict, names) in attributes {
            let contents = Contents::of(&dict, |key| names.contains(key).unwrap_or(true));
            made.dicts.push(((!has_pool || !made.dicts.is_empty()).then(|| dict.unbind()), contents));
        }
        for (dict, names) in entries {
            let named = items(&dict).into_iter().filter(|(_, key, _)| names.contains(key).unwrap_or(true));
            made.entries.extend(named.map(|(position, key, value)| {
                (
                    dict.clone().unbind(),
                    Entry(position, key.unbind(), Some(value.unbind())),
                    Witness::default(),
                )
            }));
        }
        classes.iter().for_each(|class| made.add_class(class));
        made
    }

    #[pyo3(name = "hold")]
    fn hold_now(&self, py: Python) -> bool {
        self.hold(py, None)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.tags.iter().try_for_each(|(class, _)| visit.call(class))?;
        self.entries.iter().try_for_each(|(dict, entry, _)| visit.call(dict).and(visit.call(&entry.2)))?;
        self.dicts.iter().try_for_each(|(dict, contents)| {
            visit.call(dict)?;
            contents.entries.iter().try_for_each(|entry| visit.call(&entry.2))
        })
    }
}

impl Assumptions {
    /// Python 3.13 stops giving tags to a class that has changed a thousand times. Its members show as much.
    fn add_class(&mut self, class: &Bound<PyType>) {
        let tag = fresh_tag(class);
        if tag != 0 {
            return self.tags.push((class.clone().unbind(), tag));
        }
        let members = vars(class).unwrap_or_else(|| PyDict::new(class.py()));
        self.dicts.push((Some(members.clone().unbind()), Contents::of(&members, |_| true)));
        for base in class.bases() {
            base.cast::<PyType>().into_iter().for_each(|base| self.add_class(base));
        }
    }

    /// Whether all that they say is that one class has this tag.
    pub fn are_only(&self, tag: u32) -> bool {
        matches!(self.tags[..], [(_, own)] if own == tag) && self.dicts.is_empty() && self.entries.is_empty()
    }

    #[inline(always)]
    pub fn hold(&self, py: Python, pool: Option<&Bound<PyDict>>) -> bool {
        let differing = |all, (class, tag): &(Py<PyType>, u32)| all | (version_tag(class.bind(py)) ^ tag);
        let is_there = |(dict, entry, witness): &(Py<PyDict>, Entry, Witness)| {
            witness.holds(dict.bind(py), || entry.is_in(dict.bind(py)))
        };
        self.tags.iter().fold(0, differing) == 0
            && self.entries.iter().all(is_there)
            && (self.dicts.is_empty() || self.dicts_hold(py, pool))
    }

    fn dicts_hold(&self, py: Python, pool: Option<&Bound<PyDict>>) -> bool {
        self.dicts.iter().all(|(dict, contents)| {
            dict.as_ref().map(|dict| dict.bind(py)).or(pool).is_some_and(|dict| contents.are_those_of(dict))
        })
    }
}

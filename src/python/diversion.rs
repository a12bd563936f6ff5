//! Leads the calls of a function that is written in C, such as `time.time`, to a stand-in.
//!
//! The function object stays the same, so this reaches whoever has kept it, as a default argument does.

use std::array;
use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::ffi::{self, PyMethodDef, PyMethodDefPointer};
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyTuple};

use super::call::catching;
use super::interpreter::{Pointer, call, call_with, intern};

const WITH_KEYWORDS: i32 = ffi::METH_FASTCALL | ffi::METH_KEYWORDS;

/// A C function is not told which function it stands for, so each has a slot and an entry point of its own.
struct Slot {
    /// A copy of the function's definition, which still leads to its own code.
    original: AtomicPtr<PyMethodDef>,
    /// It stays after the diversion, for a thread that is already on its way here.
    stand_in: Mutex<Option<Py<PyAny>>>,
}

static SLOTS: [Slot; 16] =
    [const { Slot { original: AtomicPtr::new(null_mut()), stand_in: Mutex::new(None) } }; 16];
static TAKEN: AtomicUsize = AtomicUsize::new(0);

fn entry_point(slot: usize, flags: i32) -> Option<PyMethodDefPointer> {
    macro_rules! of_slots {
        ($($slot:literal)*) => {
            [$((
                PyMethodDefPointer { PyCFunction: enter::<$slot> },
                PyMethodDefPointer { PyCFunctionFastWithKeywords: enter_with_keywords::<$slot> },
            )),*]
        };
    }
    let (plain, with_keywords) = *of_slots!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15).get(slot)?;
    match flags & !ffi::METH_CLASS {
        ffi::METH_NOARGS | ffi::METH_O | ffi::METH_VARARGS => Some(plain),
        WITH_KEYWORDS => Some(with_keywords),
        _ => None,
    }
}

/// Make one for each function and keep it: its slot is never given back.
#[pyclass(frozen, module = "redlet._native")]
pub struct Diversion {
    slot: usize,
    /// The address of the function's definition, which every bound method made from it shares.
    definition: usize,
    /// What does the function's own work meanwhile. For a class method it is a descriptor.
    #[pyo3(get)]
    original: Py<PyAny>,
}

#[pymethods]
impl Diversion {
    /// Raises `ValueError` for a function that takes its arguments in another way than the clocks do.
    #[new]
    fn new(function: &Bound<PyCFunction>) -> PyResult<Diversion> {
        // SAFETY: a built-in function's first field points to its definition, which is static.
        let (definition, copy) = unsafe {
            let definition = *function.as_ptr().add(1).cast::<*mut PyMethodDef>();
            (definition, *definition)
        };
        let take = |slot| entry_point(slot, copy.ml_flags).map(|_| slot + 1);
        let slot = TAKEN
            .fetch_update(SeqCst, SeqCst, take)
            .map_err(|_| PyValueError::new_err("this function cannot be diverted"))?;
        let (is_of_class, copy) = (copy.ml_flags & ffi::METH_CLASS != 0, Box::into_raw(Box::new(copy)));
        SLOTS[slot].original.store(copy, SeqCst);
        // SAFETY: the copy is never freed, and the owner of a class method is a class.
        let original = unsafe {
            let owner = ffi::PyCFunction_GetSelf(function.as_ptr());
            let made = match is_of_class {
                true => ffi::PyDescr_NewClassMethod(owner.cast(), copy),
                false => ffi::PyCFunction_NewEx(copy, owner, null_mut()),
            };
            Bound::from_owned_ptr_or_err(function.py(), made)?
        };
        Ok(Diversion { slot, definition: definition as usize, original: original.unbind() })
    }

    fn start(&self, stand_in: Py<PyAny>) {
        let _earlier = SLOTS[self.slot].stand_in.lock().replace(stand_in);
        // time-machine diverts the same functions, so what is the original can change between two starts.
        let [code, original] = self.code();
        if code.load(SeqCst) != self.entry() {
            original.store(code.load(SeqCst), SeqCst);
            code.store(self.entry(), SeqCst);
        }
    }

    fn stop(&self) {
        let [code, original] = self.code();
        _ = code.compare_exchange(self.entry(), original.load(SeqCst), SeqCst, SeqCst);
    }
}

impl Diversion {
    fn entry(&self) -> *mut () {
        let flags = SLOTS[self.slot].definition().ml_flags;
        entry_point(self.slot, flags).map_or(null_mut(), |entry| entry.as_ptr().cast())
    }

    /// Where the function and its original each keep the address of their code.
    fn code(&self) -> [&AtomicPtr<()>; 2] {
        let definitions = [self.definition as *mut PyMethodDef, SLOTS[self.slot].original.load(SeqCst)];
        // SAFETY: both last for ever, and CPython keeps its definitions in writable memory.
        array::from_fn(|at| unsafe { AtomicPtr::from_ptr((&raw mut (*definitions[at]).ml_meth).cast()) })
    }
}

impl Slot {
    fn definition(&self) -> PyMethodDef {
        // SAFETY: it was set before anything could lead to this slot.
        unsafe { *self.original.load(SeqCst) }
    }

    /// `None` in a subinterpreter, which shares the function's definition but none of our objects.
    fn stand_in<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyAny>> {
        // SAFETY: a thread that calls a function is attached.
        let is_ours = unsafe { ptr::eq(ffi::PyInterpreterState_Get(), ffi::PyInterpreterState_Main()) };
        self.stand_in.lock().as_ref().filter(|_| is_ours).map(|stand_in| stand_in.bind(py).clone())
    }

    fn forward<'py>(
        &self,
        stand_in: Bound<'py, PyAny>,
        owner: &Bound<'py, PyAny>,
        args: &[Bound<'py, PyAny>],
        keywords: impl Iterator<Item = (Bound<'py, PyAny>, Bound<'py, PyAny>)>,
    ) -> Pointer {
        let py = owner.py();
        let result = catching(|| {
            let target = match self.definition().ml_flags & ffi::METH_CLASS {
                0 => stand_in,
                _ => call(&stand_in.getattr(intern!(py, "__get__"))?, [py.None().bind(py), owner])?,
            };
            let named = PyDict::new(py);
            for (name, value) in keywords {
                named.set_item(name, value)?;
            }
            call_with(&target, args, Some(&named))
        });
        result.map(Bound::into_ptr).map_err(|error| error.restore(py)).unwrap_or(null_mut())
    }
}

unsafe extern "C" fn enter<const SLOT: usize>(owner: Pointer, argument: Pointer) -> Pointer {
    let slot = &SLOTS[SLOT];
    // SAFETY: CPython calls this as it would the original: with null, one argument or a tuple, by its flags.
    unsafe {
        let (py, definition) = (Python::assume_attached(), slot.definition());
        let Some(stand_in) = slot.stand_in(py) else {
            return (definition.ml_meth.PyCFunction)(owner, argument);
        };
        let args: Vec<_> = match Bound::from_borrowed_ptr_or_opt(py, argument) {
            Some(tuple) if definition.ml_flags & ffi::METH_VARARGS != 0 => {
                tuple.cast_unchecked::<PyTuple>().iter().collect()
            }
            argument => argument.into_iter().collect(),
        };
        slot.forward(stand_in, &Bound::from_borrowed_ptr(py, owner), &args, [].into_iter())
    }
}

unsafe extern "C" fn enter_with_keywords<const SLOT: usize>(
    owner: Pointer,
    args: *const Pointer,
    count: isize,
    names: Pointer,
) -> Pointer {
    let slot = &SLOTS[SLOT];
    // SAFETY: CPython calls this with `count` arguments, and after them one for each of the names, if any.
    unsafe {
        let py = Python::assume_attached();
        let Some(stand_in) = slot.stand_in(py) else {
            return (slot.definition().ml_meth.PyCFunctionFastWithKeywords)(owner, args, count, names);
        };
        let names = Bound::from_borrowed_ptr_or_opt(py, names);
        let names = names.iter().flat_map(|names| names.cast_unchecked::<PyTuple>().iter());
        let argument = |at| Bound::from_borrowed_ptr(py, *args.offset(at));
        let positional: Vec<_> = (0..count).map(argument).collect();
        let keywords = names.zip((count..).map(argument));
        slot.forward(stand_in, &Bound::from_borrowed_ptr(py, owner), &positional, keywords)
    }
}

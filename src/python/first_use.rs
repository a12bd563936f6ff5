//! pyo3 makes some objects when they are first needed, under a lock, and lets other threads run meanwhile. If one of
//! those forks, the child waits for that lock for ever. So they are made at import, or not used.

use std::net::IpAddr;

use pyo3::prelude::*;
use pyo3::types::PyMapping;

use super::interpreter::{call, none};

/// Takes each conversion of the binding that has such an object down the path that makes it.
pub fn get_over_with(module: &Bound<PyModule>) -> PyResult<()> {
    let nothing = none(module.py());
    _ = nothing.extract::<bool>();
    _ = 0i8.into_pyobject(module.py())?.extract::<i128>();
    _ = nothing.extract::<IpAddr>();
    _ = nothing.cast::<PyMapping>();
    _ = nothing.extract::<Vec<String>>().map_err(|error| error.to_string());
    _ = nothing.get_type().name();
    // A bad argument gets a note.
    _ = call(&module.getattr("slot_of")?, [&nothing]);
    Ok(())
}

/// Declares a struct whose fields are read from an object's attributes, as `derive(FromPyObject)` does with a lock
/// for each name.
macro_rules! from_attributes {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        $visibility struct $name {
            $($(#[$field_doc])* $field: $type,)*
        }

        impl<'py> FromPyObject<'_, 'py> for $name {
            type Error = PyErr;

            fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
                Ok($name { $($field: object.getattr(stringify!($field))?.extract()?,)* })
            }
        }
    };
}
pub(super) use from_attributes;

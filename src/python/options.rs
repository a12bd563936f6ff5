//! The arguments of `Engine`.

use std::path::PathBuf;
use std::{fs, io};

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyList, PyMapping, PyTuple};

use crate::commands::start_up::{self, Directive};
use crate::engine::Version;
use crate::protocol::text;

/// Takes 7.2 and (7, 2) as well as "7.2".
pub fn version(given: &Bound<PyAny>) -> PyResult<Version> {
    let text = match given.cast::<PyTuple>() {
        Ok(numbers) => Vec::from_iter(numbers.iter().map(|number| number.to_string())).join("."),
        Err(_) => given.str()?.to_string(),
    };
    Version::supported(&text).ok_or_else(|| {
        let series = Version::SUPPORTED.iter().filter(|release| release.starts_with(&format!("{text}.")));
        let choices = Vec::from_iter(series.map(|release| format!("version={release:?}")));
        PyValueError::new_err(match choices.is_empty() {
            true => format!("unknown Redis version {text:?}; redlet knows {}", Version::SUPPORTED.join(", ")),
            false => format!("unknown Redis version {text:?}; write {}", choices.join(" or ")),
        })
    })
}

/// Refuses keywords that `Engine` does not take, and says what to write for those of fakeredis.
pub fn refuse_others(others: Option<&Bound<PyDict>>) -> PyResult<()> {
    let Some((name, _)) = others.and_then(|others| others.iter().next()) else { return Ok(()) };
    let advice = match &*name.to_string() {
        "server_type" => "it answers as Redis, and redlet.fakeredis.FakeServer takes this option",
        "lua_modules" => "Redis's Lua libraries are always there",
        "connected" => "write `with engine.offline():`",
        _ => "its options are version, modules, cluster_rules, seed and config",
    };
    Err(PyTypeError::new_err(format!("Engine has no option {name}: {advice}")))
}

/// From the path of a redis.conf, or from a mapping. There, a list stands for a directive that is repeated.
pub fn directives(config: &Bound<PyAny>) -> PyResult<Vec<Directive>> {
    let Ok(mapping) = config.cast::<PyMapping>() else { return directives_of_file(config) };
    let mut directives = Vec::new();
    for (name, value) in mapping.items()?.extract::<Vec<(Bound<PyAny>, Bound<PyAny>)>>()? {
        let is_repeated = value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>();
        for value in if is_repeated { value.extract()? } else { vec![value] } {
            let directive = Directive::of_pair(&text(&word(&name)?), &word(&value)?);
            directives.push(directive.map_err(PyValueError::new_err)?);
        }
    }
    Ok(directives)
}

fn directives_of_file(path: &Bound<PyAny>) -> PyResult<Vec<Directive>> {
    let expanded = path.py().import("os.path")?.call_method1("expanduser", (path,));
    let path: PathBuf = expanded.and_then(|path| path.extract()).map_err(|_| {
        PyTypeError::new_err(format!("config must be a dict or the path of a redis.conf, not {path:?}"))
    })?;
    let unread =
        |error: io::Error| io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display()));
    start_up::parse(&path, &fs::read(&path).map_err(unread)?).map_err(PyValueError::new_err)
}

fn word(value: &Bound<PyAny>) -> PyResult<Vec<u8>> {
    Ok(if let Ok(flag) = value.cast::<PyBool>() {
        if flag.is_true() { "yes" } else { "no" }.into()
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        bytes.as_bytes().into()
    } else {
        value.str()?.to_string().into()
    })
}

//! The first line of a script or library: `#!lua flags=no-writes` or `#!lua name=shop`.

use crate::lua::{self, Flags};
use crate::protocol::{Bytes, Error, Result, quoting};

fn first_line(source: &[u8]) -> Option<&[u8]> {
    memchr::memchr2(b'\n', 0, source).filter(|&end| source[end] == b'\n').map(|end| &source[..end])
}

/// The flags that a script declares; `None` if it has no shebang line.
pub fn script_flags(source: &[u8]) -> Result<Option<Flags>> {
    if !source.starts_with(b"#!") {
        return Ok(None);
    }
    let line = first_line(source).ok_or(Error::fixed("ERR Invalid script shebang"))?;
    let words = quoting::split(line).ok_or(Error::fixed("ERR Invalid engine in script shebang"))?;
    if words[0] != b"#!lua" {
        return Err(Error::quoting("ERR Unexpected engine in script shebang: ", &words[0], ""));
    }
    let mut flags = Flags::default();
    for option in &words[1..] {
        let Some(names) = option.strip_prefix(b"flags=") else {
            return Err(Error::quoting("ERR Unknown lua shebang option: ", option, ""));
        };
        for name in names.split(|&byte| byte == b',').filter(|_| !names.is_empty()) {
            flags = flags
                .with(name)
                .ok_or_else(|| Error::quoting("ERR Unexpected flag in script shebang: ", name, ""))?;
        }
    }
    Ok(Some(flags))
}

pub fn library_name(source: &[u8]) -> Result<Bytes> {
    if !source.starts_with(b"#!") {
        return Err(Error::fixed("ERR Missing library metadata"));
    }
    let words =
        first_line(source).and_then(quoting::split).ok_or(Error::fixed("ERR Invalid library metadata"))?;
    let mut name = None;
    for option in &words[1..] {
        let Some((_, value)) =
            option.split_at_checked(5).filter(|(key, _)| key.eq_ignore_ascii_case(b"name="))
        else {
            return Err(Error::quoting("ERR Invalid metadata value given: ", option, ""));
        };
        if name.replace(value).is_some() {
            return Err(Error::fixed("ERR Invalid metadata value, name argument was given multiple times"));
        }
    }
    let (name, engine) = (name.ok_or(Error::fixed("ERR Library name was not given"))?, &words[0][2..]);
    lua::check_name(name)?;
    if !engine.eq_ignore_ascii_case(b"lua") {
        return Err(Error::quoting("ERR Engine '", engine, "' not found"));
    }
    Ok(name.into())
}

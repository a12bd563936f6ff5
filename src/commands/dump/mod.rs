//! DUMP and RESTORE, and the saving and loading of whole files.

pub mod files;
pub(super) mod rows;

use std::mem::discriminant;

use crate::dispatch::table;
use crate::engine::{Context, Event, Ttl};
use crate::protocol::{Args, Bytes, Error, Reply, Result, number};
use crate::rdb::{self, Fault, Format, Reader, ensure, payload};
use crate::types::{Loading, Value};

fn format(cx: &Context) -> Format {
    cx.state.options.version.dump_format()
}

fn loading(cx: &mut Context) -> Loading {
    Loading {
        thresholds: cx.thresholds(),
        now: cx.now(),
        module_types: &table::of_modules(&cx.state.options).types,
    }
}

/// Like Redis, this ignores whatever follows the value.
fn read_payload(mut data: Reader, loading: &Loading) -> rdb::Result<Value> {
    let tag = data.byte()?;
    let value = Value::read(&mut data, tag, loading)?;
    ensure(!value.stored().is_spent(), "a collection is empty")?;
    Ok(value)
}

/// DUMP key
pub fn dump(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(payload_of(cx, args.next()?).into())
}

pub(super) fn payload_of(cx: &mut Context, key: &[u8]) -> Option<Bytes> {
    let (format, now) = (format(cx), cx.now());
    cx.value(key).map(|value| payload::of_value(format, |writer| value.stored().write(writer, now)))
}

#[derive(Default)]
struct RestoreOptions {
    replace: bool,
    absolute: bool,
    idle_seconds: Option<i64>,
    frequency: Option<u8>,
}

impl RestoreOptions {
    fn parse(mut args: Args) -> Result<RestoreOptions> {
        const BAD_IDLE_TIME: Error = Error::fixed("ERR Invalid IDLETIME value, must be >= 0");
        const BAD_FREQUENCY: Error = Error::fixed("ERR Invalid FREQ value, must be >= 0 and <= 255");
        let mut options = RestoreOptions::default();
        while let Some(option) = args.keyword() {
            match &*option {
                b"REPLACE" => options.replace = true,
                b"ABSTTL" => options.absolute = true,
                b"IDLETIME" if options.frequency.is_none() => {
                    options.idle_seconds =
                        Some(Some(args.int()?).filter(|&idle| idle >= 0).ok_or(BAD_IDLE_TIME)?);
                }
                b"FREQ" if options.idle_seconds.is_none() => {
                    options.frequency = Some(u8::try_from(args.int()?).map_err(|_| BAD_FREQUENCY)?);
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }
}

/// RESTORE key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]
pub fn restore(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, ttl, stored) = (args.next()?, args.next()?, args.next()?);
    let options = RestoreOptions::parse(args)?;
    if cx.value_for_write(key).is_some() && !options.replace {
        return Err(Error::fixed("BUSYKEY Target key name already exists."));
    }
    let ttl = number::int(ttl)?;
    if ttl < 0 {
        return Err(Error::fixed("ERR Invalid TTL value, must be >= 0"));
    }
    let data = payload::open(stored, format(cx)).ok_or(Error::BAD_PAYLOAD)?;
    let value = read_payload(data, &loading(cx)).map_err(|fault| match fault {
        Fault::NoRoom => Error::NO_ROOM,
        _ => Error::fixed("ERR Bad data format").with_note(format!("The payload: {fault}.")),
    })?;

    let type_changed = cx.remove(key).map(|old| discriminant(&old) != discriminant(&value));
    // As in Redis, a time to live so long that it overflows has already run out.
    let deadline = (ttl != 0).then(|| if options.absolute { ttl } else { ttl.wrapping_add(cx.now()) });
    if deadline.is_some_and(|deadline| deadline <= cx.now()) {
        type_changed.inspect(|_| cx.changed(key, Event::DEL));
        return Ok(Reply::OK);
    }
    cx.set(key, value, deadline.map_or(Ttl::Clear, Ttl::At));
    if let Some(slot) = cx.find(key) {
        options.idle_seconds.inspect(|&idle| cx.set_idle_seconds(slot, idle.try_into().unwrap_or(u32::MAX)));
        options.frequency.inspect(|&frequency| cx.set_frequency(slot, frequency));
    }
    cx.changed(key, Event::generic("restore"));
    type_changed.inspect(|&type_changed| cx.notify_overwritten(key, type_changed));
    Ok(Reply::OK)
}

//! A command's reply as a Lua value.

use std::ffi::CStr;

use super::libraries::push_command_error;
use super::vm::Lua;
use crate::protocol::Protocol::{self, Resp2, Resp3};
use crate::protocol::{Reply, number};

/// The length of "txt:".
const FORMAT: usize = 4;

pub fn push(lua: &mut Lua, reply: &Reply, protocol: Protocol) {
    match (reply, protocol) {
        (Reply::Bulk(data), _) | (Reply::BigNumber(data), Resp2) => lua.push_bytes(data),
        (Reply::Int(value), _) => lua.push_number(*value as f64),
        (Reply::Status(text), _) => wrapped(lua, c"ok", |lua| lua.push_bytes(text)),
        (Reply::Error(error), _) => push_command_error(lua, error),
        (Reply::Nil | Reply::NilArray, Resp2) => lua.push_bool(false),
        (Reply::Nil | Reply::NilArray, Resp3) => lua.push_nil(),
        (Reply::Double(value), Resp2) => lua.push_bytes(&number::format_double(*value)),
        (Reply::Double(value), Resp3) => wrapped(lua, c"double", |lua| lua.push_number(*value)),
        (Reply::Bool(yes), Resp2) => lua.push_number(*yes),
        (Reply::Bool(yes), Resp3) => lua.push_bool(*yes),
        (Reply::BigNumber(digits), Resp3) => wrapped(lua, c"big_number", |lua| lua.push_bytes(digits)),
        (Reply::Verbatim(text), Resp2) => lua.push_bytes(&text[FORMAT..]),
        (Reply::Verbatim(text), Resp3) => wrapped(lua, c"verbatim_string", |lua| {
            wrapped(lua, c"string", |lua| lua.push_bytes(&text[FORMAT..]));
            lua.push_bytes(&text[..FORMAT - 1]);
            lua.set_field(c"format");
        }),
        (Reply::Map(items) | Reply::PairMap(items), Resp3) => wrapped(lua, c"map", |lua| {
            push_keyed(lua, items.chunks(2).map(|pair| (&pair[0], &pair[1])));
        }),
        (Reply::Set(items), Resp3) => wrapped(lua, c"set", |lua| {
            push_keyed(lua, items.iter().map(|item| (item, const { &Reply::Bool(true) })));
        }),
        (Reply::Pairs(items), Resp3) | (Reply::PairMap(items), Resp2) => {
            push_array(lua, items.len() / 2, items.chunks(2), |lua, pair| push_replies(lua, pair, protocol));
        }
        (
            Reply::Array(items)
            | Reply::Set(items)
            | Reply::Push(items)
            | Reply::Map(items)
            | Reply::Pairs(items)
            | Reply::Several(items),
            _,
        ) => push_replies(lua, items, protocol),
    }
}

/// The size that an array reaches when `items` are added one by one, as Redis adds them.
/// It decides what `#` says once there are holes.
#[inline]
pub fn array_size(items: usize) -> usize {
    if items == 0 { 0 } else { items.next_power_of_two() }
}

/// Pushes a table whose one field is what `push_value` pushes.
#[inline]
pub fn wrapped(lua: &mut Lua, field: &CStr, push_value: impl FnOnce(&mut Lua)) {
    lua.push_table(0, 1);
    push_value(lua);
    lua.set_field(field);
}

fn push_replies(lua: &mut Lua, items: &[Reply], protocol: Protocol) {
    let has_holes =
        protocol == Resp3 && items.iter().any(|item| matches!(item, Reply::Nil | Reply::NilArray));
    push_array(lua, if has_holes { 0 } else { items.len() }, items.iter(), |lua, item| {
        push(lua, item, protocol)
    });
}

#[inline]
fn push_array<T>(
    lua: &mut Lua,
    room: usize,
    items: impl Iterator<Item = T>,
    push_item: impl Fn(&mut Lua, T),
) {
    make_room(lua);
    lua.push_table(array_size(room), 0);
    for (item, at) in items.zip(1..) {
        push_item(lua, item);
        lua.set_item(at);
    }
}

fn push_keyed<'a>(lua: &mut Lua, pairs: impl Iterator<Item = (&'a Reply, &'a Reply)>) {
    make_room(lua);
    // Grown key by key, as in Redis, since a table's size decides the order of `pairs`.
    lua.push_table(0, 0);
    for (key, value) in pairs {
        push(lua, key, Resp3);
        push(lua, value, Resp3);
        lua.set(-3);
    }
}

/// Room for a table, a key, and a value of up to three levels.
fn make_room(lua: &Lua) {
    lua.need_room(5, "reply is nested too deeply");
}

//! The forms in which values are answered, and the limit on their size.

use super::JsonArgs;
use crate::memory::{self, Growing};
use crate::modules::json::path::Match;
use crate::modules::json::print::{Layout, Printer};
use crate::modules::json::value::Json;
use crate::protocol::{Allowance, Args, Error, Reply, Result};

pub const FORMAT_IN_RESP2: Error = Error::fixed("ERR FORMAT argument is not supported on RESP2");

/// FORMAT, which RESP3 alone has.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    /// Numbers, booleans and null as RESP3's own, and the rest as text.
    ExpandScalars,
    Expand,
}

impl Format {
    /// Each command has its own word for text.
    pub fn parse(args: &mut Args, for_text: &str) -> Result<Format> {
        match args.text()? {
            "EXPAND" => Ok(Format::Expand),
            "EXPAND1" => Ok(Format::ExpandScalars),
            word if word == for_text => Ok(Format::Text),
            _ => Err(Error::fixed("ERR wrong reply format")),
        }
    }

    pub fn reply(self, value: &Json, layout: Layout) -> Reply {
        let is_scalar = !value.is_container() && !matches!(value, Json::String(_));
        if self == Format::Expand || (self == Format::ExpandScalars && is_scalar) {
            return expanded(value);
        }
        Printer::run(layout, |printer| printer.value(value)).into()
    }
}

/// A value in RESP3's own types.
pub fn expanded(value: &Json) -> Reply {
    match value {
        Json::Null => Reply::Nil,
        Json::Bool(truth) => Reply::Bool(*truth),
        Json::Int(number) => Reply::Int(*number),
        Json::Unsigned(number) => Reply::Double(*number as f64),
        Json::Float(number) => Reply::Double(*number),
        Json::String(text) => Reply::from(&**text),
        Json::Array(array) => Reply::array(array.iter().map(|element| expanded(&element))),
        Json::Object(object) => Reply::map(object.iter().map(|(name, member)| (&**name, expanded(member)))),
    }
}

/// JSON.RESP's form, in which arrays and objects are lists that start with a bracket.
pub fn bracketed(value: &Json) -> Reply {
    let opening = |bracket: &str| std::iter::once(Reply::status(bracket));
    match value {
        Json::Bool(truth) => Reply::status(if *truth { "true" } else { "false" }),
        Json::Array(array) => {
            Reply::array(opening("[").chain(array.iter().map(|element| bracketed(&element))))
        }
        Json::Object(object) => {
            let members = object.iter().flat_map(|(name, member)| [Reply::from(&**name), bracketed(member)]);
            Reply::array(opening("{").chain(members))
        }
        scalar => expanded(scalar),
    }
}

/// Refuses a reply before it is built. A short path can match one large value many times over.
#[derive(Default)]
pub struct Limit<'a> {
    allowance: Allowance,
    memory: Growing,
    size: usize,
    layout: Layout<'a>,
    values: usize,
}

impl<'a> Limit<'a> {
    pub fn new(layout: Layout<'a>) -> Limit<'a> {
        Limit { layout, ..Limit::default() }
    }

    /// The first value is free if it is compact, since it is stored too, unless memory is limited.
    pub fn count(&mut self, values: &[Match]) -> Result<()> {
        for value in values {
            if self.values > 0 || !self.layout.is_compact() || memory::is_limited() {
                let size = self.size(value, 2);
                self.allowance.spend(size)?;
                self.size += size;
            }
            self.values += 1;
        }
        if self.memory.may_reach(self.size) { Ok(()) } else { Err(Error::NO_ROOM) }
    }

    fn size(&self, value: &Json, depth: usize) -> usize {
        let each = |depth| size_of::<Reply>() + self.layout.overhead(depth);
        let inner = match value {
            Json::String(text) => text.len(),
            Json::Array(array) if array.lane().is_some() => array.len().saturating_mul(each(depth + 1)),
            Json::Object(object) => object.names().iter().map(|name| size_of::<Reply>() + name.len()).sum(),
            _ => 0,
        };
        let nested = value.nested().iter().map(|child| self.size(child, depth + 1));
        nested.chain([inner]).fold(each(depth), usize::saturating_add).min(usize::MAX / 2)
    }
}

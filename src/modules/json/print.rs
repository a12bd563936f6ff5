//! Values to JSON text, as Redis writes it.

use std::borrow::Borrow;

use super::value::{Json, Lane, Packed};

/// JSON.GET's INDENT, NEWLINE and SPACE. The default is compact.
#[derive(Clone, Copy, Default)]
pub struct Layout<'a> {
    pub indent: &'a [u8],
    pub newline: &'a [u8],
    pub space: &'a [u8],
}

impl Layout<'_> {
    pub fn is_compact(&self) -> bool {
        self.indent.is_empty() && self.newline.is_empty() && self.space.is_empty()
    }

    /// The most that it adds to a value at this depth.
    pub fn overhead(&self, depth: usize) -> usize {
        2 * (self.newline.len() + depth * self.indent.len()) + self.space.len()
    }
}

pub fn print(value: &Json) -> Vec<u8> {
    Printer::run(Layout::default(), |printer| printer.value(value))
}

/// The values as one array.
pub fn print_all(values: impl IntoIterator<Item = impl Borrow<Json>>) -> Vec<u8> {
    Printer::run(Layout::default(), |printer| printer.values(values))
}

pub struct Printer<'a> {
    out: Vec<u8>,
    /// None if compact.
    layout: Option<Layout<'a>>,
    depth: usize,
}

impl Printer<'_> {
    pub fn run(layout: Layout, write: impl FnOnce(&mut Printer)) -> Vec<u8> {
        let layout = Some(layout).filter(|layout| !layout.is_compact());
        let mut printer = Printer { out: Vec::with_capacity(256), layout, depth: 0 };
        write(&mut printer);
        printer.out
    }

    pub fn value(&mut self, value: &Json) {
        match value {
            Json::Null => self.raw("null"),
            Json::Bool(truth) => self.raw(if *truth { "true" } else { "false" }),
            Json::Int(number) => self.raw(itoa::Buffer::new().format(*number)),
            Json::Unsigned(number) => self.raw(itoa::Buffer::new().format(*number)),
            // zmij is the quicker, but spells exponents in another way than Redis.
            Json::Float(number) if (1e-4..1e15).contains(&number.abs()) => {
                self.raw(zmij::Buffer::new().format_finite(*number))
            }
            Json::Float(number) => self.raw(ryu::Buffer::new().format_finite(*number)),
            Json::String(text) => self.string(text),
            Json::Array(array) => match array.as_packed() {
                Some(packed) => self.packed(packed),
                None => self.values(value.nested()),
            },
            Json::Object(object) => {
                self.members(object.iter().map(|(name, value)| (&**name, value)), Self::value)
            }
        }
    }

    pub fn values(&mut self, values: impl IntoIterator<Item = impl Borrow<Json>>) {
        self.sequence(*b"[]", values, |printer, value| printer.value(value.borrow()));
    }

    pub fn members<'n, T>(
        &mut self,
        members: impl Iterator<Item = (&'n [u8], T)>,
        write: impl Fn(&mut Self, T),
    ) {
        self.sequence(*b"{}", members, |printer, (name, value)| {
            printer.string(name);
            printer.out.push(b':');
            if let Some(layout) = &printer.layout {
                printer.out.extend_from_slice(layout.space);
            }
            write(printer, value);
        });
    }

    fn packed(&mut self, packed: &Packed) {
        let lane = packed.lane();
        self.sequence(*b"[]", packed.iter(), |printer, value| match (lane, value) {
            (Lane::F32, Json::Float(number)) => printer.raw(ryu::Buffer::new().format_finite(number as f32)),
            (Lane::F16 | Lane::BF16, Json::Float(number)) => {
                printer.value(&Json::Float(shortest(number, lane)))
            }
            (_, value) => printer.value(&value),
        });
    }

    #[inline]
    fn sequence<T>(
        &mut self,
        brackets: [u8; 2],
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T),
    ) {
        self.out.push(brackets[0]);
        self.depth += 1;
        let mut is_empty = true;
        for item in items {
            if !std::mem::take(&mut is_empty) {
                self.out.push(b',');
            }
            self.new_line();
            write(self, item);
        }
        self.depth -= 1;
        if !is_empty {
            self.new_line();
        }
        self.out.push(brackets[1]);
    }

    #[inline]
    fn new_line(&mut self) {
        if let Some(layout) = &self.layout {
            self.out.extend_from_slice(layout.newline);
            (0..self.depth).for_each(|_| self.out.extend_from_slice(layout.indent));
        }
    }

    fn string(&mut self, mut text: &[u8]) {
        let is_escaped = |byte: &u8| *byte < b' ' || matches!(byte, b'"' | b'\\');
        self.out.push(b'"');
        // Without an early exit this is vectorised, and most strings have nothing to escape.
        if text.iter().fold(false, |any, byte| any | is_escaped(byte)) {
            while let Some(at) = text.iter().position(is_escaped) {
                self.out.extend_from_slice(&text[..at]);
                match short_escape(text[at]) {
                    Some(letter) => self.out.extend([b'\\', letter]),
                    None => self.raw(&format!("\\u{:04x}", text[at])),
                }
                text = &text[at + 1..];
            }
        }
        self.out.extend_from_slice(text);
        self.out.push(b'"');
    }

    #[inline]
    fn raw(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }
}

/// What follows the backslash, for a character that JSON can escape without its number.
pub fn short_escape(byte: u8) -> Option<u8> {
    b"\"\\\x08\x0c\n\r\t".iter().position(|&other| other == byte).map(|place| b"\"\\bfnrt"[place])
}

/// A 16-bit float with as few digits as give it back; a whole number keeps all of its own.
fn shortest(number: f64, lane: Lane) -> f64 {
    if number.fract() == 0.0 {
        return number;
    }
    let magnitude = number.abs().log10().floor() as i32;
    let rounded =
        (0..5).map(|decimals| 10f64.powi(decimals - magnitude)).map(|scale| (number * scale).round() / scale);
    rounded.into_iter().find(|&near| lane.round(near) == number).unwrap_or(number)
}

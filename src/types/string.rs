//! A string, which is plain [`Bytes`].

use super::{Element, Elements, Kind, Loading, Stored, Value};
use crate::protocol::{Bytes, number};
use crate::rdb::{self, Reader, Writer, tag};

impl Stored for Bytes {
    fn type_name(&self) -> &'static str {
        "string"
    }

    fn is_spent(&self) -> bool {
        false
    }

    fn encoding(&self) -> &'static str {
        if self.is_growable() || self.len() > 44 {
            "raw"
        } else if !self.is_text_only() && number::parse_int(self).is_some() {
            "int"
        } else {
            "embstr"
        }
    }

    fn heap_size(&self) -> usize {
        Bytes::heap_size(self)
    }

    fn length(&self) -> usize {
        self.len()
    }

    #[inline]
    fn read(reader: &mut Reader, tag: u8, _: &Loading) -> Option<rdb::Result<Bytes>> {
        (tag == tag::STRING).then(|| reader.string().map(Bytes::from))
    }

    fn write(&self, writer: &mut Writer, _: i64) -> u8 {
        writer.string(self);
        tag::STRING
    }

    fn elements(&self) -> Elements<'_> {
        Box::new(std::iter::once(Element::Item(self)))
    }

    fn equals(&self, other: &Value) -> bool {
        Bytes::of(other) == Some(self)
    }
}

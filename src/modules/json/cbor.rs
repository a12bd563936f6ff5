//! A document as Redis 8.8 stores it: CBOR, with packed arrays as the typed arrays of RFC 8746.

use ciborium_ll::{Decoder, Encoder, Header, simple};

use super::value::{Array, Json, Lane, MAX_DEPTH, Object, Packed, Text};

fn tag_of(lane: Lane) -> u64 {
    match lane {
        Lane::U8 => 64,
        Lane::U16 => 69,
        Lane::U32 => 70,
        Lane::U64 => 71,
        Lane::I8 => 72,
        Lane::I16 => 77,
        Lane::I32 => 78,
        Lane::I64 => 79,
        Lane::F16 => 84,
        Lane::F32 => 85,
        Lane::F64 => 86,
        // Redis's own.
        Lane::BF16 => 0x1_0000,
    }
}

pub fn write(value: &Json, out: &mut Vec<u8>) {
    match value {
        Json::Null => put(out, Header::Simple(simple::NULL), &[]),
        Json::Bool(truth) => put(out, Header::Simple(if *truth { simple::TRUE } else { simple::FALSE }), &[]),
        &Json::Int(number @ ..0) => put(out, Header::Negative(!number as u64), &[]),
        &Json::Int(number) => put(out, Header::Positive(number as u64), &[]),
        &Json::Unsigned(number) => put(out, Header::Positive(number), &[]),
        &Json::Float(number) => put(out, Header::Float(number), &[]),
        Json::String(text) => put(out, Header::Text(Some(text.len())), text),
        Json::Array(array) => {
            if let Some(packed) = array.as_packed() {
                put(out, Header::Tag(tag_of(packed.lane())), &[]);
                return put(out, Header::Bytes(Some(packed.bytes().len())), packed.bytes());
            }
            put(out, Header::Array(Some(array.len())), &[]);
            value.nested().iter().for_each(|element| write(element, out));
        }
        Json::Object(object) => {
            put(out, Header::Map(Some(object.values().len())), &[]);
            for (name, member) in object.iter() {
                put(out, Header::Text(Some(name.len())), name);
                write(member, out);
            }
        }
    }
}

fn put(out: &mut Vec<u8>, header: Header, data: &[u8]) {
    let mut buffer = [0; 9];
    let mut unused = &mut buffer[..];
    Encoder::from(&mut unused).push(header).expect("no header is longer");
    let length = 9 - unused.len();
    out.extend_from_slice(&buffer[..length]);
    out.extend_from_slice(data);
}

pub fn read(input: &[u8]) -> Option<Json> {
    Reader { input, names: Vec::new(), values: Vec::new() }.value(0)
}

/// Children wait on stacks, so that no count in the input decides an allocation.
struct Reader<'a> {
    input: &'a [u8],
    names: Vec<Text>,
    values: Vec<Json>,
}

impl Reader<'_> {
    fn header(&mut self) -> Option<Header> {
        Decoder::from(&mut self.input).pull().ok()
    }

    fn value(&mut self, depth: usize) -> Option<Json> {
        let (first_name, first_value) = (self.names.len(), self.values.len());
        Some(match self.header()? {
            Header::Simple(simple::NULL) => Json::Null,
            Header::Simple(simple::TRUE) => Json::Bool(true),
            Header::Simple(simple::FALSE) => Json::Bool(false),
            Header::Positive(number) => number.into(),
            Header::Negative(number) => Json::Int(!i64::try_from(number).ok()?),
            Header::Float(number) if number.is_finite() => Json::Float(number),
            Header::Text(Some(length)) => {
                Json::String(str::from_utf8(self.input.split_off(..length)?).ok()?.into())
            }
            _ if depth == MAX_DEPTH => return None,
            Header::Tag(tag) => {
                let lane =
                    Lane::INTEGERS.into_iter().chain(Lane::FLOATS).find(|&lane| tag_of(lane) == tag)?;
                let Header::Bytes(Some(length)) = self.header()? else { return None };
                Array::from(Packed::from_bytes(lane, self.input.split_off(..length)?)?).into()
            }
            Header::Array(Some(count)) => {
                for _ in 0..count {
                    let element = self.value(depth + 1)?;
                    self.values.push(element);
                }
                Array::take(&mut self.values, first_value).into()
            }
            Header::Map(Some(count)) => {
                for _ in 0..count {
                    let Json::String(name) = self.value(depth + 1)? else { return None };
                    let member = self.value(depth + 1)?;
                    self.names.push(name);
                    self.values.push(member);
                }
                let object = Object::new(&self.names[first_name..], self.values.split_off(first_value));
                self.names.truncate(first_name);
                object.into()
            }
            _ => return None,
        })
    }
}

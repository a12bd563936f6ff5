//! Writes replies as RESP2 or RESP3.

use super::Protocol::{self, Resp2, Resp3};
use super::{Argv, Reply, number};

pub fn encode(reply: &Reply, protocol: Protocol, out: &mut Vec<u8>) {
    // A script can nest a reply thousands deep, so this keeps its own stack.
    let mut outer = Vec::new();
    let mut level = Level { items: std::slice::from_ref(reply).iter(), paired: false };
    loop {
        let starts_pair = level.paired && level.items.len().is_multiple_of(2);
        let Some(item) = level.items.next() else {
            let Some(next) = outer.pop() else { return };
            level = next;
            continue;
        };
        if starts_pair {
            header(b'*', 2, out);
        }
        if let Some(inner) = open(item, protocol, out) {
            let left = std::mem::replace(&mut level, inner);
            if left.items.len() > 0 {
                outer.push(left);
            }
        }
    }
}

/// Writes a command as a client would.
pub fn encode_command(argv: Argv, out: &mut Vec<u8>) {
    header(b'*', argv.len() as i64, out);
    argv.iter().for_each(|word| bulk(b'$', word, out));
}

struct Level<'a> {
    items: std::slice::Iter<'a, Reply>,
    paired: bool,
}

/// Writes a simple reply whole, or the header of a nested one and returns what it holds.
#[inline]
fn open<'a>(reply: &'a Reply, protocol: Protocol, out: &mut Vec<u8>) -> Option<Level<'a>> {
    let mut nested = |kind, items: &'a [Reply], per_element: usize, paired| {
        header(kind, (items.len() / per_element) as i64, out);
        Some(Level { items: items.iter(), paired })
    };
    match (reply, protocol) {
        (Reply::Several(items), _) => return Some(Level { items: items.iter(), paired: false }),
        (Reply::Set(items), Resp3) => return nested(b'~', items, 1, false),
        (Reply::Push(items), Resp3) => return nested(b'>', items, 1, false),
        (Reply::Map(items) | Reply::PairMap(items), Resp3) => return nested(b'%', items, 2, false),
        (Reply::Pairs(items), Resp3) | (Reply::PairMap(items), Resp2) => return nested(b'*', items, 2, true),
        (
            Reply::Array(items)
            | Reply::Set(items)
            | Reply::Push(items)
            | Reply::Map(items)
            | Reply::Pairs(items),
            _,
        ) => return nested(b'*', items, 1, false),
        (Reply::Nil | Reply::NilArray, Resp3) => line(b'_', b"", out),
        (Reply::Nil, Resp2) => header(b'$', -1, out),
        (Reply::NilArray, Resp2) => header(b'*', -1, out),
        (Reply::Status(text), _) => line(b'+', text, out),
        (Reply::Error(error), _) => line(b'-', error.text(), out),
        (Reply::Int(number), _) => header(b':', *number, out),
        (Reply::Double(number), Resp3) => line(b',', &number::format_double(*number), out),
        (Reply::Double(number), Resp2) => bulk(b'$', &number::format_double(*number), out),
        (Reply::Bool(yes), Resp3) => line(b'#', if *yes { b"t" } else { b"f" }, out),
        (Reply::Bool(yes), Resp2) => header(b':', (*yes).into(), out),
        (Reply::BigNumber(digits), Resp3) => line(b'(', digits, out),
        (Reply::Bulk(data) | Reply::BigNumber(data), _) => bulk(b'$', data, out),
        (Reply::Verbatim(text), Resp3) => bulk(b'=', text, out),
        (Reply::Verbatim(text), Resp2) => bulk(b'$', &text[4..], out),
    }
    None
}

#[inline]
fn line(kind: u8, text: &[u8], out: &mut Vec<u8>) {
    out.push(kind);
    out.extend_from_slice(text);
    out.extend_from_slice(b"\r\n");
}

#[inline]
fn header(kind: u8, number: i64, out: &mut Vec<u8>) {
    line(kind, itoa::Buffer::new().format(number).as_bytes(), out);
}

#[inline]
fn bulk(kind: u8, data: &[u8], out: &mut Vec<u8>) {
    header(kind, data.len() as i64, out);
    out.extend_from_slice(data);
    out.extend_from_slice(b"\r\n");
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(reply: &Reply, protocol: Protocol) -> String {
        let mut out = Vec::new();
        encode(reply, protocol, &mut out);
        String::from_utf8(out).unwrap().replace("\r\n", " ")
    }

    #[test]
    fn pairs_are_flat_in_resp2_and_nested_in_resp3() {
        let reply = Reply::array([Reply::Pairs(Reply::flatten([("a", 1.5), ("b", 2.0)])), Reply::NilArray]);
        assert_eq!(encoded(&reply, Resp2), "*2 *4 $1 a $3 1.5 $1 b $1 2 *-1 ");
        assert_eq!(encoded(&reply, Resp3), "*2 *2 *2 $1 a ,1.5 *2 $1 b ,2 _ ");
    }

    #[test]
    fn a_pair_map_is_nested_in_resp2_and_a_map_in_resp3() {
        let reply = Reply::PairMap(Reply::flatten([("a", Reply::array([1])), ("b", Reply::EMPTY)]));
        assert_eq!(encoded(&reply, Resp2), "*2 *2 $1 a *1 :1 *2 $1 b *0 ");
        assert_eq!(encoded(&reply, Resp3), "%2 $1 a *1 :1 $1 b *0 ");
    }
}

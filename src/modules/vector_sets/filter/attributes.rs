//! Finds one member of a JSON object as Redis does, which no JSON library would: nothing after it is looked at,
//! what comes before is barely checked, and "\u" is no escape.

use std::borrow::Cow;

use super::Value;
use super::cursor::{Cursor, is_space, parse_number};

/// `None` if the member is missing, is malformed, or holds an object.
pub fn find<'a>(json: &'a [u8], name: &[u8]) -> Option<Value<'a>> {
    let mut cursor = Cursor(json);
    let mut goes_on = cursor.eat(b'{');
    while goes_on && cursor.peek() == Some(b'"') {
        let is_it = cursor.quoted()? == name;
        if !cursor.eat(b':') {
            break;
        }
        if is_it {
            return if cursor.eat(b'[') { list(&mut cursor) } else { scalar(&mut cursor) };
        }
        skip(&mut cursor)?;
        goes_on = cursor.eat(b',');
    }
    None
}

fn is_in_number(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')
}

fn scalar<'a>(cursor: &mut Cursor<'a>) -> Option<Value<'a>> {
    match cursor.peek()? {
        b'"' => cursor.quoted().map(|text| Value::Text(unescaped(text))),
        b'0'..=b'9' | b'-' | b'+' => parse_number(cursor.take_while(is_in_number)).map(Value::Number),
        _ => match cursor.take_while(|byte| !is_space(byte) && !b",]}".contains(&byte)) {
            b"true" => Some(true.into()),
            b"false" => Some(false.into()),
            b"null" => Some(Value::Null),
            _ => None,
        },
    }
}

fn unescaped(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\\') {
        return text.into();
    }
    let (mut bytes, mut plain) = (text.iter().copied(), Vec::new());
    while let Some(byte) = bytes.next() {
        plain.push(match if byte == b'\\' { bytes.next() } else { None } {
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            other => other.unwrap_or(byte),
        });
    }
    plain.into()
}

/// What follows an opening bracket.
fn list<'a>(cursor: &mut Cursor<'a>) -> Option<Value<'a>> {
    let (mut items, mut depth, mut may_be_empty) = (Vec::new(), 1, true);
    loop {
        if !(may_be_empty && cursor.peek() == Some(b']')) {
            may_be_empty = cursor.eat(b'[');
            let item = if may_be_empty { Value::List([].into()) } else { scalar(cursor)? };
            if depth == 1 {
                items.push(item);
            }
            if may_be_empty {
                depth += 1;
                continue;
            }
        }
        while cursor.eat(b']') {
            depth -= 1;
            if depth == 0 {
                return Some(Value::List(items.into()));
            }
        }
        if !cursor.eat(b',') {
            return None;
        }
        may_be_empty = false;
    }
}

fn skip(cursor: &mut Cursor) -> Option<()> {
    let (open, close) = match cursor.peek()? {
        b'[' => (b'[', b']'),
        b'{' => (b'{', b'}'),
        b'"' => return cursor.quoted().map(drop),
        byte if is_in_number(byte) => return cursor.take_while(is_in_number).first().map(drop),
        _ => return scalar(cursor).map(drop),
    };
    let mut depth = 0usize;
    loop {
        match cursor.peek()? {
            b'"' => _ = cursor.quoted()?,
            byte => {
                cursor.take(1);
                depth = depth + usize::from(byte == open) - usize::from(byte == close);
            }
        }
        if depth == 0 {
            return Some(());
        }
    }
}

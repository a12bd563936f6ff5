//! `cjson.decode`. It takes more than JSON (hexadecimal, NaN, raw control bytes), so no JSON crate can stand in.

use super::{ARRAY_MARK, ESCAPES, ON, Settings, settings_for_one_argument};
use crate::lua::from_reply::wrapped;
use crate::lua::vm::Lua;
use crate::lua::{number, until_zero};

pub extern "C-unwind" fn decode(lua: &mut Lua) -> i32 {
    let settings = settings_for_one_argument(lua);
    lua.with_bytes_argument(1, |lua, text| push_decoded(lua, text, settings));
    1
}

fn push_decoded(lua: &mut Lua, text: &[u8], settings: Settings) {
    if let [0, _, ..] | [_, 0, ..] = text {
        lua.fail("JSON parser does not support UTF-16 or UTF-32");
    }
    let mut decoder =
        Decoder { lua, settings, text: until_zero(text), at: 0, start: 0, unescaped: Vec::new() };
    let first = decoder.token();
    decoder.value(first, 0);
    match decoder.token() {
        Token::End => {}
        token => decoder.unexpected(token, "the end"),
    }
}

#[derive(Clone, Copy)]
enum Token<'a> {
    /// One of the brackets, a comma or a colon.
    Mark(u8),
    /// A string with no escapes.
    Plain(&'a [u8]),
    /// A string that is in `unescaped`.
    Unescaped,
    Number(f64),
    Boolean(bool),
    Null,
    End,
    Invalid(&'static str),
}

impl Token<'_> {
    fn name(self) -> &'static str {
        match self {
            Token::Mark(b'{') => "T_OBJ_BEGIN",
            Token::Mark(b'}') => "T_OBJ_END",
            Token::Mark(b'[') => "T_ARR_BEGIN",
            Token::Mark(b']') => "T_ARR_END",
            Token::Mark(b':') => "T_COLON",
            Token::Mark(_) => "T_COMMA",
            Token::Plain(_) | Token::Unescaped => "T_STRING",
            Token::Number(_) => "T_NUMBER",
            Token::Boolean(_) => "T_BOOLEAN",
            Token::Null => "T_NULL",
            Token::End => "T_END",
            Token::Invalid(why) => why,
        }
    }
}

struct Decoder<'a> {
    lua: &'a mut Lua,
    settings: Settings,
    text: &'a [u8],
    at: usize,
    /// Where the last token began, or where it went wrong.
    start: usize,
    unescaped: Vec<u8>,
}

/// Values.
impl<'a> Decoder<'a> {
    #[cold]
    fn unexpected(&self, token: Token, wanted: &str) -> ! {
        self.lua.fail(format!("Expected {wanted} but found {} at character {}", token.name(), self.start + 1))
    }

    /// Pushes the value that starts with `token`, inside `depth` arrays and objects.
    fn value(&mut self, token: Token, depth: i32) {
        let lua = &*self.lua;
        match token {
            Token::Plain(text) => lua.push_bytes(text),
            Token::Unescaped => lua.push_bytes(&self.unescaped),
            Token::Number(value) => lua.push_number(value),
            Token::Boolean(value) => lua.push_bool(value),
            Token::Null => lua.push_null(),
            Token::Mark(b'[') => self.array(depth + 1),
            Token::Mark(b'{') => self.object(depth + 1),
            _ => self.unexpected(token, "value"),
        }
    }

    fn open_table(&self, depth: i32, slots: i32) {
        if depth > self.settings.decode_depth || !self.lua.has_room(slots) {
            self.lua
                .fail(format!("Found too many nested data structures ({depth}) at character {}", self.at));
        }
        // Grown key by key, as in Redis, since a table's size decides the order of `pairs`.
        self.lua.push_table(0, 0);
    }

    /// Calls `item` with the first token of each item, up to the bracket `close`.
    #[inline]
    fn items(&mut self, close: u8, wanted: &str, mut item: impl FnMut(&mut Self, Token)) {
        let mut first = self.token();
        if matches!(first, Token::Mark(mark) if mark == close) {
            return;
        }
        loop {
            item(self, first);
            self.lua.tick(1);
            match self.token() {
                Token::Mark(b',') => first = self.token(),
                Token::Mark(mark) if mark == close => return,
                token => self.unexpected(token, wanted),
            }
        }
    }

    fn array(&mut self, depth: i32) {
        let marked = self.settings.mark_arrays == ON;
        self.open_table(depth, 2 + i32::from(marked));
        if marked {
            wrapped(self.lua, ARRAY_MARK, |lua| lua.push_bool(true));
            self.lua.freeze(-1, true);
            self.lua.set_metatable();
        }
        let mut count = 0;
        self.items(b']', "comma or array end", |this, first| {
            this.value(first, depth);
            this.lua.add_item(count);
            count += 1;
        });
    }

    fn object(&mut self, depth: i32) {
        self.open_table(depth, 3);
        let mut count = 0;
        self.items(b'}', "comma or object end", |this, key| {
            match key {
                Token::Plain(text) => this.lua.push_bytes(text),
                Token::Unescaped => this.value(key, depth),
                _ => this.unexpected(key, "object key string"),
            }
            let first = match this.token() {
                Token::Mark(b':') => this.token(),
                token => this.unexpected(token, "colon"),
            };
            this.value(first, depth);
            count = this.lua.add_field(count);
        });
    }
}

/// Tokens.
impl<'a> Decoder<'a> {
    #[inline(always)]
    fn token(&mut self) -> Token<'a> {
        self.start = self.at;
        match self.text.get(self.at) {
            Some(&mark @ (b'{' | b'}' | b'[' | b']' | b',' | b':')) => {
                self.at += 1;
                Token::Mark(mark)
            }
            Some(b'"') => self.short_string().map_or_else(|| self.string(), Token::Plain),
            _ => self.other_token(),
        }
    }

    /// One that has no escapes, and ends before a search by vectors would have begun.
    #[inline(always)]
    fn short_string(&mut self) -> Option<&'a [u8]> {
        let rest = &self.text[self.at + 1..];
        let length = rest[..rest.len().min(16)].iter().position(|byte| matches!(byte, b'"' | b'\\'))?;
        (rest[length] == b'"').then(|| {
            self.at += length + 2;
            &rest[..length]
        })
    }

    #[inline(never)]
    fn other_token(&mut self) -> Token<'a> {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.text.get(self.at) {
            self.at += 1;
        }
        self.start = self.at;
        let lenient = self.settings.decode_invalid_numbers == ON;
        let (token, length) = match &self.text[self.at..] {
            [] => (Token::End, 0),
            [b'{' | b'}' | b'[' | b']' | b',' | b':' | b'"', ..] => return self.token(),
            [b't', b'r', b'u', b'e', ..] => (Token::Boolean(true), 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Token::Boolean(false), 5),
            [b'n', b'u', b'l', b'l', ..] => (Token::Null, 4),
            rest @ [b'-' | b'0'..=b'9', ..] if !lenient && is_irregular_number(rest) => (INVALID_NUMBER, 0),
            rest @ [b'-' | b'0'..=b'9', ..] => number_token(rest),
            rest if lenient && is_irregular_number(rest) => number_token(rest),
            _ => (Token::Invalid("invalid token"), 0),
        };
        self.at += length;
        token
    }

    fn string(&mut self) -> Token<'a> {
        let text = self.text;
        self.at += 1;
        self.unescaped.clear();
        while let Some(length) = memchr::memchr2(b'"', b'\\', &text[self.at..]) {
            let plain = &text[self.at..self.at + length];
            self.at += length;
            if text[self.at] == b'"' && self.unescaped.is_empty() {
                self.at += 1;
                return Token::Plain(plain);
            }
            self.unescaped.extend_from_slice(plain);
            if text[self.at] == b'"' {
                self.at += 1;
                return Token::Unescaped;
            }
            match unescape(&text[self.at..], &mut self.unescaped) {
                Ok(length) => self.at += length,
                Err(why) => {
                    self.start = self.at;
                    return Token::Invalid(why);
                }
            }
        }
        self.start = text.len();
        Token::Invalid("unexpected end of string")
    }
}

const INVALID_NUMBER: Token = Token::Invalid("invalid number");

fn number_token(text: &[u8]) -> (Token<'static>, usize) {
    match number::read(text) {
        (_, 0) => (INVALID_NUMBER, 0),
        (value, length) => (Token::Number(value), length),
    }
}

/// Whether `text` starts like a number that JSON does not have.
fn is_irregular_number(text: &[u8]) -> bool {
    match text.strip_prefix(b"-").unwrap_or(text) {
        _ if text.starts_with(b"+") => true,
        [b'0', b'x' | b'X' | b'0'..=b'9', ..] => true,
        rest => rest
            .get(..3)
            .is_some_and(|word| word.eq_ignore_ascii_case(b"inf") || word.eq_ignore_ascii_case(b"nan")),
    }
}

/// Appends what the escape at the start of `text` stands for, and returns its length.
fn unescape(text: &[u8], out: &mut Vec<u8>) -> Result<usize, &'static str> {
    if text.get(1) != Some(&b'u') {
        out.push(
            ESCAPES.iter().find(|(letter, _)| Some(letter) == text.get(1)).ok_or("invalid escape code")?.1,
        );
        return Ok(2);
    }
    let units = text.chunks_exact(6).take(2).map_while(|escape| {
        let mut digits = escape.strip_prefix(b"\\u")?.iter().map(|&digit| char::from(digit).to_digit(16));
        digits.try_fold(0, |unit, digit| Some(unit << 4 | digit? as u16))
    });
    let letter =
        char::decode_utf16(units).next().and_then(Result::ok).ok_or("invalid unicode escape code")?;
    out.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
    Ok(6 * letter.len_utf16())
}

//! ARGREP's regular expressions: POSIX extended syntax with a few additions, rewritten for the regex crate.

use regex::bytes::{Regex, RegexBuilder};

use crate::protocol::{Error, Result};

const MAX_REPEAT: u32 = 255;
/// Deeper nesting could exhaust a small thread's stack.
const MAX_DEPTH: u32 = 100;
const CLASSES: [&str; 12] = [
    "alnum", "alpha", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper",
    "xdigit",
];

/// Why an expression is refused, in Redis's words.
type Fault = &'static str;

const INVALID: Fault = "Invalid regexp";
const BAD_BRACES: Fault = "Invalid contents of {}";
const BAD_RANGE: Fault = "Invalid character range";
const TOO_LARGE: Fault = "Out of memory";

pub fn compile(pattern: &[u8], any_case: bool) -> Result<Regex> {
    if pattern.is_empty() {
        return Err(Error::fixed("ERR regular expression is empty"));
    }
    let invalid = |fault| Error::new(format!("ERR invalid regular expression: {fault}"));
    let mut parser = Parser { rest: pattern, ..Parser::default() };
    let text = parser.alternatives(Flags { any_case, by_line: false }).map_err(invalid)?;
    match parser.highest_reference {
        Some(group) if group > parser.groups => Err(invalid("Invalid back reference")),
        Some(_) => Err(Error::fixed("ERR regular expression backreferences are not supported")),
        None => RegexBuilder::new(&text).unicode(false).build().map_err(|_| invalid(TOO_LARGE)),
    }
}

#[derive(Clone, Copy)]
struct Flags {
    any_case: bool,
    /// A dot does not match a line break.
    by_line: bool,
}

impl Flags {
    fn around(self, text: &str) -> String {
        format!("(?{}{}:{text})", if self.any_case { "i" } else { "" }, if self.by_line { "-s" } else { "s" })
    }
}

fn literal(byte: u8) -> String {
    format!("\\x{byte:02x}")
}

#[derive(Default)]
struct Parser<'a> {
    rest: &'a [u8],
    /// How many brackets are open.
    depth: u32,
    /// Like `depth`, counting also the stretches under a change of flags.
    nesting: u32,
    groups: u32,
    highest_reference: Option<u32>,
    /// Between \Q and \E.
    quoting: bool,
}

impl Parser<'_> {
    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    /// Up to `max` digits, as a number that saturates.
    fn number(&mut self, radix: u32, max: usize) -> Option<u32> {
        let digits = self.rest.iter().take(max).map_while(|&byte| char::from(byte).to_digit(radix));
        let (len, number) = digits.fold((0, 0u32), |(len, number), digit| {
            (len + 1, number.saturating_mul(radix).saturating_add(digit))
        });
        self.rest = &self.rest[len..];
        (len > 0).then_some(number)
    }

    /// Everything up to the bracket that closes the current group.
    fn alternatives(&mut self, flags: Flags) -> Result<String, Fault> {
        let mut text = String::new();
        loop {
            match self.rest.first() {
                None => return Ok(text),
                Some(b')') if self.depth > 0 && !self.quoting => return Ok(text),
                Some(b'|') if !self.quoting => text.extend(self.next().map(char::from)),
                _ => {
                    let atom = self.atom(flags)?;
                    text += &self.repeated(atom)?;
                }
            }
        }
    }

    fn atom(&mut self, flags: Flags) -> Result<String, Fault> {
        if self.quoting && self.eat("\\E") {
            self.quoting = false;
            return Ok(String::new());
        }
        if !self.quoting && matches!(self.rest.first(), Some(b'*' | b'+' | b'?' | b'{')) {
            return Ok(String::new());
        }
        let text = match self.next().ok_or(INVALID)? {
            byte if self.quoting => literal(byte),
            b'(' => return self.group(flags),
            b'[' => self.set()?,
            b'\\' => self.escape()?,
            byte @ (b'.' | b'^' | b'$') => char::from(byte).into(),
            byte => literal(byte),
        };
        Ok(flags.around(&text))
    }

    fn group(&mut self, mut flags: Flags) -> Result<String, Fault> {
        let mut closes = true;
        if self.eat("?") {
            let mut on = true;
            loop {
                match self.next().ok_or(INVALID)? {
                    b'i' => flags.any_case = on,
                    b'n' => flags.by_line = on,
                    // These choose among matches, and only whether there is one counts here.
                    b'r' | b'U' => {}
                    b'-' => on = false,
                    b':' => break,
                    b'#' => {
                        while self.next().ok_or(INVALID)? != b')' {}
                        closes = false;
                        break;
                    }
                    // Flags on their own apply to the rest of the enclosing group.
                    b')' => {
                        closes = false;
                        break;
                    }
                    _ => return Err(INVALID),
                }
            }
        } else {
            self.groups += 1;
        }
        self.nesting += 1;
        self.depth += u32::from(closes);
        if self.nesting > MAX_DEPTH {
            return Err(TOO_LARGE);
        }
        let text = self.alternatives(flags)?;
        self.nesting -= 1;
        self.depth -= u32::from(closes);
        if closes && !self.eat(")") {
            return Err("Missing ')'");
        }
        Ok(format!("(?:{text})"))
    }

    /// An atom with the repetitions that follow it.
    fn repeated(&mut self, mut text: String) -> Result<String, Fault> {
        while let (false, Some(&sign @ (b'*' | b'+' | b'?' | b'{'))) = (self.quoting, self.rest.first()) {
            self.next();
            let repetition = if sign == b'{' { self.bounds()? } else { char::from(sign).into() };
            if !self.eat("?") && matches!(self.rest.first(), Some(b'*' | b'+')) {
                return Err("Invalid use of repetition operators");
            }
            text = format!("(?:{text}){repetition}");
        }
        Ok(text)
    }

    fn bounds(&mut self) -> Result<String, Fault> {
        if self.rest.is_empty() {
            return Err("Missing '}'");
        }
        let min = self.number(10, usize::MAX);
        let has_comma = self.eat(",");
        let max = if has_comma { self.number(10, usize::MAX) } else { min };
        if max.is_some_and(|max| min > Some(max)) {
            return Err(BAD_BRACES);
        }
        if min.max(max) > Some(MAX_REPEAT) {
            return Err("Maximum repetition in {} larger than 255");
        }
        if min.is_none() && !has_comma {
            return Err(BAD_BRACES);
        }
        match self.next() {
            Some(b'}') => {
                Ok(format!("{{{},{}}}", min.unwrap_or(0), max.map_or(String::new(), |max| max.to_string())))
            }
            Some(_) => Err(BAD_BRACES),
            None => Err("Missing '}'"),
        }
    }

    fn escape(&mut self) -> Result<String, Fault> {
        Ok(match self.next().ok_or("Trailing backslash")? {
            letter @ (b't' | b'n' | b'r' | b'f' | b'a' | b'w' | b'W' | b's' | b'S' | b'd' | b'D' | b'<'
            | b'>' | b'B') => {
                format!("\\{}", char::from(letter))
            }
            // Either end of the value counts as a word's edge, whatever is next to it.
            b'b' => r"\b|\A|\z".into(),
            b'e' => literal(0x1b),
            b'Q' if self.rest.is_empty() => literal(0),
            b'Q' => {
                self.quoting = true;
                String::new()
            }
            b'x' if self.eat("{") => {
                let code = self.number(16, usize::MAX).unwrap_or(0);
                if !self.eat("}") {
                    return Err("Missing '}'");
                }
                u8::try_from(code).map_or(r"[^\x00-\xff]".into(), literal)
            }
            b'x' => literal(self.number(16, 2).unwrap_or(0) as u8),
            digit @ b'0'..=b'9' => {
                self.highest_reference = self.highest_reference.max(Some((digit - b'0').into()));
                String::new()
            }
            byte => literal(byte),
        })
    }

    /// The inside of square brackets, where a backslash is only itself.
    fn set(&mut self) -> Result<String, Fault> {
        let mut text = String::from(if self.eat("^") { "[^" } else { "[" });
        let mut first = true;
        loop {
            self.rest = match self.rest {
                [] => return Err("Missing ']'"),
                [b']', rest @ ..] if !first => {
                    self.rest = rest;
                    return Ok(text + "]");
                }
                [low, b'-', high, rest @ ..] if *high != b']' => {
                    if low > high {
                        return Err(BAD_RANGE);
                    }
                    text += &format!("{}-{}", literal(*low), literal(*high));
                    rest
                }
                [b'[', b'.' | b'=', ..] => return Err("Unknown collating element"),
                [b'[', b':', rest @ ..] => {
                    let name = rest.split(|&byte| byte == b':').next().filter(|name| name.len() < rest.len());
                    let class = CLASSES.iter().find(|class| Some(class.as_bytes()) == name);
                    let class = class.ok_or("Unknown character class name")?;
                    text += &format!("[:{class}:]");
                    rest.get(class.len() + 2..).unwrap_or_default()
                }
                [b'-', next, ..] if !first && *next != b']' => return Err(BAD_RANGE),
                [byte, rest @ ..] => {
                    text += &literal(*byte);
                    rest
                }
            };
            first = false;
        }
    }
}

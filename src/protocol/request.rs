//! Reads commands from a stream of RESP bytes.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Error, Result, number, quoting};
use crate::memory;

const MAX_LINE: usize = 64 * 1024;
/// What a client may send before it has logged in.
const MAX_UNAUTHENTICATED_WORDS: usize = 10;
const MAX_UNAUTHENTICATED_WORD: usize = 16 * 1024;

/// How large a request may be.
#[derive(Clone, Copy)]
pub struct Limits {
    /// proto-max-bulk-len
    pub argument: usize,
    /// client-query-buffer-limit. Redis empties that buffer after each argument.
    pub request: usize,
    pub authenticated: bool,
}

impl Limits {
    /// The most bytes that a request, or all those waiting to be run, may take.
    #[inline]
    pub fn total(self) -> usize {
        self.request.max(1 << 30)
    }

    /// Whether these words are certain to pass. A caller that has no need of RESP can ask this instead.
    #[inline(always)]
    pub fn allow(self, words: &[&[u8]]) -> bool {
        const FRAMING: usize = 32;
        let size: usize = words.iter().map(|word| word.len() + FRAMING).sum();
        let longest = self.argument.min(self.request);
        self.authenticated
            && (size <= longest || (size <= self.total() && words.iter().all(|word| word.len() <= longest)))
    }
}

/// A connection's unread input. It remembers how far it got, so a request in many pieces is read once.
#[derive(Default)]
pub struct Requests {
    input: Vec<u8>,
    /// Where the unfinished request starts, and how far into the input it has been read.
    start: usize,
    at: usize,
    words: Vec<Range<usize>>,
    missing_words: usize,
    /// Whether input has been dropped for lack of memory.
    overflowed: bool,
}

impl Requests {
    pub fn feed(&mut self, data: &[u8]) {
        if self.start == self.input.len() {
            self.start_afresh();
        } else if self.start > self.input.len() / 2 {
            self.input.drain(..self.start);
            (self.start, self.at) = (0, self.at - self.start);
        }
        let length = self.input.len() + data.len();
        self.overflowed |=
            length > self.input.capacity() && !memory::fits(length.max(2 * self.input.capacity()));
        if !self.overflowed {
            self.input.extend_from_slice(data);
        }
    }

    #[inline]
    fn wait_for_more<T>(&mut self) -> Result<Option<T>> {
        if self.overflowed {
            self.start_afresh();
            return Err(Error::NO_ROOM);
        }
        Ok(None)
    }

    /// Also gives back the memory that a large request took.
    fn start_afresh(&mut self) {
        self.input.clear();
        self.input.shrink_to(MAX_LINE);
        self.words.clear();
        self.words.shrink_to(1024);
        (self.start, self.at) = (0, 0);
    }

    /// Bytes received that no returned command has used.
    pub fn buffered(&self) -> usize {
        self.input.len() - self.start
    }

    /// The next whole command, if one has arrived. After an error the connection must be closed.
    pub fn next(&mut self, limits: Limits) -> Result<Option<SmallVec<[&[u8]; 8]>>> {
        while self.missing_words == 0 {
            self.words.clear();
            self.start = self.at;
            let complete = match self.input.get(self.at) {
                None => {
                    self.start_afresh();
                    false
                }
                Some(b'*') => self.read_count(limits)?,
                Some(_) => self.read_inline()?,
            };
            if !complete {
                return self.wait_for_more();
            }
            if !self.words.is_empty() {
                break;
            }
        }
        while self.missing_words > 0 {
            if !self.read_word(limits)? {
                return self.wait_for_more();
            }
        }
        let request = &self.input[std::mem::replace(&mut self.start, self.at)..];
        Ok(Some(self.words.iter().map(|word| &request[word.clone()]).collect()))
    }

    /// The header line at the cursor, and where the next byte after it is.
    #[inline]
    fn header(&self, too_big: &str) -> Result<Option<(&[u8], usize)>> {
        let rest = &self.input[self.at..];
        match rest.iter().take(MAX_LINE).position(|&byte| byte == b'\r') {
            Some(end) => Ok((end + 2 <= rest.len()).then(|| (&rest[..end], self.at + end + 2))),
            None if rest.len() > MAX_LINE => Err(malformed(too_big)),
            None => Ok(None),
        }
    }

    fn read_count(&mut self, limits: Limits) -> Result<bool> {
        let Some((line, after)) = self.header("too big mbulk count string")? else { return Ok(false) };
        let count = number::parse_int(&line[1..]).filter(|&count| count <= i32::MAX.into());
        let count = count.ok_or_else(|| malformed("invalid multibulk length"))?;
        if count > MAX_UNAUTHENTICATED_WORDS as i64 && !limits.authenticated {
            return Err(malformed("unauthenticated multibulk length"));
        }
        let count = count.max(0) as usize;
        Error::check_room(count * 4 * size_of::<&[u8]>())?;
        (self.missing_words, self.at) = (count, after);
        Ok(true)
    }

    #[inline]
    fn read_word(&mut self, limits: Limits) -> Result<bool> {
        let Some((line, from)) = self.header("too big bulk count string")? else { return Ok(false) };
        let [b'$', digits @ ..] = line else {
            return Err(Error::quoting(
                "ERR Protocol error: expected '$', got '",
                &self.input[self.at..][..1],
                "'",
            ));
        };
        let len = number::parse_int(digits).and_then(|len| usize::try_from(len).ok());
        let len =
            len.filter(|&len| len <= limits.argument).ok_or_else(|| malformed("invalid bulk length"))?;
        if len > MAX_UNAUTHENTICATED_WORD && !limits.authenticated {
            return Err(malformed("unauthenticated bulk length"));
        }
        if len > limits.request || from - self.start + len > limits.total() {
            return Err(malformed("request exceeds client-query-buffer-limit"));
        }
        if from + len + 2 > self.input.len() {
            return Ok(false);
        }
        self.words.push(from - self.start..from - self.start + len);
        (self.at, self.missing_words) = (from + len + 2, self.missing_words - 1);
        Ok(true)
    }

    /// Unquotes a typed line over its own bytes, which can only get shorter.
    fn read_inline(&mut self) -> Result<bool> {
        let rest = &mut self.input[self.at..];
        let Some(end) = memchr::memchr(b'\n', rest) else {
            return if rest.len() > MAX_LINE { Err(malformed("too big inline request")) } else { Ok(false) };
        };
        let words = quoting::split(&rest[..end]).ok_or_else(|| malformed("unbalanced quotes in request"))?;
        if is_http(&rest[..end]) {
            return Err(malformed("this is not an HTTP server"));
        }
        let mut from = 0;
        for word in words {
            rest[from..from + word.len()].copy_from_slice(&word);
            self.words.push(from..from + word.len());
            from += word.len();
        }
        self.at += end + 1;
        Ok(true)
    }
}

/// A web page can make a browser post commands to a loopback port, so nothing after such a line is run.
fn is_http(line: &[u8]) -> bool {
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words
        .next()
        .is_some_and(|first| first.eq_ignore_ascii_case(b"post") || first.eq_ignore_ascii_case(b"host:"))
        || words.nth(1).is_some_and(|third| third.starts_with(b"HTTP/"))
}

fn malformed(cause: &str) -> Error {
    Error::new(format!("ERR Protocol error: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits { argument: 100, request: 1000, authenticated: true };

    fn read(input: &[u8], piece: usize) -> Result<Vec<String>> {
        let (mut requests, mut commands) = (Requests::default(), Vec::new());
        for piece in input.chunks(piece) {
            requests.feed(piece);
            while let Some(argv) = requests.next(LIMITS)? {
                commands.push(String::from_utf8(argv.join(&b'|')).unwrap());
            }
        }
        Ok(commands)
    }

    #[test]
    fn requests_read_the_same_however_they_are_cut() {
        let input = b"*2\r\n$4\r\necho\r\n$2\r\n\r\n\r\n*0\r\n\r\nset k \"a b\"\n*1\r\n$4\r\nping\r\n";
        for piece in 1..=input.len() {
            assert_eq!(read(input, piece).unwrap(), ["echo|\r\n", "set|k|a b", "ping"]);
        }
    }

    #[test]
    fn an_argument_past_the_limit_is_refused_before_it_arrives() {
        assert_eq!(read(b"*1\r\n$101\r\n", 99), Err(malformed("invalid bulk length")));
    }
}

//! Words quoted as in redis-cli, inline requests and MONITOR.

use std::io::Write;

/// Splits a line into words. `None` if a quote is left open or runs into the next word.
pub fn split(mut line: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut words = Vec::new();
    loop {
        line = line.trim_ascii_start();
        if line.is_empty() {
            return Some(words);
        }
        let mut word = Vec::new();
        line = loop {
            match line {
                [] | [b' ' | b'\t' | b'\r' | b'\n', ..] => break line,
                [quote @ (b'"' | b'\''), rest @ ..] => break read_quoted(*quote, rest, &mut word)?,
                [byte, rest @ ..] => {
                    word.push(*byte);
                    line = rest;
                }
            }
        };
        words.push(word);
    }
}

fn read_quoted<'a>(quote: u8, mut line: &'a [u8], word: &mut Vec<u8>) -> Option<&'a [u8]> {
    let hex = |digit: &u8| char::from(*digit).to_digit(16).unwrap_or_default() as u8;
    loop {
        let (byte, rest) = match (quote, line) {
            (_, []) => return None,
            (b'"', [b'\\', b'x', high, low, rest @ ..])
                if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() =>
            {
                (hex(high) << 4 | hex(low), rest)
            }
            (b'"', [b'\\', letter, rest @ ..]) => {
                (ESCAPES.iter().find(|escape| escape.0 == *letter).map_or(*letter, |escape| escape.1), rest)
            }
            (b'\'', [b'\\', b'\'', rest @ ..]) => (b'\'', rest),
            (_, [byte, rest @ ..]) if *byte == quote => {
                return rest.first().is_none_or(u8::is_ascii_whitespace).then_some(rest);
            }
            (_, [byte, rest @ ..]) => (*byte, rest),
        };
        word.push(byte);
        line = rest;
    }
}

const ESCAPES: [(u8, u8); 7] =
    [(b'n', b'\n'), (b'r', b'\r'), (b't', b'\t'), (b'a', 7), (b'b', 8), (b'"', b'"'), (b'\\', b'\\')];

/// Appends `word` in double quotes, so that `split` reads it back.
pub fn quote(word: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for &byte in word {
        match ESCAPES.iter().find(|escape| escape.1 == byte) {
            Some((letter, _)) => out.extend([b'\\', *letter]),
            None if (b' '..=b'~').contains(&byte) => out.push(byte),
            None => write!(out, "\\x{byte:02x}").expect("a vector takes every write"),
        }
    }
    out.push(b'"');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_quoting() {
        let word: Vec<u8> = (0..=255).collect();
        let mut line = b"set ".to_vec();
        quote(&word, &mut line);
        assert_eq!(split(&line), Some(vec![b"set".to_vec(), word]));
    }

    #[test]
    fn unbalanced_quotes_are_refused() {
        for line in ["a \"b", "a 'b", "a \"b\"c"] {
            assert_eq!(split(line.as_bytes()), None, "{line}");
        }
    }
}

//! The patterns of KEYS, SCAN, PSUBSCRIBE and ACL rules.

pub fn matches(pattern: &[u8], subject: &[u8]) -> bool {
    matches_folded(pattern, subject, |byte| byte)
}

pub fn matches_any_case(pattern: &[u8], subject: &[u8]) -> bool {
    matches_folded(pattern, subject, |byte| byte.to_ascii_lowercase())
}

/// The test that KEYS and the SCAN family apply. Unlike `matches`, a lone star takes the empty string too.
pub fn selects(pattern: &[u8], subject: &[u8]) -> bool {
    pattern == b"*" || matches(pattern, subject)
}

pub fn is_literal(pattern: &[u8]) -> bool {
    !pattern.iter().any(|byte| b"*?[\\".contains(byte))
}

/// Only the latest star is ever retried, which keeps the time at pattern length times subject length.
fn matches_folded(mut pattern: &[u8], mut subject: &[u8], fold: impl Fn(u8) -> u8 + Copy) -> bool {
    if subject.is_empty() {
        return pattern.is_empty();
    }
    let mut retry = None;
    while let [byte, later @ ..] = subject {
        if let [b'*', after_star @ ..] = pattern {
            if after_star.is_empty() {
                return true;
            }
            (pattern, retry) = (after_star, Some((after_star, subject)));
        } else if let Some(rest) = step(pattern, *byte, fold) {
            (pattern, subject) = (rest, later);
        } else if let Some((after_star, [_, swallowed @ ..])) = retry {
            (pattern, subject, retry) = (after_star, swallowed, Some((after_star, swallowed)));
        } else {
            return false;
        }
    }
    pattern.iter().all(|&byte| byte == b'*')
}

/// What is left of the pattern if its first element takes `byte`.
fn step(pattern: &[u8], byte: u8, fold: impl Fn(u8) -> u8) -> Option<&[u8]> {
    let (negated, mut class) = match pattern {
        [] => return None,
        [b'?', rest @ ..] => return Some(rest),
        [b'[', b'^', class @ ..] => (true, class),
        [b'[', class @ ..] => (false, class),
        [b'\\', wanted, rest @ ..] | [wanted, rest @ ..] => {
            return (fold(*wanted) == fold(byte)).then_some(rest);
        }
    };
    let mut found = false;
    let rest = loop {
        let (hit, rest) = match class {
            [] => break class,
            [b'\\', wanted, rest @ ..] => (*wanted == byte, rest),
            [b']', rest @ ..] => break rest,
            [from, b'-', to, rest @ ..] => {
                // Redis compares the ends of a range as signed characters.
                let signed = |byte: i8| fold(byte as u8) as i8;
                let (from, to) = (*from as i8, *to as i8);
                ((signed(from.min(to))..=signed(from.max(to))).contains(&signed(byte as i8)), rest)
            }
            [wanted, rest @ ..] => (fold(*wanted) == fold(byte), rest),
        };
        (found, class) = (found || hit, rest);
    };
    (found != negated).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_documented() {
        for (pattern, yes, no) in [
            ("h?llo", "hallo", "hllo"),
            ("h*llo", "hllo", "hll"),
            ("h[ae]llo", "hello", "hillo"),
            ("h[^e]llo", "hallo", "hello"),
            ("h[c-a]llo", "hbllo", "hdllo"),
            ("a\\*", "a*", "ab"),
            ("*a*b**", "xaxab", "xba"),
            ("[ab", "b", "["),
        ] {
            assert!(matches(pattern.as_bytes(), yes.as_bytes()), "{pattern} {yes}");
            assert!(!matches(pattern.as_bytes(), no.as_bytes()), "{pattern} {no}");
        }
    }
}

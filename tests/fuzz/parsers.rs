//! Requests, glob patterns and quoted lines, each against a simpler account of the same thing.

use fastrand::Rng;
use redlet::protocol::request::{Limits, Requests};
use redlet::protocol::{Error, Protocol, Reply, encode, glob, quoting};

use crate::{pick, seeds};

type Words = Vec<Vec<u8>>;

fn drawn(rng: &mut Rng, alphabet: &[u8], longest: usize) -> Vec<u8> {
    (0..rng.usize(..=longest)).map(|_| pick(rng, alphabet)).collect()
}

fn any_words(rng: &mut Rng) -> Words {
    (0..rng.usize(1..5)).map(|_| drawn(rng, b"a1$*\r\n \t\0\xff\\\"'x", 8)).collect()
}

fn typed(words: &Words) -> Vec<u8> {
    let mut line = Vec::new();
    for word in words {
        quoting::quote(word, &mut line);
        line.push(b' ');
    }
    line
}

fn sent(rng: &mut Rng, commands: &[Words]) -> Vec<u8> {
    let mut input = Vec::new();
    for words in commands {
        input.extend(pick(rng, &["", "", "\r\n", "*0\r\n", "*-1\r\n"]).bytes());
        if rng.bool() {
            encode(&Reply::array(words.clone()), Protocol::Resp2, &mut input);
        } else {
            input.extend(typed(words).iter().chain(b"\r\n"));
        }
    }
    input
}

fn read(input: &[u8], limits: Limits, mut piece: impl FnMut() -> usize) -> (Vec<Words>, Option<Error>) {
    let (mut requests, mut commands, mut rest) = (Requests::default(), Vec::new(), input);
    while !rest.is_empty() {
        requests.feed(rest.split_off(..piece().min(rest.len())).unwrap());
        loop {
            match requests.next(limits) {
                Ok(Some(words)) => commands.push(words.into_iter().map(Vec::from).collect()),
                Ok(None) => break,
                Err(error) => return (commands, Some(error)),
            }
        }
    }
    (commands, None)
}

#[test]
fn requests_whole_or_damaged_read_the_same_however_they_are_cut() {
    let splinters = ["*", "$", "\r", "\n", "-", "\"", "0", "2147483647", "9223372036854775807", "$-1\r\n"];
    let mut errors = std::collections::BTreeSet::new();
    for mut rng in seeds(10_000).map(Rng::with_seed) {
        let (rng, most) = (&mut rng, i64::MAX as usize);
        let limits = Limits { argument: pick(rng, &[8, most]), request: most, authenticated: rng.bool() };
        let commands = Vec::from_iter((0..3).map(|_| any_words(rng)));
        let mut input = sent(rng, &commands);
        assert_eq!(read(&input, limits, || rng.usize(1..20)), (commands, None));
        for _ in 0..rng.u8(1..4) {
            let at = rng.usize(..input.len());
            input.splice(at..at + rng.usize(..2), pick(rng, &splinters).bytes());
        }
        let whole = read(&input, limits, || usize::MAX);
        assert_eq!(read(&input, limits, || rng.usize(1..6)), whole, "{}", input.escape_ascii());
        errors.extend(whole.1.map(|error| error.to_string()));
    }
    // Other tests cap this process's memory, and then a count of two billion words is refused at once.
    errors.remove(&redlet::protocol::Error::NO_ROOM.to_string());
    assert!(errors.len() > 6 && errors.iter().all(|error| error.starts_with("ERR Protocol error: ")));
}

/// Tries every length for every star.
fn naive(pattern: &[u8], subject: &[u8]) -> bool {
    let ([first, rest @ ..], byte) = (pattern, subject.first().copied()) else { return subject.is_empty() };
    let (taken, rest) = match (first, rest) {
        (b'*', _) => return (0..=subject.len()).any(|skipped| naive(rest, &subject[skipped..])),
        (b'?', _) => (true, rest),
        (b'\\', [escaped, rest @ ..]) => (byte == Some(*escaped), rest),
        (b'[', _) => {
            let negated = rest.first() == Some(&b'^');
            let (mut at, mut members) = (usize::from(negated), Vec::new());
            while at < rest.len() && rest[at] != b']' {
                if rest[at] == b'\\' && at + 1 < rest.len() {
                    at += 1;
                } else if at + 2 < rest.len() && rest[at + 1] == b'-' {
                    members.extend((rest[at]..=rest[at + 2]).chain(rest[at + 2]..=rest[at]));
                    at += 2;
                }
                members.push(rest[at]);
                at += 1;
            }
            (byte.is_some_and(|byte| members.contains(&byte)) != negated, rest.get(at + 1..).unwrap_or(&[]))
        }
        _ => (byte == Some(*first), rest),
    };
    taken && byte.is_some() && naive(rest, &subject[1..])
}

#[test]
fn glob_agrees_with_a_naive_matcher() {
    let mut matched = 0;
    for mut rng in seeds(100_000).map(Rng::with_seed) {
        let pattern = drawn(&mut rng, b"aab***?[[]]^-\\", 9);
        // Redis has a rule of its own for the empty subject.
        let subject = [b"a", &drawn(&mut rng, b"aaabb]^-\\*", 5)[..]].concat();
        let expected = naive(&pattern, &subject);
        let case = || format!("{} on {}", pattern.escape_ascii(), subject.escape_ascii());
        assert_eq!(glob::matches(&pattern, &subject), expected, "{}", case());
        assert!(!glob::is_literal(&pattern) || expected == (pattern == subject), "{}", case());
        matched += usize::from(expected);
    }
    assert!(matched > 2000);
}

#[test]
fn a_pattern_of_many_stars_does_not_backtrack_for_ever() {
    assert!(!glob::matches(&[&b"a*".repeat(5000)[..], b"b"].concat(), &[b'a'; 20_000]));
}

#[test]
fn words_read_from_any_line_survive_being_typed_again() {
    let mut refused = 0;
    for mut rng in seeds(30_000).map(Rng::with_seed) {
        let line = drawn(&mut rng, b"\"\"''\\\\  xn4f\t\r\x0b\x0c\0\xff", 12);
        let words = quoting::split(&line).unwrap_or_else(|| {
            assert!(line.contains(&b'"') || line.contains(&b'\''), "{}", line.escape_ascii());
            refused += 1;
            any_words(&mut rng)
        });
        assert_eq!(quoting::split(&typed(&words)), Some(words));
    }
    assert!(refused > 1000);
}

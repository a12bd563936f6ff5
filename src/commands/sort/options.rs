//! SORT's options, and the patterns by which it reads other keys.

use std::cell::LazyCell;
use std::ops::Range;

use crate::dispatch::cluster_rules::{hash_tag, slot_of};
use crate::dispatch::permissions::may_read_every_key;
use crate::engine::Context;
use crate::protocol::{Args, Bytes, Error, Result};
use crate::types::{Hash, Kind};

#[derive(Default)]
pub struct Options<'a> {
    pub by: Option<Pattern<'a>>,
    /// A BY pattern without a star asks for no sorting.
    pub unsorted: bool,
    pub limit: Option<(i64, i64)>,
    pub gets: Vec<Pattern<'a>>,
    pub descending: bool,
    pub alpha: bool,
    pub store: Option<&'a [u8]>,
}

impl<'a> Options<'a> {
    pub fn parse(cx: &Context, mut args: Args<'a>, may_store: bool) -> Result<Options<'a>> {
        let mut options = Options::default();
        // Asked once, because it reads the whole command.
        let argv = args.all();
        let reads_all = LazyCell::new(|| may_read_every_key(cx, argv));
        while let Some(option) = args.keyword() {
            match &*option {
                b"ASC" => options.descending = false,
                b"DESC" => options.descending = true,
                b"ALPHA" => options.alpha = true,
                b"LIMIT" if args.remaining() >= 2 => options.limit = Some((args.int()?, args.int()?)),
                b"STORE" if may_store => options.store = Some(args.next()?),
                b"GET" => {
                    let word = args.next()?;
                    check_reach(cx, "GET", argv[1], word, *reads_all)?;
                    options.gets.push(Pattern::parse(word));
                }
                b"BY" => {
                    let word = args.next()?;
                    match options.by.insert(Pattern::parse(word)) {
                        Pattern::Key { .. } => check_reach(cx, "BY", argv[1], word, *reads_all)?,
                        _ => options.unsorted = true,
                    }
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }

    /// The part of `len` sorted elements that LIMIT asks for.
    pub fn window(&self, len: usize) -> Range<usize> {
        let (offset, count) = self.limit.unwrap_or((0, -1));
        let start = (offset.max(0) as usize).min(len);
        start..usize::try_from(count).map_or(len, |count| (start + count).min(len))
    }
}

/// A pattern names keys that the command does not declare, so neither slots nor ACLs have been checked.
fn check_reach(cx: &Context, option: &str, key: &[u8], pattern: &[u8], reads_all: bool) -> Result<()> {
    let leaves_slot = || before_zero_byte(pattern) != b"#" && only_slot(pattern) != Some(slot_of(key));
    let reason = if cx.state.options.cluster_rules && leaves_slot() {
        "in Cluster mode when keys formed by the pattern may be in different slots"
    } else if !reads_all {
        "due to insufficient ACL permissions"
    } else {
        return Ok(());
    };
    Err(Error::new(format!("ERR {option} option of SORT denied {reason}.")))
}

/// The slot of every key that `pattern` can form, if they share one.
fn only_slot(pattern: &[u8]) -> Option<u16> {
    let literal = pattern.split(|byte| b"*?[\\".contains(byte)).next()?;
    (literal == pattern || hash_tag(literal).is_some()).then(|| slot_of(literal))
}

/// What BY or GET looks up for an element.
pub enum Pattern<'a> {
    /// `#`
    Element,
    /// A pattern without a star.
    Nothing,
    /// `before*after` or `before*after->field`
    Key { before: &'a [u8], after: &'a [u8], field: Option<&'a [u8]> },
}

impl<'a> Pattern<'a> {
    fn parse(pattern: &'a [u8]) -> Pattern<'a> {
        let searched = before_zero_byte(pattern);
        let Some(star) = memchr::memchr(b'*', searched) else {
            return if searched == b"#" { Pattern::Element } else { Pattern::Nothing };
        };
        let (before, rest) = (&pattern[..star], &pattern[star + 1..]);
        let searched = &searched[star + 1..];
        match memchr::memmem::find(searched, b"->").filter(|arrow| arrow + 2 < searched.len()) {
            Some(arrow) => Pattern::Key { before, after: &rest[..arrow], field: Some(&rest[arrow + 2..]) },
            None => Pattern::Key { before, after: rest, field: None },
        }
    }

    pub fn look_up(&self, cx: &mut Context, element: &Bytes) -> Option<Bytes> {
        match *self {
            Pattern::Element => Some(element.clone()),
            Pattern::Nothing => None,
            Pattern::Key { before, after, field } => {
                let value = cx.value(&[before, element, after].concat())?;
                match field {
                    Some(field) => Hash::of(value)?.get(field),
                    None => Bytes::of(value).cloned(),
                }
            }
        }
    }
}

/// Redis reads patterns, and collates words, as C strings.
pub fn before_zero_byte(word: &[u8]) -> &[u8] {
    &word[..memchr::memchr(0, word).unwrap_or(word.len())]
}

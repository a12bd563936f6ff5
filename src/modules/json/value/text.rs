//! A JSON string or a member's name.

use std::hash::{Hash, Hasher};
use std::ops::Deref;

use triomphe::ThinArc;

use super::recent::Recent;

const INLINE: usize = 14;
const MAX_SHARED: usize = 1024;

/// UTF-8 in 16 bytes: a short text in place, a longer one shared.
#[derive(Clone)]
pub struct Text(Repr);

#[derive(Clone)]
enum Repr {
    Inline(u8, [u8; INLINE]),
    Shared(ThinArc<(), u8>),
}

thread_local!(static RECENT: Recent<Text> = const { Recent::new() });

impl Text {
    pub fn as_str(&self) -> &str {
        str::from_utf8(self).expect("a text is made from a str")
    }

    #[inline]
    pub fn heap_size(&self) -> usize {
        match &self.0 {
            Repr::Inline(..) => 0,
            Repr::Shared(shared) => 2 * size_of::<usize>() + shared.slice.len(),
        }
    }

    fn long(text: &[u8]) -> Text {
        let make = || Text(Repr::Shared(ThinArc::from_header_and_slice((), text)));
        if text.len() > MAX_SHARED {
            return make();
        }
        RECENT.with(|recent| recent.share(text, |other| **other == *text, make))
    }
}

impl From<&str> for Text {
    #[inline(always)]
    fn from(text: &str) -> Text {
        if text.len() > INLINE {
            return Text::long(text.as_bytes());
        }
        let [low, high, _] = crate::protocol::in_words(text.as_bytes());
        let mut inline = [0; INLINE];
        inline[..8].copy_from_slice(&low.to_le_bytes());
        inline[8..].copy_from_slice(&high.to_le_bytes()[..INLINE - 8]);
        Text(Repr::Inline(text.len() as u8, inline))
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Repr::Inline(len, data) => &data[..usize::from(*len)],
            Repr::Shared(shared) => &shared.slice,
        }
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Text) -> bool {
        match (&self.0, &other.0) {
            (Repr::Inline(len, data), Repr::Inline(other_len, other)) => (len, data) == (other_len, other),
            (Repr::Shared(shared), Repr::Shared(other)) => shared.slice == other.slice,
            _ => false,
        }
    }
}

impl Hash for Text {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self);
    }
}

impl std::fmt::Debug for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.as_str().fmt(f)
    }
}

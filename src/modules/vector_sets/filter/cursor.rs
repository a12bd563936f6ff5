//! A place in an expression or in JSON, and the pieces that both are made of.

pub const LONGEST_NUMBER: usize = 255;

/// What is still to be read.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

/// C's idea of a space, which includes the vertical tab.
pub fn is_space(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0x0b
}

pub fn parse_number(word: &[u8]) -> Option<f64> {
    fast_float2::parse(word).ok().filter(|_| word.len() <= LONGEST_NUMBER)
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn take(&mut self, count: usize) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(count.min(self.0.len()));
        taken
    }

    #[inline]
    pub fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        self.take(self.0.iter().take_while(|&&byte| test(byte)).count())
    }

    /// Steps past any space, and shows the byte that follows.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        self.take_while(is_space);
        self.0.first().copied()
    }

    /// Steps past any space, and past `byte` if that follows.
    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.take(found.into());
        found
    }

    /// What lies between the quote that is next and its partner, with its backslashes.
    #[inline]
    pub fn quoted(&mut self) -> Option<&'a [u8]> {
        let (quote, mut length) = (*self.take(1).first()?, 0);
        while let Some(&byte) = self.0.get(length).filter(|&&byte| byte != quote) {
            length += if byte == b'\\' { 2 } else { 1 };
        }
        let inside = self.take(length);
        self.take(1).first().map(|_| inside)
    }
}

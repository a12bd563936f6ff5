//! A reply, which knows both its RESP2 and its RESP3 form.

use super::{Bytes, Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    #[default]
    Resp2 = 2,
    Resp3 = 3,
}

/// The tag is a whole word, so that a reply is moved in whole words.
#[derive(Clone, Debug, PartialEq)]
#[repr(u64)]
pub enum Reply {
    Nil,
    /// RESP2's null array; plain null in RESP3.
    NilArray,
    Status(Bytes),
    Error(Error),
    Int(i64),
    /// A bulk string in RESP2.
    Double(f64),
    /// 1 or 0 in RESP2. Most commands answer `Int` in both protocols.
    Bool(bool),
    /// A bulk string in RESP2.
    BigNumber(Bytes),
    Bulk(Bytes),
    /// Starts with its format, as in "txt:"; RESP2 leaves that out.
    Verbatim(Bytes),
    Array(Vec<Reply>),
    Set(Vec<Reply>),
    Push(Vec<Reply>),
    /// Key, value, key, value: a flat array in RESP2, a map in RESP3.
    Map(Vec<Reply>),
    /// Member, score, member, score: a flat array in RESP2, an array of pairs in RESP3.
    Pairs(Vec<Reply>),
    /// Key, value, key, value: an array of pairs in RESP2, a map in RESP3.
    PairMap(Vec<Reply>),
    /// Several replies to one command, as SUBSCRIBE gives; or none, while a command is blocked.
    Several(Vec<Reply>),
}

impl Reply {
    pub const OK: Reply = Reply::Status(Bytes::short(b"OK"));
    pub const QUEUED: Reply = Reply::Status(Bytes::short(b"QUEUED"));
    pub const EMPTY: Reply = Reply::Array(Vec::new());
    pub const NONE: Reply = Reply::Several(Vec::new());

    /// The most elements that a reply may have beyond what is stored, as with a negative SRANDMEMBER count.
    pub const MAX_GENERATED: u64 = 1 << 25;

    /// Enough for an element and what is made on the way to it, beside its data.
    pub const ELEMENT_ROOM: usize = 4 * size_of::<Reply>();

    pub fn status(text: impl Into<Bytes>) -> Reply {
        Reply::Status(text.into())
    }

    pub fn verbatim(text: impl AsRef<[u8]>) -> Reply {
        Reply::Verbatim([b"txt:", text.as_ref()].concat().into())
    }

    pub fn array<T>(items: impl IntoIterator<Item = T>) -> Reply
    where
        Reply: From<T>,
    {
        Reply::Array(collect(items))
    }

    pub fn set<T>(items: impl IntoIterator<Item = T>) -> Reply
    where
        Reply: From<T>,
    {
        Reply::Set(collect(items))
    }

    pub fn map<K, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Reply
    where
        Reply: From<K> + From<V>,
    {
        Reply::Map(Reply::flatten::<K, V>(pairs))
    }

    /// The contents of a `Map`, `Pairs` or `PairMap`.
    pub fn flatten<K, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<Reply>
    where
        Reply: From<K> + From<V>,
    {
        let pairs = pairs.into_iter();
        let mut flat = Vec::with_capacity(2 * pairs.size_hint().0);
        pairs.for_each(|(key, value)| {
            append::<K>(&mut flat, key);
            append::<V>(&mut flat, value);
        });
        flat
    }

    /// Whether all of it is in the value itself, as with a number or a short string.
    #[inline(always)]
    pub fn is_flat(&self) -> bool {
        match self {
            Reply::Bulk(data) | Reply::Status(data) => data.is_inline(),
            other => matches!(other, Reply::Nil | Reply::Int(_) | Reply::Double(_)),
        }
    }

    /// Drops it, in a fraction of the time if it or all its items are flat.
    #[inline(always)]
    pub fn discard(self) {
        if self.is_flat() { std::mem::forget(self) } else { self.discard_items() }
    }

    #[inline(never)]
    fn discard_items(mut self) {
        if let Reply::Array(items) | Reply::Set(items) | Reply::Map(items) | Reply::Pairs(items) = &mut self
            && items.iter().all(Reply::is_flat)
        {
            std::mem::forget(items.drain(..));
        }
    }

    /// Refuses to build a reply whose length an argument alone has chosen, if it could exhaust memory.
    pub fn check_generated(elements: u64) -> Result<usize> {
        if elements > Reply::MAX_GENERATED {
            let limit = Reply::MAX_GENERATED;
            return Err(Error::new(format!("ERR reply would exceed redlet's limit of {limit} elements")));
        }
        Error::check_room(elements as usize * Reply::ELEMENT_ROOM)?;
        Ok(elements as usize)
    }
}

/// Makes room first and then builds the reply in place. A plain `push` would build it aside and move it,
/// which stalls the processor and takes three times as long.
#[inline(always)]
fn append<T>(replies: &mut Vec<Reply>, item: T)
where
    Reply: From<T>,
{
    replies.extend(std::iter::once_with(
        #[inline(always)]
        || Reply::from(item),
    ));
}

fn collect<T>(items: impl IntoIterator<Item = T>) -> Vec<Reply>
where
    Reply: From<T>,
{
    let items = items.into_iter();
    let mut replies = Vec::with_capacity(items.size_hint().0);
    items.for_each(|item| append(&mut replies, item));
    replies
}

macro_rules! replies_from {
    ($($type:ty: $value:ident => $reply:expr;)*) => {$(
        impl From<$type> for Reply {
            #[inline(always)]
            fn from($value: $type) -> Reply {
                $reply
            }
        }
    )*};
}

replies_from! {
    bool: yes => Reply::Int(yes.into());
    i32: number => Reply::Int(number.into());
    u32: number => Reply::Int(number.into());
    i64: number => Reply::Int(number);
    u64: number => Reply::Int(number as i64);
    usize: number => Reply::Int(number as i64);
    f64: number => Reply::Double(number);
    Bytes: data => Reply::Bulk(data);
    &Bytes: data => Reply::Bulk(data.clone());
    // Unlike `into`, `from` is always inlined.
    &[u8]: data => Reply::Bulk(Bytes::from(data));
    &str: text => Reply::Bulk(text.into());
    Vec<u8>: data => Reply::Bulk(data.into());
    String: text => Reply::Bulk(text.into());
    Vec<Reply>: items => Reply::Array(items);
    Error: error => Reply::Error(error);
    Result<Reply>: result => result.unwrap_or_else(Reply::Error);
}

impl<T: Into<Reply>> From<Option<T>> for Reply {
    #[inline]
    fn from(value: Option<T>) -> Reply {
        value.map_or(Reply::Nil, Into::into)
    }
}
